"""The warnings of `power compare`."""

import numpy as np

from hpcsift.core.errors import Notice
from hpcsift.core.words import shorten, si
from hpcsift.power.comparison.measurements import Runs
from hpcsift.power.comparison.noise import trend
from hpcsift.power.comparison.ranking import OBJECTIVES, Ranking
from hpcsift.power.merging import merge_alike

# Repeats on a busy machine differ by tens of percent, and not by a factor like this.
_MOST_TIME_RATIO = 2
# A drift is named if it would make this share of the winner's lead.
_DRIFT_SHARE = 0.5


def warnings(measured: Runs, ranking: Ranking) -> tuple[Notice, ...]:
    """Those from reading the runs, each once, and then the comparison's own."""
    found = list(merge_alike(measured.notices))
    if len(set(measured.coverages)) > 1:
        message = "the runs' totals cover different parts of the machine, so the comparison is not fair."
        found.append(Notice("unlike_totals", message))
    if notice := _unlike_repeats(measured):
        found.append(notice)
    if notice := _drift(measured, ranking):
        found.append(notice)
    return tuple(found)


def _drift(measured: Runs, ranking: Ranking) -> Notice | None:
    """A trend that runs through two blocks of runs looks like a gap between them. Interleaved runs share it."""
    winner = ranking.shortlist[0]
    rivals = [name for name in ranking.order if name in ranking.allowed and name != winner]
    if len(ranking.shortlist) > 1 or not rivals:
        return None
    energy_power, time_power = OBJECTIVES[ranking.objective]
    log_scores = np.log([run.energy_j**energy_power * run.time_s**time_power for run in measured.runs])
    names = np.array([run.name for run in measured.runs])
    own = np.flatnonzero(names == winner)
    rival = np.flatnonzero(names == rivals[0])
    lead = log_scores[rival].mean() - log_scores[own].mean()
    drift = trend(log_scores, [own, rival]) * (rival.mean() - own.mean())
    if lead <= 0 or drift < _DRIFT_SHARE * lead:
        return None
    message = (
        f"the runs of {shorten(winner)} and {shorten(rivals[0])} drift in the order given, by enough to explain their "
        "gap. If they ran in that order, the machine may have changed. Run them interleaved."
    )
    return Notice("runs_drift", message)


def _unlike_repeats(measured: Runs) -> Notice | None:
    for name, repeats in measured.by_name().items():
        shortest_s = min(run.time_s for run in repeats)
        longest_s = max(run.time_s for run in repeats)
        if longest_s > _MOST_TIME_RATIO * shortest_s:
            message = (
                f"the runs of {shorten(name)} last from {si(shortest_s, 's')} to {si(longest_s, 's')}, so they may not "
                "be repeats, or one may have failed. In a table, --column name=COLUMN tells configurations apart."
            )
            return Notice("unlike_repeats", message)
    return None
