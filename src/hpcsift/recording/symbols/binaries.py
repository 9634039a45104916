"""A program or shared library: opening it, its identity, and the libraries that it loads."""

import re
import shutil
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

from elftools.common.exceptions import DWARFError, ELFError
from elftools.construct.core import ConstructError
from elftools.elf.elffile import ELFFile

from hpcsift.core.errors import InputError
from hpcsift.recording.tools import ask

# pyelftools' ELFFile, which has no type annotations.
Binary: TypeAlias = Any

# What pyelftools raises for a damaged file, or for a form that it does not know.
_UNREADABLE = (ELFError, DWARFError, ConstructError, struct.error, zlib.error, AssertionError, LookupError, ValueError)
_ELF_MAGIC = b"\x7fELF"
# ldd prints "libm.so.6 => /lib/libm.so.6 (0x7f...)", or the path alone.
_LISTED_LIBRARY = re.compile(r"^\t(?:.*? => )?(.*/.*) \(0x[0-9a-f]+\)$", re.MULTILINE)
_SANITIZERS = {b"__asan_init": "AddressSanitizer", b"__tsan_init": "ThreadSanitizer", b"__msan_init": "MemorySanitizer"}


def is_binary(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            return file.read(len(_ELF_MAGIC)) == _ELF_MAGIC
    except OSError:
        return False


@contextmanager
def reading(path: Path) -> Iterator[None]:
    """Debug information is parsed only when it is asked for, so each question about a binary goes inside this."""
    try:
        yield
    except _UNREADABLE as error:
        raise InputError(f"its symbols or debug information cannot be read ({error}).", path) from error


@contextmanager
def opened(path: Path) -> Iterator[Binary]:
    with reading(path), ELFFile.load_from_path(str(path)) as binary:
        yield binary


def build_id(binary: Binary) -> str | None:
    for segment in binary.iter_segments("PT_NOTE"):
        for note in segment.iter_notes():
            if note["n_type"] == "NT_GNU_BUILD_ID":
                return str(note["n_desc"])
    return None


def is_program(binary: Binary) -> bool:
    """Whether it names a loader, as a shared library does not."""
    return bool(list(binary.iter_segments("PT_INTERP")))


def is_static(binary: Binary) -> bool:
    is_library = binary["e_type"] == "ET_DYN" and not binary["e_entry"]
    needs_libraries = any(list(segment.iter_tags("DT_NEEDED")) for segment in binary.iter_segments("PT_DYNAMIC"))
    return not is_library and not needs_libraries


def sanitizer_of(binary: Binary) -> str | None:
    """The name of the sanitizer that it was built with, if that is one with an allocator of its own."""
    # The names alone are searched, since parsing every symbol of a large program takes seconds.
    if not binary.has_section(".dynstr"):
        return None
    names = binary.get_section_by_name(".dynstr").data()
    for entry_point, sanitizer in _SANITIZERS.items():
        if entry_point + b"\0" in names:
            return sanitizer
    return None


def libraries(path: Path) -> list[Path]:
    """Those that the loader would find for it now."""
    if shutil.which("ldd") is None:
        return []
    listing = ask(["ldd", str(path)]).stdout
    return [Path(name) for name in _LISTED_LIBRARY.findall(listing)]


def symbols(binary: Binary, *tables: str) -> Iterator[Any]:
    """The symbols of the first of these tables that the binary has."""
    for name in tables:
        if binary.has_section(name):
            yield from binary.get_section_by_name(name).iter_symbols()
            return
