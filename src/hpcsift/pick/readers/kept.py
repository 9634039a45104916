"""The folder that `pick run -o` wrote. Its result has the labels and the unit of a rate, and its data the timings."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from hpcsift.core.storage import read_document, read_result
from hpcsift.core.tables.sources import frame_table
from hpcsift.pick.quantities import Measure
from hpcsift.pick.readers.series import Request, Series, Sheet
from hpcsift.pick.readers.tables.table import from_table
from hpcsift.pick.result import RunResult

TIMINGS = Path("data/timings.parquet")


def holds(path: Path) -> bool:
    return path.match(str(TIMINGS)) and (path.parents[1] / "result.json").is_file()


def read(path: Path, request: Request) -> Sheet:
    folder = path.parents[1]
    result = read_result(RunResult, read_document(folder), folder)
    timings = result.timings
    if result.rate_unit is not None:
        seconds = Measure(result.rate_unit).shown(timings["rate"].to_numpy())
        timings = timings.select("group", "candidate", "sequence", time_s=pl.Series(seconds))
    sheet = from_table(frame_table(timings, request.hints), request)
    labels = {row.name: row.label for group in result.groups for row in group.candidates}
    series = [replace(series, title=labels.get(series.fields["candidate"], "")) for series in sheet.series]
    return replace(sheet, origin=str(path), series=[*series, *_failed(result, series)], rate_unit=result.rate_unit)


def _failed(result: RunResult, timed: Sequence[Series]) -> Iterator[Series]:
    """They have no timings. Each takes the fields of a rival, which leave out the group if there is only one."""
    for group in result.groups:
        rivals = (series for series in timed if series.fields.get("group", group.name) == group.name)
        rival = next(rivals, None)
        fields = rival.fields if rival else {"group": group.name}
        for name in group.failed:
            yield Series({**fields, "candidate": name})
