"""Compiling a C part with the user's compiler, once."""

import hashlib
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
_LIBRARY_FLAGS = ("-shared", "-fvisibility=hidden", "-fasynchronous-unwind-tables", "-pthread", "-ldl")


def sources_in(*folders: str) -> list[Path]:
    """The C files and headers in these folders of `native/`."""
    return [path for folder in folders for path in sorted((NATIVE / folder).glob("*.[ch]"))]


def plain_compiler() -> list[str]:
    """Not $CC, and cc only second, as those may be wrappers that link MPI into everything."""
    return [next((name for name in ("gcc", "cc", "clang") if shutil.which(name)), "cc")]


def plain_library(name: str, sources: Sequence[Path]) -> Path:
    """A library to preload that needs no MPI."""
    return built(name, sources, plain_compiler(), _LIBRARY_FLAGS)


def built(name: str, sources: Sequence[Path], compiler: Sequence[str], flags: Sequence[str]) -> Path:
    """The file `name`, made from the `.c` files among `sources`. The others are headers, whose changes count too.

    Processes that start at once each build their own, and the last to finish replaces an equal file.
    """
    program = shutil.which(compiler[0])
    if program is None:
        raise MissingToolError(f"{name} must be compiled, and there is no {compiler[0]}. Install or load a C compiler.")
    version = ask([program, *compiler[1:], "--version"]).stdout
    facts = repr([program, compiler, flags, version, platform.machine(), platform.libc_ver()]).encode()
    key = hashlib.sha256(b"\0".join([facts, *(source.read_bytes() for source in sources)])).hexdigest()[:16]
    folder = cache_folder(f"native-{key}")
    if folder is None:
        raise OutputError(f"there is no place to keep {name}. Set HPCSIFT_CACHE to a folder of your own.")
    if not (folder / name).exists():
        with scratch_in(folder) as scratch:
            units = [str(source) for source in sources if source.suffix == ".c"]
            outcome = ask([program, *compiler[1:], *_FLAGS, "-o", f"{scratch}/{name}", *units, *flags])
            if outcome.returncode:
                lines = outcome.stderr.strip().splitlines() or ["it gave no reason"]
                cause = next((line for line in lines if "error" in line), lines[-1])
                raise MissingToolError(f"{compiler[0]} cannot compile {name}: {cause}")
            Path(scratch, name).replace(folder / name)
    return folder / name
