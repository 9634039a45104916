"""The writable global variables of a program and its libraries."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from elftools.elf.constants import SH_FLAGS

from hpcsift.recording.symbols.binaries import Binary, is_program, opened, symbols
from hpcsift.recording.symbols.demangling import source_name
from hpcsift.recording.symbols.spans import Span


def global_variables(paths: Sequence[Path]) -> dict[Path, list[Span[str]]]:
    """Each binary's variables by name, in order of address.

    Where a program exports a variable that its library has too, as with a common block, the library's goes unused, and
    is left out.
    """
    exported: set[str] = set()
    for path in paths:
        with opened(path) as binary:
            if is_program(binary):
                exported.update(symbol.name for symbol in _variables(binary, ".dynsym"))
    found = {}
    for path in paths:
        with opened(path) as binary:
            overridden = set() if is_program(binary) else exported
            found[path] = _spans(binary, overridden)
    return found


def _variables(binary: Binary, *tables: str) -> Iterator[Any]:
    sections = enumerate(binary.iter_sections())
    writable = {number for number, section in sections if section["sh_flags"] & SH_FLAGS.SHF_WRITE}
    for symbol in symbols(binary, *tables):
        if symbol["st_info"]["type"] == "STT_OBJECT" and symbol["st_size"] and symbol["st_shndx"] in writable:
            yield symbol


def _spans(binary: Binary, overridden: Collection[str]) -> list[Span[str]]:
    aliases = defaultdict(list)
    for symbol in _variables(binary, ".symtab", ".dynsym"):
        is_local = symbol["st_info"]["bind"] == "STB_LOCAL"
        if is_local or symbol.name not in overridden:
            low = symbol["st_value"]
            aliases[low, low + symbol["st_size"]].append(source_name(symbol.name))
    # Of several names for one variable, every build must choose the same.
    return [Span(low, high, min(names)) for (low, high), names in sorted(aliases.items())]
