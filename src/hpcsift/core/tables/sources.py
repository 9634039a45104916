"""From whatever the user has to a Table."""

import io
import os
from pathlib import Path
from typing import Any

import polars as pl

from hpcsift.core.errors import InputError
from hpcsift.core.files.formats import check_name
from hpcsift.core.files.opening import open_bytes, read_head
from hpcsift.core.tables.columns import Hints
from hpcsift.core.tables.dataframes import FrameTable, as_polars, is_frame
from hpcsift.core.tables.table import Table
from hpcsift.core.tables.text import TextTable

# Parquet is read from its end, so one that is compressed as a whole must be unpacked in memory.
MAX_PACKED_PARQUET_BYTES = 2**30


def open_table(path: Path, hints: Hints) -> Table:
    """A text or Parquet file."""
    check_name(path)
    if not read_head(path).startswith(b"PAR1"):
        return TextTable(path, hints)
    with path.open("rb") as file:
        if file.read(4) == b"PAR1":
            return FrameTable(pl.scan_parquet(path.absolute(), glob=False, hive_partitioning=False), str(path), hints)
    with open_bytes(path) as stream:
        data = stream.read(MAX_PACKED_PARQUET_BYTES + 1)
    if len(data) > MAX_PACKED_PARQUET_BYTES:
        raise InputError("is a compressed Parquet file of more than 1 GiB. Decompress it first.", path)
    return FrameTable(pl.scan_parquet(io.BytesIO(data)), str(path), hints)


def frame_table(frame: Any, hints: Hints) -> Table:
    """A polars or pandas frame."""
    if not is_frame(frame):
        raise InputError(f"cannot read a {type(frame).__name__}. Give a path, a data frame or arrays.")
    return FrameTable(as_polars(frame), "the data frame", hints)


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def paths_in(source: Any) -> list[Path]:
    """One path, or a list of them less repeats. Anything else holds none."""
    sources = source if isinstance(source, list | tuple) else [source]
    if not all(map(is_path, sources)):
        return []
    return list({Path(path).resolve(): Path(path) for path in sources}.values())
