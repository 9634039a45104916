"""The text of `perf script`. Whatever -F lists, its fields come in one order:

comm pid/tid [cpu] time: period event: addr symbol data_src weight ip symbol (dso)
"""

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

_WHO = r"(?:(?P<process>-?\d+)/)?(?P<thread>-?\d+)\s+"
_CPU = r"\[(?P<cpu>\d{1,6})\]\s+"
_TIME = r"\d+\.\d+:\s+"
_EVENT = r"(?:\d+\s+)?(?P<event>[A-Za-z]\S*):\s+"
_ADDRESS = rf"(?P<address>{HEX})(?P<rest>\s.*)?$"
# The lines of a call chain start with a tab.
_ASIDE = r"^\t|^#|PERF_RECORD_"
_FAULTS = r"^(?:page-faults|faults|minor-faults|major-faults)\b"
_SHAPE = re.compile(
    rf"(?:\d\s+\[\d+\]\s|^\s*\[\d+\]\s+{HEX}|\d\.\d{{6,9}}:\s|^\s*(?:\d+/)?\d+\s+(?:\S+:\s+)?[0-9a-f]{{6,16}}\b)"
)
_REMEDY = f"{samples.RECORD}, and print with `perf script -F pid,tid,cpu,event,addr`."
_HEAD_LINES = 200


def _head_lines(text: str) -> list[str]:
    return [line[:1000] for line in text.splitlines() if line.strip() and not re.search(_ASIDE, line)][:_HEAD_LINES]


def sniff(head: Head) -> bool:
    """The first line decides, since a table's is its header."""
    return any(_SHAPE.search(line) for line in _head_lines(head.text)[:1]) or (
        sum(bool(re.search(r"\d\s+\[\d+\]\s|\d\.\d{6,9}:\s", line)) for line in _head_lines(head.text)[:10]) > 5
    )


def read(path: Path, request: Request) -> PageCounts:
    return samples.counted(path, partial(_parsed, pattern=_pattern(path, request.hints.encoding)), request)


def _pattern(path: Path, encoding: str | None) -> str:
    """The fields that most lines have are demanded of all, so that no number in a command's name passes for one."""
    head = _head_lines(Head.of(path, encoding).text)

    def usual(pattern: str) -> bool:
        return 2 * sum(bool(re.search(pattern, f"{line} ")) for line in head) > len(head)

    fields = "".join(field for field in (_CPU, _TIME, _EVENT) if usual(rf"(?:^|\s){field}"))
    for who in (_WHO, *[""] * (_CPU in fields)):
        if usual(pattern := rf"^\s*(?:\S.*?\s+)??{who}{fields}{_ADDRESS}"):
            rests = [match["rest"] or "" for line in head if (match := re.search(pattern, line))]
            if 2 * sum(map(_follows_an_address, rests)) > len(rests):
                return pattern
    raise InputError(f"this output of `perf script` lacks the data addresses or the threads. {_REMEDY}", path)


def _follows_an_address(rest: str) -> bool:
    """A symbol with no number after it is that of the instruction, and `|OP` follows the data source."""
    if not rest.strip() or rest.lstrip().startswith("|"):
        return not rest.strip()
    return bool(re.search(r"\s[0-9a-f]{4,16}(?:\s|$)|^[\s\d]+$", rest))


def _parsed(log: EventLog, pattern: str) -> Iterator[pl.DataFrame]:
    for block in log.blocks():
        rows = block.filter(~pl.col("text").str.contains(_ASIDE))
        rows = rows.with_columns(pl.col("text").str.extract_groups(pattern).struct.unnest())
        absent = {name: pl.lit(None, pl.String) for name in ("process", "thread", "cpu", "event") if name not in rows}
        yield log.events(
            rows.with_columns(**absent).with_columns(
                thread=pl.coalesce("thread", "cpu"),
                source=pl.col("rest").str.extract(rf"\s({HEX}) \|OP "),
                fault=pl.col("event").str.contains(_FAULTS),
            )
        )
