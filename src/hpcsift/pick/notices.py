"""The warnings of `pick`: signs that the times do not stand for the long run."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from functools import partial

import numpy as np

from hpcsift.core.arrays import Floats
from hpcsift.core.errors import Notice
from hpcsift.core.words import listing, percent, shorten
from hpcsift.pick.judging.contest import Judged
from hpcsift.pick.judging.evidence import LEAST_SAMPLES
from hpcsift.pick.measurements import Candidate, Timings
from hpcsift.pick.quantities import Measure

# Slower candidates than these first few do not bear on the answer.
_CHECKED_LEADERS = 12
# With fewer rounds the first is too often the slowest by chance.
_LEAST_ROUNDS_FOR_SLOW_START = 5
# A slow first call takes at least this many times as long as the median of the rest.
_SLOW_START_FACTOR = 1.5
# A third of fewer rounds has no median worth comparing.
_LEAST_ROUNDS_FOR_DRIFT = 20
# A smaller change of the median, from the first third of the rounds to the last, is not worth a warning.
_DRIFT_SHARE = 0.1
# Many candidates are tested, so the change must stand this many standard deviations above chance.
_DRIFT_SIGMAS = 4.0
# Undelayed rounds that span this factor have no usual time, so no delay can be told from it.
_NOISY_SPAN = 3.0
# Delays that widen the span to this factor are worth a warning too, if they leave no clear winner.
_NOISY_SPAN_WITH_DELAYS = 5.0
# A span leaves out the extremes, which grow with the number of rounds.
_SPAN_QUANTILES = (0.05, 0.95)


def warnings(inputs: Sequence[Timings], judged: Sequence[Judged], measure: Measure) -> tuple[Notice, ...]:
    """Those from reading the inputs, each once, and then those about the times."""
    from_reading = dict.fromkeys(notice for timings in inputs for notice in timings.notices)
    return (*from_reading, *_about_times(judged, measure), *_about_failures(judged))


def _about_times(judged: Sequence[Judged], measure: Measure) -> Iterator[Notice]:
    """One warning of each kind, from the first group that shows it."""
    noisy = partial(_noisy, measure=measure)
    checks: list[Callable[[Judged], Notice | None]] = [_similar_names, _below_resolution, _slow_start, _drift, noisy]
    measured = [outcome for outcome in judged if outcome.candidates]
    for check in checks:
        found: list[Notice] = []
        group_names: list[str] = []
        for outcome in measured:
            if notice := check(outcome):
                found.append(notice)
                group_names.append(outcome.group.name)
        if found:
            place = f"at {listing(group_names, 3)}, " if len(judged) > 1 else ""
            yield Notice(found[0].code, place + found[0].message)


def _about_failures(judged: Sequence[Judged]) -> Iterator[Notice]:
    failed = list(dict.fromkeys(outcome.group.label_of(name) for outcome in judged for name in outcome.contest.failed))
    if failed:
        yield Notice("failed", f"left out {listing(failed, 4)}, which failed.")


def _similar_names(judged: Judged) -> Notice | None:
    first_spellings: dict[str, str] = {}
    for candidate in judged.candidates:
        normalized = unicodedata.normalize("NFKC", candidate.name).casefold().rstrip(". ")
        first_spelling = first_spellings.setdefault(normalized, candidate.name)
        if first_spelling != candidate.name:
            names = f"{shorten(first_spelling)!r} and {shorten(candidate.name)!r}"
            return Notice("similar_names", f"{names} were taken for two candidates. If they are one, spell them alike.")
    return None


def _below_resolution(judged: Judged) -> Notice | None:
    leaders = judged.candidates[:_CHECKED_LEADERS]
    names = [judged.group.label_of(candidate.name) for candidate in leaders if candidate.has_zero_time]
    if not names:
        return None
    return Notice(
        "below_resolution",
        f"some times of {listing(names, 3)} are 0: too short for the clock, so they cannot be compared. "
        "Time more work in each measurement.",
    )


def _slow_start(judged: Judged) -> Notice | None:
    """Warn if the first call of at least half of the leaders is by far their slowest."""
    leaders = _leaders_with(_LEAST_ROUNDS_FOR_SLOW_START, judged)
    slowdowns = []
    for candidate in leaders:
        rounds = candidate.timed_rounds()
        first, rest = rounds[0], rounds[1:]
        usual = np.median(rest)
        if usual > 0 and first > max(rest.max(), _SLOW_START_FACTOR * usual):
            slowdowns.append(first / usual)
    if not slowdowns or 2 * len(slowdowns) < len(leaders):
        return None
    whose = f"{len(slowdowns)} of the {len(leaders)} fastest candidates"
    if len(leaders) == 1:
        whose = judged.group.label_of(leaders[0].name)
    return Notice(
        "slow_first_call",
        f"the first measurement took about {np.median(slowdowns):.1f} times as long as the rest, for {whose}. "
        "Warm up before timing, unless the real run is as short.",
    )


def _drift(judged: Judged) -> Notice | None:
    changes: dict[str, float] = {}
    for candidate in _leaders_with(_LEAST_ROUNDS_FOR_DRIFT, judged):
        if change := _change_of_median(candidate.timed_rounds()):
            changes[candidate.name] = change
    if not changes:
        return None
    name = max(changes, key=lambda name: abs(changes[name]))
    direction = "longer" if changes[name] > 0 else "less time"
    seen = f"{judged.group.label_of(name)} took {percent(abs(changes[name]))} {direction} at the end than at the start"
    if judged.contest.order == "blocks":
        return Notice(
            "not_interleaved",
            f"the machine's speed changed: {seen}. The candidates ran one after another, so that may have decided "
            "their ranking. Measure them in turn.",
        )
    return Notice("drift", f"the speed drifts: {seen}. Look for a changing load, clock speed or problem.")


def _noisy(judged: Judged, measure: Measure) -> Notice | None:
    """Warn of the first of the leading candidates whose rounds scatter over several times their length."""
    for candidate, split in zip(judged.candidates[:_CHECKED_LEADERS], judged.splits, strict=False):
        if candidate.samples < LEAST_SAMPLES or candidate.has_zero_time:
            continue
        rounds = candidate.timed_rounds()
        undelayed = candidate.round_times()[split.excess == 0]
        is_tied = judged.contest.verdict == "tie" and candidate.name in judged.contest.shortlist
        # A slow first round has a warning of its own.
        delays_hide_the_winner = is_tied and _span(rounds[1:]) >= _NOISY_SPAN_WITH_DELAYS
        if _span(undelayed) >= _NOISY_SPAN or delays_hide_the_winner:
            low, high = sorted([rounds.min(), rounds.max()], key=measure.shown)
            return Notice(
                "noisy",
                f"the machine is too noisy to show small differences: {judged.group.label_of(candidate.name)} "
                f"{measure.verb} anything from {measure.text(low)} to {measure.text(high)}. "
                "Measure on an idle node, with the processes pinned to cores.",
            )
    return None


def _span(rounds: Floats) -> float:
    """The long rounds over the short ones."""
    if not len(rounds):
        return 1.0
    short, long = np.quantile(rounds, _SPAN_QUANTILES)
    return float(long / short)


def _leaders_with(least_rounds: int, judged: Judged) -> list[Candidate]:
    return [candidate for candidate in judged.candidates[:_CHECKED_LEADERS] if candidate.samples >= least_rounds]


def _change_of_median(rounds: Floats) -> float:
    """From the first third of the rounds to the last, as a share. It is 0 unless Mood's median test finds it."""
    third = len(rounds) // 3
    early = rounds[:third]
    late = rounds[-third:]
    if np.median(early) <= 0:
        return 0.0
    common_median = np.median(np.concatenate([early, late]))
    early_above = int((early > common_median).sum())
    late_above = int((late > common_median).sum())
    sigmas = abs(early_above - late_above) / np.sqrt(third / 2)
    change = float(np.median(late) / np.median(early) - 1)
    if sigmas < _DRIFT_SIGMAS or abs(change) < _DRIFT_SHARE:
        return 0.0
    return change
