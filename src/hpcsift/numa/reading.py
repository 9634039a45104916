"""From any source to PageCounts."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from hpcsift.core.errors import InputError
from hpcsift.core.files.formats import Format, detect, is_table
from hpcsift.core.files.opening import PathLike, checked
from hpcsift.core.tables.columns import Hints
from hpcsift.core.tables.frames import is_frame
from hpcsift.core.tables.sources import frame_table, is_path
from hpcsift.core.units import Quantity, parse_size
from hpcsift.numa.caches import Geometry, power_of_two
from hpcsift.numa.counts import PageCounts
from hpcsift.numa.readers import allocations as allocation_table
from hpcsift.numa.readers import perf_mem, table
from hpcsift.numa.readers.request import Request

FORMATS: tuple[Format[Callable[[Path, Request], PageCounts]], ...] = (Format("table", is_table, table.read),)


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
    size = power_of_two(parse_size(page_size, "--page-size"), "--page-size", 64)
    geometry = Geometry.of(l1, l1_ways, l2, l2_ways, line_size)
    request = Request(events, phase, size, geometry, Hints.of(columns, decimal=decimal))
    listed = None if allocations is None else checked(allocations)
    if isinstance(source, PageCounts):
        counts = source
    elif is_path(source):
        path = checked(source)
        perf_mem.check(path)
        counts = detect(path, FORMATS, format).read(path, request)
        listed = listed or allocation_table.table_beside(path)
    else:
        counts = table.from_table(
            frame_table(source if is_frame(source) else _as_frame(source), request.hints), request
        )
    if listed is None:
        return counts
    frame, notices = allocation_table.read(checked(listed), decimal)
    return replace(counts, allocations=frame, notices=[*counts.notices, *notices])


def _as_frame(source: Any) -> pl.DataFrame:
    arrays = [np.asarray(one) for one in source] if isinstance(source, tuple | list) else []
    if len(arrays) not in (2, 3) or any(one.ndim != 1 or len(one) != len(arrays[0]) for one in arrays):
        raise InputError(
            "give a path, a data frame, or arrays of one length: threads, addresses and, if known, writes."
        )
    return pl.DataFrame(dict(zip(("thread", "address", "operation"), arrays, strict=False)))
