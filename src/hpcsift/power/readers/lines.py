"""Logs that are no proper tables: their lines, and the way from cells picked out of those to the table reader."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import polars as pl

from hpcsift.core.errors import InputError, Notice
from hpcsift.core.files.opening import decode, line_blocks
from hpcsift.core.tables.frames import FrameTable
from hpcsift.power.readers.log import Log, Request
from hpcsift.power.readers.table import from_table


def read_lines(path: Path, notices: list[Notice]) -> pl.Series:
    """Every line, so line n is at n - 1. A last line with no end is left out if it is shorter than the one before."""
    parts: list[pl.Series] = []
    for block in line_blocks(path, notices):
        lines = pl.Series("text", decode(block).removesuffix("\n").split("\n"))
        if parts and not block.endswith(b"\n") and len(lines[0]) < len(parts[-1][-1]) - 1:
            line = sum(map(len, parts)) + 1
            notices.append(Notice("cut_off", f"{path}, line {line}: the last line is cut off. It was left out."))
        else:
            parts.append(lines)
    return pl.concat(parts)


def number(cells: pl.Expr) -> pl.Expr:
    """Null where a tool wrote a dash or a word."""
    return cells.str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)


def from_cells(path: Path, frame: pl.DataFrame, request: Request, notices: Collection[Notice]) -> Log:
    """`frame` has titles that the table reader knows, with their units."""
    if frame.is_empty():
        raise InputError("holds no readings.", path)
    log = from_table(FrameTable(frame.lazy(), str(path), request.hints), request)
    return replace(log, notices=[*notices, *log.notices])
