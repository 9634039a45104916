"""Pin's pinatrace, changed to print a thread's id after each line (`; TID: 7`) or before it."""

import re
from pathlib import Path

import polars as pl

from hpcsift.core.files.formats import Head
from hpcsift.numa.measurements import PageCounts
from hpcsift.numa.readers.events import HEX, EventLog
from hpcsift.numa.readers.request import Request
from hpcsift.numa.readers.tally import Tally

_NAMED = r"(?:tid|thread)[\s:=]*"
_LINE = (
    rf"(?i)^\s*(?:(?:{_NAMED})?\[?(?P<before>\d+)\]?[\s:;,]+)?0x{HEX}:\s+(?P<operation>[RW])\s+0x(?P<address>{HEX})"
    rf"(?:\s+\d+(?:\s+(?:0x[0-9a-f]+|0))?)?(?:[\s;,]+{_NAMED}(?P<after>\d+))?[;,]?$"
)


def sniff(head: Head) -> bool:
    return any(re.match(_LINE, line.rstrip()[:200]) for line in head.text.split("\n", 50)[:50])


def read(path: Path, request: Request) -> PageCounts:
    log = EventLog(path, request.hints.encoding)
    tally = Tally(str(path), request, simulate=request.events != "accesses")
    names_threads = False
    for block in log.blocks():
        rows = block.filter(~pl.col("text").str.starts_with("#"))
        rows = rows.with_columns(pl.col("text").str.extract_groups(_LINE).struct.unnest())
        rows = rows.with_columns(thread=pl.coalesce("after", "before"))
        names_threads |= rows["thread"].is_not_null().any()
        if not names_threads and (unowned := rows.drop_nulls("address")).height:
            raise log.error(
                "the trace names no threads, so there is nothing to place. Make the tool add `; TID: N` to each line, "
                "from PIN_ThreadId(), or use `hpcsift numa record`.",
                unowned,
            )
        rows = log.events(rows)
        if rows.height:
            is_write = rows["operation"].is_in(["W", "w"])
            tally.add(rows["thread"], rows["address"].to_numpy(), is_write.to_numpy())
    return tally.finish(log.notices)
