"""`pick run --baseline`: the check of `pick compare`, on commands that take turns."""

import math
from dataclasses import dataclass, replace

import numpy as np

from hpcsift.core.errors import InputError, UsageError, suggestion
from hpcsift.core.words import listing
from hpcsift.pick.comparison.changes import Change, Comparison
from hpcsift.pick.comparison.measurements import Pair
from hpcsift.pick.record.entrants import Entrant, Lineup
from hpcsift.pick.record.race import LEAST_ROUNDS_TO_DECIDE

# Every look at the times is another chance of a false alarm, so there are few.
_LOOKS = tuple(LEAST_ROUNDS_TO_DECIDE * 2**doublings for doublings in range(4))
# A look ends the race only if intervals this many times as wide would decide too. That is over 4 standard errors, which
# chance all but never gives, so the check at the end keeps its risk (Haybittle and Peto's rule).
_WIDENING = 2.5


@dataclass(frozen=True)
class AgainstBaseline:
    """A rule for the race. Nobody rests, so whatever the machine does hits the baseline and its rivals alike."""

    lineup: Lineup
    baselines: tuple[Entrant, ...]  # one for each group
    threshold: float

    @classmethod
    def of(cls, lineup: Lineup, name: str, threshold: float) -> "AgainstBaseline":
        baselines = []
        for group in lineup.groups:
            found = [entrant for entrant in group if name == entrant.label]
            found = found or [entrant for entrant in group if name in _other_names(entrant)]
            if len(found) != 1:
                labels = [entrant.label for entrant in group]
                raise UsageError(
                    f"--baseline must name one candidate, and {name!r} names {len(found) or 'none'}."
                    f"{suggestion(name, labels)} They are {listing([repr(label) for label in labels], 12)}."
                )
            baselines.append(found[0])
        if len(baselines) == len(lineup.everyone):
            raise UsageError("--baseline has no rival. Give a second command, or let a sweep compete with --candidate.")
        return cls(lineup, tuple(baselines), threshold)

    def next_round(self, rounds_done: int, may_end: bool) -> list[Entrant]:
        for baseline in self.baselines:
            if baseline.failure:
                raise _unmeasured(baseline)
        if may_end and rounds_done in _LOOKS and all(map(self._is_beyond_doubt, self.compare().changes)):
            return []
        return [entrant for entrant in self.lineup.everyone if entrant.failure is None]

    def compare(self) -> Comparison:
        # It loads scipy, which a race without a baseline need not wait for.
        from hpcsift.pick.comparison.checking import check

        pairs = []
        for group, baseline in zip(self.lineup.groups, self.baselines, strict=True):
            if not baseline.was_timed:
                raise _unmeasured(baseline)
            rivals = [entrant for entrant in group if entrant is not baseline]
            pairs += [_pair(baseline, rival) for rival in rivals]
        comparison = check(pairs, self.threshold, interleaved=True)
        if all(len(group) <= 2 for group in self.lineup.groups):
            return comparison
        # Rivals of one baseline share its luck, which their mean would count as if it averaged out.
        verdict = comparison.verdict if comparison.with_verdict(comparison.verdict) else "inconclusive"
        return replace(comparison, verdict=verdict, geometric_mean=None)

    def _is_beyond_doubt(self, change: Change) -> bool:
        if change.change is None or change.low is None:
            return change.status == "failed"
        centre = math.log1p(change.change)
        reach = _WIDENING * (centre - math.log1p(change.low))
        low = math.expm1(centre - reach)
        high = math.expm1(centre + reach)
        is_within = -self.threshold <= low and high <= self.threshold
        return is_within or low > self.threshold or high < -self.threshold


def _other_names(entrant: Entrant) -> set[str]:
    return {entrant.title, entrant.command, entrant.template.command} - {""}


def _pair(baseline: Entrant, rival: Entrant) -> Pair:
    old = [np.array(baseline.times)]
    if rival.failure:
        return Pair(rival.full_label, old, [], failed=True)
    if not rival.times:
        raise _unmeasured(rival)
    return Pair(rival.full_label, old, [np.array(rival.times)])


def _unmeasured(entrant: Entrant) -> InputError:
    if entrant.failure:
        return InputError(f"nothing can be checked, since the baseline {entrant.full_label} failed: {entrant.failure}.")
    return InputError(f"nothing can be checked, since the timing ended before {entrant.full_label} had a turn.")
