"""The publication's check: where each method's pick stands in long runs."""

from collections.abc import Iterator, Sequence

import numpy as np

from hpcsift.core.errors import InputError
from hpcsift.core.words import listing
from hpcsift.pick.measurements import Group, Timings
from hpcsift.pick.result import Contest, Verified


def verify(contests: Sequence[Contest], long_runs: Sequence[Timings]) -> list[Verified]:
    """One row for each method, in each contest of which the long runs have two candidates or more."""
    contested = [contest for contest in contests if contest.winner]
    if not long_runs or not contested:
        return []
    validation: list[Verified] = []
    for contest in contested:
        groups = _same_job(contest, long_runs, is_only_contest=len(contests) == 1)
        costs = _long_run_costs(contest, groups)
        if len(costs) >= 2:
            validation.extend(_rank_picks(contest, costs))
    if not validation:
        raise _mismatch(contested, long_runs, has_groups=len(contests) > 1)
    return validation


def _same_job(contest: Contest, long_runs: Sequence[Timings], is_only_contest: bool) -> Iterator[Group]:
    """Groups are matched by name, unless each side has only one."""
    for long_run in long_runs:
        for group in long_run.groups:
            if group.name == contest.name or (is_only_contest and len(long_run.groups) == 1):
                yield group


def _long_run_costs(contest: Contest, groups: Iterator[Group]) -> dict[str, float]:
    """A candidate's cost is its plain mean on the slowest rank, averaged over the runs that have it."""
    rivals = {estimate.name for estimate in contest.candidates}
    means: dict[str, list[float]] = {}
    for group in groups:
        for candidate in group.candidates:
            if candidate.name in rivals:
                rank_means = np.nanmean(candidate.times, axis=1)
                means.setdefault(candidate.name, []).append(float(rank_means.max()))
    return {name: float(np.mean(run_means)) for name, run_means in means.items()}


def _rank_picks(contest: Contest, costs: dict[str, float]) -> Iterator[Verified]:
    best = min(costs, key=lambda name: costs[name])
    for method, pick in contest.winners_by_method.items():
        rank = None
        regret = None
        if pick in costs:
            rank = 1 + sum(cost < costs[pick] for cost in costs.values())
            if costs[best] > 0:
                regret = costs[pick] / costs[best] - 1
        yield Verified(contest.name, method, pick, rank, regret, best, len(costs))


def _mismatch(contested: Sequence[Contest], long_runs: Sequence[Timings], has_groups: bool) -> InputError:
    """Why the long runs say nothing about any contest."""
    origin = long_runs[0].origins[0]
    long_groups = [group for long_run in long_runs for group in long_run.groups]
    contest_names = [contest.name for contest in contested]
    if has_groups and set(contest_names).isdisjoint(group.name for group in long_groups):
        return InputError(
            f"the long runs are of none of the groups ({listing(contest_names, 4)}). Give them the columns that tell "
            "the groups apart.",
            origin,
        )
    found = listing([candidate.name for group in long_groups for candidate in group.candidates], 4)
    wanted = listing([estimate.name for estimate in contested[0].candidates], 4)
    return InputError(f"the long runs need two of the candidates of a group ({wanted}), and have {found}.", origin)
