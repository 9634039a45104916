"""Intel PCM's CSV: two header rows, and joules in the interval that ends at the row."""

import re
from pathlib import Path

import polars as pl

from hpcsift.core.errors import InputError, Notice
from hpcsift.core.files.formats import Head
from hpcsift.core.tables.lines import Lines
from hpcsift.core.tables.table import LINE
from hpcsift.power.readers.log import Log, Meaning, Request
from hpcsift.power.readers.loose_rows import from_cells, number, rows_among

_HEADER = r'(?i)^"?(Date"? *[,;\t] *"?)?Time"? *([,;\t])'
_JOULES = "energy (joules)"


def sniff(head: Head) -> bool:
    return (
        bool(re.search(r'(?im)^"?System"? *[,;\t].*\n"?(Date|Time)"? *[,;\t]', head.text))
        and _JOULES in head.text.lower()
    )


def read(path: Path, request: Request) -> Log:
    notices: list[Notice] = []
    lines = Lines(path, notices, request.hints.encoding).series().str.replace_all('"', "")
    at = next(iter(lines.str.contains(_HEADER).arg_true()), None)
    if not at or (match := re.match(_HEADER, lines[at])) is None:
        raise InputError("lacks PCM's two header rows.", path)
    groups, titles = ([cell.strip() for cell in lines[row].split(match[2])] for row in (at - 1, at))
    rows = rows_among(lines, lines.str.contains(r"^\s*\d"), f"^System|{_HEADER}", path, notices)
    cells = rows["text"].str.split(match[2])
    # The system's totals stand in the second row. Older versions have only sockets, under a title in the first.
    energies = {title: titles.index(title) for title in titles if _JOULES in title.lower()}
    group, has_totals = "", bool(energies)
    for place, (above, title) in enumerate(zip(groups, titles, strict=False)):
        if _JOULES in (group := above or group).lower() and title and not has_totals:
            energies[f"{title} {group}"] = place
    clock = {title: titles.index(title) for title in titles[:2] if title.lower() in ("date", "time")}
    if not energies:
        raise InputError(f"no column of PCM's header is {_JOULES}.", path, at + 1)
    frame = pl.DataFrame(
        {
            title: cells.list.get(place, null_on_oob=True).str.strip_chars()
            for title, place in (clock | energies).items()
        }
    )
    frame = frame.with_columns(number(pl.nth(frame.get_column_index(title))) for title in energies)
    return from_cells(path, frame, rows[LINE], request, notices, Meaning.INTERVAL)
