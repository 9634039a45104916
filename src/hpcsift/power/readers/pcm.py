"""Intel PCM's CSV: two header rows, and joules in the interval that ends at the row."""

import re
from dataclasses import replace
from pathlib import Path

import polars as pl

from hpcsift.core.errors import InputError, Notice
from hpcsift.core.files.formats import Head
from hpcsift.power.readers.lines import from_cells, number, read_lines
from hpcsift.power.readers.log import Log, Meaning, Request

_HEADER = r'(?i)^"?(Date"?[,;\t]"?)?Time"?([,;\t])'
_JOULES = "energy (joules)"


def sniff(head: Head) -> bool:
    return (
        bool(re.search(r'(?im)^"?System"?[,;\t].*\n"?(Date|Time)"?[,;\t]', head.text)) and _JOULES in head.text.lower()
    )


def read(path: Path, request: Request) -> Log:
    notices: list[Notice] = []
    lines = read_lines(path, notices).str.replace_all('"', "")
    at = next(iter(lines.str.contains(_HEADER).arg_true()), None)
    if not at or (match := re.match(_HEADER, lines[at])) is None:
        raise InputError("lacks PCM's two header rows.", path)
    groups, titles = ([cell.strip() for cell in lines[row].split(match[2])] for row in (at - 1, at))
    cells = lines.filter(lines.str.contains(r"^\s*\d")).str.split(match[2])
    # The system's totals stand in the second row. Older versions have only sockets, under a title in the first.
    energies = {title: titles.index(title) for title in titles if _JOULES in title.lower()}
    group, has_totals = "", bool(energies)
    for place, (above, title) in enumerate(zip(groups, titles, strict=False)):
        if _JOULES in (group := above or group).lower() and title and not has_totals:
            energies[f"{title} {group}"] = place
    clock = {title: titles.index(title) for title in titles[:2] if title.lower() in ("date", "time")}
    frame = pl.DataFrame(
        {title: cells.list.get(place, null_on_oob=True) for title, place in (clock | energies).items()}
    )
    log = from_cells(path, frame.with_columns(number(pl.col(title)) for title in energies), request, notices)
    # PCM writes joules per interval, even where they look like a counter.
    readings = [replace(one, meaning=Meaning.INTERVAL) for one in log.readings]
    return replace(log, readings=readings, notices=[one for one in log.notices if one.code != "coarse_counter"])
