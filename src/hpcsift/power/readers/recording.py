"""One host's file from `power record`."""

import json
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from hpcsift.core.errors import InputError, Notice, newer_version
from hpcsift.core.files.documents import converted, whole_characters
from hpcsift.core.files.formats import Head
from hpcsift.core.files.opening import decode, line_blocks
from hpcsift.core.words import listing, plural
from hpcsift.power.readers.log import Log, Meaning, Readings, Request, Stretch
from hpcsift.recording.sensors.samples import FORMAT, VERSION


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
    # Lines are written whole, so one with no end was cut by a full disk or a crash.
    blocks = [pl.Series(decode(block).split("\n")[:-1], dtype=pl.String) for block in line_blocks(path, notices)]
    lines = (
        pl.concat([pl.Series(dtype=pl.String), *blocks])
        .str.strip_chars_end()
        .to_frame("text")
        .with_row_index("line", 1)
    )
    header = _header(lines["text"][0] if lines.height else "", path)
    readings, used = [], 1
    for source, sensors in enumerate(header.sources):
        rows = lines.filter(
            pl.col("text").str.starts_with(f"{source} "), pl.col("text").str.count_matches(" ") == len(sensors) + 1
        )
        cells = (
            rows["text"]
            .str.split_exact(" ", len(sensors) + 1)
            .struct.unnest()
            .cast(pl.Float64, strict=False)
            .to_numpy()
        )
        used += rows.height
        for column, sensor in enumerate(sensors, 2):
            valid = np.isfinite(cells[:, 1] + cells[:, column])
            meaning, top = (
                Meaning.COUNTER if sensor.is_counter else Meaning.POWER,
                (sensor.wraps_at or 0) * sensor.scale,
            )
            values = cells[valid, 1], cells[valid, column] * sensor.scale, rows["line"].to_numpy()[valid]
            readings.append(Readings(sensor.name, meaning, *values, wraps_at=top or None, host=header.host))
    marks = (
        lines["text"]
        .str.extract_groups(r'^(start|end) ([0-9]+\.[0-9]+) ("(?:[^"\\]|\\["\\/bfnrt]|\\u[0-9a-f]{4})*"|[0-9]+)$')
        .struct.unnest()
        .drop_nulls()
    )
    if damaged := lines.height - used - marks.height:
        notices.append(Notice("skipped_lines", f"{path}: skipped {plural(damaged, 'damaged line')}."))
    if header.other_hosts and (header.job_hosts or 1) == 1:
        message = f"only {header.host} was measured, and the command's ranks may have run on other hosts."
        notices.append(Notice("other_hosts", message))
    if header.unread:
        notices.append(
            Notice("unread_sensors", f"the total lacks what could not be read: {listing(header.unread, 3)}.")
        )
    return Log(str(path), readings, notices, _stretches(marks.rows(), path, notices), header.job_hosts)


def _header(text: str, path: Path) -> _Header:
    try:
        document = json.loads(whole_characters(text))
        version = int(document["format_version"])
    except (ValueError, KeyError, TypeError, OverflowError, RecursionError) as error:
        raise InputError("the header of this recording is damaged.", path, 1) from error
    if version > VERSION:
        raise newer_version(FORMAT, version, VERSION, path)
    return converted(document, _Header, path)


def _stretches(marks: list[tuple[str, ...]], path: Path, notices: list[Notice]) -> list[Stretch]:
    stretches = []
    for (kind, start, name), (following, end, code) in zip(marks, [*marks[1:], ("", "inf", "")], strict=False):
        if kind == "start":
            stretches.append(
                Stretch(
                    str(json.loads(whole_characters(name), strict=False)),
                    float(start),
                    float(end),
                    (following, code) == ("end", "0"),
                )
            )
            if not stretches[-1].whole:
                how = f"ended with exit code {code}" if following == "end" else "has no end, as when a job is killed"
                notices.append(Notice("unfinished", f"{path}: run {len(stretches)} {how}."))
    return stretches
