"""Ordering the configurations by an objective, and finding those that tie with the best."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hpcsift.core.arrays import Bools, Floats, Ints
from hpcsift.core.errors import UsageError, suggestion
from hpcsift.core.words import listing
from hpcsift.power.comparison.measurements import Run, Runs
from hpcsift.power.comparison.noise import Means, means_of

# The exponents of energy and of time in each objective.
OBJECTIVES = {"energy": (1, 0), "time": (0, 1), "edp": (1, 1)}
# The chance that any of several equal configurations is dropped from the shortlist.
_FALSE_FINDINGS = 0.05
# One that is over the limit of time may be dropped by either of two tests, so this one must add little to that chance.
_LIMIT_LEVEL = 0.01
# Each is tested against this many of the best. All pairs of thousands would take minutes.
_MOST_CHALLENGERS = 20


@dataclass(frozen=True)
class Costs:
    """The means over a configuration's runs. A spread is a standard deviation, and None for a single run."""

    runs: int
    energy_j: float
    time_s: float
    energy_spread_j: float | None
    time_spread_s: float | None
    part_energy_j: dict[str, float]  # by kind of device, and empty unless all runs have the same kinds

    @property
    def mean_w(self) -> float:
        return self.energy_j / self.time_s


@dataclass(frozen=True)
class Ranking:
    objective: str
    costs: dict[str, Costs]
    order: list[str]  # all configurations, the best in the objective first
    baseline: str
    allowed: frozenset[str]  # those that are not shown to be too slow
    near_limit: frozenset[str]  # the allowed whose mean time is over the limit, by no more than the noise
    shortlist: list[str]  # the allowed that no other clearly beats: the winner, and then by time
    pareto_front: frozenset[str]
    means: Mapping[str, Mapping[str, float]]  # by objective and name
    margins: Mapping[str, Mapping[str, float]]  # likewise, as log ratios

    def least_gap(self, name: str, objective: str) -> float:
        """The log ratio to the winner up to which a configuration ties with it."""
        return self.margins[objective][name] + self.margins[objective][self.shortlist[0]]

    def differs(self, name: str, objective: str) -> bool:
        """From the winner, by more than the noise."""
        ratio = self.means[objective][name] / self.means[objective][self.shortlist[0]]
        return abs(math.log(ratio)) > self.least_gap(name, objective)


def rank(measured: Runs, objective: str, baseline: str | None, max_slowdown: float) -> Ranking:
    repeats = measured.by_name()
    names = list(repeats)
    costs = {name: _costs(runs) for name, runs in repeats.items()}
    baseline = _checked_baseline(baseline, costs)
    means = _means(list(repeats.values()))
    times = means["time"].values
    order = np.argsort(means[objective].values, kind="stable")

    is_within, is_allowed = _within_limit(means["time"], names.index(baseline), max_slowdown)
    unbeaten, level = _unbeaten(means[objective], order[is_allowed[order]], order[is_within[order]])
    eligible = np.array([index for index in unbeaten if is_within[index]])
    winner = _winner(means[objective], means["time"], eligible, level)
    shortlist = sorted(unbeaten, key=lambda index: (index != winner, times[index]))

    def by_name(values: Floats) -> dict[str, float]:
        return dict(zip(names, values.tolist(), strict=True))

    def named(is_chosen: Bools) -> frozenset[str]:
        return frozenset(names[index] for index in np.flatnonzero(is_chosen))

    return Ranking(
        objective=objective,
        costs=costs,
        order=[names[index] for index in order],
        baseline=baseline,
        allowed=named(is_allowed),
        near_limit=named(is_allowed & ~is_within),
        shortlist=[names[index] for index in shortlist],
        pareto_front=named(_on_pareto_front(means["energy"], means["time"], level)),
        means={quantity: by_name(means[quantity].values) for quantity in means},
        margins={quantity: by_name(_margins(means[quantity], winner, level)) for quantity in means},
    )


def _costs(repeats: Sequence[Run]) -> Costs:
    energy_and_time = np.array([(run.energy_j, run.time_s) for run in repeats])
    energy_j, time_s = energy_and_time.mean(axis=0).tolist()
    energy_spread_j = None
    time_spread_s = None
    if len(repeats) > 1:
        energy_spread_j, time_spread_s = energy_and_time.std(axis=0, ddof=1).tolist()
    return Costs(len(repeats), energy_j, time_s, energy_spread_j, time_spread_s, _mean_parts(repeats))


