"""Tables whose columns already have types: Parquet files, and polars and pandas frames."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import polars as pl

from hpcsift.core.errors import InputError
from hpcsift.core.tables.cells import MISSING, to_numbers
from hpcsift.core.tables.columns import Column, Hints, split_title
from hpcsift.core.tables.table import LINE, Kind, Table, Wanted

_BATCH_ROWS = 1_000_000
_SAMPLE_ROWS = 400


class FrameTable(Table):
    def __init__(self, frame: pl.LazyFrame, origin: str, hints: Hints, lines: pl.Series | None = None) -> None:
        """`lines` are those of the rows, if they were picked out of a text."""
        with _refusing_damage(origin):
            schema = frame.collect_schema()
        columns = [
            Column(i, name, *split_title(name), kind.is_numeric()) for i, (name, kind) in enumerate(schema.items())
        ]
        super().__init__(origin, columns, hints)
        self._frame, self._lines = frame, lines
        self.place = "row" if lines is None else "line"

    def sample(self, column: Column) -> list[str]:
        if column.numeric:
            return []
        with _refusing_damage(self.origin):
            cells = self._frame.select(pl.nth(column.index)).head(_SAMPLE_ROWS).collect().to_series()
        return cells.drop_nulls().to_list() if cells.dtype == pl.String else []

    def error(self, message: str, line: int | None = None) -> InputError:
        return InputError(message, self.origin if line is None else f"{self.origin}, {self.place} {line}")

    def batches(self, wanted: Wanted) -> Iterator[pl.DataFrame]:
        chosen = self._frame.select(pl.nth(column.index).alias(name) for name, (column, _) in wanted.items())
        first = 1
        with _refusing_damage(self.origin):
            for batch in chosen.collect_batches(chunk_size=_BATCH_ROWS):
                numbers = pl.int_range(first, first + batch.height, eager=True)
                lines = numbers if self._lines is None else self._lines.gather(numbers - 1)
                columns = [self._convert(batch[name], column, kind, lines) for name, (column, kind) in wanted.items()]
                yield pl.DataFrame([*columns, lines.alias(LINE)])
                first += batch.height

    def _convert(self, cells: pl.Series, column: Column, kind: Kind, lines: pl.Series) -> pl.Series:
        if kind is Kind.RAW:
            return cells
        if kind is Kind.LABEL:
            whole = cells.dtype.is_float() and (cells.fill_nan(None) % 1 == 0).all()
            return (cells.cast(pl.Int64, strict=False) if whole else cells).cast(pl.String)
        if cells.dtype.is_numeric():
            values = cells.cast(pl.Float64).fill_nan(None)
            wrong = values.is_infinite()
        else:
            text = cells.cast(pl.String)
            values = to_numbers(text, "comma" if self.hints.decimal == "comma" else "point", column)
            wrong = values.is_null() & ~text.str.contains(MISSING)
        if wrong.any():
            row = wrong.arg_true()[0]
            raise self.error(f"{column.title} holds {cells[row]!r}, which is not a finite number.", lines[row])
        return values.alias(cells.name)


def is_frame(source: object) -> bool:
    return isinstance(source, pl.DataFrame | pl.LazyFrame) or (hasattr(source, "columns") and hasattr(source, "iloc"))


def as_polars(frame: Any) -> pl.LazyFrame:
    """A pandas frame is converted column by column, since `pl.from_pandas` needs pyarrow."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy()
    if any(frame.index.names) or frame.index.dtype.kind == "M":
        frame = frame.reset_index()
    columns = []
    for name, column in frame.items():
        if getattr(column.dtype, "tz", None):
            column = column.dt.tz_convert(None)
        if column.dtype.kind in "mM":
            values = column.to_numpy().astype(f"{column.dtype.kind}8[ns]")
        elif column.dtype.kind in "iuf":
            values = column.to_numpy(dtype=float, na_value=float("nan")) if column.hasnans else column.to_numpy()
        else:
            values = [None if missing else str(value) for value, missing in zip(column, column.isna(), strict=True)]
        columns.append(pl.Series(str(name), values))
    with _refusing_damage("the data frame"):
        return pl.DataFrame(columns).lazy()


@contextmanager
def _refusing_damage(origin: str) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise InputError(f"cannot be read as a table ({str(error).splitlines()[0]}).", origin) from error
