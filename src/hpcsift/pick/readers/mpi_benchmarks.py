"""The OSU and Intel MPI benchmarks: one mean for each message size, amid whatever else the job printed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from hpcsift.core.errors import Notice
from hpcsift.core.files.formats import Head, plain_blanks
from hpcsift.core.files.opening import read_text
from hpcsift.pick.readers.series import Request, Series, Sheet, as_times, number_in

_MAX_BYTES = 256 * 2**20
_TITLE = re.compile(r"# OSU (?:MPI\S*[ _])?(.+?)(?: Test)?(?: v[\d.]+\S*)?\s*$|# Benchmarking (\S+)")
_CONDITIONS = {
    "processes": re.compile(r"# #processes = (\d+)|# \[ pairs: (\d+)"),
    "datatype": re.compile(r"# Datatype: (\w+)"),
    "mode": re.compile(r"#\s+MODE: (\S+)"),
}
# Intel's columns that can be ranked, the best first: a collective lasts as long as its slowest process.
_INTEL_COLUMNS = ("t[usec]", "t_max[usec]", "t_ovrl[usec]", "t_avg[usec]", "Mbytes/sec")


@dataclass
class _Section:
    fields: dict[str, str] = field(default_factory=dict)
    column: int | None = None
    sized: bool = True
    is_rate: bool = False
    width: int = 0  # of its rows, once one was seen


def sniff(head: Head) -> bool:
    return bool(re.search(r"(?m)^# OSU |^#\s+Intel ?\(R\) MPI Benchmark|^# Benchmarking \S+\s+# #processes", head.text))


def read(path: Path, request: Request) -> Sheet:
    notices: list[Notice] = []
    text = plain_blanks(read_text(path, _MAX_BYTES, notices))
    lines = text.split("\n")
    # A row with no line end may lack digits, unless it has as many decimals as the one above.
    if (
        len(lines) > 1
        and lines[-1].strip()[:1].isdecimal()
        and len(lines[-1].rpartition(".")[2]) != len(lines[-2].rpartition(".")[2])
    ):
        notices.append(Notice("cut_off", f"{path}, line {len(lines)}: the last line is cut off. It was left out."))
        lines.pop()
    rows = list(_rows(lines))
    if any(is_rate for _, is_rate in rows):
        notices.append(
            Notice("from_bandwidth", "bandwidths were turned into the time of one message, so less is better.")
        )
    return Sheet(str(path), [series for series, _ in rows], [], notices)


def _rows(lines: list[str]) -> Iterator[tuple[Series, bool]]:
    section = _Section()
    for line in map(str.strip, lines):
        if title := _TITLE.match(line):
            section = _Section({"benchmark": title[1] or title[2]})
        elif line.startswith("#"):
            _read_comment(line, section)
        elif section.column is not None and section.fields:
            numbers = [number for word in line.split() if (number := number_in(word)) is not None]
            whole = len(numbers) >= len(line.split()) - line.endswith("Pass") and len(numbers) > section.column
            if not whole or len(numbers) != (section.width or len(numbers)):
                continue
            section.width, value = len(numbers), numbers[section.column]
            if section.is_rate and not (value > 0 and numbers[0] > 0):
                continue
            size = {"size": f"{numbers[0]:.0f}"} if section.sized else {}
            yield (
                Series(section.fields | size, as_times([numbers[0] / value if section.is_rate else value], 1e-6)),
                section.is_rate,
            )


def _read_comment(line: str, section: _Section) -> None:
    for name, pattern in _CONDITIONS.items():
        if match := pattern.match(line):
            section.fields[name] = match[match.lastindex or 1]
    words = line.split()
    if words[0] in ("#bytes", "#repetitions", "#Group"):
        chosen = next((name for name in _INTEL_COLUMNS if name in words), None)
        section.column = words.index(chosen) if chosen and words[0] != "#Group" else None
        section.sized, section.is_rate, section.width = words[0] == "#bytes", chosen == "Mbytes/sec", 0
    elif re.match(r"# *(Size\s|Avg Latency|Overall)", line) and (unit := re.search(r"\(us\)|MB/s", line)):
        section.sized, section.is_rate, section.width = "Size" in line, unit[0] == "MB/s", 0
        section.column = int(section.sized)
