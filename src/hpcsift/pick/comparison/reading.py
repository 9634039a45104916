"""From the sources of the two sides to their runs."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hpcsift.core.errors import InputError, Notice
from hpcsift.core.files.formats import detect
from hpcsift.core.tables.dataframes import is_frame
from hpcsift.core.tables.sources import frame_table
from hpcsift.pick.grouping.fields import assign_fields
from hpcsift.pick.grouping.files import FILE, series_with_file
from hpcsift.pick.readers.series import Request, Series, Sheet
from hpcsift.pick.readers.tables import table
from hpcsift.pick.reading import FORMATS, files_of, read, sheets_of

# Each value of these is the mean of many calls.
_FORMATS_OF_MEANS = ("gbench", "mpi-benchmarks", "nccl-tests")


@dataclass(frozen=True)
class Side:
    """The old or the new measurements."""

    origins: Sequence[str]
    runs: Sequence[Sequence[Series]]
    notices: Sequence[Notice]
    has_means: bool  # whether a lone value is a tool's mean of many timings
    rate_unit: str | None  # where the times stand for a rate


def read_sides(old: Any, new: Any, request: Request, format: str | None) -> tuple[Side, Side]:
    """The files of both are read together, so that tables are split alike."""
    old_paths = files_of(old)
    new_paths = files_of(new)
    sheets = sheets_of([*old_paths, *new_paths], request, format)
    old_sheets = sheets[: len(old_paths)] or _in_memory(old, "old", request)
    new_sheets = sheets[len(old_paths) :] or _in_memory(new, "new", request)
    _check_units([*old_sheets, *new_sheets])
    # This refuses a --candidate or --group-by that names no field.
    assign_fields(old_sheets, [series for sheet in old_sheets for series in sheet.series], request)
    return _side(old_sheets, old_paths, request, format), _side(new_sheets, new_paths, request, format)


def _check_units(sheets: Sequence[Sheet]) -> None:
    first, *others = sheets
    for sheet in others:
        if sheet.rate_unit != first.rate_unit:
            problem = f"holds {_quantity(sheet)}, and {first.origin} holds {_quantity(first)}."
            raise InputError(f"{problem} Measure both sides in the same way.", sheet.origin)


def _quantity(sheet: Sheet) -> str:
    if sheet.rate_unit is None:
        return "times"
    return f"rates in {sheet.rate_unit}" if sheet.rate_unit else "scores"


def _side(sheets: Sequence[Sheet], paths: Sequence[Path], request: Request, format: str | None) -> Side:
    notices = [notice for sheet in sheets for notice in sheet.notices]
    formats = {detect(path, FORMATS, format, request.hints.encoding).name for path in paths}
    has_means = any(notice.code == "summary_only" for notice in notices) or not formats.isdisjoint(_FORMATS_OF_MEANS)
    return Side([sheet.origin for sheet in sheets], _runs(sheets), notices, has_means, sheets[0].rate_unit)


def _runs(sheets: Sequence[Sheet]) -> list[Sequence[Series]]:
    """Each file is a run, unless each holds other ranks of one run."""
    all_series = series_with_file(sheets)
    if FILE not in all_series[0].fields:
        return [all_series]
    return [sheet.series for sheet in sheets]


def _in_memory(source: Any, side: str, request: Request) -> list[Sheet]:
    runs = source if isinstance(source, list | tuple) else [source]
    if not runs or not all(is_frame(run) or isinstance(run, Mapping) for run in runs):
        raise InputError(
            f"the {side} side must be paths, or else frames or mappings from benchmarks' names to their times."
        )
    sheets = []
    for run in runs:
        if is_frame(run):
            sheets.append(table.from_table(frame_table(run, request.hints), request))
        else:
            (group,) = read(run).groups
            series = [Series({"name": timed.name}, timed.times, label=timed.name) for timed in group.candidates]
            sheets.append(Sheet(f"the {side} arrays", series, []))
    return sheets
