"""Traces with an event on each line, taken apart by regular expressions a block at a time."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from hpcsift.core.errors import InputError, Notice
from hpcsift.core.files.opening import decode, line_blocks
from hpcsift.core.words import plural, shorten

HEX = r"[0-9a-fA-F]{1,16}"


class Lines:
    """Counts what is left out, and says so in `notices` once the last block has been taken."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.notices: list[Notice] = []
        self._left_out: dict[tuple[str, str], tuple[int, int]] = {}

    def blocks(self) -> Iterator[pl.DataFrame]:
        """`text` and its `line`, less the empty ones."""
        start, previous = 1, 0
        for block in line_blocks(self.path, self.notices):
            # A last line without its end is whole only if it is as long as the one before.
            if not block.endswith(b"\n") and len(block) < previous:
                self.notices.append(Notice("cut_off", f"{self.path}: the last line stops short, and was left out."))
                break
            text = pl.Series("text", [decode(block).removesuffix("\n")]).str.split("\n").explode()
            rows = text.str.strip_chars_end().to_frame().with_row_index("line", start)
            start, previous = start + len(text), len(text[-1])
            yield rows.filter(pl.col("text") != "")
        for (code, what), (count, line) in self._left_out.items():
            self.notices.append(
                Notice(code, f"{self.path}: left out {plural(count, 'line')} {what}, first line {line}.")
            )

    def events(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Those with a thread and a hexadecimal `address` in user space, which becomes a number."""
        rows = self.without(
            rows, pl.col("address").is_null() | pl.col("thread").is_null(), "other_lines", "of another kind"
        )
        rows = rows.with_columns(pl.col("address").str.to_integer(base=16, dtype=pl.UInt64))
        rows = self.without(rows, pl.col("address") >= 2**63, "kernel_addresses", "with a kernel address")
        return self.without(rows, pl.col("address") == 0, "no_address", "with no address").cast({"address": pl.Int64})

    def without(self, rows: pl.DataFrame, unwanted: pl.Expr, code: str, what: str) -> pl.DataFrame:
        if (lines := rows.select(pl.col("line").filter(unwanted)).to_series()).is_empty():
            return rows
        count, first = self._left_out.get((code, what), (0, lines[0]))
        self._left_out[code, what] = count + len(lines), first
        return rows.filter(~unwanted)

    def error(self, message: str, rows: pl.DataFrame) -> InputError:
        """About the first of the rows."""
        return InputError(
            f"{message} The line is {shorten(rows['text'][0].strip(), 70)!r}.", self.path, rows["line"][0]
        )
