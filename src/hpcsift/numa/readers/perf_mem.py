"""Refusing a dump of `perf mem report -D` that holds no memory samples, since it would pass for a table of accesses."""

import re
from pathlib import Path

from hpcsift.core.errors import InputError
from hpcsift.core.files.opening import head_text, read_head

_HEADER = re.compile(r"^# PID, TID, IP, ADDR\b.*", re.MULTILINE)
# Of perf_mem_data_src.mem_op: load, store, prefetch and execute. Other events have only the bit for "not available".
_OPERATIONS = 0b11110


def check(path: Path) -> None:
    """Judged by the rows in the head of the file."""
    text = head_text(read_head(path))
    header = _HEADER.search(text)
    names = [name.strip() for name in header[0].split(",")] if header else []
    if header is None or "DSRC" not in names or "LOCAL WEIGHT" not in names:
        return
    weight, source = names.index("LOCAL WEIGHT"), names.index("DSRC")
    rows = [re.split(r"[,;|\s]+", line.strip()) for line in text[header.end() :].splitlines()]
    samples = [row for row in rows if len(row) > source and re.fullmatch(r"0x[0-9a-fA-F]+", row[source])]
    if samples and not any(row[weight].strip("0") or int(row[source], 16) & _OPERATIONS for row in samples):
        raise InputError(
            "this dump of `perf mem report -D` has no loads or stores by its DSRC and weights. Page faults look like "
            "this, and tell only who touched a page first, not who uses it. Record with `perf mem record` on a "
            "processor that samples memory, or give a table of accesses.",
            path,
        )
