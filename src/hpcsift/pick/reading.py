"""From any source to Timings."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from hpcsift.core.errors import InputError
from hpcsift.core.files.formats import Format, detect, is_table
from hpcsift.core.files.opening import checked, files_in
from hpcsift.core.keywords import as_texts
from hpcsift.core.tables.columns import Hints
from hpcsift.core.tables.dataframes import is_frame
from hpcsift.core.tables.sources import frame_table, paths_in
from hpcsift.pick.grouping.groups import WHOLE, to_timings
from hpcsift.pick.measurements import Candidate, Group, Timings, check_measurable, checked_times
from hpcsift.pick.readers import (
    gbench,
    hyperfine,
    kept,
    kernel_tuner,
    pyperf,
    pytest_benchmark,
    t4,
)
from hpcsift.pick.readers.mpi import adcl, job_output, reprompi
from hpcsift.pick.readers.series import Request, Sheet
from hpcsift.pick.readers.tables import several, table

FORMATS: tuple[Format[Callable[[Path, Request], Sheet]], ...] = (
    Format("t4", t4.sniff, t4.read),
    Format("hyperfine", hyperfine.sniff, hyperfine.read),
    Format("kernel-tuner", kernel_tuner.sniff, kernel_tuner.read),
    Format("pytest-benchmark", pytest_benchmark.sniff, pytest_benchmark.read),
    Format("gbench", gbench.sniff, gbench.read),
    Format("pyperf", pyperf.sniff, pyperf.read),
    Format("mpi-benchmarks", job_output.sniff_mpi, job_output.read),
    Format("nccl-tests", job_output.sniff_nccl, job_output.read),
    Format("reprompi", reprompi.sniff, reprompi.read),
    Format("adcl", adcl.sniff, adcl.read),
    Format("table", is_table, table.read),
)


def read(
    source: Any,
    *,
    candidates: Sequence[str] = (),
    group_by: Sequence[str] = (),
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    decimal: str | None = None,
    encoding: str | None = None,
) -> Timings:
    """Read timings, and split them into groups of candidates that compete.

    Args:
        source: One path or a list of them, in which a folder stands for its files; a polars or pandas frame; or times
            in seconds. Those are a mapping from each candidate's name to an array of the shape (measurements) or
            (ranks, measurements), or one array (candidates, ranks, measurements). NaN is a missing measurement.
        candidates: The fields or columns that tell rivals apart. By default the input's format decides.
        group_by: The fields or columns whose values are different jobs, which never compete.
        format: The name of the files' format, such as "hyperfine". By default it is recognised by content.
        columns: Which column of a table has which role, such as {"time": "elapsed"}.
        units: The units of a table's columns, such as {"elapsed": "ms"}.
        decimal: A table's decimal mark, "point" or "comma", where the table leaves it in doubt.
        encoding: The encoding of text files, such as "cp1251" or "shift_jis". By default UTF-8, UTF-16 and UTF-32 are
            recognised, and anything else is read as cp1252, with a warning.

    Returns:
        The groups with their candidates' times, which `analyze` takes in place of the source.
    """
    request = request_of(candidates, group_by, columns, units, decimal, encoding)
    if isinstance(source, Timings):
        return source
    if is_frame(source):
        sheet = table.from_table(frame_table(source, request.hints), request)
        return to_timings([sheet], request)
    paths = files_of(source)
    if not paths:
        return _from_arrays(source)
    return to_timings(sheets_of(paths, request, format), request)


def request_of(
    candidates: Sequence[str],
    group_by: Sequence[str],
    columns: Mapping[str, str] | None,
    units: Mapping[str, str] | None,
    decimal: str | None,
    encoding: str | None,
) -> Request:
    return Request(as_texts(candidates), as_texts(group_by), Hints.of(columns, units, decimal, encoding=encoding))


def sheets_of(paths: Sequence[Path], request: Request, format: str | None) -> list[Sheet]:
    """A sheet for each file. Tables are all split by the same conditions."""
    sheets = [_read_file(path, request, format) for path in paths]
    second_request = replace(request, conditions=several.common_conditions(sheets))
    for position, path in enumerate(paths):
        if several.overlooks(sheets[position], second_request.conditions):
            sheets[position] = table.read(path, second_request)
    return sheets


def _read_file(path: Path, request: Request, format: str | None) -> Sheet:
    if kept.holds(path):
        return kept.read(path, request)
    return detect(path, FORMATS, format, request.hints.encoding).read(path, request)


def files_of(source: Any) -> list[Path]:
    """A folder stands for the timings that `pick run` kept in it, or else for its files."""
    files: list[Path] = []
    for path in paths_in(source):
        kept_timings = path / kept.TIMINGS
        if kept_timings.is_file():
            files.append(checked(kept_timings))
        else:
            files.extend(checked(file) for file in files_in(path))
    return files


def _from_arrays(source: Any) -> Timings:
    if not isinstance(source, Mapping):
        source = dict(enumerate(checked_times(source)))
    rivals = [Candidate(str(name), checked_times([times])[0]) for name, times in source.items()]
    if not rivals:
        raise InputError("there are no candidates.")
    for candidate in rivals:
        check_measurable(candidate.name, candidate.times)
    return Timings(["the arrays"], [Group(WHOLE, rivals)])
