"""Did anything get slower?"""

import math
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from hpcsift.core.compute.workers import Workers
from hpcsift.core.errors import Notice
from hpcsift.core.keywords import Keywords
from hpcsift.core.result import Provenance
from hpcsift.core.tables.sources import paths_in
from hpcsift.core.units import Quantity, parse_share
from hpcsift.core.words import listing, plural, significant
from hpcsift.pick.comparison import wording
from hpcsift.pick.comparison.changes import Comparison
from hpcsift.pick.comparison.checking import check
from hpcsift.pick.comparison.matching import match
from hpcsift.pick.comparison.ratios import LEAST_SAMPLES
from hpcsift.pick.comparison.reading import read_sides
from hpcsift.pick.comparison.result import CompareResult
from hpcsift.pick.reading import request_of

# A whole suite that changes by more than this factor was more likely written in another unit.
_SUSPECT_FACTOR = 300


def compare(
    old: Any,
    new: Any,
    *,
    threshold: Quantity = "5%",
    candidates: Sequence[str] = (),
    group_by: Sequence[str] = (),
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
    workers: Workers = None,
    seed: int = 0,
) -> CompareResult:
    """Check whether any benchmark got slower between two sets of timings.

    Args:
        old: The timings before the change: a path, a frame, or a mapping from each benchmark's name to its times in
            seconds. A list of them, or a folder, holds several runs.
        new: The timings after the change, likewise.
        threshold: How much slower a benchmark may get, such as "5%" or 0.05.
        candidates: The columns of a table that name the benchmarks, where they are not recognised.
        group_by: Further columns that tell benchmarks apart.
        format: The name of the files' format, such as "hyperfine". By default it is recognised by content.
        columns: Which column of a table has which role, such as {"time": "elapsed"}.
        units: The units of a table's columns, such as {"elapsed": "ms"}.
        decimal: A table's decimal mark, "point" or "comma", where the table leaves it in doubt.
        encoding: The encoding of text files, such as "cp1251" or "shift_jis". By default UTF-8, UTF-16 and UTF-32 are
            recognised, and anything else is read as cp1252, with a warning.
        workers: Taken as by every analysis. The check runs on one thread.
        seed: Taken as by every analysis. The check draws no random numbers.

    Returns:
        The verdict, and each benchmark's change with its interval.
    """
    keywords = Keywords(compare, locals())
    allowed_share = parse_share(threshold, "--threshold")

    before, after = read_sides(old, new, keywords.call(request_of), format)
    matched = match(before, after)
    comparison = check(matched.pairs, allowed_share)

    from_reading = dict.fromkeys([*before.notices, *after.notices])
    return CompareResult(
        verdict=comparison.verdict,
        summary=wording.summary(comparison),
        advice=tuple(wording.advice(comparison)),
        notes=tuple(wording.notes(comparison, matched.added, matched.failed_before)),
        warnings=(*from_reading, *matched.notices, *_warnings(comparison)),
        provenance=_provenance(paths_in(old) or before.origins, paths_in(new) or after.origins, seed, keywords),
        threshold=allowed_share,
        changes=comparison.changes,
        geometric_mean=comparison.geometric_mean,
        added=tuple(matched.added),
        failed_before=tuple(matched.failed_before),
        old=tuple(before.origins),
        new=tuple(after.origins),
        rate_unit=before.rate_unit,
        benchmarks=pl.DataFrame(comparison.changes, infer_schema_length=None),
    )


def _provenance(old: Sequence[Path | str], new: Sequence[Path | str], seed: int, keywords: Keywords) -> Provenance:
    """As the command takes them: two inputs, or else --old and --new."""
    options = keywords.recorded(always=["threshold"])
    if len(old) == len(new) == 1:
        return Provenance.of([str(old[0]), str(new[0])], seed, **options)
    return Provenance.of([], seed, old=old, new=new, **options)


def _warnings(comparison: Comparison) -> Iterator[Notice]:
    if zeros := [wording.plain(change.name) for change in comparison.changes if change.status == "zero"]:
        yield Notice(
            "below_resolution",
            f"for {listing(zeros, 3)} the old or the new time is 0, below the clock's resolution, so no ratio holds. "
            "Time more work in each measurement.",
        )
    if assumed := sum(change.basis == "assumed" for change in comparison.changes):
        yield Notice(
            "few_samples",
            f"the noise of {plural(assumed, 'benchmark')} is assumed and not measured, since a side has fewer than "
            f"{LEAST_SAMPLES} samples.",
        )
    ratios = [change.new_s / change.old_s for change in comparison.compared if change.new_s]
    if ratios and (least_factor := min(math.exp(abs(math.log(ratio))) for ratio in ratios)) > _SUSPECT_FACTOR:
        yield Notice(
            "other_unit",
            f"every time changed by a factor of {significant(least_factor)} or more. "
            "Check that each file states its unit.",
        )
