"""A block of lines, split into a frame of text cells."""

import csv
import io
import re
import unicodedata

import polars as pl

from hpcsift.core.tables.layout import BLANKS, split_line
from hpcsift.core.tables.table import LINE

# Holds the first cell past the header's last column, which is empty in a sound row.
EXTRA = "extra"
# A quote that is not closed within so many lines is a stray one.
_MOST_LINES_IN_A_ROW = 20

_BLANK_RUN = re.compile(rb"[ \t]+")


def composed(block: bytes) -> str:
    """The text with each accent in its letter. macOS keeps them apart, which would make two names of one."""
    return unicodedata.normalize("NFC", block.decode())


def split_block(block: bytes, separator: str, width: int, first_line: int) -> pl.DataFrame:
    """Columns "0", "1", ..., EXTRA and LINE, a row for each of the block's whole lines. Empty cells are null."""
    names = [*map(str, range(width)), EXTRA]
    if not block.isascii():
        block = composed(block).encode()
    frame = _split_quickly(block, separator, names)
    if frame is None:
        return _split_slowly(block, separator, names, first_line)
    return frame.with_columns(pl.int_range(first_line, first_line + frame.height).alias(LINE))


def _split_quickly(block: bytes, separator: str, names: list[str]) -> pl.DataFrame | None:
    """None for what polars cannot number by line: quotes after blanks, stray quotes, and cells that span lines."""
    if b'"' in block and (separator == BLANKS or f'{separator} "'.encode() in block):
        return None
    if separator == BLANKS:
        separator = "\t"
        with_tabs = _BLANK_RUN.sub(b"\t", b"\n" + block)
        block = with_tabs.replace(b"\n\t", b"\n")[1:]
    header = separator.join(names).encode() + b"\n"
    try:
        frame = pl.read_csv(header + block, separator=separator, infer_schema=False, truncate_ragged_lines=True)
    except pl.exceptions.PolarsError:
        return None
    if frame.height != block.count(b"\n"):
        return None
    if b" " in block or b'""' in block or (separator != "\t" and b"\t" in block):
        frame = frame.select(pl.all().str.strip_chars().replace("", None))
    return frame


def _split_slowly(block: bytes, separator: str, names: list[str], first_line: int) -> pl.DataFrame:
    lines = block.decode().split("\n")[:-1]
    rows = []
    index = 0
    while index < len(lines):
        cells, span = _row_at(lines, index, separator, len(names) - 1)
        filled = [cell or None for cell in cells[: len(names)]]
        padding = [None] * (len(names) - len(cells))
        rows.append([*filled, *padding, first_line + index])
        index += span
    return pl.DataFrame(rows, schema={**dict.fromkeys(names, pl.String), LINE: pl.Int64}, orient="row")


def _row_at(lines: list[str], index: int, separator: str, width: int) -> tuple[list[str], int]:
    """The row that starts at a line, and how many lines it takes: several, if a quoted cell closes on a later one."""
    line = lines[index]
    if line.count('"') % 2 and separator != BLANKS:
        text = io.StringIO("\n".join(lines[index : index + _MOST_LINES_IN_A_ROW]))
        reader = csv.reader(text, delimiter=separator, skipinitialspace=True, strict=True)
        try:
            cells = next(reader)
        except csv.Error:
            cells = []
        if len(cells) == width:
            return [cell.strip() for cell in cells], reader.line_num
    return split_line(line, separator), 1
