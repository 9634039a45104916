"""What the kernel tells about a living process. Each function gives None or nothing for one that is gone."""

import contextlib
import os
import re
from pathlib import Path
from typing import NamedTuple

# The files that are read at each tick are shorter.
_MOST_BYTES = 4096
# In /proc/PID/stat, counted from the field after the program's name.
_STATE, _THREAD_COUNT, _START_TIME, _LAST_CPU = 0, 17, 19, 36


class Usage(NamedTuple):
    peak_memory_bytes: int
    read_bytes: int
    written_bytes: int


def _read(path: str) -> bytes:
    """Python's own files cost three times as much."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except OSError:
        return b""
    try:
        return os.read(descriptor, _MOST_BYTES)
    except OSError:
        return b""
    finally:
        os.close(descriptor)


def _stat(path: str) -> list[bytes]:
    return _read(path).rpartition(b")")[2].split()


def start_time(pid: int) -> int | None:
    """It tells a process from a later one with the same number."""
    fields = _stat(f"/proc/{pid}/stat")
    if not fields:
        return None
    # A main thread that has ended is shown as a zombie while the others go on.
    if fields[_STATE] in (b"Z", b"X") and int(fields[_THREAD_COUNT]) <= 1:
        return None
    return int(fields[_START_TIME])


def cpu_and_queue_ns(pid: int, tid: int) -> tuple[int, int] | None:
    fields = _read(f"/proc/{pid}/task/{tid}/schedstat").split()
    # A kernel that keeps no such statistics shows zeros.
    if not fields or fields[0] == b"0":
        return None
    return int(fields[0]), int(fields[1])


def last_cpu(pid: int, tid: int) -> int | None:
    fields = _stat(f"/proc/{pid}/task/{tid}/stat")
    return int(fields[_LAST_CPU]) if fields else None


def affinity(tid: int) -> set[int]:
    try:
        return os.sched_getaffinity(tid)
    except OSError:
        return set()


def usage(pid: int) -> Usage:
    text = _read(f"/proc/{pid}/status") + _read(f"/proc/{pid}/io")
    numbers = dict(re.findall(rb"^(VmHWM|rchar|wchar):\s*(\d+)", text, re.MULTILINE))
    return Usage(1024 * int(numbers.get(b"VmHWM", 0)), int(numbers.get(b"rchar", 0)), int(numbers.get(b"wchar", 0)))


def whole_file(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError:
        return b""


def memory_map(pid: int) -> bytes:
    """Any thread that lives has it. The process's own file is empty once its main thread has ended."""
    with contextlib.suppress(OSError):
        for task in Path(f"/proc/{pid}/task").iterdir():
            if text := whole_file(task / "maps"):
                return text
    return b""


def environment(pid: int) -> dict[str, str]:
    entries = os.fsdecode(whole_file(Path(f"/proc/{pid}/environ"))).split("\0")
    return {name: value for name, _, value in (entry.partition("=") for entry in entries)}
