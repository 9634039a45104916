"""The report of `pick compare`."""

from collections.abc import Iterator
from functools import partial

from hpcsift.core.words import plural
from hpcsift.pick.comparison import wording
from hpcsift.pick.comparison.changes import Comparison
from hpcsift.pick.comparison.result import CompareResult
from hpcsift.pick.comparison.tables import table
from hpcsift.pick.quantities import Measure
from hpcsift.report.model import Plot, Report

METHOD = (
    "A benchmark's time is the mean of its samples without the fastest and the slowest fifth. Its change is the new "
    "time over the old, less 1. The 90% interval covers the noise of the samples and the shift between runs. Several "
    "runs a side measure that shift. With one run a side it is extrapolated from the samples, and raised if the "
    "changes of the suite scatter more. A regression has its whole interval above the threshold, and also differs "
    "from zero at 1% by itself, and by Benjamini and Hochberg's test at 5% over all benchmarks. The geometric mean is "
    "held to the same threshold, and a benchmark that fails or is missing is a regression too. No change means that "
    "the whole interval lies within the threshold."
)
# More rows do not fit a screen.
_MOST_ROWS = 30


def report(result: CompareResult) -> Report:
    comparison = Comparison(result.verdict, result.threshold, result.changes, result.geometric_mean)
    return Report(
        question="Did anything get slower?",
        summary=result.summary,
        advice=result.advice,
        table=table(comparison, Measure(result.rate_unit).text),
        make_plots=partial(plots, comparison),
        method=METHOD,
        badge=wording.BADGES[result.verdict],
        notes=result.notes,
    )


def plots(comparison: Comparison) -> Iterator[Plot]:
    """One figure, or none if no benchmark has a change."""
    from hpcsift.pick.comparison import figures

    compared = comparison.compared
    if not compared:
        return
    # The regressions come first, and then the largest changes in either direction.
    by_interest = sorted(compared, key=lambda change: (change.verdict != "regression", -abs(change.change or 0)))
    shown = sorted(by_interest[:_MOST_ROWS], key=lambda change: -(change.change or 0))
    overall = comparison.geometric_mean if len(compared) > 1 else None

    caption = "Each mark is a change in time, and its bar the 90% interval. A regression lies wholly right of the band."
    if len(shown) < len(compared):
        caption += f" These are the {len(shown)} largest changes of {len(compared):,}."
    draw = partial(figures.changes, shown=shown, overall=overall, threshold=comparison.threshold)
    yield Plot("changes", _title(comparison), caption, draw, height=1.7 + 0.23 * len(shown))


def _title(comparison: Comparison) -> str:
    verdicts = [change.verdict for change in comparison.compared]
    phrases = {"regression": "slower", "improvement": "faster", "no_change": "unchanged", "inconclusive": "unclear"}
    counts = [f"{verdicts.count(verdict):,} {phrase}" for verdict, phrase in phrases.items() if verdict in verdicts]
    return f"{plural(len(verdicts), 'benchmark')} compared: {', '.join(counts)}"
