"""Reading the rows of a text table, and telling them from everything else that stands among them."""

import itertools
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import polars as pl

from hpcsift.core.errors import Notice
from hpcsift.core.files.opening import line_blocks
from hpcsift.core.tables import cells
from hpcsift.core.tables.cells import MISSING, Mark
from hpcsift.core.tables.columns import Column, Hints, key_of
from hpcsift.core.tables.layout import find_layout, split_line
from hpcsift.core.tables.splitting import EXTRA, composed, split_block
from hpcsift.core.tables.table import LINE, Kind, Table, Wanted
from hpcsift.core.words import plural, shorten

BLOCK_BYTES = 8 * 2**20
_TOTAL = r"(?i)^((grand |sub)?totals?|gesamt|summe):?$"
# These may also be a name of the user's, so they mark a footer only in a row that is unlike the others.
_STATISTIC = r"(?i)^(sum|mean|average|avg|median|min|max|std(dev)?|count):?$"
_FOOTER_ROWS = 8
# Cells of a column that are examined for its decimal mark, and of all columns of a very wide table.
_EVIDENCE_CELLS, _ALL_EVIDENCE_CELLS = 2000, 200_000


class TextTable(Table):
    def __init__(self, path: Path, hints: Hints) -> None:
        start = b"".join(itertools.islice(line_blocks(path, [], 2**19), 2))
        lines = composed(start).split("\n")
        self._path = path
        self._layout = find_layout(lines, path)
        self.header_line = self._layout.header_line
        self.preamble = lines[: self.header_line - 1]
        super().__init__(str(path), self._layout.columns, hints)

    def sample(self, column: Column) -> list[str]:
        return [row[column.index] for row in self._layout.sample]

    def batches(self, wanted: Wanted) -> Iterator[pl.DataFrame]:
        marks: dict[str, Mark] = {}
        skipped, first_skipped = 0, 0
        for rows in self._rows():
            rows, comments = _apart(rows, pl.col("0").str.starts_with("#") & ~pl.col("0").str.contains(MISSING))
            for name, (column, kind) in wanted.items():
                if kind is Kind.NUMBER and name not in marks and (mark := self._mark(rows, column)):
                    marks[name] = mark
            batch = pl.DataFrame(
                [self._convert(rows, *wanted[name], marks.get(name, "point")).alias(name) for name in wanted]
            ).with_columns(rows[LINE])
            strays = self._strays(rows, batch, wanted)
            if lines := [*strays, *comments[LINE]]:
                skipped, first_skipped = skipped + len(lines), first_skipped or min(lines)
            yield batch.filter(~pl.col(LINE).is_in(strays)) if strays else batch
        if skipped:
            self.warn("skipped_lines", f"skipped {plural(skipped, 'line')} of comments, headers or text", first_skipped)

    def _rows(self) -> Iterator[pl.DataFrame]:
        """The cells below the header, less blank rows, a last line that was cut off, and a footer of totals."""
        layout, line, held = self._layout, 1, None
        for block in line_blocks(self._path, self.notices, BLOCK_BYTES):
            above = min(max(layout.data_line - line, 0), block.count(b"\n"))
            body = block.split(b"\n", above)[-1]
            if body and line + above >= layout.data_line:
                rows = split_block(body, layout.separator, len(self.columns), line + above)
                rows = rows.filter(pl.any_horizontal(pl.exclude(LINE).is_not_null()))
                if held is None:
                    held = rows
                elif block.endswith(b"\n"):
                    yield held
                    held = rows
                elif rows.height and self._is_cut(composed(body), held):
                    message = f"{self.origin}, line {line}: the last line is cut off. The file was read up to there."
                    self.notices.append(Notice("cut_off", message))
                else:
                    held = pl.concat([held, rows])
            line += block.count(b"\n")
        if held is not None:
            yield self._without_footer(held)

    def _is_cut(self, line: str, before: pl.DataFrame) -> bool:
        """A last line with no line end is whole, unless it is short of cells or its last number is short of digits."""
        last = split_line(line, self._layout.separator)
        if len(last) < len(self.columns):
            return True
        earlier = before[str(len(self.columns) - 1)].tail(200).drop_nulls()
        if len(earlier) < 5 or len(last) > len(self.columns) or not self.columns[-1].numeric:
            return False
        decimals = earlier.str.extract(r"([.,]\d*)").str.len_chars().fill_null(0)
        mine = pl.Series([last[-1]]).str.extract(r"([.,]\d*)").str.len_chars().fill_null(0)[0]
        if decimals.n_unique() == 1 and decimals[0]:
            return bool(mine < decimals[0])
        return bool((earlier.str.len_chars() >= len(last[-1]) + 2).all())

    def _without_footer(self, rows: pl.DataFrame) -> pl.DataFrame:
        end = rows.height
        for at in reversed(range(max(1, rows.height - _FOOTER_ROWS), rows.height)):
            *row, _, _ = rows.row(at)
            index, label = next(((i, cell) for i, cell in enumerate(row) if cell and not cells.is_value(cell)), (0, ""))
            unlike = None in row or self.columns[index].numeric
            if pl.Series([label]).str.contains(f"{_TOTAL}|{_STATISTIC}" if unlike else _TOTAL)[0]:
                end = end if label in rows[str(index)].head(at) else at
            elif sum(cell is not None for cell in row) > 1:
                break
        if end < rows.height:
            self.warn("skipped_lines", f"skipped a footer of {plural(rows.height - end, 'line')}", rows[LINE][end])
        return rows.head(end)

    def _mark(self, rows: pl.DataFrame, column: Column) -> Mark | None:
        """The column's decimal mark by its own cells, else by its neighbours'. None while no cell has a mark."""
        if self.hints.decimal:
            return "comma" if self.hints.decimal == "comma" else "point"
        own = rows[str(column.index)]
        marked = own.filter(own.str.contains_any([".", ","]))
        examined = min(_EVIDENCE_CELLS, _ALL_EVIDENCE_CELLS // len(self.columns))
        proved, doubtful = cells.decimal_evidence(marked.gather_every(len(marked) // examined + 1))
        if not proved and doubtful is None:
            return None
        if not proved:
            proved = set(self._marks_of_all_columns)
        if len(proved) == 1:
            return proved.pop()
        if not proved and doubtful and ("," in doubtful) == (self._layout.separator == ";"):
            return "comma" if "," in doubtful else "point"
        example = doubtful or next(cell for cell in marked if "," in cell)
        raise self.error(
            f"cannot tell whether {example!r} in {column.title} has a decimal mark or a thousands separator. "
            "Say which mark the file uses with --decimal point or --decimal comma.",
            rows.filter(own == example)[LINE][0],
        )

    @cached_property
    def _marks_of_all_columns(self) -> set[Mark]:
        sampled = (row[column.index] for column in self.columns if column.numeric for row in self._layout.sample)
        return cells.decimal_evidence(sampled)[0]

    def _convert(self, rows: pl.DataFrame, column: Column, kind: Kind, mark: Mark) -> pl.Series:
        text = rows[str(column.index)]
        if kind is Kind.LABEL and column.numeric:
            return cells.to_labels(text, self.sample(column))
        return cells.to_numbers(text, mark, column) if kind is Kind.NUMBER else text

    def _strays(self, rows: pl.DataFrame, batch: pl.DataFrame, wanted: Wanted) -> list[int]:
        """The lines that are not rows of the table. A row of the table with a cell that cannot be read is an error."""
        first = next(column for column in self.columns if column.title)
        odd = rows[EXTRA].is_not_null() | (rows[str(first.index)] == first.title)
        odd |= rows.select(pl.all_horizontal(pl.exclude("0", LINE).is_null())).to_series() & (len(self.columns) > 1)
        unreadable = {}
        for name, (column, kind) in wanted.items():
            if kind is Kind.NUMBER and batch[name].null_count():
                unreadable[column] = batch[name].is_null() & ~rows[str(column.index)].str.contains(MISSING)
                odd |= unreadable[column]
        strays = []
        for at in odd.arg_true():
            *row, extra, line = rows.row(at)
            bad = next((column for column, mask in unreadable.items() if mask[at]), None)
            if self._is_stray(row, extra, bad, line):
                strays.append(line)
        return strays

    def _is_stray(self, row: list[str | None], extra: str | None, bad: Column | None, line: int) -> bool:
        keys, header = [key_of(cell or "") for cell in row], [key_of(column.title) for column in self.columns]
        if keys == header:
            return True
        if len(set(keys) & set(header) - {""}) > max(1, len(header) // 2):
            raise self.error("the header is repeated here with other columns. Split the file at this line.", line)
        values = sum(cells.is_value(cell) for cell in row if cell)
        if extra is not None and values:
            raise self.error(f"this row has more cells than the header's {len(row)}.", line)
        last = max(column.index for column in self.columns if column.title)
        if extra is None and bad is not None and row[last] is not None:
            cell = shorten(row[bad.index] or "")
            raise self.error(f"{bad.title} holds {cell!r}, which is not a finite number. Correct or empty it.", line)
        return bad is not None or not values


def _apart(rows: pl.DataFrame, unwanted: pl.Expr) -> tuple[pl.DataFrame, pl.DataFrame]:
    mask = rows.select(unwanted.fill_null(False)).to_series()
    return (rows.filter(~mask), rows.filter(mask)) if mask.any() else (rows, rows.clear())
