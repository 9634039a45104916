"""From a return address in a binary to the best name that the binary holds: a line, else a function, else itself."""

import ctypes
import os
from collections.abc import Collection, Iterable
from itertools import pairwise
from pathlib import Path
from typing import Any

from elftools.elf.elffile import ELFFile

from hpcsift.compress.record.callers import Caller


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
        with path.open("rb") as file:
            binary = ELFFile(file)
            names |= _functions(binary, addresses)
            names |= _lines(binary, addresses)
    except Exception:  # pyelftools has many kinds for what it cannot parse, and a plainer name will do
        pass
    return names


def _functions(binary: Any, addresses: Collection[int]) -> dict[int, str]:
    table = binary.get_section_by_name(".symtab") or binary.get_section_by_name(".dynsym")
    names: dict[int, str] = {}
    for symbol in table.iter_symbols() if table else ():
        if symbol["st_info"]["type"] == "STT_FUNC":
            start, end = symbol["st_value"], symbol["st_value"] + symbol["st_size"]
            names |= {at: f"{demangled(symbol.name)}+{at - start:#x}" for at in addresses if start < at <= end}
    return names


def _lines(binary: Any, addresses: Collection[int]) -> dict[int, str]:
    if binary.get_section_by_name(".debug_line") is None:
        return {}
    dwarf, names = binary.get_dwarf_info(), {}
    # The index saves decoding every unit, which takes minutes in a large program. Clang writes none.
    index = dwarf.get_aranges()
    offsets = {index.cu_offset_at_addr(at - 1) for at in addresses} - {None} if index else None
    for unit in dwarf.iter_CUs() if offsets is None else map(dwarf.get_CU_at, offsets):
        program = dwarf.line_program_for_CU(unit)
        states = [entry.state for entry in program.get_entries() if entry.state] if program else []
        for row, following in pairwise(states):
            # A return address lies just past its call.
            for at in (at for at in addresses if row.address < at <= following.address and not row.end_sequence):
                file = program["file_entry"][row.file - (program["version"] < 5)].name
                names[at] = f"{Path(file.decode(errors='replace')).name}:{row.line}"
    return names


def demangled(symbol: str) -> str:
    """A C++ name without its arguments."""
    if not symbol.startswith("_Z"):
        return symbol
    try:
        demangle = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
    except OSError:
        return symbol
    demangle.restype = ctypes.c_void_p
    if not (address := demangle(os.fsencode(symbol), None, None, None)):
        return symbol
    name = ctypes.string_at(address).decode(errors="replace")
    ctypes.CDLL(None).free(ctypes.c_void_p(address))
    return name.replace("(anonymous namespace)::", "").partition("(")[0]
