"""The publication's check: where each method's pick stands in long runs."""

from collections.abc import Iterator, Sequence

import numpy as np

from hpcsift.core.errors import InputError
from hpcsift.core.words import listing
from hpcsift.pick.measurements import Timings
from hpcsift.pick.result import Contest, Verified


def verify(contests: Sequence[Contest], long_runs: Sequence[Timings]) -> Iterator[Verified]:
    """A candidate's cost is its plain mean on the slowest rank, averaged over the runs that have it."""
    contested = [contest for contest in contests if contest.winner]
    matched = False
    for contest in contested:
        names, means = {row.name for row in contest.candidates}, dict[str, list[float]]()
        for run in long_runs:
            for group in run.groups:
                if group.name == contest.name or len(run.groups) == len(contests) == 1:
                    for one in (one for one in group.candidates if one.name in names):
                        means.setdefault(one.name, []).append(float(np.nanmean(one.times, axis=1).max()))
        costs = {name: float(np.mean(own)) for name, own in means.items()}
        if len(costs) < 2:
            continue
        matched, best = True, min(costs, key=costs.__getitem__)
        for method, name in contest.winners_by_method.items():
            rank = 1 + sum(cost < costs[name] for cost in costs.values()) if name in costs else None
            regret = costs[name] / costs[best] - 1 if name in costs and costs[best] > 0 else None
            yield Verified(contest.name, method, name, rank, regret, best, len(costs))
    if contested and not matched:
        groups = [group.name for run in long_runs for group in run.groups]
        if len(contests) > 1 and not set(groups) & {contest.name for contest in contested}:
            raise InputError(
                f"the long runs are of none of the groups ({listing([one.name for one in contested], 4)}). Give them "
                "the columns that tell the groups apart.",
                long_runs[0].origins[0],
            )
        found = listing([one.name for run in long_runs for group in run.groups for one in group.candidates], 4)
        wanted = listing([row.name for row in contested[0].candidates], 4)
        raise InputError(
            f"the long runs need two of the candidates of a group ({wanted}), and have {found}.",
            long_runs[0].origins[0],
        )
