"""One way to ask for columns, whether they come from text, Parquet or a data frame."""

import enum
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

import polars as pl

from hpcsift.core.compute import memory
from hpcsift.core.errors import InputError, Notice, UsageError, check_choice, suggestion
from hpcsift.core.tables.columns import Column, Hints
from hpcsift.core.units import unit
from hpcsift.core.words import listing, plural, shorten

# The column that every read adds: a row's line in a text file, else its number from 1.
LINE = "line"
# What a reader takes to sort and group a table that it holds whole, as measured on the dearest of them.
_ROW_BYTES, _CELL_BYTES, _COPIES = 200, 32, 4


class Kind(enum.Enum):
    LABEL = enum.auto()  # text without the blanks around it
    NUMBER = enum.auto()  # a finite float
    RAW = enum.auto()  # text from a text file, else the type that it has


Wanted = Mapping[str, tuple[Column, Kind]]


class Table(ABC):
    """A table whose header is known and whose rows are still to be read. What was skipped collects in `notices`."""

    header_line: int | None = None
    place = "line"  # what LINE counts

    def __init__(self, origin: str, columns: Sequence[Column], hints: Hints) -> None:
        self.origin = origin
        self.hints = hints
        self.notices: list[Notice] = []
        self.columns = list(columns)
        for name, spelling in hints.units.items():
            if unit(spelling) is None:
                raise UsageError(f"--unit cannot be {spelling!r}. Write it like s, ms, us, W, mW, J, uJ or Wh.")
            column = self.named(hints.columns.get(name, name))
            self.columns[self.columns.index(column)] = replace(column, unit=spelling)

    @abstractmethod
    def sample(self, column: Column) -> list[str]:
        """The first cells of a column of text, and none if it has another type."""

    @abstractmethod
    def batches(self, wanted: Wanted) -> Iterator[pl.DataFrame]:
        """The wanted columns under their new names, and LINE, some rows at a time. A missing value is null."""

    def read(self, wanted: Wanted) -> pl.DataFrame:
        batches, rows, size = [], 0, 0.0
        for batch in self.batches(wanted):
            rows, size = rows + batch.height, size + batch.estimated_size()
            needed = max(rows * (_ROW_BYTES + _CELL_BYTES * len(wanted)), _COPIES * size)
            memory.check(needed, f"{rows:,} rows of {plural(len(wanted), 'column')}", self.origin)
            batches.append(batch)
        if not any(batch.height for batch in batches):
            raise self.error("the table has no rows.")
        return pl.concat(batches)

    def error(self, message: str, line: int | None = None) -> InputError:
        return InputError(message, self.origin, line or self.header_line)

    def check_roles(self, roles: Collection[str]) -> None:
        for role in self.hints.columns:
            check_choice("the role in --column ROLE=NAME", role, roles)

    def titles(self) -> str:
        return listing([shorten(column.title) for column in self.columns if column.title], most=12)

    def named(self, name: str) -> Column:
        """The column that the user calls `name`."""
        exact = [column for column in self.columns if column.title == name]
        column = self._only(exact or [column for column in self.columns if column.is_called(name)], "column")
        if column is None:
            close = suggestion(name, (column.title for column in self.columns))
            raise self.error(f"no column is called {name!r} (found: {self.titles()}).{close}")
        return column

    def find(self, role: str, synonyms: str) -> Column | None:
        """The column that the user named for `role`, or else the one called by the earliest of the synonyms."""
        if role in self.hints.columns:
            return self.named(self.hints.columns[role])
        taken = [self.named(name) for name in self.hints.columns.values()]
        for synonym in synonyms.split():
            if column := self._only([c for c in self.columns if c.is_called(synonym) and c not in taken], role):
                return column
        return None

    def require(self, role: str, synonyms: str) -> Column:
        column = self.find(role, synonyms)
        if column is None:
            raise self.error(
                f"no column holds the {role} (found: {self.titles()}). Name one with --column {role}=NAME."
            )
        return column

    def complete(self, frame: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
        """The rows that have all of these columns. The others are counted in a notice."""
        lacking = [name for name in names if frame[name].null_count()]
        if not lacking:
            return frame
        kept = frame.drop_nulls(lacking)
        what = listing(lacking, last="or")
        if kept.is_empty():
            raise self.error(f"every row lacks its {what}.")
        first = frame.filter(pl.any_horizontal(pl.col(lacking).is_null()))[LINE][0]
        self.warn("missing_values", f"left out {plural(frame.height - kept.height, 'row')} with no {what}", first)
        return kept

    def check_spellings(self, frame: pl.DataFrame, name: str) -> None:
        """Warns of a name that is a much commoner one in another case. `-r` beside `-R`, as often, is no slip."""
        counts = frame[name].drop_nulls().alias("name").value_counts().sort("count", "name", descending=True)
        key = pl.col("name").str.normalize("NFKC").str.to_lowercase().str.strip_chars_end(".")
        rare = counts.with_columns(usual=pl.first("name").over(key)).filter(
            2 * pl.col("count") < pl.max("count").over(key)
        )
        for spelling, usual in rare.select("name", "usual").head(1).rows():
            line = frame.filter(pl.col(name) == spelling)[LINE][0]
            self.warn("two_spellings", f"{shorten(spelling)!r} was kept apart from {shorten(usual)!r}", line)

    def warn(self, code: str, what: str, line: int) -> None:
        self.notices.append(Notice(code, f"{self.origin}: {what}, first at {self.place} {line}."))

    def _only(self, columns: list[Column], role: str) -> Column | None:
        if len(columns) > 1:
            titles = [column.title for column in columns]
            remedy = f"Choose with --column {role}=NAME" if len(set(titles)) > 1 else "Rename or remove one"
            raise self.error(f"more than one column could be the {role}: {listing(titles)}. {remedy}.")
        return columns[0] if columns else None
