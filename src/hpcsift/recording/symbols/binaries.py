"""A program or shared library: its identity, its global variables and the libraries that it loads."""

import ctypes
import functools
import re
import shutil
import struct
import subprocess
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

from elftools.common.exceptions import DWARFError, ELFError
from elftools.construct.core import ConstructError
from elftools.elf.constants import SH_FLAGS
from elftools.elf.elffile import ELFFile

from hpcsift.core.errors import InputError

# What pyelftools raises for a damaged file, or a form that it does not know.
_UNREADABLE = (ELFError, DWARFError, ConstructError, struct.error, zlib.error, AssertionError, LookupError, ValueError)


class Span(NamedTuple):
    """Addresses in a binary's file, and the site to which they belong."""

    low: int
    high: int
    site: str


def is_binary(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return file.read(4) == b"\x7fELF"
    except OSError:
        return False


@contextmanager
def reading(path: Path) -> Iterator[None]:
    try:
        yield
    except _UNREADABLE as error:
        raise InputError(f"its symbols or debug information cannot be read ({error}).", path) from error


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    with reading(path), ELFFile.load_from_path(str(path)) as binary:
        yield binary


def build_id(binary: Any) -> str | None:
    notes = (note for segment in binary.iter_segments("PT_NOTE") for note in segment.iter_notes())
    return next((note["n_desc"] for note in notes if note["n_type"] == "NT_GNU_BUILD_ID"), None)


def is_static(binary: Any) -> bool:
    needs = (tag for segment in binary.iter_segments("PT_DYNAMIC") for tag in segment.iter_tags("DT_NEEDED"))
    is_library = binary["e_type"] == "ET_DYN" and not binary["e_entry"]
    return not is_library and next(needs, None) is None


def libraries(path: Path) -> list[Path]:
    """Those that the loader would find for it now."""
    if shutil.which("ldd") is None:
        return []
    listed = subprocess.run(["ldd", path], stdin=subprocess.DEVNULL, capture_output=True).stdout
    lines = listed.decode(errors="surrogateescape")
    return [Path(name) for name in re.findall(r"^\t(?:.*? => )?(.*/.*) \(0x[0-9a-f]+\)$", lines, re.MULTILINE)]


def global_variables(paths: Sequence[Path]) -> dict[Path, list[Span]]:
    """Each binary's writable ones, in order of address. Where a program exports a variable that its library has too,
    as with a common block, the library's goes unused."""
    exported: set[str] = set()
    for path in paths:
        with opened(path) as binary:
            exported |= {symbol.name for symbol in _variables(binary, ".dynsym")} if _is_program(binary) else set()
    found = {}
    for path in paths:
        with opened(path) as binary:
            found[path] = _spans(binary, set() if _is_program(binary) else exported)
    return found


def _is_program(binary: Any) -> bool:
    return next(binary.iter_segments("PT_INTERP"), None) is not None


def _variables(binary: Any, *tables: str) -> Iterator[Any]:
    writable = {at for at, section in enumerate(binary.iter_sections()) if section["sh_flags"] & SH_FLAGS.SHF_WRITE}
    present = [name for name in tables if binary.has_section(name)]
    for symbol in binary.get_section_by_name(present[0]).iter_symbols() if present else ():
        if symbol["st_info"]["type"] == "STT_OBJECT" and symbol["st_size"] and symbol["st_shndx"] in writable:
            yield symbol


def _spans(binary: Any, overridden: set[str]) -> list[Span]:
    names: dict[tuple[int, int], list[str]] = {}
    for symbol in _variables(binary, ".symtab", ".dynsym"):
        if symbol.name not in overridden or symbol["st_info"]["bind"] == "STB_LOCAL":
            names.setdefault((symbol["st_value"], symbol["st_size"]), []).append(source_name(symbol.name))
    return [Span(low, low + size, min(aliases)) for (low, size), aliases in sorted(names.items())]


def source_name(symbol: str) -> str:
    """Without what a compiler adds, much of which changes with its flags: `grid.3` and `_ZL4grid` are `grid`."""
    name = re.sub(r"(\.(\d+|lto_priv|llvm))+$|@.*", "", symbol).rpartition(".")[2] or symbol
    if in_module := re.fullmatch(r"__(\w+?)_MOD_(\w+)", name):
        return f"{in_module[1]}::{in_module[2]}"
    return demangled(name)


def demangled(symbol: str) -> str:
    runtime = _cxx_runtime() if symbol.startswith("_Z") else None
    text = runtime and runtime["__cxa_demangle"]
    if not text:
        return symbol
    text.restype = ctypes.c_void_p
    if not (pointer := text(symbol.encode(), None, None, None)):
        return symbol
    name = ctypes.string_at(pointer).decode(errors="replace")
    ctypes.CDLL(None).free(ctypes.c_void_p(pointer))
    return name.replace("(anonymous namespace)::", "")


@functools.cache
def _cxx_runtime() -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL("libstdc++.so.6")
    except OSError:
        return None
