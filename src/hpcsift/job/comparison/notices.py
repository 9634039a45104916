"""The warnings of `job compare`."""

import difflib
import re
import shlex
from collections.abc import Iterator, Sequence

from hpcsift.core.errors import Notice
from hpcsift.core.words import listing, percent, shorten, si
from hpcsift.job.comparison.factors import Repeats
from hpcsift.job.comparison.likeness import NOISE, Size, is_complete
from hpcsift.job.comparison.reading import Run

# Repeats that differ by more than this share leave an efficiency uncertain by as much.
_WIDE_SPREAD = 0.1
# From this share of a job on, leaving out its start changes the speed-up that its user sees.
_LONG_START = 0.1
_NUMBER = re.compile(r"\d+")


def gather(given: Sequence[Run], sizes: Sequence[Repeats], scaling: str, was_detected: bool) -> Iterator[Notice]:
    if unfinished := [run.origin for run in given if not is_complete(run.result)]:
        yield Notice("unfinished", f"left out the runs that failed or did not finish: {listing(unfinished)}.")
    if was_detected:
        yield Notice(
            "weak_assumed",
            "each thread does about the same work at all sizes, so this is taken for weak scaling. If the problem did "
            "not grow, the threads repeat each other's work: give `--scaling strong`.",
        )
    yield from _other_commands(sizes, scaling)
    short_of_cores = [str(repeats.size) for repeats in sizes if _lacked_cores(repeats.median)]
    if short_of_cores:
        message = f"at {listing(short_of_cores)} the threads waited for cores, which hides how the program scales."
        yield Notice("lacked_cores", message)
    yield from _long_start(sizes[-1])
    yield from _noise(sizes)
    for repeats in sizes:
        for warning in repeats.median.result.warnings:
            yield Notice(warning.code, f"{repeats.median.origin}: {warning.message}")


def _long_start(repeats: Repeats) -> Iterator[Notice]:
    result = repeats.median.result
    outside_s = result.duration_s - result.run_s
    if outside_s > _LONG_START * result.duration_s:
        message = f"the times leave out MPI's start and end, which at {repeats.size} take {si(outside_s, 's', 2)} more."
        yield Notice("long_start", message)


def _lacked_cores(run: Run) -> bool:
    return any(finding.code in ("pinning", "contention") for finding in run.result.findings)


def _other_commands(sizes: Sequence[Repeats], scaling: str) -> Iterator[Notice]:
    """Only the first difference is named."""
    first = sizes[0].median
    for repeats in sizes:
        counts = set(zip(_counts(sizes[0].size), _counts(repeats.size), strict=True))
        for run in repeats.runs:
            for words, other_words in _differences(first.result.command, run.result.command):
                if not _follows_the_size(words, other_words, counts, scaling):
                    found = f"{run.origin} has {_quoted(other_words)} where {first.origin} has {_quoted(words)}"
                    yield Notice("other_command", f"the commands differ: {found}. Check that the problem is the same.")
                    return


def _differences(first: Sequence[str], second: Sequence[str]) -> Iterator[tuple[str, str]]:
    """The smallest run may do without the launcher."""
    matcher = difflib.SequenceMatcher(a=first, b=second, autojunk=False)
    for change, begin, end, other_begin, other_end in matcher.get_opcodes():
        if change != "equal" and end > 0:
            yield shlex.join(first[begin:end]), shlex.join(second[other_begin:other_end])


def _follows_the_size(words: str, other_words: str, counts: set[tuple[str, str]], scaling: str) -> bool:
    """Whether they differ only in the numbers of ranks and threads, or in weak scaling only in numbers."""
    if _NUMBER.split(words) != _NUMBER.split(other_words):
        return False
    pairs = zip(_NUMBER.findall(words), _NUMBER.findall(other_words), strict=True)
    return scaling == "weak" or all(number == other or (number, other) in counts for number, other in pairs)


def _counts(size: Size) -> tuple[str, ...]:
    return str(size.ranks), str(size.threads), str(size.threads // size.ranks)


def _quoted(words: str) -> str:
    return f"`{shorten(words, 80)}`" if words else "nothing"


def _noise(sizes: Sequence[Repeats]) -> Iterator[Notice]:
    for repeats in sizes:
        spread = (repeats.runs[-1].result.run_s - repeats.runs[0].result.run_s) / repeats.run_s
        if spread > _WIDE_SPREAD:
            message = (
                f"the repeats at {repeats.size} differ by {percent(spread)}, so its efficiency is uncertain by as much."
            )
            yield Notice("unsteady", message)
    if single := [str(repeats.size) for repeats in sizes if len(repeats.runs) == 1]:
        message = f"one run at {listing(single)} cannot show a difference under about {percent(NOISE)}."
        yield Notice("single_run", f"{message} Give three runs of each size.")
