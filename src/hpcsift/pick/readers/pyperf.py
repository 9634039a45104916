"""pyperf's JSON. Metadata is inherited, a calibration run has no values, and warm-ups do not count."""

from pathlib import Path
from typing import Any

import msgspec

from hpcsift.core.errors import InputError, Notice
from hpcsift.core.files.documents import read_json
from hpcsift.core.files.formats import Head
from hpcsift.core.words import listing
from hpcsift.pick.readers.series import Request, Series, Sheet, as_times


class _Run(msgspec.Struct):
    values: list[float] = []
    samples: list[float] = []  # their name before version 1.0
    metadata: dict[str, Any] = {}


class _Benchmark(msgspec.Struct):
    runs: list[_Run]
    metadata: dict[str, Any] = {}


class _Suite(msgspec.Struct):
    benchmarks: list[_Benchmark]
    metadata: dict[str, Any] = {}


def sniff(head: Head) -> bool:
    return head.is_json_with("benchmarks", "runs")


def read(path: Path, request: Request) -> Sheet:
    notices: list[Notice] = []
    suite = read_json(path, _Suite, notices, request.hints.encoding)
    series = []
    untimed = []
    for benchmark in suite.benchmarks:
        metadata = suite.metadata | benchmark.metadata
        if benchmark.runs:
            metadata |= benchmark.runs[0].metadata
        name = str(metadata.get("name", "benchmark"))
        unit = metadata.get("unit", "second")
        times = []
        for run in benchmark.runs:
            times += run.values or run.samples
        if unit != "second":
            untimed.append(f"{name} (the unit is {unit})")
        elif times:
            series.append(Series({"name": name}, as_times(times), problem=name))
        else:
            untimed.append(f"{name} (only calibrated)")
    if untimed and not series:
        raise InputError(f"holds memory or counts and no times: {listing(untimed)}. Run without --track-memory.", path)
    if untimed:
        notices.append(Notice("not_timed", f"{path}: left out what has no times: {listing(untimed)}."))
    return Sheet(str(path), series, [], notices)
