"""What the groups say together."""

from collections.abc import Sequence
from itertools import groupby, pairwise

from hpcsift.pick.judging.contest import Judged
from hpcsift.pick.result import VERDICTS, Crossover


def contested(judged: Sequence[Judged]) -> list[Judged]:
    """The groups that have two candidates or more."""
    return [group for group in judged if group.contest.winner]


def weakest_verdict(judged: Sequence[Judged]) -> str:
    verdicts = [group.contest.verdict for group in contested(judged)]
    return min(verdicts, key=VERDICTS.index, default="inconclusive")


def group_in_focus(judged: Sequence[Judged]) -> Judged:
    """The group to show in detail. Groups rise in size, and the largest job is the one that matters most."""
    measured = [group for group in judged if group.candidates]
    eligible = contested(judged) or measured
    return eligible[-1]


def find_crossovers(judged: Sequence[Judged]) -> list[Crossover]:
    """Where the winner changes with size. Sizes at which candidates tie are passed over."""
    decided = [group for group in contested(judged) if group.contest.verdict != "tie"]
    sized = [outcome for outcome in decided if outcome.group.size is not None]
    crossovers = []
    for series, members in groupby(sized, lambda outcome: outcome.group.series):
        for below, above in pairwise(members):
            if below.leader_key != above.leader_key:
                crossovers.append(
                    Crossover(series, below.group.name, above.group.name, below.leader_key, above.leader_key)
                )
    return crossovers
