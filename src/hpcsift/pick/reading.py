"""From any source to Timings."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from hpcsift.core.errors import InputError
from hpcsift.core.files.formats import Format, detect, is_table
from hpcsift.core.files.opening import checked, files_in
from hpcsift.core.tables.columns import Hints
from hpcsift.core.tables.frames import is_frame
from hpcsift.core.tables.sources import frame_table, paths_in
from hpcsift.pick.estimates.methods import checked_times
from hpcsift.pick.grouping import WHOLE, contests
from hpcsift.pick.measurements import Candidate, Group, Timings, check_measurable
from hpcsift.pick.readers import (
    adcl,
    gbench,
    hyperfine,
    kernel_tuner,
    mpi_benchmarks,
    pyperf,
    pytest_benchmark,
    reprompi,
    table,
)
from hpcsift.pick.readers.series import Request, Sheet

FORMATS: tuple[Format[Callable[[Path, Request], Sheet]], ...] = (
    Format("hyperfine", hyperfine.sniff, hyperfine.read),
    Format("kernel-tuner", kernel_tuner.sniff, kernel_tuner.read),
    Format("pytest-benchmark", pytest_benchmark.sniff, pytest_benchmark.read),
    Format("gbench", gbench.sniff, gbench.read),
    Format("pyperf", pyperf.sniff, pyperf.read),
    Format("mpi-benchmarks", mpi_benchmarks.sniff, mpi_benchmarks.read),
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
) -> Timings:
    """Read one path or several, a polars or pandas frame, or seconds: a mapping from each candidate's name to its
    times, as (measurements) or (ranks, measurements), or one array (candidates, ranks, measurements).
    """
    fields = [[names] if isinstance(names, str) else names for names in (candidates, group_by)]
    request = Request(fields[0], fields[1], Hints.of(columns, units, decimal))
    if isinstance(source, Timings):
        return source
    if is_frame(source):
        return contests([table.from_table(frame_table(source, request.hints), request)], request)
    if paths := [checked(path) for given in paths_in(source) for path in _files(given)]:
        return contests([detect(path, FORMATS, format).read(path, request) for path in paths], request)
    named = source.items() if isinstance(source, Mapping) else enumerate(checked_times(source))
    rivals = [Candidate(str(name), checked_times([times])[0]) for name, times in named]
    if not rivals:
        raise InputError("there are no candidates.")
    for one in rivals:
        check_measurable(one.name, one.times)
    return Timings(["the arrays"], [Group(WHOLE, rivals)])


def _files(path: Path) -> list[Path]:
    """A folder stands for the timings that `pick run` kept in it, or else for its files."""
    kept = path / "data" / "timings.parquet"
    return [kept] if kept.is_file() else files_in(path)
