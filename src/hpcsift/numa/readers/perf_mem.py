"""The dump of `perf mem -D report`, with blanks or with -x's separator between its fields."""

import re
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import polars as pl

from hpcsift.core.errors import InputError
from hpcsift.core.files.formats import Head
from hpcsift.numa.measurements import PageCounts
from hpcsift.numa.readers import samples
from hpcsift.numa.readers.events import HEX, EventLog
from hpcsift.numa.readers.request import Request

_HEADER = re.compile(r'^"?# PID\W+TID\W+IP\W+ADDR\b.*', re.MULTILINE | re.IGNORECASE)
_BETWEEN = r'[\s,;|"]+'
_FIELDS = {
    "PID": r"(?P<process>\d+)",
    "TID": r"(?P<thread>\d+)",
    # In the first row with blanks, perf 6.1 prints its width, 016, as digits. No address in user space starts so.
    "ADDR": rf"0[xX](?:016(?P<first>[0-9a-f]{{6,16}})|(?P<address>{HEX}))",
    "LOCAL WEIGHT": r"(?P<weight>\d+)",
    "DSRC": rf"0[xX](?P<source>{HEX})",
}


def sniff(head: Head) -> bool:
    return bool(_HEADER.search(head.text))


def read(path: Path, request: Request) -> PageCounts:
    header = _HEADER.search(Head.of(path, request.hints.encoding).text)
    names = [name.strip('# "').upper() for name in re.split(r"[,;|\t]", header[0])] if header else []
    if not set(_FIELDS) <= set(names):
        raise InputError(f"lacks the header of `perf mem -D report`, with {', '.join(_FIELDS)}.", path)
    fields = [_FIELDS.get(name, r'[^\s,;|"]+') for name in names[: names.index("DSRC") + 1]]
    if len(set(names[: len(fields)])) < len(fields) or not set(_FIELDS) <= set(names[: len(fields)]):
        raise InputError("the header's fields are not in the order of `perf mem -D report`.", path)
    return samples.counted(path, partial(_parsed, pattern=rf'^[\s"]*{_BETWEEN.join(fields)}\b'), request)


def _parsed(log: EventLog, pattern: str) -> Iterator[pl.DataFrame]:
    """The dump names no event. A sample with neither a weight nor an operation is no load or store, but a fault."""
    operations = pl.col("source").str.to_integer(base=16, dtype=pl.UInt64) & samples.OPERATIONS
    for block in log.blocks():
        rows = block.filter(~pl.col("text").str.contains(r'^"?#'))
        yield log.events(
            rows.with_columns(pl.col("text").str.extract_groups(pattern).struct.unnest()).with_columns(
                address=pl.coalesce("first", "address"),
                cpu=pl.lit(None, pl.String),
                fault=(operations == 0) & pl.col("weight").str.contains("^0+$"),
            )
        )
