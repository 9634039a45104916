"""Signs that the times do not stand for the long run."""

import unicodedata
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from hpcsift.core.arrays import Floats
from hpcsift.core.errors import Notice
from hpcsift.core.words import listing, percent, shorten
from hpcsift.pick.judging.contest import Judged
from hpcsift.pick.measurements import Candidate

_LEAST_ROUNDS = 20
# A change of the median between the first third and the last is drift if it is this large, and this unlikely.
_DRIFT_SHARE, _DRIFT_SIGMAS = 0.1, 4.0
# Slower candidates than these first few do not bear on the answer.
_LEADERS = 12


def slowest(candidate: Candidate) -> Floats:
    """Each round's time on its slowest rank, and NaN where no rank has one."""
    rounds: Floats = np.fmax.reduce(candidate.times, axis=0)
    return rounds


def notices(judged: Sequence[Judged]) -> Iterator[Notice]:
    """One warning of each kind, from the first group that shows it."""
    checks: tuple[Callable[[Judged], Notice | None], ...] = (_twins, _zeros, _slow_start, _drift)
    for check in checks:
        found = [(one.group.name, notice) for one in judged if one.candidates and (notice := check(one))]
        if found:
            where = f"In {listing([name for name, _ in found], 3)}: " if len(judged) > 1 else ""
            yield Notice(found[0][1].code, where + found[0][1].message)
    if failed := [name for one in judged for name in one.contest.failed]:
        yield Notice("failed", f"{listing([shorten(name, 60) for name in failed], 4)} failed, and took no part.")


def _twins(judged: Judged) -> Notice | None:
    seen: dict[str, str] = {}
    for one in judged.candidates:
        twin = seen.setdefault(unicodedata.normalize("NFKC", one.name).casefold().rstrip(". "), one.name)
        if twin != one.name:
            names = f"{shorten(twin)!r} and {shorten(one.name)!r}"
            return Notice("similar_names", f"{names} were taken for two candidates. If they are one, spell them alike.")
    return None


def _zeros(judged: Judged) -> Notice | None:
    if names := [shorten(one.name) for one in judged.candidates[:_LEADERS] if (one.times == 0).any()]:
        return Notice(
            "below_resolution",
            f"some times of {listing(names, 3)} are 0, which is below the clock's resolution, so no ratio holds. "
            "Time more work in each measurement.",
        )
    return None


def _slow_start(judged: Judged) -> Notice | None:
    rounds = [_timed(one) for one in judged.candidates[:_LEADERS] if one.samples >= 5]
    usual = [(own, np.median(own[1:])) for own in rounds]
    slow = [own[0] / rest for own, rest in usual if rest > 0 and own[0] > max(own[1:].max(), 1.5 * rest)]
    if not slow or 2 * len(slow) < len(rounds):
        return None
    return Notice(
        "slow_first_call",
        f"the first measurement of {len(slow)} of the {len(rounds)} leading candidates is their slowest, typically "
        f"{np.median(slow):.1f} times the rest. Warm up before timing, unless the real run is as short.",
    )


def _drift(judged: Judged) -> Notice | None:
    changes = {one.name: _change(_timed(one)) for one in judged.candidates[:_LEADERS] if one.samples >= _LEAST_ROUNDS}
    drifting = {name: change for name, change in changes.items() if change}
    if not drifting:
        return None
    name = max(drifting, key=lambda name: abs(drifting[name]))
    seen = (
        f"{shorten(name)} got {percent(abs(drifting[name]))} {'slower' if drifting[name] > 0 else 'faster'} meanwhile"
    )
    if _one_after_another(judged.candidates):
        return Notice(
            "not_interleaved",
            f"the candidates were measured one after another while the load changed ({seen}), so their order may "
            "be the machine's doing. Measure them interleaved.",
        )
    return Notice("drift", f"the times drift: {seen}. Look for a changing load, clock speed or problem.")


def _timed(candidate: Candidate) -> Floats:
    rounds = slowest(candidate)
    return rounds[~np.isnan(rounds)]


def _change(rounds: Floats) -> float:
    """Of the median, as a share, if Mood's test finds it; else 0."""
    third = len(rounds) // 3
    early, late = rounds[:third], rounds[-third:]
    middle = np.median(np.concatenate([early, late]))
    sigmas = abs(int((early > middle).sum()) - int((late > middle).sum())) / np.sqrt(third / 2)
    change = float(np.median(late) / np.median(early) - 1) if np.median(early) > 0 else 0.0
    return change if sigmas >= _DRIFT_SIGMAS and abs(change) >= _DRIFT_SHARE else 0.0


def _one_after_another(candidates: Sequence[Candidate]) -> bool:
    """Whether a candidate is measured ten times or more, on average, before another has its turn."""
    clocks = [one.when for one in candidates if one.when is not None]
    if len(clocks) < 2:
        return False
    owners = np.repeat(np.arange(len(clocks)), [len(clock) for clock in clocks])
    return bool((np.diff(owners[np.argsort(np.concatenate(clocks), kind="stable")]) != 0).mean() <= 0.1)
