"""A dump of the Power Measurement Toolkit: epoch seconds and watts, with marker lines among them."""

import re
from pathlib import Path

import polars as pl

from hpcsift.core.errors import InputError, Notice
from hpcsift.core.files.formats import Head
from hpcsift.core.tables.lines import Lines
from hpcsift.core.tables.table import LINE
from hpcsift.power.readers.log import Log, Request
from hpcsift.power.readers.loose_rows import from_cells, number, rows_among


def sniff(head: Head) -> bool:
    match = re.match(r"timestamp((?: [\w-]+)+) *\n(?:M .*\n)*\d{10}\.\d+ ", head.text)
    return match is not None and not re.search(r"(?i)energy|joule|temp|_[mku]?[wj]\b", match[1])


def read(path: Path, request: Request) -> Log:
    notices: list[Notice] = []
    lines = Lines(path, notices, request.hints.encoding).series()
    names = lines[0].split()[1:]
    rows = rows_among(lines, lines.str.contains(r"^\d"), "^M |^timestamp ", path, notices)
    cells = rows["text"].str.extract_all(r"\S+")
    if (uneven := lines.str.contains(r"^\d") & (lines.str.count_matches(r"\S+") != len(names) + 1)).any():
        raise InputError(f"this row does not have the header's {len(names) + 1} cells.", path, uneven.arg_true()[0] + 1)
    # Each socket has a dram of its own, under the same name.
    unique = [name if names.count(name) == 1 else f"{name}-{names[:at].count(name)}" for at, name in enumerate(names)]
    frame = pl.DataFrame(
        {title: cells.list.get(at) for at, title in enumerate(["time [s]", *(f"{name} [W]" for name in unique)])}
    )
    return from_cells(path, frame.select(number(pl.all())), rows[LINE], request, notices)
