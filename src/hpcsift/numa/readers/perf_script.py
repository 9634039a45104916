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
# So many samples decide which fields the lines have.
_HEAD_LINES = 200
# The fields that matter lie within this much of a line.
_LINE_CHARACTERS = 1000


def sniff(head: Head) -> bool:
    """The first line decides, since a table's is its header. Else most of the first ten need a processor or a time."""
    lines = _first_samples(head)
    if lines and _SHAPE.search(lines[0]):
        return True
    like_samples = [line for line in lines[:10] if re.search(r"\d\s+\[\d+\]\s|\d\.\d{6,9}:\s", line)]
    return len(like_samples) > 5


def read(path: Path, request: Request) -> PageCounts:
    pattern = _pattern(_first_samples(Head.of(path, request.hints.encoding)))
    if pattern is None:
        raise InputError(f"this output of `perf script` lacks the data addresses or the threads. {_REMEDY}", path)
    return samples.counted(path, partial(_parsed, pattern=pattern), request)


def _first_samples(head: Head) -> list[str]:
    lines = [line for line in head.text.splitlines() if line.strip() and not re.search(_ASIDE, line)]
    return [line[:_LINE_CHARACTERS] for line in lines[:_HEAD_LINES]]


def _pattern(lines: list[str]) -> str | None:
    """The fields that most lines have are demanded of all, so that no number in a command's name passes for one."""

    def is_usual(pattern: str) -> bool:
        matching = [line for line in lines if re.search(pattern, f"{line} ")]
        return 2 * len(matching) > len(lines)

    fields = "".join(field for field in (_CPU, _TIME, _EVENT) if is_usual(rf"(?:^|\s){field}"))
    # A processor can stand for its thread.
    ways_to_name_threads = [_WHO, ""] if _CPU in fields else [_WHO]
    for who in ways_to_name_threads:
        pattern = rf"^\s*(?:\S.*?\s+)??{who}{fields}{_ADDRESS}"
        if is_usual(pattern):
            rests = [match["rest"] or "" for line in lines if (match := re.search(pattern, line))]
            if 2 * sum(map(_follows_an_address, rests)) > len(rests):
                return pattern
    return None


def _follows_an_address(rest: str) -> bool:
    """A symbol with no number after it is that of the instruction, and `|OP` follows the data source."""
    if not rest.strip():
        return True
    if rest.lstrip().startswith("|"):
        return False
    return bool(re.search(r"\s[0-9a-f]{4,16}(?:\s|$)|^[\s\d]+$", rest))


def _parsed(log: EventLog, pattern: str) -> Iterator[pl.DataFrame]:
    for block in log.blocks():
        rows = block.filter(~pl.col("text").str.contains(_ASIDE))
        rows = rows.with_columns(pl.col("text").str.extract_groups(pattern).struct.unnest())
        absent = {name: pl.lit(None, pl.String) for name in ("process", "thread", "cpu", "event") if name not in rows}
        rows = rows.with_columns(**absent).with_columns(
            thread=pl.coalesce("thread", "cpu"),
            source=pl.col("rest").str.extract(rf"\s({HEX}) \|OP "),
            fault=pl.col("event").str.contains(_FAULTS),
        )
        yield log.events(rows)
