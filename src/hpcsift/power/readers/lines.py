"""Logs that are no proper tables: their lines, and the way from cells picked out of those to the table reader."""

from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import polars as pl

from hpcsift.core.errors import InputError, Notice
from hpcsift.core.files.formats import plain_blanks
from hpcsift.core.files.opening import decode, line_blocks
from hpcsift.core.tables.frames import FrameTable
from hpcsift.core.tables.table import LINE
from hpcsift.core.words import plural
from hpcsift.power.readers.log import Log, Meaning, Request
from hpcsift.power.readers.table import from_table


def read_lines(path: Path, notices: list[Notice]) -> pl.Series:
    """Every line, so line n is at n - 1. A last line with no end is left out if it is shorter than the one before."""
    parts: list[pl.Series] = []
    for block in line_blocks(path, notices):
        lines = pl.Series("text", plain_blanks(decode(block)).removesuffix("\n").split("\n"))
        if parts and not block.endswith(b"\n") and len(lines[0]) < len(parts[-1][-1]) - 1:
            line = sum(map(len, parts)) + 1
            notices.append(Notice("cut_off", f"{path}, line {line}: the last line is cut off. It was left out."))
        else:
            parts.append(lines)
    if not parts:
        raise InputError("the file is empty.", path)
    return pl.concat(parts)


def rows_among(lines: pl.Series, is_row: pl.Series, expected: str, path: Path, notices: list[Notice]) -> pl.DataFrame:
    """The rows' `text` and LINE. Other lines below the first row are counted, unless they match `expected`."""
    numbered = lines.to_frame("text").with_row_index(LINE, 1)
    strays = numbered.filter(~is_row & (is_row.cum_sum() > 0) & ~lines.str.contains(rf'^[\s,;"]*$|{expected}'))
    if strays.height:
        message = f"{path}: skipped {plural(strays.height, 'line')} of other text, first at line {strays[LINE][0]}."
        notices.append(Notice("skipped_lines", message))
    return numbered.filter(is_row)


def number(cells: pl.Expr) -> pl.Expr:
    """Null where a tool wrote a dash or a word."""
    return cells.str.strip_chars().str.replace(",", ".").cast(pl.Float64, strict=False)


def from_cells(
    path: Path,
    frame: pl.DataFrame,
    lines: pl.Series,
    request: Request,
    notices: Collection[Notice],
    energies: Meaning | None = None,
) -> Log:
    """`frame` has titles that the table reader knows, with their units, and a row from each of the `lines`."""
    if frame.is_empty():
        raise InputError("holds no readings.", path)
    log = from_table(FrameTable(frame.lazy(), str(path), request.hints, lines), request, energies=energies)
    return replace(log, notices=[*notices, *log.notices])
