"""Ordering the configurations by an objective, and finding those that tie with the best."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from hpcsift.core.arrays import Floats
from hpcsift.core.errors import UsageError, suggestion
from hpcsift.core.words import listing
from hpcsift.power.comparison.measurements import Run, Runs

# The exponents of energy and of time in each objective.
OBJECTIVES = {"energy": (1, 0), "time": (0, 1), "edp": (1, 1)}
# Two runs under caps that neither reaches differ by 1.4%, so single runs closer than this are a tie.
SINGLE_RUN_SPREAD = 0.03
# Repeated runs tie if their means are within this many standard deviations.
_TIE_SIGMAS = 2


@dataclass(frozen=True)
class Costs:
    """The means over a configuration's runs. A spread is a standard deviation, and None for a single run."""

    runs: int
    energy_j: float
    time_s: float
    energy_spread_j: float | None
    time_spread_s: float | None
    scores: Floats  # each run's value of the objective


@dataclass(frozen=True)
class Ranking:
    objective: str
    costs: dict[str, Costs]
    order: list[str]  # all configurations, the best in the objective first
    baseline: str
    allowed: frozenset[str]  # those that are not too slow
    shortlist: list[str]  # the best of the allowed and those that tie with it, the fastest first
    pareto_front: frozenset[str]


def rank(measured: Runs, objective: str, baseline: str | None, max_slowdown: float) -> Ranking:
    costs = {name: _costs(repeats, objective) for name, repeats in measured.by_name().items()}
    baseline = _checked_baseline(baseline, costs)
    order = sorted(costs, key=lambda name: costs[name].scores.mean())

    longest_allowed_s = costs[baseline].time_s * (1 + max_slowdown)
    allowed = [name for name in order if costs[name].time_s <= longest_allowed_s]
    best_scores = costs[allowed[0]].scores
    tied = [name for name in allowed if _is_tie(costs[name].scores, best_scores)]
    shortlist = sorted(tied, key=lambda name: costs[name].time_s)
    return Ranking(objective, costs, order, baseline, frozenset(allowed), shortlist, _pareto_front(costs))


def _costs(repeats: Sequence[Run], objective: str) -> Costs:
    energy_and_time = np.array([(run.energy_j, run.time_s) for run in repeats])
    energy_j, time_s = energy_and_time.mean(axis=0).tolist()
    energy_spread_j = None
    time_spread_s = None
    if len(repeats) > 1:
        energy_spread_j, time_spread_s = energy_and_time.std(axis=0, ddof=1).tolist()
    scores = (energy_and_time ** OBJECTIVES[objective]).prod(axis=1)
    return Costs(len(repeats), energy_j, time_s, energy_spread_j, time_spread_s, scores)


def _checked_baseline(baseline: str | None, costs: Mapping[str, Costs]) -> str:
    if not baseline:
        return min(costs, key=lambda name: costs[name].time_s)
    if baseline not in costs:
        names = listing(list(costs), 12)
        raise UsageError(f"--baseline cannot be {baseline!r}.{suggestion(baseline, costs)} The names are {names}.")
    return baseline


def _is_tie(scores: Floats, best_scores: Floats) -> bool:
    """Whether the gap is within the spread of the repeats, or, if either side is a single run, within the usual one."""
    variances = [side.var(ddof=1) for side in (scores, best_scores) if len(side) > 1]
    tolerance = 0.0
    if variances:
        tolerance = _TIE_SIGMAS * np.sqrt(np.mean(variances))
    if len(variances) < 2:
        tolerance = max(tolerance, SINGLE_RUN_SPREAD * best_scores.mean())
    return bool(scores.mean() - best_scores.mean() <= tolerance)


def _pareto_front(costs: Mapping[str, Costs]) -> frozenset[str]:
    """The configurations for which no other is as good in both energy and time, and better in one."""
    energies = np.array([cost.energy_j for cost in costs.values()])
    times = np.array([cost.time_s for cost in costs.values()])
    front = set()
    for name, cost in costs.items():
        is_as_good = (energies <= cost.energy_j) & (times <= cost.time_s)
        is_better = (energies < cost.energy_j) | (times < cost.time_s)
        if not (is_as_good & is_better).any():
            front.add(name)
    return frozenset(front)
