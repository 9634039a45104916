"""Which implementation is fastest?"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from hpcsift.core.compute.workers import Workers
from hpcsift.core.errors import check_choice
from hpcsift.core.keywords import Keywords
from hpcsift.core.result import Provenance
from hpcsift.core.units import Quantity
from hpcsift.pick import advising, frames, notices, wording
from hpcsift.pick.estimates.methods import METHODS, Parameters
from hpcsift.pick.judging.contest import Judged, judge_groups
from hpcsift.pick.judging.crossovers import find_crossovers
from hpcsift.pick.judging.order import ORDERS
from hpcsift.pick.judging.overview import group_in_focus, weakest_verdict, without_chance_winners
from hpcsift.pick.judging.verification import verify
from hpcsift.pick.measurements import Timings
from hpcsift.pick.quantities import Measure
from hpcsift.pick.reading import read
from hpcsift.pick.result import PickResult, Verified

# Every result holds all methods' estimates, so these matter even at their defaults.
_ALWAYS_RECORDED = ("method", "bound", "max_outliers", "iqr_factor", "freedom")


def analyze(
    source: Any,
    *,
    method: str = "auto",
    candidates: Sequence[str] = (),
    group_by: Sequence[str] = (),
    order: str = "auto",
    validate: Sequence[Any] = (),
    bound: float = 3.0,
    max_outliers: Quantity = "20%",
    iqr_factor: float = 1.5,
    freedom: Quantity = 4,
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    workers: Workers = None,
    seed: int = 0,
) -> PickResult:
    """Rank the candidates of each group, and say which of them may be the fastest.

    Args:
        source: The timings, in any form that `read` takes, or what `read` returned.
        method: How a candidate's times become one estimate. "auto" counts a candidate's own delays, and cancels those
            that all suffer. The others are "mean", "median" and "min", and the outlier filters "iqr", "heuristic",
            "cluster" and "robust".
        candidates: The fields or columns that tell rivals apart. By default the input's format decides.
        group_by: The fields or columns whose values are different jobs, which never compete.
        order: "interleaved" if the candidates were measured in turn, or "blocks" if one after another. A winner then
            needs a wider lead, since the machine's speed shifts between blocks. "auto" takes blocks, unless a table's
            sequence column or its rows alternate between the candidates.
        validate: Timings or total times of long runs, each in a form that `read` takes. Each method's pick is ranked
            in them. `format`, `columns` and `units` do not apply to these.
        bound: "heuristic" keeps the times below this multiple of the shortest.
        max_outliers: The largest share of the times that "heuristic" and "cluster" may drop, such as "20%" or 0.2.
        iqr_factor: "iqr" keeps the times within this many interquartile ranges of the quartiles.
        freedom: The degrees of freedom of the t distribution that "robust" fits, or "estimate" to fit them too.
        format: The name of the files' format, such as "hyperfine". By default it is recognised by content.
        columns: Which column of a table has which role, such as {"time": "elapsed"}.
        units: The units of a table's columns, such as {"elapsed": "ms"}.
        decimal: A table's decimal mark, "point" or "comma", where the table leaves it in doubt.
        encoding: The encoding of text files, such as "cp1251" or "shift_jis". By default UTF-8, UTF-16 and UTF-32 are
            recognised, and anything else is read as cp1252, with a warning.
        workers: A number of threads, or a Dask client. By default, the cores that this process may use.
        seed: The seed of the random draws behind the intervals and the shortlist.

    Returns:
        Each group's winner, shortlist and estimates, with the summary and the figures.
    """
    keywords = Keywords(analyze, locals())
    check_choice("--method", method, METHODS)
    check_choice("--order", order, ORDERS)
    parameters = keywords.call(Parameters.of)

    timings = keywords.call(read, source)
    long_runs = _read_long_runs(validate, keywords)
    judged = without_chance_winners(judge_groups(timings, method, order, parameters, workers, seed))
    judged = [_as_shown(group, Measure(timings.rate_unit)) for group in judged]
    validation = verify([group.contest for group in judged], long_runs)

    long_run_names = [origin for long_run in long_runs for origin in long_run.origins]
    options = keywords.recorded(always=_ALWAYS_RECORDED, validate=long_run_names, freedom=str(freedom))
    return _describe(timings, long_runs, judged, validation, method, Provenance.of(timings.origins, seed, **options))


def _read_long_runs(sources: Any, keywords: Keywords) -> list[Timings]:
    """Long runs often come from another tool, so the format and the columns of the timings say nothing about them."""
    if not isinstance(sources, list | tuple):
        sources = [sources]
    return [keywords.call(read, source, format=None, columns=None, units=None) for source in sources]


def _as_shown(judged: Judged, measure: Measure) -> Judged:
    """With each candidate's label, and its rate if one was measured."""
    rows = []
    for row in judged.contest.candidates:
        shown = replace(
            row,
            label=judged.group.label_of(row.name),
            rate=measure.rate(row.estimate_s),
            rate_low=measure.rate(row.high_s),
            rate_high=measure.rate(row.low_s),
        )
        rows.append(shown)
    return replace(judged, contest=replace(judged.contest, candidates=tuple(rows)))


def _describe(
    timings: Timings,
    long_runs: Sequence[Timings],
    judged: Sequence[Judged],
    validation: Sequence[Verified],
    method: str,
    provenance: Provenance,
) -> PickResult:
    crossovers = find_crossovers(judged)
    focus = group_in_focus(judged)
    measure = Measure(timings.rate_unit)
    return PickResult(
        verdict=weakest_verdict(judged),
        summary=wording.summary(judged, focus, crossovers, measure),
        advice=tuple(advising.advice(judged, focus, timings.grouped_by)),
        notes=(*wording.notes(judged, focus, measure), *wording.verified(validation, method, judged)),
        warnings=notices.warnings([timings, *long_runs], judged, measure),
        provenance=provenance,
        method=method,
        reading=timings.reading,
        groups=tuple(group.contest for group in judged),
        crossovers=tuple(crossovers),
        validation=tuple(validation),
        candidates=frames.candidates(judged),
        focus=focus.group.name,
        rounds=frames.rounds(focus, measure),
        ranks=frames.ranks(focus),
        rate_unit=timings.rate_unit,
    )
