"""turbostat: under each header the first row sums up the machine, and is the mean over its interval."""

import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from hpcsift.core.errors import InputError, Notice
from hpcsift.core.files.formats import Head
from hpcsift.core.tables.lines import Lines
from hpcsift.power.readers.log import Log, Meaning, Readings, Request

_ENERGY = re.compile(r"\b(Pkg|Cor|GFX|RAM|Sys)(Watt|_J)\b")
_PLACES = {"Package", "Die", "Node", "Core", "CPU"}
_CLOCK = "Time_Of_Day_Seconds"


def sniff(head: Head) -> bool:
    return any(
        _ENERGY.search(line) and "," not in line and ";" not in line for line in head.text.split("\n", 2000)[:2000]
    )


def read(path: Path, request: Request) -> Log:
    notices: list[Notice] = []
    rows, lines, elapsed = _summaries(Lines(path, notices, request.hints.encoding).series(), path)
    period = request.interval_s or elapsed
    if _CLOCK in rows[0] and len(rows) > 1 and request.interval_s is None:
        times = np.array([row.get(_CLOCK, np.nan) for row in rows])
        if (stuck := np.flatnonzero(np.diff(times) <= 0)).size:
            raise InputError(
                f"{_CLOCK} does not rise here. Split the file if it holds two runs.", path, lines[stuck[0] + 1]
            )
        start = float(times[0] - np.median(np.diff(times)))
    elif period:
        times, start = period * np.arange(1.0, len(rows) + 1), 0.0
    else:
        raise InputError(
            f"has no clock. Give turbostat's period with --interval, or run it with --enable {_CLOCK}.", path
        )
    readings = []
    for name in filter(_ENERGY.fullmatch, rows[0]):
        values = np.array([row.get(name, np.nan) for row in rows]) * (
            np.diff(times, prepend=start) if "Watt" in name else 1
        )
        if np.isnan(values).any():
            raise InputError(f"this row lacks its {name} or its time.", path, lines[np.isnan(values).argmax()])
        readings.append(Readings(name, Meaning.INTERVAL, times, values, np.array(lines), start))
    return Log(str(path), readings, notices)


def _summaries(texts: Iterable[str], path: Path) -> tuple[list[dict[str, float]], list[int], float | None]:
    """With their lines, and the time that turbostat prints when it has run a command."""
    rows, lines, titles, first, elapsed = [], [], [], False, None
    for line, text in enumerate(texts, 1):
        cells = text.split()
        if _ENERGY.search(text):
            titles, first = cells, True
        elif len(cells) == 2 and cells[1] == "sec" and re.fullmatch(r"\d+\.\d+", cells[0]):
            elapsed = float(cells[0])
        elif len(cells) == len(titles) > 0 and (first or "-" in cells or not _PLACES & set(titles)):
            row = {
                title: float(cell.replace(",", "."))
                for title, cell in zip(titles, cells, strict=True)
                if re.fullmatch(r"-?\d+([.,]\d+)?", cell)
            }
            if any(map(_ENERGY.fullmatch, row)):
                rows.append(row)
                lines.append(line)
                first = False
    if not rows:
        raise InputError("has no rows under turbostat's header.", path)
    return rows, lines, elapsed
