"""The sentences of the check. `named` says how a benchmark's name is written, since Markdown must quote it."""

from collections.abc import Callable, Iterator, Sequence

from hpcsift.core.words import listing, percent, plural, sentence, shorten, signed, significant
from hpcsift.pick.comparison.changes import Change, Comparison, Overall

Named = Callable[[str], str]

BADGES = {
    "regression": "Regression",
    "improvement": "Faster",
    "no_change": "No change",
    "inconclusive": "No regression proven",
}
# Room for a dozen settings, any of which may be all that tells two benchmarks apart.
_NAME_WIDTH = 160
_LISTED_NAMES = 4


def plain(name: str) -> str:
    return shorten(name, _NAME_WIDTH)


def summary(comparison: Comparison, named: Named = plain) -> str:
    sentences = list(_FINDINGS[comparison.verdict](comparison, named))
    overall = comparison.geometric_mean
    count = len(comparison.compared)
    if overall and count > 1:
        sentences.append(f"The geometric mean of {plural(count, 'change')} is {_figure(overall)}.")
    return " ".join(sentences)


def interval(change: Change | Overall) -> str:
    if change.low is None or change.high is None:
        return "-"
    return f"{_end(change.low)} to {_end(change.high)}"


def verdict(change: Change) -> str:
    """For a table's cell."""
    by_status = {"failed": "FAILS", "missing": "MISSING", "zero": "too short to time"}
    by_verdict = {"regression": "SLOWER", "improvement": "faster", "no_change": "no change", "inconclusive": "unclear"}
    return by_status.get(change.status) or by_verdict[change.verdict]


def advice(comparison: Comparison) -> Iterator[str]:
    """These name no benchmark, so that their backticks are all ours."""
    if any(change.status == "missing" for change in comparison.changes):
        yield "If a benchmark was renamed or removed on purpose, measure the old side again with the new benchmarks."
    if any(change.basis in ("model", "suite", "assumed") for change in comparison.with_verdict("regression")):
        yield "If other jobs shared the machine, confirm this with 3 runs or more of each side, taken in turn."
    if comparison.verdict != "inconclusive":
        return
    bases = {change.basis for change in comparison.with_verdict("inconclusive")}
    if "assumed" in bases:
        yield "Keep at least 10 samples of each benchmark, or give at least 3 runs for each side."
    if bases & {"model", "suite"}:
        yield (
            "To decide, run the old and the new version in turn, 3 times or more, and give each side's files as a "
            "folder. For commands, `hpcsift pick run --baseline` takes the turns itself."
        )
    if "runs" in bases:
        yield "To decide, add runs to both sides, or use a quieter machine. Four times the runs halve an interval."
    if "interleaved" in bases:
        yield "To decide, raise `--rounds`, or use a quieter machine. Four times the rounds halve an interval."


def notes(
    comparison: Comparison, added: Sequence[str] = (), failed_before: Sequence[str] = (), named: Named = plain
) -> Iterator[str]:
    delayed = [change.name for change in comparison.changes if change.delayed]
    if delayed:
        yield f"Some new samples of {_names(delayed, named)} are far slower than the rest, so plain means are compared."
    if added:
        yield f"Not compared, for lack of an old time: {_names(added, named)}."
    if failed_before:
        yield f"Not compared, since the old side failed: {_names(failed_before, named)}."


def _regression(comparison: Comparison, named: Named) -> Iterator[str]:
    regressions = comparison.with_verdict("regression")
    if failed := [change.name for change in regressions if change.status == "failed"]:
        yield f"{_names(failed, named)} now {'fails' if len(failed) == 1 else 'fail'}."
    if missing := [change.name for change in regressions if change.status == "missing"]:
        yield f"{_names(missing, named)} {'is' if len(missing) == 1 else 'are'} missing from the new results."
    slower = [change for change in regressions if change.status == "compared"]
    yield from _beyond(comparison, slower, "slower", named)


def _improvement(comparison: Comparison, named: Named) -> Iterator[str]:
    yield from _beyond(comparison, comparison.with_verdict("improvement")[::-1], "faster", named)
    if len(comparison.changes) > 1:
        yield "No regression was found."


def _beyond(comparison: Comparison, largest_first: Sequence[Change], direction: str, named: Named) -> Iterator[str]:
    threshold = _threshold(comparison)
    overall = comparison.geometric_mean
    if len(largest_first) == 1:
        yield f"{_finding(largest_first[0], named)}, which is beyond the threshold of {threshold}."
    elif largest_first:
        yield sentence(f"{_share(largest_first, comparison)} are more than {threshold} {direction}.")
        yield f"{_finding(largest_first[0], named)}."
    elif overall and overall.verdict == comparison.verdict:
        yield f"Together the benchmarks are more than {threshold} {direction}, though no single one proves it."


def _no_change(comparison: Comparison, named: Named) -> Iterator[str]:
    threshold = _threshold(comparison)
    if len(comparison.changes) > 1:
        yield f"None of the {len(comparison.changes):,} benchmarks changed by more than {threshold}."
    else:
        (change,) = comparison.changes
        yield f"The time of {named(change.name)} changed by {_figure(change)}, within the threshold of {threshold}."


def _inconclusive(comparison: Comparison, named: Named) -> Iterator[str]:
    threshold = _threshold(comparison)
    undecided = comparison.with_verdict("inconclusive")
    timed = [change for change in undecided if change.status == "compared"]
    if not timed:
        names = _names([change.name for change in undecided], named)
        yield f"No regression was found, but for {names} the old or the new time is too short for the clock."
        return
    worst = timed[0]
    if (worst.low or 0) > comparison.threshold:
        count = len(comparison.compared)
        doubt = f"among {count:,} benchmarks" if count > 1 else "with times this noisy"
        yield f"No regression is proven. {_finding(worst, named)}, but {doubt} that may be chance."
    elif (worst.change or 0) > comparison.threshold:
        yield f"No regression is proven. {_finding(worst, named)}, but the true change may be under {threshold}."
    elif len(comparison.changes) == 1:
        yield (
            f"No regression was found. The time of {named(worst.name)} changed by {_figure(worst)}, "
            f"which does not rule out a change of more than {threshold}."
        )
    else:
        share = _share(undecided, comparison)
        yield f"No regression was found, but for {share} a change of more than {threshold} is not ruled out."
    if faster := comparison.with_verdict("improvement"):
        yield f"{_finding(faster[-1], named)}."


_FINDINGS = {
    "regression": _regression,
    "improvement": _improvement,
    "no_change": _no_change,
    "inconclusive": _inconclusive,
}


def _finding(change: Change, named: Named) -> str:
    share = change.change or 0.0
    if share >= 1:
        how_long = f"{significant(1 + share)} times as long"
    else:
        how_long = f"{percent(share)} longer" if share > 0 else f"{percent(-share)} less time"
    return f"{named(change.name)} takes {how_long} ({interval(change)})"


def _figure(change: Change | Overall) -> str:
    return f"{signed(change.change or 0.0)} ({interval(change)})"


def _end(share: float) -> str:
    """An interval from "<0.1%" would be hard to read."""
    return signed(round(share, 3))


def _threshold(comparison: Comparison) -> str:
    return f"{100 * comparison.threshold:g}%"


def _share(some: Sequence[Change], comparison: Comparison) -> str:
    count = len(comparison.changes)
    if len(some) == count:
        return "both benchmarks" if count == 2 else f"all {count:,} benchmarks"
    return f"{len(some):,} of the {count:,} benchmarks"


def _names(names: Sequence[str], named: Named) -> str:
    return listing([named(name) for name in names], _LISTED_NAMES)
