"""Finding the table in a text file: its separator, its header, and what lies above that."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from hpcsift.core.errors import InputError
from hpcsift.core.tables.cells import digits_of, is_missing, is_value, unit_of
from hpcsift.core.tables.columns import Column, split_title
from hpcsift.core.units import is_unit

BLANKS = " "
# In order of precedence: a comma or a blank often stands inside a cell, a tab or a semicolon hardly ever.
SEPARATORS = ("\t", ";", "|", ",", BLANKS)
MAX_COLUMNS = 20_000
# Lines, and cells, that decide the layout.
_SAMPLE_LINES = 400
_SAMPLE_CELLS = 20_000

Row = tuple[int, list[str]]


@dataclass(frozen=True)
class Layout:
    separator: str
    header_line: int
    data_line: int
    columns: list[Column]
    sample: list[list[str]]


def split_line(line: str, separator: str) -> list[str]:
    if '"' not in line:
        return line.split() if separator == BLANKS else [cell.strip() for cell in line.split(separator)]
    line = line.replace("\t", " ").strip() if separator == BLANKS else line
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=separator, skipinitialspace=True))]
    except csv.Error:
        return [line]


def find_layout(lines: list[str], path: Path) -> Layout:
    """The reading of the first lines under which the most cells are values below a header."""
    numbered = [(number, line) for number, line in enumerate(lines, 1) if line.strip(" \t,;|")][:_SAMPLE_LINES]
    found = [layout for separator in SEPARATORS if (layout := _layout(numbered, separator, path))]
    if found:
        return max(found, key=_merit)
    if single := _layout(numbered, "\x1f", path):
        return single
    if not numbered:
        raise InputError("the file is empty.", path)
    number, line = next(((number, line) for number, line in numbered if line[0] != "#"), numbered[0])
    if any(_mostly_values(split_line(line, separator)) for separator in SEPARATORS):
        raise InputError("the table has no header. Add a first line that names the columns.", path, number)
    raise InputError(f"no rows of numbers under a header were found. This line is {line[:60]!r}.", path, number)


def _mostly_values(cells: list[str]) -> bool:
    return 3 * sum(map(is_value, cells)) >= len(cells) > 0


def _merit(layout: Layout) -> tuple[bool, int]:
    """Blanks are the last resort, as any text has them; otherwise the separator that more rows agree with wins."""
    return layout.separator != BLANKS, len(layout.sample)


def _layout(numbered: list[tuple[int, str]], separator: str, path: Path) -> Layout | None:
    rows: list[Row] = []
    cells = 0
    for number, line in numbered:
        rows.append((number, split_line(line, separator)))
        cells += len(rows[-1][1])
        if len(rows[-1][1]) > MAX_COLUMNS and separator != BLANKS:
            raise InputError(f"has more than {MAX_COLUMNS:,} columns, which is the limit.", path, number)
        if cells > _SAMPLE_CELLS and len(rows) > 40:
            break
    data = [row for row in rows if row[1] and not row[1][0].startswith("#") and any(map(is_value, row[1]))]
    if not data:
        return None
    # Later rows weigh more, so that a long preamble over a short table does not decide.
    widths: Counter[int] = Counter()
    for position, (_, row) in enumerate(data):
        widths[len(row)] += position + 1
    width = widths.most_common(1)[0][0]
    data = [row for row in data if len(row[1]) == width]
    valued = _valued_columns([row for _, row in data[len(data) // 2 :]], width)
    if not valued:
        return None
    labels = {(i, row[i]) for _, row in data for i in range(width) if i not in valued and row[i]}
    for start, row in data:
        if _is_data(row, valued) and (header := _header([r for r in rows if r[0] < start], width, valued, labels)):
            first_line, last_line, titles, units = header
            if len(titles) < 2 and separator in SEPARATORS:
                return None
            sample = [row for number, row in data if number >= start]
            columns = [_column(i, title, units, sample) for i, title in enumerate(titles)]
            return Layout(separator, first_line, last_line + 1, columns, sample)
    return None


def _valued_columns(rows: list[list[str]], width: int) -> list[int]:
    filled = [[row[i] for row in rows if not is_missing(row[i])] for i in range(width)]
    return [i for i, cells in enumerate(filled) if cells and 2 * sum(map(is_value, cells)) >= len(cells)]


def _is_data(row: list[str], valued: list[int]) -> bool:
    filled = [row[i] for i in valued if i < len(row) and not is_missing(row[i])]
    return bool(filled) and all(map(is_value, filled))


def _header(
    above: list[Row], width: int, valued: list[int], labels: set[tuple[int, str]]
) -> tuple[int, int, list[str], list[str]] | None:
    """The nearest line above the data that names its columns: its number, the header's last line, titles, units."""
    units: list[str] = []
    last_line = 0
    for number, row in reversed(above):
        row = [row[0].lstrip("#").strip(), *row[1:]] if row[0] != "#" or len(row) == width else row[1:]
        named = [row[i] for i in valued if i < len(row) and row[i]]
        if len(row) < valued[-1] + 1 or len(named) < len(valued) - 1 or not named:
            continue
        values = sum(map(is_value, named))
        # Titles may be numbers, but below a better header a line with values, or with the data's labels, is bad data.
        like_data = values or (len(row) == width and not labels.isdisjoint(enumerate(row)))
        if values == len(named) or (like_data and any(at < number and _has_words(r, valued) for at, r in above)):
            continue
        if all(re.fullmatch(r"[-=:+]+", cell) for cell in named):
            continue
        if not units and _is_unit_row(row) and any(len(other) == len(row) and at < number for at, other in above):
            units, last_line = [cell.strip("()[] ") for cell in row], number
            continue
        while len(row) > width and not row[-1]:
            row = row[:-1]
        if len(row) == width or (len(row) < width and len(row) > valued[-1]):
            return number, last_line or number, row, units
    return None


def _has_words(row: list[str], valued: list[int]) -> bool:
    return all(i < len(row) and row[i] and not is_value(row[i]) for i in valued)


def _is_unit_row(row: list[str]) -> bool:
    filled = [cell for cell in row if cell and cell != "-"]
    units = [cell for cell in filled if is_unit(cell.strip("()[] ")) or cell[0] in "([%"]
    return bool(units) and 2 * len(units) >= len(filled)


def _column(index: int, title: str, units: list[str], sample: list[list[str]]) -> Column:
    cells = [row[index] for row in sample if not is_missing(row[index])]
    label, unit = split_title(title)
    if index < len(units) and is_unit(units[index]):
        unit = units[index]
    numeric = 2 * sum(digits_of(cell) is not None for cell in cells) >= len(cells)
    return Column(index, title, label, unit or next(filter(None, map(unit_of, cells)), None), numeric)
