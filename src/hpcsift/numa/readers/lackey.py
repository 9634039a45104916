"""The log of `valgrind --tool=lackey --trace-mem=yes --trace-sched=yes`. One thread runs at a time, and says so."""

import re
from pathlib import Path

import polars as pl

from hpcsift.core.files.formats import Head
from hpcsift.numa.measurements import PageCounts
from hpcsift.numa.readers.events import HEX, EventLog
from hpcsift.numa.readers.request import Request
from hpcsift.numa.readers.tally import Tally

_ACCESS = rf"^\s*[LSM]\s+({HEX}),\d+$"
_SWITCH = r"^--(?:[\d:. ]+ )?(?P<process>\d+)--\s+SCHED\[(?P<thread>\d+)\]:\s+acquired lock"
_IS_REMARK = pl.col("text").str.starts_with("--")
_REMEDY = "Run `valgrind --tool=lackey --trace-mem=yes --trace-sched=yes --log-file=trace.%p PROGRAM`."


def sniff(head: Head) -> bool:
    return bool(re.search(r"^==[\d:. ]+== Lackey, |^I  [0-9a-f]{8,16},\d+$", head.text, re.MULTILINE))


def read(path: Path, request: Request) -> PageCounts:
    log = EventLog(path, request.hints.encoding)
    tally = Tally(str(path), request, simulate=request.events != "accesses")
    process = None
    running_thread = None
    for block in log.blocks():
        rows = _parsed(block)
        process = process or rows["process"].drop_nulls().first()
        if process and (foreign := rows.filter(pl.col("process") != process)).height:
            raise log.error(f"a second process writes to this log. {_REMEDY}", foreign)
        # A thread runs until the next switch, also across blocks.
        threads = pl.concat([pl.Series([running_thread], dtype=pl.String), rows["thread"]]).forward_fill()
        running_thread = threads[-1]
        rows = rows.with_columns(thread=threads[1:]).filter(~_IS_REMARK)
        unowned = rows.filter(pl.col("thread").is_null(), pl.col("address").is_not_null())
        if unowned.height:
            raise log.error(f"the log names no threads, so there is nothing to place. {_REMEDY}", unowned)
        rows = log.events(rows)
        if rows.height:
            is_write = ~rows["text"].str.contains("L")
            tally.add(rows["thread"], rows["address"].to_numpy(), is_write.to_numpy())
    return tally.finish(log.notices)


def _parsed(block: pl.DataFrame) -> pl.DataFrame:
    """Less instructions and Valgrind's own messages. A switch has its process and thread, and an access its address."""
    text = pl.col("text")
    rows = block.filter(~text.str.starts_with("I "), ~text.str.starts_with("=="))
    switches = pl.when(_IS_REMARK).then(text).str.extract_groups(_SWITCH).struct.unnest()
    return rows.with_columns(switches, address=text.str.extract(_ACCESS))
