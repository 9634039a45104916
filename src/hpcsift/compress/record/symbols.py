"""From a return address in a binary to the best name that the binary holds: a line, else a function, else itself."""

import contextlib
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from hpcsift.compress.record.callers import Caller
from hpcsift.core.errors import InputError
from hpcsift.recording.symbols.binaries import opened
from hpcsift.recording.symbols.callers import functions_of_calls, lines_of_calls


def key_of(caller: Caller) -> str:
    """What a native caller is called in names.json."""
    return f"{caller.path}+{caller.place:#x}"


def places(callers: Iterable[Caller]) -> dict[str, str]:
    """By `key_of`. A binary that is gone, or that has changed since the run, gives none."""
    by_binary: dict[tuple[str, str], set[Caller]] = defaultdict(set)
    for caller in callers:
        if caller.language == "native":
            by_binary[caller.path, caller.stamp].add(caller)
    found = {}
    for (path, stamp), its_callers in by_binary.items():
        names = _names_in(Path(path), stamp, {caller.place for caller in its_callers})
        for caller in its_callers:
            if caller.place in names:
                found[key_of(caller)] = names[caller.place]
    return found


def _names_in(path: Path, stamp: str, addresses: Collection[int]) -> dict[int, str]:
    names: dict[int, str] = {}
    # Whatever cannot be read keeps a plainer name.
    with contextlib.suppress(InputError, OSError):
        if path.is_file() and _stamp_of(path) == stamp:
            with opened(path) as binary:
                names |= functions_of_calls(binary, addresses)
                names |= lines_of_calls(binary, addresses)
    return names


def _stamp_of(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns // 10**9}"
