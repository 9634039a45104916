"""Timing first touch, interleaving and the plan. All three are pinned alike, so pinning does not take the credit."""

from collections.abc import Mapping, Sequence
from statistics import median
from typing import NamedTuple

from hpcsift.core.words import percent, si
from hpcsift.numa.apply.launching import launch

POLICIES = {"first-touch": "first touch", "interleave": "interleaving", "plan": "the plan"}
MAX_ROUNDS = 1000
# If two are alike, the chance that four times of one all lie below four of the other, or all above, is 1 in 35.
_LEAST_ROUNDS = 4


class Measured(NamedTuple):
    code: int
    text: str


def measure(placement: str, command: Sequence[str], rounds: int, check: bool) -> Measured:
    """Each round starts with another policy, so that none always follows the same one."""
    times: dict[str, list[float]] = {policy: [] for policy in POLICIES}
    for turn in range(rounds):
        for policy in (list(POLICIES) * 2)[turn % len(POLICIES) :][: len(POLICIES)]:
            run = launch(placement, command, check and turn == rounds - 1, policy)
            if run.code:
                return Measured(run.code, f"warning: the program exited with {run.code}, so the timing stops.")
            if not run.applied:
                return Measured(0, "warning: the plan was not applied, so there is nothing to compare.")
            times[policy].append(run.time_s)
    return Measured(0, comparison(times))


def comparison(times: Mapping[str, Sequence[float]]) -> str:
    rows: list[tuple[str, ...]] = [("policy", "median", "fastest", "slowest")]
    rows += [(policy, *(si(pick(own), "s") for pick in (median, min, max))) for policy, own in times.items()]
    table = "\n".join(f"{name:<12}" + "".join(f"{cell:>10}" for cell in cells) for name, *cells in rows)
    if len(times["plan"]) < _LEAST_ROUNDS:
        return f"{table}\nTelling a difference from noise takes --measure {_LEAST_ROUNDS} or more."
    findings = [_finding(times["plan"], times[policy], POLICIES[policy]) for policy in POLICIES if policy != "plan"]
    return f"{table}\n{' '.join(findings)}"


def _finding(ours: Sequence[float], theirs: Sequence[float], name: str) -> str:
    if max(ours) >= min(theirs) and max(theirs) >= min(ours):
        return f"The plan shows no clear difference from {name}."
    change = median(ours) / median(theirs) - 1
    return f"The plan takes {percent(abs(change))} {'more' if change > 0 else 'less'} time than {name}."
