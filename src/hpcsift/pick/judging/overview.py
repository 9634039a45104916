"""What the groups say together."""

from collections.abc import Sequence
from dataclasses import replace

from hpcsift.pick.judging.contest import Judged
from hpcsift.pick.judging.discoveries import largest_discovery
from hpcsift.pick.judging.shortlist import SOLE_WINNER_RISK
from hpcsift.pick.result import VERDICTS, Contest


def contested(judged: Sequence[Judged]) -> list[Judged]:
    """The groups that have two candidates or more."""
    return [group for group in judged if group.contest.winner]


def weakest_verdict(judged: Sequence[Judged]) -> str:
    verdicts = [group.contest.verdict for group in contested(judged)]
    return min(verdicts, key=VERDICTS.index, default="inconclusive")


def group_in_focus(judged: Sequence[Judged]) -> Judged:
    """The group to show in detail: that with the largest lead, and among equals the largest job, which comes last."""
    measured = [group for group in judged if group.candidates]
    eligible = contested(judged) or measured
    return max(reversed(eligible), key=lead_of)


def lead_of(judged: Judged) -> float:
    """How many times as long as the best the next takes. It is 0 with no rival, or with a time too short to tell."""
    leaders = judged.contest.candidates[:2]
    if len(leaders) < 2 or any(candidate.has_zero_time for candidate in judged.candidates[:2]):
        return 0.0
    return leaders[1].estimate_s / leaders[0].estimate_s


def without_chance_winners(judged: Sequence[Judged]) -> list[Judged]:
    """Among many groups some lead by chance. Those become ties, by Benjamini and Hochberg's false discovery rate."""
    risks = [group.risk for group in judged if group.contest.verdict != "inconclusive"]
    highest_risk = largest_discovery(risks, SOLE_WINNER_RISK)
    checked = []
    for group in judged:
        if group.contest.verdict == "winner" and group.risk > highest_risk:
            group = replace(group, contest=_as_tie(group.contest))
        checked.append(group)
    return checked


def _as_tie(contest: Contest) -> Contest:
    leader, *rivals = contest.candidates
    closest = max(rivals, key=lambda rival: rival.chance_best or 0)
    return replace(contest, verdict="tie", shortlist=(leader.name, closest.name), undecided_by="groups")
