"""Judging one group."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from hpcsift.core.arrays import Bools, Floats
from hpcsift.pick.estimates.delays import Split, split
from hpcsift.pick.estimates.methods import METHODS, Parameters, estimates
from hpcsift.pick.estimates.pooling import Posterior
from hpcsift.pick.judging.shortlist import odds, shortlist
from hpcsift.pick.measurements import Candidate, Group
from hpcsift.pick.result import Contest, Crossover, Estimate

# Two values cannot tell noise from a delay.
LEAST_SAMPLES = 3


@dataclass(frozen=True)
class Judged:
    """A contest with what it was judged from, all in the order of the contest's candidates."""

    group: Group
    contest: Contest
    candidates: Sequence[Candidate]
    splits: Sequence[Split]
    by_method: dict[str, Floats]


def judge(group: Group, method: str, parameters: Parameters, rng: np.random.Generator) -> Judged:
    if not group.candidates:
        return Judged(group, Contest(group.name, "inconclusive", None, (), (), tuple(group.failed), {}), (), (), {})
    times, names = [one.times for one in group.candidates], [one.name for one in group.candidates]
    posterior = Posterior(split(times))
    by_method = {"auto": posterior.costs(), **estimates(times, METHODS[1:], parameters)}
    for at, one in enumerate(group.candidates):
        for name, value in one.summary.items():
            by_method[name][at] = value
    chosen, likely = by_method[method], odds(posterior, rng)
    order = np.argsort(chosen, kind="stable")
    samples = np.array([one.samples for one in group.candidates])
    scant = samples < LEAST_SAMPLES
    listed = set(shortlist(likely.chances, chosen)) | set(np.flatnonzero(scant & (chosen < _reach(chosen, scant))))
    rivalry = len(names) > 1
    claims = rivalry and not scant[sorted(listed)].any()
    rows = tuple(
        Estimate(
            names[at],
            int(samples[at]),
            float(chosen[at]),
            posterior.splits[at].body,
            len(posterior.splits[at].delays) / posterior.splits[at].rounds,
            float(posterior.splits[at].delays.mean()) if len(posterior.splits[at].delays) else None,
            None if scant[at] else float(likely.low[at]),
            None if scant[at] else float(likely.high[at]),
            float(likely.chances[at]) if claims else None,
        )
        for at in order
    )
    contest = Contest(
        group.name,
        "inconclusive" if not claims else "winner" if len(listed) == 1 else "tie",
        names[order[0]] if rivalry else None,
        tuple(names[at] for at in order if at in listed and rivalry),
        rows,
        tuple(group.failed),
        {name: names[np.argmin(values)] for name, values in by_method.items() if rivalry},
    )
    in_order = {name: values[order] for name, values in by_method.items()}
    return Judged(
        group, contest, [group.candidates[at] for at in order], [posterior.splits[at] for at in order], in_order
    )


def _reach(estimates: Floats, scant: Bools) -> float:
    """A candidate with hardly any samples stays in the running unless it is twice as slow as a well-measured leader."""
    return np.inf if scant[np.argmin(estimates)] else 2 * float(estimates.min())


def crossovers(judged: Sequence[Judged]) -> Iterator[Crossover]:
    """Where the winner changes with size. Sizes at which candidates tie do not end a winner's reign."""
    sized = [
        one for one in judged if one.group.size is not None and one.contest.winner and one.contest.verdict != "tie"
    ]
    for series, members in groupby(sized, lambda one: one.group.series):
        for below, above in pairwise(members):
            first, second = (one.candidates[0].key or one.candidates[0].name for one in (below, above))
            if first != second:
                yield Crossover(series, below.group.name, above.group.name, first, second)
