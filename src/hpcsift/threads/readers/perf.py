"""`perf stat -I` with --per-thread or -A: a sample is an interval in which the thread ran."""

from pathlib import Path

import polars as pl

from hpcsift.core.errors import InputError, Notice
from hpcsift.core.tables import perf_stat
from hpcsift.core.words import listing
from hpcsift.threads.measurements import Run
from hpcsift.threads.readers.request import Request
from hpcsift.threads.readers.rows import check_values, run_from_rows, widened

sniff = perf_stat.sniff


def read(path: Path, request: Request) -> Run:
    notices: list[Notice] = []
    rows = perf_stat.read(path, notices, request.hints.encoding).rename({"who": "thread", "event": "counter"})
    if rows["thread"].null_count() == rows.height:
        raise InputError("perf counted all threads together. Run it with --per-thread, or with -a -A.", path)
    counted = rows.drop_nulls(["thread", "value"])
    if counted.is_empty():
        raise InputError("perf counted nothing: every event is not supported or not counted.", path)
    check_values(str(path), counted, ["value"])
    for column, code, what in (("counter", "not_counted", "events"), ("thread", "threads_left_out", "threads")):
        seen = set(counted[column].unique())
        if lost := [name for name in rows[column].drop_nulls().unique(maintain_order=True) if name not in seen]:
            notices.append(Notice(code, f"{path}: left out the {what} that were never counted: {listing(lost, 16)}."))
    # Runs that were appended to one file start their clocks again. An event may be in two groups, and counts once.
    counted = counted.with_columns(sample=pl.col("time").rle_id()).unique(
        ["thread", "sample", "counter"], keep="first", maintain_order=True
    )
    return run_from_rows(str(path), *widened(str(path), counted), notices)
