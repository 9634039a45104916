"""From any source to PageCounts."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from hpcsift.core.errors import InputError, Notice
from hpcsift.core.files.formats import Format, detect, is_table
from hpcsift.core.files.opening import PathLike, checked, head_text, read_head
from hpcsift.core.tables.columns import Hints
from hpcsift.core.tables.frames import is_frame
from hpcsift.core.tables.sources import frame_table, is_path
from hpcsift.core.units import Quantity, parse_size
from hpcsift.numa.machine.caches import Geometry, power_of_two
from hpcsift.numa.measurements import PageCounts
from hpcsift.numa.readers import allocations as allocation_table
from hpcsift.numa.readers import lackey, numalize, perf_mem, perf_script, pin, recording, table, topology_files
from hpcsift.numa.readers.request import Request
from hpcsift.numa.readers.tally import TooManyCachesError

FORMATS: tuple[Format[Callable[[Path, Request], PageCounts]], ...] = (
    Format("lackey", lackey.sniff, lackey.read),
    Format("pin", pin.sniff, pin.read),
    Format("numalize", numalize.sniff, numalize.read),
    Format("perf-mem", perf_mem.sniff, perf_mem.read),
    Format("perf-script", perf_script.sniff, perf_script.read),
    Format("table", is_table, table.read),
)


def read(
    source: Any,
    *,
    allocations: PathLike | None = None,
    events: str | None = None,
    phase: str = "all",
    page_size: Quantity = "4KiB",
    l1: Quantity = "16KiB",
    l1_ways: int = 2,
    l2: Quantity = "512KiB",
    l2_ways: int = 4,
    line_size: Quantity = "64",
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    decimal: str | None = None,
) -> PageCounts:
    """Read a path, a polars or pandas frame, or arrays: (threads, addresses) or (threads, addresses, writes)."""
    size = power_of_two(parse_size(page_size, "--page-size"), "--page-size", 1)
    geometry = Geometry.of(l1, l1_ways, l2, l2_ways, line_size)
    request = Request(events, phase, size, geometry, Hints.of(columns, decimal=decimal))
    listed = None if allocations is None else checked(allocations)
    try:
        counts = _counted(source, request, format)
    except TooManyCachesError as error:
        counts = _counted(source, replace(request, events="accesses"), format)
        counts = replace(counts, notices=[*counts.notices, Notice("many_threads", str(error))])
    if listed is None and is_path(source) and Path(source).is_file():
        listed = allocation_table.table_beside(Path(source))
    if listed is None:
        return counts
    frame, notices = allocation_table.read(checked(listed), decimal)
    return replace(counts, allocations=frame, notices=[*counts.notices, *notices])


def read_addresses(source: Any, **options: Any) -> PageCounts:
    """As `read`, with every address a page of its own."""
    options["page_size"] = 1
    counts = read(source, **options)
    if counts.page_size != 1:
        raise InputError("--granularity address needs each access's address, and this holds counts.", counts.origin)
    return counts


def _counted(source: Any, request: Request, format: str | None) -> PageCounts:
    if isinstance(source, PageCounts):
        return source
    if is_path(source) and recording.is_recording(Path(source)):
        return recording.read(Path(source), request)
    if is_path(source) and Path(source).is_dir():
        raise InputError("is a folder that holds no recording of `hpcsift numa record`.", source)
    if is_path(source):
        path = checked(source)
        if format is None and topology_files.looks_like_one(head_text(read_head(path))):
            raise InputError("describes a machine. Give the trace, and this with --topology.", path)
        return detect(path, FORMATS, format).read(path, request)
    return table.from_table(frame_table(source if is_frame(source) else _as_frame(source), request.hints), request)


def _as_frame(source: Any) -> pl.DataFrame:
    arrays = [np.asarray(one) for one in source] if isinstance(source, tuple | list) else []
    if len(arrays) not in (2, 3) or any(one.ndim != 1 or len(one) != len(arrays[0]) for one in arrays):
        raise InputError(
            "give a path, a data frame, or arrays of one length: threads, addresses and, if known, writes."
        )
    return pl.DataFrame(dict(zip(("thread", "address", "operation"), arrays, strict=False)))
