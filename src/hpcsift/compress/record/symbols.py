"""From a return address in a binary to the best name that the binary holds: a line, else a function, else itself."""

import contextlib
from collections import defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from hpcsift.compress.record.callers import Caller
from hpcsift.core.errors import InputError
from hpcsift.recording.symbols.binaries import demangled, opened
from hpcsift.recording.symbols.source_lines import Lines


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
                names |= _functions(binary, addresses)
                names |= _lines(binary, addresses)
    return names


def _stamp_of(path: Path) -> str:
    status = path.stat()
    return f"{status.st_size} {status.st_mtime_ns // 10**9}"


def _lines(binary: Any, addresses: Collection[int]) -> dict[int, str]:
    lines = Lines(binary)
    names = {}
    for address in addresses:
        # A return address lies just past its call.
        line = lines.site_at(address - 1)
        if line:
            names[address] = line
    return names


def _functions(binary: Any, addresses: Collection[int]) -> dict[int, str]:
    table = binary.get_section_by_name(".symtab") or binary.get_section_by_name(".dynsym")
    if not table:
        return {}
    names = {}
    for symbol in table.iter_symbols():
        if symbol["st_info"]["type"] != "STT_FUNC":
            continue
        start = symbol["st_value"]
        end = start + symbol["st_size"]
        for address in addresses:
            if start < address <= end:
                function = demangled(symbol.name).partition("(")[0]
                names[address] = f"{function}+{address - start:#x}"
    return names
