"""Traces with an event on each line, taken apart by regular expressions a block at a time."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from hpcsift.core.errors import InputError, Notice
from hpcsift.core.tables.lines import Lines
from hpcsift.core.tables.table import LINE
from hpcsift.core.words import plural, shorten

HEX = r"[0-9a-fA-F]{1,16}"
_FIRST_KERNEL_ADDRESS = 2**63


class EventLog:
    """Counts what is left out, and says so in `notices` once the last block has been taken."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self.path = path
        self.encoding = encoding
        self.notices: list[Notice] = []
        # For each warning's code and words: how many lines, and the first of them.
        self._left_out: dict[tuple[str, str], tuple[int, int]] = {}

    def blocks(self) -> Iterator[pl.DataFrame]:
        """The columns `text` and LINE, less the empty lines."""
        for rows in Lines(self.path, self.notices, self.encoding).frames():
            rows = rows.with_columns(pl.col("text").str.strip_chars_end())
            yield rows.filter(pl.col("text") != "")
        for (code, what), (count, first_line) in self._left_out.items():
            message = f"{self.path}: left out {plural(count, 'line')} {what}, first line {first_line}."
            self.notices.append(Notice(code, message))

    def events(self, rows: pl.DataFrame) -> pl.DataFrame:
        """The rows with a thread and a hexadecimal `address` in user space, which becomes a number."""
        address = pl.col("address")
        rows = self.without(rows, address.is_null() | pl.col("thread").is_null(), "other_lines", "of another kind")
        rows = rows.with_columns(address.str.to_integer(base=16, dtype=pl.UInt64))
        rows = self.without(rows, address >= _FIRST_KERNEL_ADDRESS, "kernel_addresses", "with a kernel address")
        rows = self.without(rows, address == 0, "no_address", "with no address")
        return rows.cast({"address": pl.Int64})

    def without(self, rows: pl.DataFrame, unwanted: pl.Expr, code: str, what: str) -> pl.DataFrame:
        lines = rows.select(pl.col(LINE).filter(unwanted)).to_series()
        if lines.is_empty():
            return rows
        count, first_line = self._left_out.get((code, what), (0, lines[0]))
        self._left_out[code, what] = count + len(lines), first_line
        return rows.filter(~unwanted)

    def error(self, message: str, rows: pl.DataFrame) -> InputError:
        """About the first of the rows."""
        shown = shorten(rows["text"][0].strip(), 70)
        return InputError(f"{message} The line is {shown!r}.", self.path, rows[LINE][0])
