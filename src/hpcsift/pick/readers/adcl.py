"""ADCL's output, a file for each process, with lines like `0: emethod 0 method 3 (IsIr_aao) 3812.5` in microseconds."""

import re
from pathlib import Path

from hpcsift.core.errors import Notice
from hpcsift.core.files.formats import Head
from hpcsift.core.files.opening import decode, line_blocks
from hpcsift.pick.readers.series import Request, Series, Sheet, as_times

_LINE = re.compile(r"(?m)^ *(\d+): +emethod +(\d+) +method +\d+ +\((.+)\) +(\d+\.?\d*(?:[eE][-+]?\d+)?) *$")


def sniff(head: Head) -> bool:
    return bool(_LINE.search(head.text))


def read(path: Path, request: Request) -> Sheet:
    notices: list[Notice] = []
    times: dict[tuple[str, str, str], list[float]] = {}
    for block in line_blocks(path, notices):
        if not block.endswith(b"\n"):
            notices.append(
                Notice("cut_off", f"{path}: the last line has no end, so it may be cut off. It was left out.")
            )
            break
        for rank, pattern, name, time in _LINE.findall(decode(block)):
            times.setdefault((rank, pattern, name), []).append(float(time))
    series = [
        Series({"emethod": f"emethod {pattern}", "method": name}, as_times(own, 1e-6), ranks=[rank])
        for (rank, pattern, name), own in times.items()
    ]
    return Sheet(str(path), series, ["method"], notices, files_compete=False)
