"""How much memory there is: what does not fit is refused before it is allocated, and large tasks take turns."""

import os
import re
import resource
import threading
from pathlib import Path

from hpcsift.core.compute import workers as pool
from hpcsift.core.errors import InputError
from hpcsift.core.words import si

# The address space of the libraries, of drawing a page, and of the threads' stacks.
_OVERHEAD = 900 * 10**6
# Polars and LLVM each map nearly this much at once.
_LARGEST_LIBRARY = 250 * 10**6


def cap() -> int | None:
    """The bytes of address space that `ulimit -v` allows, if it is set."""
    limit = resource.getrlimit(resource.RLIMIT_AS)[0]
    return None if limit == resource.RLIM_INFINITY else limit


def cap_was_reached() -> bool:
    """Whether this process came so near to `ulimit -v` that a library or a thread's stack may have found no room."""
    limit = cap()
    if limit is None:
        return False
    try:
        peak = re.search(r"^VmPeak:\s*(\d+) kB", Path("/proc/self/status").read_text(), re.MULTILINE)
    except OSError:
        return False
    return peak is not None and int(peak[1]) * 1024 + max(_LARGEST_LIBRARY, threading.stack_size()) > limit


def check(needed: float, what: str, origin: str | Path | None = None, remedy: str = "") -> None:
    """Refuse `what`, a plural such as "9,000,000 rows", if working on it takes more bytes than there are."""
    there_is = _there_is()
    if needed > max(there_is - _OVERHEAD, there_is / 8):
        capped = cap() == there_is
        limit = f"the {si(there_is, 'B', 2)} {'that `ulimit -v` allows' if capped else 'of this machine'}"
        more = "run this as a batch job" if capped else "run this on a larger node"
        advice = f"{remedy}, or {more}" if remedy else more.capitalize()
        raise InputError(f"{what} are past the limit for {limit}. {advice}.", origin)


def fitting(workers: pool.Workers, each: float) -> pool.Workers:
    """As many of the workers as can hold a task of `each` bytes at once. A cluster minds its own memory."""
    if isinstance(workers, pool.Client):
        return workers
    free = _there_is() - _taken() - _OVERHEAD / 2
    return int(max(1, min(pool.count(workers), free // max(each, 1))))


def _there_is() -> int:
    physical = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return min(physical, cap() or physical)


def _taken() -> int:
    try:
        mapped, resident = Path("/proc/self/statm").read_text().split()[:2]
    except OSError:
        return _OVERHEAD
    return int(mapped if cap() == _there_is() else resident) * os.sysconf("SC_PAGE_SIZE")
