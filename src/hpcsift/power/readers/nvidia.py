"""nvidia-smi's CSV, with or without units, header or index, and its dmon."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from hpcsift.core.arrays import Floats, Ints
from hpcsift.core.errors import InputError, Notice
from hpcsift.core.files.formats import Head
from hpcsift.core.tables.frames import FrameTable
from hpcsift.core.tables.lines import Lines
from hpcsift.core.tables.sources import open_table
from hpcsift.core.tables.table import LINE, Kind, Table
from hpcsift.core.words import plural
from hpcsift.power.readers import clock
from hpcsift.power.readers.log import Log, Meaning, Readings, Request
from hpcsift.power.readers.loose_rows import from_cells, number, rows_among

_DRAW = re.compile(r"(?i)(module.)?power.draw(.instant|.average)?")
_WATTS = r"([\d.]+) W"
_STAMP = r"\d{4}/\d\d/\d\d \d\d:\d\d:\d\d"
# Lines of one cell, such as a job script echoes, are no header of rows that have nvidia-smi's time stamp.
_HEADERLESS = re.compile(rf"(?m)\A\s*(?:(?:[^,\n]*(?:, *)*\n){{1,20}}(?=.*{_STAMP}))?(?:[^,\n]*, )*{_WATTS} *(,|$)")
_DMON = r"^#\s*(Date\s+)?(Time\s+)?gpu\s.*\bpwr\b"
_MOST_GPUS = 16


def sniff(head: Head) -> bool:
    return bool(_DRAW.search(head.text[:4096]) or _HEADERLESS.match(head.text[:4096]))


def read(path: Path, request: Request) -> Log:
    bare = _HEADERLESS.match(Head.of(path, request.hints.encoding).text[:4096])
    table = _named(path, request) if bare else open_table(path, request.hints)
    draws = [column for column in table.columns if _DRAW.fullmatch(column.label)]
    if not draws:
        raise table.error(f"no column is power.draw (found: {table.titles()}). Try --format table.")
    gpu = table.find("channel", "index gpu gpu_id uuid gpu_uuid pci.bus_id serial")
    wanted = clock.wanted(table, request.interval_s) | ({"gpu": (gpu, Kind.LABEL)} if gpu else {})
    rows = table.complete(table.read(wanted | {column.label: (column, Kind.NUMBER) for column in draws}), list(wanted))
    if "time" in wanted:
        rows = rows.with_columns(time=clock.seconds(table, wanted["time"][0], rows))
    if gpu is None:
        times = rows["time"].to_numpy() if "time" in wanted else np.arange(rows.height, dtype=float)
        rows = rows.with_columns(gpu=gpu_of_rows(times, rows[draws[0].label].fill_null(0).to_numpy()))
        if (lost := rows.filter(pl.col("gpu") < 0)).height:
            table.warn("lost_rows", f"left out {plural(lost.height, 'row')} of polls that lack a GPU", lost[LINE][0])
        rows = rows.filter(pl.col("gpu") >= 0)
    readings = []
    for place, ((name,), own) in enumerate(rows.partition_by("gpu", as_dict=True, maintain_order=True).items()):
        own = own if "time" in wanted else own.with_columns(time=pl.int_range(pl.len()) * request.interval_s)
        for column in draws:
            title, present = (
                f"gpu{name if str(name).isdecimal() else place}:{column.label.lower()}",
                own.drop_nulls(column.label),
            )
            if present.is_empty() and column is not draws[0] and "module" in title:
                continue  # only a superchip has a module
            if 0 < present.height < own.height:
                gaps = own.filter(pl.col(column.label).is_null())
                table.warn("missing_values", f"{title} lacks {plural(gaps.height, 'reading')}", gaps[LINE][0])
            readings.append(Readings.of(title, Meaning.POWER, present, column.label))
    return Log(str(path), readings, table.notices)


def _named(path: Path, request: Request) -> Table:
    """A log with no header. Its draw is the first column of watts that is not a limit, which hardly varies."""
    notices: list[Notice] = []
    lines = Lines(path, notices, request.hints.encoding).series()
    widths = lines.str.count_matches(",") + 1
    first = lines.str.contains(rf"(^|, )\s*{_WATTS} *(,|$)").arg_true()
    if first.is_empty():
        raise InputError("holds no whole row of readings.", path)
    width = widths[first[0]]
    rows = rows_among(lines, (widths == width) & lines.str.contains(r"\d W|\[.*\]|N/A"), "^#", path, notices)
    cells = rows["text"].str.split(",")
    columns = [cells.list.get(at).str.strip_chars() for at in range(width)]
    watts = [own.str.extract(f"^{_WATTS}$").cast(pl.Float64, strict=False) for own in columns]
    watts = [own for own in watts if own.null_count() < len(own)] or watts
    named = {
        "power.draw [W]": next(
            (own for own in watts if own.n_unique() > _MOST_GPUS), max(watts, key=pl.Series.n_unique)
        )
    }
    if stamps := [own for own in columns if own.head(1).str.contains(_STAMP).all()]:
        named["timestamp"] = stamps[0]
    table = FrameTable(pl.LazyFrame(named), str(path), request.hints, rows[LINE])
    table.notices += notices
    return table


def gpu_of_rows(times: Floats, watts: Floats) -> Ints:
    """Each row's GPU, or -1 in a poll that lost a row.

    Pauses split the rows into polls, whose usual size is the number of GPUs. A stall may cut a poll into pieces, so
    pieces are joined until they make whole polls; one that meets a whole poll first has lost a row.
    """
    steps = np.abs(np.diff(times))
    ordered = np.sort(steps)[: max(1, int(0.98 * len(steps)))]
    pause = ordered[np.searchsorted(ordered.cumsum(), ordered.sum() / 2)] if len(steps) else 0
    sizes = np.diff([0, *np.flatnonzero(steps > pause / 2) + 1, len(times)])
    count = int(np.bincount(sizes).argmax())
    # A clock of whole seconds makes polls of one GPU look like those of several.
    if count == 1 or count > _MOST_GPUS or not ((times % 1).any() or _repeats_after(watts, count, 1)):
        count = next((lag for lag in range(2, _MOST_GPUS + 1) if _repeats_after(watts, lag, 0.2)), 1)
        return np.arange(len(times)) % count
    gpus, start, held = np.full(len(times), -1), 0, 0
    for size in sizes.tolist():
        if held and (size % count == 0 or held + size > count):
            start, held = start + held, 0
        if (held := held + size) % count == 0:
            gpus[start : start + held], start, held = np.arange(held) % count, start + held, 0
    return gpus


def _repeats_after(watts: Floats, lag: int, share: float) -> bool:
    """Whether rows so far apart are much closer than neighbours are, as they would be if GPUs take turns."""
    if len(watts) < 10 * lag:
        return False
    near, far = (np.mean(np.sort(np.abs(watts[gap:] - watts[:-gap]))[: int(0.9 * len(watts))]) for gap in (1, lag))
    return bool(far < share * near and near > 1)


def sniff_dmon(head: Head) -> bool:
    return bool(re.search(_DMON, head.text, re.MULTILINE))


def read_dmon(path: Path, request: Request) -> Log:
    notices: list[Notice] = []
    lines = Lines(path, notices, request.hints.encoding).series()
    titles = next(iter(lines.filter(lines.str.contains(_DMON))), "").lstrip("# ").split()
    if not {"gpu", "pwr"} <= set(titles):
        raise InputError("has no header with gpu and pwr, as nvidia-smi dmon prints it.", path)
    # A row that lacks a cell may have its watts in another place.
    widths, numeric = lines.str.count_matches(r"\S+"), lines.str.contains(r"^\s*\d")
    usual = max([*widths.filter(numeric).mode(), titles.index("gpu") + 1, titles.index("pwr") + 1])
    rows = rows_among(lines, numeric & (widths == usual), "^#", path, notices)
    whole = rows["text"].str.extract_all(r"\S+")
    frame = pl.DataFrame(
        {
            title: whole.list.get(titles.index(title))
            for title in ("Date", "Time", "gpu", "pwr")
            if title in titles[:usual]
        }
    )
    frame = frame.with_columns(gpu="gpu" + pl.col("gpu"), pwr=number(pl.col("pwr"))).rename({"pwr": "pwr [W]"})
    log = from_cells(path, frame, rows[LINE], request, notices)
    return replace(
        log,
        readings=[replace(one, name=f"{one.name}:pwr" if "gpu" in one.name else "gpu0:pwr") for one in log.readings],
    )
