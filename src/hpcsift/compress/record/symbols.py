"""From a return address in a binary to the best name that the binary holds: a line, else a function, else itself."""

from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Any

from hpcsift.compress.record.callers import Caller
from hpcsift.core.errors import InputError
from hpcsift.recording.symbols.binaries import demangled, opened
from hpcsift.recording.symbols.source_lines import Lines


def key_of(caller: Caller) -> str:
    return f"{caller.path}+{caller.place:#x}"


def places(callers: Iterable[Caller]) -> dict[str, str]:
    """By `key_of`. A binary that is gone, or that has changed since the run, gives none."""
    binaries: dict[tuple[str, str], set[Caller]] = {}
    for caller in callers:
        if caller.language == "native":
            binaries.setdefault((caller.path, caller.stamp), set()).add(caller)
    found: dict[str, str] = {}
    for (path, stamp), own in binaries.items():
        names = _named(Path(path), stamp, {caller.place for caller in own})
        found |= {key_of(caller): names[caller.place] for caller in own if caller.place in names}
    return found


def _named(path: Path, stamp: str, addresses: Collection[int]) -> dict[int, str]:
    names: dict[int, str] = {}
    try:
        if not path.is_file() or f"{path.stat().st_size} {int(path.stat().st_mtime)}" != stamp:
            return names
        with opened(path) as binary:
            names |= _functions(binary, addresses)
            lines = Lines(binary)
            # A return address lies just past its call.
            names |= {at: site for at in addresses if (site := lines.site_at(at - 1))}
    except (InputError, OSError):  # a plainer name will do
        pass
    return names


def _functions(binary: Any, addresses: Collection[int]) -> dict[int, str]:
    table = binary.get_section_by_name(".symtab") or binary.get_section_by_name(".dynsym")
    names: dict[int, str] = {}
    for symbol in table.iter_symbols() if table else ():
        if symbol["st_info"]["type"] == "STT_FUNC":
            start, end = symbol["st_value"], symbol["st_value"] + symbol["st_size"]
            inside = (at for at in addresses if start < at <= end)
            names |= {at: f"{demangled(symbol.name).partition('(')[0]}+{at - start:#x}" for at in inside}
    return names
