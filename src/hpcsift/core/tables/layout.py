"""Finding the table in a text file: its separator, its header, and what lies above that."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from hpcsift.core.errors import InputError
from hpcsift.core.tables import uneven
from hpcsift.core.tables.cells import digits_of, is_missing, is_value, unit_of
from hpcsift.core.tables.columns import Column, split_title
from hpcsift.core.units import is_unit

BLANKS = " "
# In order of precedence: a comma or a blank often stands inside a cell, a tab or a semicolon hardly ever.
SEPARATORS = ("\t", ";", "|", ",", BLANKS)
MAX_COLUMNS = 20_000
# The layout is decided by this many lines.
_SAMPLE_LINES = 400
# Of a wide table, fewer lines are taken, once they hold this many cells.
_SAMPLE_CELLS = 20_000
# But never fewer than this, since they may all be preamble.
_LEAST_SAMPLE_LINES = 40
# It stands in no text, so splitting by it leaves one column.
_NO_SEPARATOR = "\x1f"
_CONTENT = re.compile(r"[^\s,;|]")


class _Row(NamedTuple):
    line: int
    cells: list[str]


class _Header(NamedTuple):
    first_line: int
    # A row of units may follow the titles.
    last_line: int
    titles: list[str]
    units: list[str]


@dataclass(frozen=True)
class Layout:
    separator: str
    header_line: int
    data_line: int
    columns: list[Column]
    sample: list[list[str]]
    # The rows have no cell for so many of the last columns.
    spare_titles: int = 0
    # The rows are shorter than the header, and the data does not show which cells they lack.
    may_be_shifted: bool = False

    @property
    def row_width(self) -> int:
        return len(self.columns) - self.spare_titles


def split_line(line: str, separator: str) -> list[str]:
    if '"' not in line:
        if separator == BLANKS:
            return line.split()
        return [cell.strip() for cell in line.split(separator)]
    if separator == BLANKS:
        line = line.replace("\t", " ").strip()
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return [line]
    return [cell.strip() for cell in cells]


def find_layout(lines: list[str], path: Path) -> Layout:
    """The reading of the first lines under which the most cells are values below a header."""
    filled = [(number, line) for number, line in enumerate(lines, 1) if _CONTENT.search(line)][:_SAMPLE_LINES]
    if not filled:
        raise InputError("the file is empty.", path)
    layouts: list[Layout] = []
    for separator in SEPARATORS:
        # Blanks would lose to any other, and the search for a header that is not there is slow.
        if separator == BLANKS and layouts:
            break
        layout = _layout(_split(filled, separator, path), separator)
        if layout and len(layout.columns) > 1:
            layouts.append(layout)
    best = max(layouts, key=_merit, default=None)
    if best is None or best.separator == BLANKS or best.may_be_shifted:
        _refuse_decimal_commas(_split(filled, ",", path), path)
    if best and best.may_be_shifted:
        raise InputError(
            f"the header has {len(best.columns)} titles and the rows have {best.row_width} cells. The data does not "
            "show which titles have no cell, so columns could be shifted. Remove those titles from the header.",
            path,
            best.header_line,
        )
    if best:
        return best
    if one_column := _layout(_split(filled, _NO_SEPARATOR, path), _NO_SEPARATOR):
        return one_column
    uncommented = [(number, line) for number, line in filled if not line.startswith("#")]
    number, line = (uncommented or filled)[0]
    if any(_looks_like_data(split_line(line, separator)) for separator in SEPARATORS):
        raise InputError("the table has no header. Add a first line that names the columns.", path, number)
    raise InputError(f"no rows of numbers under a header were found. This line is {line[:60]!r}.", path, number)


def _refuse_decimal_commas(rows: list[_Row], path: Path) -> None:
    """Where most rows have them no header fits, and blanks would split the lines in some senseless way."""
    titles = 0
    for row, next_row in itertools.pairwise(rows):
        if not _has_a_value(next_row.cells):
            continue
        if not any(map(is_value, row.cells)):
            titles = len(row.cells)
        if titles > 1 and uneven.has_decimal_commas(next_row.cells, titles):
            raise InputError(uneven.too_many_cells(next_row.cells, titles, ","), path, next_row.line)


def _looks_like_data(cells: list[str]) -> bool:
    """A third of the cells or more are values."""
    return 3 * sum(map(is_value, cells)) >= len(cells) > 0


def _merit(layout: Layout) -> tuple[bool, bool, int]:
    """Blanks are the last resort, as any text has them; otherwise the separator that more rows agree with wins."""
    return layout.separator != BLANKS, not layout.may_be_shifted, len(layout.sample)


def _split(lines: list[tuple[int, str]], separator: str, path: Path) -> list[_Row]:
    rows = []
    cell_count = 0
    for number, line in lines:
        cells = split_line(line, separator)
        if len(cells) > MAX_COLUMNS and separator != BLANKS:
            raise InputError(f"has more than {MAX_COLUMNS:,} columns, which is the limit.", path, number)
        rows.append(_Row(number, cells))
        cell_count += len(cells)
        if cell_count > _SAMPLE_CELLS and len(rows) > _LEAST_SAMPLE_LINES:
            break
    return rows


def _layout(rows: list[_Row], separator: str) -> Layout | None:
    """The table starts at the first row of values that has a header above it."""
    data = _of_the_usual_width([row for row in rows if _has_a_value(row.cells)])
    if not data:
        return None
    width = len(data[0].cells)
    value_columns = _value_columns(data[len(data) // 2 :], width)
    if not value_columns:
        return None
    labels = set()
    for index in set(range(width)).difference(value_columns):
        labels |= {(index, row.cells[index]) for row in data if row.cells[index]}
    doubtful = None
    for position, first in enumerate(data):
        if not _is_data(first.cells, value_columns):
            continue
        above = [row for row in rows if row.line < first.line]
        sample = [row.cells for row in data[position:]]
        for header in _headers(above, width, value_columns, labels):
            if len(header.titles) <= width:
                columns = [_column(index, header, sample) for index in range(len(header.titles))]
                return Layout(separator, header.first_line, header.last_line + 1, columns, sample)
            # Between blanks, a title of two words counts as two.
            if doubtful or separator == BLANKS or not _stands_right_above(header, above, width):
                continue
            layout = _layout_of_short_rows(header, rows, sample, separator)
            if not layout.may_be_shifted:
                return layout
            doubtful = layout
    return doubtful


def _stands_right_above(header: _Header, above: list[_Row], width: int) -> bool:
    """Else it may be a sentence with commas, over a table that has another separator."""
    between = [row for row in above if row.line > header.last_line and not row.cells[0].startswith("#")]
    return all(len(row.cells) >= width for row in between)


def _layout_of_short_rows(header: _Header, rows: list[_Row], short_rows: list[list[str]], separator: str) -> Layout:
    """A few rows may have the cells that the others lack, as under a last column of remarks."""
    titles = header.titles
    body = [row.cells for row in rows if row.line > header.last_line and _has_a_value(row.cells)]
    longer_rows_fit = all(uneven.fits(titles, cells) for cells in body if len(cells) > len(short_rows[0]))
    is_confirmed = longer_rows_fit and uneven.lacks_only_last_cells(titles, short_rows)
    sample = [cells + [""] * (len(titles) - len(cells)) for cells in body]
    columns = [_column(index, header, sample) for index in range(len(titles))]
    spare_titles = len(titles) - len(short_rows[0])
    return Layout(separator, header.first_line, header.last_line + 1, columns, sample, spare_titles, not is_confirmed)


def _has_a_value(cells: list[str]) -> bool:
    return any(map(is_value, cells)) and not cells[0].startswith("#")


def _of_the_usual_width(rows: list[_Row]) -> list[_Row]:
    """Later rows weigh more, so that a long preamble over a short table does not decide."""
    if not rows:
        return []
    weights: Counter[int] = Counter()
    for weight, row in enumerate(rows, 1):
        weights[len(row.cells)] += weight
    ((width, _),) = weights.most_common(1)
    return [row for row in rows if len(row.cells) == width]


def _value_columns(rows: list[_Row], width: int) -> list[int]:
    """Those in which half of the filled cells or more are values."""
    columns = []
    for index in range(width):
        filled = [row.cells[index] for row in rows if not is_missing(row.cells[index])]
        if filled and 2 * sum(map(is_value, filled)) >= len(filled):
            columns.append(index)
    return columns


def _is_data(cells: list[str], value_columns: list[int]) -> bool:
    filled = [cells[index] for index in value_columns if not is_missing(cells[index])]
    return bool(filled) and all(map(is_value, filled))


def _headers(
    above: list[_Row], width: int, value_columns: list[int], labels: set[tuple[int, str]]
) -> Iterator[_Header]:
    """The lines that could name the data's columns, nearest first. `labels` are its words, with their columns."""
    units: list[str] = []
    units_line = 0
    for position in reversed(range(len(above))):
        line, cells = above[position]
        earlier = above[:position]
        cells = _uncommented(cells, width)
        titles = _titles_of_values(cells, value_columns)
        if not titles:
            continue
        # Titles may be numbers, but below a better header a line with values, or with the data's labels, is bad data.
        has_a_label = len(cells) == width and not labels.isdisjoint(enumerate(cells))
        is_like_data = has_a_label or any(map(is_value, titles))
        if is_like_data and any(_has_words(row.cells, value_columns) for row in earlier):
            continue
        if not units and _is_unit_row(cells) and any(len(row.cells) == len(cells) for row in earlier):
            units = [cell.strip("()[] ") for cell in cells]
            units_line = line
            continue
        while len(cells) > width and not cells[-1]:
            cells = cells[:-1]
        yield _Header(line, units_line or line, cells, units)


