"""A block of lines, split into a frame of text cells."""

import csv
import io
import re
import unicodedata

import polars as pl

from hpcsift.core.files.opening import decode
from hpcsift.core.tables.layout import BLANKS, split_line
from hpcsift.core.tables.table import LINE

# Holds the first cell past the header's last column, which is empty in a sound row.
EXTRA = "extra"

_BLANK_RUN = re.compile(rb"[ \t]+")


def composed(block: bytes) -> str:
    """The text with each accent in its letter. macOS keeps them apart, which would make two names of one."""
    return unicodedata.normalize("NFC", decode(block))


def split_block(block: bytes, separator: str, width: int, first_line: int) -> pl.DataFrame:
    """Columns "0", "1", ..., EXTRA and LINE, a row for each line. Empty cells are null."""
    names = [*map(str, range(width)), EXTRA]
    if not block.isascii():
        block = composed(block).encode()
    if not block.endswith(b"\n"):
        block += b"\n"
    if b'"' in block and (separator == BLANKS or f'{separator} "'.encode() in block):
        return _split_slowly(block, separator, names, first_line)
    delimiter, text = separator, block
    if separator == BLANKS:
        delimiter, text = "\t", _BLANK_RUN.sub(b"\t", b"\n" + block).replace(b"\n\t", b"\n")[1:]
    try:
        frame = pl.read_csv(
            delimiter.join(names).encode() + b"\n" + text,
            separator=delimiter,
            infer_schema=False,
            truncate_ragged_lines=True,
        )
    except pl.exceptions.PolarsError:
        return _split_slowly(block, separator, names, first_line)
    if frame.height != block.count(b"\n"):
        return _split_slowly(block, separator, names, first_line)
    if b" " in text or b'""' in text or (delimiter != "\t" and b"\t" in text):
        frame = frame.select(pl.all().str.strip_chars().replace("", None))
    return frame.with_columns(pl.int_range(first_line, first_line + frame.height).alias(LINE))


def _split_slowly(block: bytes, separator: str, names: list[str], first_line: int) -> pl.DataFrame:
    """For what polars cannot number by line: stray quotes, and cells that span lines."""
    lines = block.decode().split("\n")[:-1]
    rows = []
    index = 0
    while index < len(lines):
        cells, span = split_line(lines[index], separator), 1
        if lines[index].count('"') % 2 and separator != BLANKS:
            cells, span = _spanning_row(lines[index : index + 20], separator, len(names) - 1) or (cells, 1)
        padded = [cell or None for cell in cells[: len(names)]] + [None] * (len(names) - len(cells))
        rows.append([*padded, first_line + index])
        index += span
    return pl.DataFrame(rows, schema={**dict.fromkeys(names, pl.String), LINE: pl.Int64}, orient="row")


def _spanning_row(lines: list[str], separator: str, width: int) -> tuple[list[str], int] | None:
    """The row that starts here and how many lines it takes, if a quoted cell closes on a later line."""
    reader = csv.reader(io.StringIO("\n".join(lines)), delimiter=separator, skipinitialspace=True, strict=True)
    try:
        cells = next(reader)
    except csv.Error:
        return None
    return ([cell.strip() for cell in cells], reader.line_num) if len(cells) == width else None
