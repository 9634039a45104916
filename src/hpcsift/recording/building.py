"""Compiling a C part with the user's compiler, once."""

import errno
import hashlib
import os
import platform
import shutil
from collections.abc import Sequence
from pathlib import Path

from hpcsift.core.errors import MissingToolError, OutputError
from hpcsift.core.files.cache import cache_folder
from hpcsift.core.files.staging import scratch_in
from hpcsift.recording.tools import ask

NATIVE = Path(__file__).parents[1] / "native"
_FLAGS = ("-O2", "-g", "-fPIC", "-Wall", "-Wextra", f"-I{NATIVE}")
# Frames must be described, or no walk up the stack would get past our own.
LIBRARY_FLAGS = ("-shared", "-fvisibility=hidden", "-fasynchronous-unwind-tables", "-pthread", "-ldl")


def sources_in(*folders: str) -> list[Path]:
    """The C files and headers in these folders of `native/`."""
    return [path for folder in folders for path in sorted((NATIVE / folder).glob("*.[ch]"))]


def plain_compiler() -> list[str]:
    """Not $CC, and cc only second, as those may be wrappers that link MPI into everything."""
    return [next((name for name in ("gcc", "cc", "clang") if shutil.which(name)), "cc")]


def plain_library(name: str, sources: Sequence[Path]) -> Path:
    """A library to preload that needs no MPI."""
    return built(name, sources, plain_compiler(), LIBRARY_FLAGS)


def mpi_library(name: str, sources: Sequence[Path], mpicc: str, flags: Sequence[str]) -> Path:
    """A library that is linked with the MPI of this compiler."""
    found = shutil.which(mpicc)
    if found is None:
        raise MissingToolError(f"--mpicc {mpicc}: no such program.")
    # An upgrade, or Debian's alternatives, put another MPI behind the same name. A flag makes that a new build.
    wrapper = Path(found).stat()
    return built(name, sources, [mpicc], [*flags, f"-DWRAPPER_{wrapper.st_size}_{int(wrapper.st_mtime)}"])


def built(name: str, sources: Sequence[Path], compiler: Sequence[str], flags: Sequence[str]) -> Path:
    """The file `name`, made from the `.c` files among `sources`. The others are headers, whose changes count too.

    It is kept in a folder that is named for its checksum. So one that was damaged is noticed and built again, and
    processes that build at once cannot spoil each other's work.
    """
    program = shutil.which(compiler[0])
    if program is None:
        raise MissingToolError(f"{name} must be compiled, and there is no {compiler[0]}. Install or load a C compiler.")
    driver = [program, *compiler[1:]]
    folder = cache_folder(f"native-{_recipe_key(driver, sources, flags)}")
    if folder is None:
        raise OutputError(f"there is no place to keep {name}. Set HPCSIFT_CACHE to a folder of your own.")
    for cached in sorted(folder.glob(f"*/{name}")):
        if _checksum(cached) == cached.parent.name:
            return cached
    with scratch_in(folder) as scratch:
        draft = scratch / name
        _compile(driver, sources, flags, draft)
        target = folder / _checksum(draft) / name
        target.parent.mkdir(exist_ok=True)
        return draft.replace(target)


def _recipe_key(driver: Sequence[str], sources: Sequence[Path], flags: Sequence[str]) -> str:
    version = ask([*driver, "--version"]).stdout
    facts = repr([driver, flags, version, platform.machine(), platform.libc_ver()]).encode()
    contents = [source.read_bytes() for source in sources]
    return hashlib.sha256(b"\0".join([facts, *contents])).hexdigest()[:16]


def _checksum(path: Path) -> str:
    try:
        return hashlib.sha256(path.read_bytes()).hexdigest()[:16]
    except OSError:
        return ""


def _compile(driver: Sequence[str], sources: Sequence[Path], flags: Sequence[str], output: Path) -> None:
    units = [str(source) for source in sources if source.suffix == ".c"]
    outcome = ask([*driver, *_FLAGS, "-o", str(output), *units, *flags])
    if not outcome.returncode:
        return
    lines = outcome.stderr.strip().splitlines() or ["it gave no reason"]
    if any(os.strerror(cause) in outcome.stderr for cause in (errno.ENOSPC, errno.EDQUOT)):
        raise OutputError(f"the disk is too full to compile {output.name}. Set HPCSIFT_CACHE and TMPDIR to another.")
    errors = [line for line in lines if "error" in line]
    raise MissingToolError(f"{Path(driver[0]).name} cannot compile {output.name}: {(errors or lines[-1:])[0]}")
