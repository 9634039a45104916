"""The log of `valgrind --tool=lackey --trace-mem=yes --trace-sched=yes`. One thread runs at a time, and says so."""

import re
from pathlib import Path

import polars as pl

from hpcsift.core.files.formats import Head
from hpcsift.numa.measurements import PageCounts
from hpcsift.numa.readers.lines import HEX, Lines
from hpcsift.numa.readers.request import Request
from hpcsift.numa.readers.tally import Tally

_ACCESS = rf"^\s*[LSM]\s+({HEX}),\d+$"
_SWITCH = r"^--(?:[\d:. ]+ )?(?P<process>\d+)--\s+SCHED\[(?P<thread>\d+)\]:\s+acquired lock"
_REMEDY = "Run `valgrind --tool=lackey --trace-mem=yes --trace-sched=yes --log-file=trace.%p PROGRAM`."


def sniff(head: Head) -> bool:
    return bool(re.search(r"^==[\d:. ]+== Lackey, |^I  [0-9a-f]{8,16},\d+$", head.text, re.MULTILINE))


def read(path: Path, request: Request) -> PageCounts:
    lines, tally = Lines(path), Tally(str(path), request, simulate=request.events != "accesses")
    process = running = None
    text = pl.col("text")
    for block in lines.blocks():
        rows = block.filter(~text.str.starts_with("I "), ~text.str.starts_with("=="))
        remarks = pl.when(text.str.starts_with("--")).then(text)
        rows = rows.with_columns(remarks.str.extract_groups(_SWITCH).struct.unnest(), address=text.str.extract(_ACCESS))
        process = process or rows["process"].drop_nulls().first()
        if process and (foreign := rows.filter(pl.col("process") != process)).height:
            raise lines.error(f"a second process writes to this log. {_REMEDY}", foreign)
        threads = pl.concat([pl.Series([running], dtype=pl.String), rows["thread"]]).forward_fill()
        rows, running = rows.with_columns(thread=threads[1:]).filter(~text.str.starts_with("--")), threads[-1]
        if (unowned := rows.filter(pl.col("thread").is_null(), pl.col("address").is_not_null())).height:
            raise lines.error(f"the log names no threads, so there is nothing to place. {_REMEDY}", unowned)
        if (rows := lines.events(rows)).height:
            tally.add(rows["thread"], rows["address"].to_numpy(), (~rows["text"].str.contains("L")).to_numpy())
    return tally.finish(lines.notices)
