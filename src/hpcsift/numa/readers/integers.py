"""Addresses and counts, which must not pass through a float."""

import polars as pl

from hpcsift.core.tables.cells import MISSING
from hpcsift.core.tables.columns import Column
from hpcsift.core.tables.table import Table
from hpcsift.core.words import shorten

_GROUPED = r"^\d{1,3}(?:[,.'\u2019 \u00a0\u202f]\d{3}){2,}$|^\d{1,3}['\u2019 \u00a0\u202f]\d{3}$"


class Integers:
    """One column, batch by batch. Bare digits are hexadecimal if the first batch has a bare cell with a letter."""

    def __init__(self, table: Table, column: Column) -> None:
        self._table, self._column = table, column
        self._hexadecimal: bool | None = None

    def of(self, cells: pl.Series, lines: pl.Series) -> pl.Series:
        """UInt64, and null where a cell is missing."""
        if cells.dtype.is_numeric():
            values = cells.cast(pl.UInt64, strict=False)
            wrong = values.is_null() & cells.is_not_null()
            if cells.dtype.is_float():
                wrong = (wrong | (cells % 1 != 0) | (cells > 2**53)) & cells.is_not_nan()
        else:
            cells = cells.cast(pl.String)
            values = self._parsed(cells)
            wrong = values.is_null() & ~cells.str.contains(MISSING) if values.null_count() else pl.Series([False])
        if wrong.any():
            at = wrong.arg_true()[0]
            cell = shorten(str(cells[at]))
            cause = "whose last digits were rounded away" if "e+" in cell.lower() else "which is no whole number from 0"
            raise self._table.error(f"{self._column.title} holds {cell!r}, {cause}.", lines[at])
        return values

    def _parsed(self, cells: pl.Series) -> pl.Series:
        if self._hexadecimal is None and cells.null_count() < len(cells):
            bare = cells.str.contains(r"^[0-9a-fA-F]*[a-fA-F][0-9a-fA-F]*$")
            self._hexadecimal = bool(bare.sum() > 0.05 * len(cells))
        values = cells.str.to_integer(base=16 if self._hexadecimal else 10, dtype=pl.UInt64, strict=False)
        if values.null_count() > cells.null_count():
            prefixed = cells.str.extract(r"^0[xX](\w+)$").str.to_integer(base=16, dtype=pl.UInt64, strict=False)
            values = values.fill_null(prefixed)
        if values.null_count() > cells.null_count():
            grouped = cells.str.extract(f"({_GROUPED})").str.replace_all(r"\D", "")
            digits = grouped.fill_null(cells.str.normalize("NFKC").str.extract(r"^(\d+)(?:[.,]00?)?$"))
            values = values.fill_null(digits.cast(pl.UInt64, strict=False))
        return values
