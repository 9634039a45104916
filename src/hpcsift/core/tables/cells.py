"""What a cell of text holds: nothing, a number in some country's spelling, a date, or a word."""

import functools
import re
from collections.abc import Iterable
from typing import Literal

import polars as pl

from hpcsift.core.tables.columns import Column
from hpcsift.core.tables.durations import duration_in
from hpcsift.core.units import is_unit, seconds_per, unit

Mark = Literal["point", "comma"]

MISSING = (
    r"(?i)^(|-+|\?|na|n/a|n\.a\.|[-+]?nan|null|none|\[?(n/a|not supported|unknown error)\]?|<not \w+>|#[a-z/0]+[!?]?)$"
)
_DIGITS = r"[-+\u2212]?(?:\d[\d.,'\u2019 \u00a0\u202f]*\d\.?|\d[.,]?|[.,]\d+)(?:[eE][-+]?\d+)?"
_NUMBER = re.compile(rf"({_DIGITS})\s*([^\W\d_]+|%)?")
_HEXADECIMAL = re.compile(r"0[xX][0-9a-fA-F]+|(?=.*\d)[0-9a-fA-F]{8,16}")
_DATE = re.compile(r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}([ T,].*)?|\d+:\d\d.*|(\w+[ ,-]+){1,3}\d{4},?[ T]+\d+:\d\d.*")
_MISSING = re.compile(MISSING)
_WHOLE = re.compile(r"\d+([.,]00?)?|\d([.,]\d+)?[eE]\+\d+")
_SPACERS = "['\u2019 \u00a0\u202f]"


def is_missing(cell: str) -> bool:
    return _MISSING.match(cell) is not None


# Finding a table's layout asks about the same cells again and again.
@functools.lru_cache(maxsize=2**14)
def digits_of(cell: str) -> str | None:
    """The number in a cell that holds one and at most its unit."""
    match = _NUMBER.fullmatch(cell)
    if match is None or (match[2] and match[2] != "%" and not is_unit(match[2])):
        return None
    digits = match[1]
    spaced = re.search(_SPACERS, digits) and not re.fullmatch(rf"\D?\d{{1,3}}({_SPACERS}\d{{3}})+([.,]\d+)?", digits)
    return None if spaced or not marks_that_fit(digits) else digits


def unit_of(cell: str) -> str | None:
    match = _NUMBER.fullmatch(cell)
    return match[2] if match and match[2] and is_unit(match[2]) else None


def is_value(cell: str) -> bool:
    """Whether the cell is data that no header would hold: a number, an address, a date or a duration."""
    if digits_of(cell) or _HEXADECIMAL.fullmatch(cell) or _DATE.fullmatch(cell):
        return True
    return cell[:1].isdecimal() and duration_in(cell) is not None


def marks_that_fit(digits: str) -> set[Mark]:
    """The decimal marks under which the digits are a number: both for `12` and `1,234`, one for `0,5`."""
    marks: tuple[Mark, ...] = ("point", "comma")
    return {mark for mark in marks if re.match(_grammar(mark), _bare(digits))}


def number_of(digits: str, mark: Mark) -> float:
    """Of digits that fit the mark."""
    return float(_bare(digits).replace("," if mark == "point" else ".", "").replace(",", "."))


def decimal_evidence(cells: Iterable[str]) -> tuple[set[Mark], str | None]:
    """The marks that some cell proves, and a cell whose value depends on the mark without proving one."""
    proved: set[Mark] = set()
    doubtful = None
    for cell in cells:
        if ("." in cell or "," in cell) and (digits := digits_of(cell)):
            fitting = marks_that_fit(digits)
            if len(fitting) == 1:
                proved |= fitting
            elif doubtful is None or ("," in cell and "," not in doubtful):
                doubtful = cell
    return proved, doubtful


def to_numbers(cells: pl.Series, mark: Mark, column: Column) -> pl.Series:
    """Floats in the column's unit; null where a cell is missing or is not a finite number."""
    values = cells.cast(pl.Float64, strict=False)
    if mark == "comma" or values.null_count() > cells.null_count():
        values = _spelled_numbers(cells, mark, column.unit)
    if column.durations and values.null_count() and (scale := seconds_per(column.unit or "")):
        seconds = {cell: duration_in(cell, scale) for cell in cells.filter(values.is_null()).drop_nulls().unique()}
        values = values.fill_null(cells.replace_strict(seconds, default=None, return_dtype=pl.Float64) / scale)
    return values if values.is_finite().all() else values.set(~values.is_finite().fill_null(True), None)


def to_labels(cells: pl.Series, sample: list[str]) -> pl.Series:
    """Numbers that name things. If all of the sample are whole, `2.0` and `2e+00` are `2`; else `1.10` is no `1.1`."""
    cells = cells.set(cells.str.contains(MISSING).fill_null(False), None)
    spelled = [cell for cell in sample if not is_missing(cell) and not (cell.isascii() and cell.isdecimal())]
    if not spelled or not all(_WHOLE.fullmatch(cell) for cell in spelled):
        return cells
    values = cells.str.normalize("NFKC").str.replace(",", ".").cast(pl.Float64, strict=False)
    return values.cast(pl.Int64, strict=False).cast(pl.String).zip_with((values % 1 == 0).fill_null(False), cells)


def _bare(digits: str) -> str:
    return re.sub(_SPACERS, "", digits).replace("\N{MINUS SIGN}", "-")


@functools.cache
def _grammar(mark: Mark) -> str:
    decimal, group = (r"\.", ",") if mark == "point" else (",", r"\.")
    return rf"^[-+]?(([1-9]\d{{0,2}}({group}\d{{3}})+|\d+)({decimal}\d*)?|{decimal}\d+)([eE][-+]?\d+)?$"


def _spelled_numbers(cells: pl.Series, mark: Mark, column_unit: str | None) -> pl.Series:
    parts = cells.str.normalize("NFKC").str.extract_groups(rf"^\s*({_DIGITS})\s*([^\W\d_]+|%)?\s*$").struct.unnest()
    digits, suffixes = parts.get_columns()
    digits = digits.str.replace_all(rf"{_SPACERS}(\d{{3}})", "${1}").str.replace("\N{MINUS SIGN}", "-")
    plain = digits.str.replace_all("," if mark == "point" else ".", "", literal=True).str.replace(",", ".")
    values = plain.cast(pl.Float64, strict=False).set(~digits.str.contains(_grammar(mark)).fill_null(False), None)
    factors = {suffix: _factor(suffix, column_unit) for suffix in suffixes.drop_nulls().unique()}
    if not factors:
        return values
    return values * suffixes.fill_null("").replace_strict({"": 1.0, **factors}, return_dtype=pl.Float64)


def _factor(suffix: str, column_unit: str | None) -> float | None:
    if suffix == column_unit or (suffix == "%" and column_unit is None):
        return 1.0
    typed, wanted = unit(suffix), unit(column_unit or "")
    return typed.scale / wanted.scale if typed and wanted and typed.dimension == wanted.dimension else None