def _uncommented(cells: list[str], width: int) -> list[str]:
    """A header may be written as a comment. A lone # is a title only if the width needs it."""
    if cells[0] == "#" and len(cells) != width:
        return cells[1:]
    return [cells[0].lstrip("#").strip(), *cells[1:]]


def _titles_of_values(cells: list[str], value_columns: list[int]) -> list[str]:
    """Empty, unless the line could be a header: it reaches every column of values, and names all but one at most."""
    if len(cells) <= value_columns[-1]:
        return []
    titles = [cells[index] for index in value_columns if cells[index]]
    is_a_rule = all(re.fullmatch(r"[-=:+]+", title) for title in titles)
    if len(titles) < len(value_columns) - 1 or is_a_rule or all(map(is_value, titles)):
        return []
    return titles


def _has_words(cells: list[str], value_columns: list[int]) -> bool:
    titles = _titles_of_values(cells, value_columns)
    return bool(titles) and not any(map(is_value, titles))


def _is_unit_row(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell and cell != "-"]
    units = [cell for cell in filled if is_unit(cell.strip("()[] ")) or cell[0] in "([%"]
    return bool(units) and 2 * len(units) >= len(filled)


def _column(index: int, header: _Header, sample: list[list[str]]) -> Column:
    """Its unit is that of the row of units, or else of the title, or else of the first cell that has one."""
    title = header.titles[index]
    cells = [row[index] for row in sample if not is_missing(row[index])]
    label, unit = split_title(title)
    if index < len(header.units) and is_unit(header.units[index]):
        unit = header.units[index]
    unit = unit or next(filter(None, map(unit_of, cells)), None)
    numbers = [cell for cell in cells if digits_of(cell) is not None]
    return Column(index, title, label, unit, numeric=2 * len(numbers) >= len(cells))
