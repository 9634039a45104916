"""From a symbol to the name that the source gives it."""

import ctypes
import functools
import re

# `grid.3`, `grid.lto_priv.0` and `grid.llvm.1234` come from the compiler, and `stdout@GLIBC_2.2.5` from the linker.
_SUFFIXES = re.compile(r"(\.(\d+|lto_priv|llvm))+$|@.*")
_IN_FORTRAN_MODULE = re.compile(r"__(?P<module>\w+?)_MOD_(?P<name>\w+)")


def source_name(symbol: str) -> str:
    """Without what a compiler adds, much of which changes with its flags: `grid.3` and `_ZL4grid` are `grid`."""
    name = _SUFFIXES.sub("", symbol)
    # Clang calls a static variable in main `main.grid`.
    name = name.rpartition(".")[2] or symbol
    in_module = _IN_FORTRAN_MODULE.fullmatch(name)
    if in_module:
        return f"{in_module['module']}::{in_module['name']}"
    return demangled(name)


def demangled(symbol: str) -> str:
    """A C++ name as the source has it. Any other symbol stays as it is."""
    if not symbol.startswith("_Z"):
        return symbol
    runtime = _cxx_runtime()
    if runtime is None:
        return symbol
    demangle = runtime["__cxa_demangle"]
    demangle.restype = ctypes.c_void_p
    pointer = demangle(symbol.encode(), None, None, None)
    if not pointer:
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