def _mean_parts(repeats: Sequence[Run]) -> dict[str, float]:
    parts = repeats[0].part_energy_j
    if any(run.part_energy_j.keys() != parts.keys() for run in repeats):
        return {}
    return {part: sum(run.part_energy_j[part] for run in repeats) / len(repeats) for part in parts}


def _checked_baseline(baseline: str | None, costs: Mapping[str, Costs]) -> str:
    if not baseline:
        return min(costs, key=lambda name: costs[name].time_s)
    if baseline not in costs:
        names = listing(list(costs), 12)
        raise UsageError(f"--baseline cannot be {baseline!r}.{suggestion(baseline, costs)} The names are {names}.")
    return baseline


def _means(configurations: Sequence[Sequence[Run]]) -> dict[str, Means]:
    energies = []
    times = []
    for repeats in configurations:
        energies.append(np.array([run.energy_j for run in repeats]))
        times.append(np.array([run.time_s for run in repeats]))
    return {objective: means_of(energies, times, exponents) for objective, exponents in OBJECTIVES.items()}


def _within_limit(times: Means, baseline: int, max_slowdown: float) -> tuple[Bools, Bools]:
    """Whose mean time is within the limit, and whose may be. A single run is taken as it is."""
    everyone = np.arange(len(times.values))
    is_within = times.values <= times.values[baseline] * (1 + max_slowdown)
    excess = times.gap(everyone, baseline) - math.log1p(max_slowdown)
    is_in_doubt = times.are_repeated(everyone, baseline) & (excess <= times.least_gap(everyone, baseline, _LIMIT_LEVEL))
    return is_within, is_within | is_in_doubt


def _unbeaten(scores: Means, contenders: Ints, challengers: Ints) -> tuple[list[int], float]:
    """The contenders that no challenger clearly beats, and the level of the last test. Both come with the best first.

    The most clearly beaten is dropped while its p-value is under a level that is shared among the pairs that are left.
    So a sweep's hopeless settings take no power from the comparison of its best two.
    """
    rows = contenders[:, None]
    columns = challengers[None, :_MOST_CHALLENGERS]
    p_values = np.where(scores.gap(rows, columns) > 0, scores.p_value(rows, columns), 1.0).min(axis=1)
    is_left = np.ones(len(contenders), dtype=bool)
    level = _FALSE_FINDINGS
    for dropped, position in enumerate(np.argsort(p_values)):
        pairs = math.comb(len(contenders) - dropped, 2)
        level = _FALSE_FINDINGS / max(1, pairs)
        if p_values[position] >= level:
            break
        is_left[position] = False
    return contenders[is_left].tolist(), level


def _winner(scores: Means, times: Means, tied: Ints, level: float) -> int:
    """A tie goes to the fastest. Where the times tie too, a percent of time weighs as much as one of the objective."""
    fastest = int(tied[times.values[tied].argmin()])
    as_fast = tied[times.p_value(tied, fastest) >= level]
    return int(as_fast[(scores.values[as_fast] * times.values[as_fast]).argmin()])


def _margins(means: Means, winner: int, level: float) -> Floats:
    """The least gap that would show between each and the winner, split so that the winner has one part for all."""
    least_gaps = means.least_gap(np.arange(len(means.values)), winner, level)
    winner_margin = least_gaps.min() / 2
    margins: Floats = least_gaps - winner_margin
    margins[winner] = winner_margin
    return margins


def _on_pareto_front(energies: Means, times: Means, level: float) -> Bools:
    """Whether no other is as good in both means, and clearly better in one. A single run is taken as it is."""
    is_on_front = np.ones(len(times.values), dtype=bool)
    for index in range(len(times.values)):
        is_as_good = (energies.values <= energies.values[index]) & (times.values <= times.values[index])
        rivals = np.flatnonzero(is_as_good)
        for means in (energies, times):
            best_rivals = rivals[np.argsort(means.values[rivals])[:_MOST_CHALLENGERS]]
            is_clear = (means.p_value(index, best_rivals) < level) | ~means.are_repeated(index, best_rivals)
            if (is_clear & (means.gap(index, best_rivals) > 0)).any():
                is_on_front[index] = False
                break
    return is_on_front
