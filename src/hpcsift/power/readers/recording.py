"""One host's file from `power record`."""

import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from hpcsift.core.errors import Notice, check_version
from hpcsift.core.files.documents import converted, parse_json
from hpcsift.core.files.formats import Head
from hpcsift.core.tables.last_line import RECORDS
from hpcsift.core.tables.lines import Lines
from hpcsift.core.tables.table import LINE
from hpcsift.core.words import listing, plural
from hpcsift.power.readers.log import Log, Meaning, Readings, Request, Stretch
from hpcsift.recording.sensors.samples import FORMAT, VERSION

# A start has its time and the command as a JSON string. An end has its time and the exit code.
_MARK = r'^(start|end) ([0-9]+\.[0-9]+) ("(?:[^"\\\x00-\x1f]|\\["\\/bfnrt]|\\u[0-9a-f]{4})*"|0|[1-9][0-9]*)$'


class _Sensor(msgspec.Struct):
    name: str
    is_counter: bool
    scale: float
    wraps_at: float | None


class _Header(msgspec.Struct):
    host: str
    job_hosts: int | None
    sources: list[list[_Sensor]]
    unread: list[str]
    other_hosts: bool = False


def sniff(head: Head) -> bool:
    return head.is_json_with(FORMAT)


def read(path: Path, request: Request) -> Log:
    notices: list[Notice] = []
    lines = Lines(path, notices, request.hints.encoding, RECORDS).series().str.strip_chars_end()
    header = _header(lines[0], path)
    numbered = lines.to_frame().with_row_index(LINE, 1)
    marks = lines.str.extract_groups(_MARK).struct.unnest().drop_nulls()
    understood = 1 + marks.height
    readings: list[Readings] = []
    for source, sensors in enumerate(header.sources):
        is_of_the_source = lines.str.starts_with(f"{source} ")
        has_every_value = lines.str.count_matches(" ") == len(sensors) + 1
        rows = numbered.filter(is_of_the_source & has_every_value)
        readings += _readings(rows, sensors, header.host)
        understood += rows.height
    if damaged := len(lines) - understood:
        notices.append(Notice("skipped_lines", f"{path}: skipped {plural(damaged, 'damaged line')}."))
    if header.other_hosts and (header.job_hosts or 1) == 1:
        message = f"only {header.host} was measured, and the command's ranks may have run on other hosts."
        notices.append(Notice("other_hosts", message))
    if header.unread:
        message = f"the total lacks what could not be read: {listing(header.unread, 3)}."
        notices.append(Notice("unread_sensors", message))
    stretches = _stretches(marks.rows(), path, notices)
    return Log(str(path), readings, notices, stretches, header.job_hosts)


def _header(line: str, path: Path) -> _Header:
    document = converted(parse_json(line, path), dict[str, Any], path)
    check_version(document.get("format_version"), FORMAT, VERSION, path)
    return converted(document, _Header, path)


def _readings(rows: pl.DataFrame, sensors: list[_Sensor], host: str) -> Iterator[Readings]:
    """A row is the source's number, the time, and a raw value for each sensor."""
    cells = rows["text"].str.split_exact(" ", len(sensors) + 1).struct.unnest()
    _, times, *columns = cells.cast(pl.Float64, strict=False).to_numpy().T
    lines = rows[LINE].to_numpy()
    for sensor, raw in zip(sensors, columns, strict=True):
        valid = np.isfinite(times + raw)
        meaning = Meaning.COUNTER if sensor.is_counter else Meaning.POWER
        values = raw[valid] * sensor.scale
        wraps_at = (sensor.wraps_at or 0) * sensor.scale
        yield Readings(sensor.name, meaning, times[valid], values, lines[valid], wraps_at=wraps_at or None, host=host)


def _stretches(marks: list[tuple[str, ...]], path: Path, notices: list[Notice]) -> list[Stretch]:
    """A run lasts from its start to the next mark, which is its end unless it was killed."""
    stretches = []
    end_of_the_file = ("", "inf", "")
    for (kind, start, quoted_name), (next_kind, end, exit_code) in itertools.pairwise([*marks, end_of_the_file]):
        if kind != "start":
            continue
        name = str(parse_json(quoted_name, path))
        ended_well = next_kind == "end" and exit_code == "0"
        stretches.append(Stretch(name, float(start), float(end), ended_well))
        if not ended_well:
            how = f"ended with exit code {exit_code}" if next_kind == "end" else "has no end, as when a job is killed"
            notices.append(Notice("unfinished", f"{path}: run {len(stretches)} {how}."))
    return stretches
