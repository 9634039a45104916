"""Building the recorder or the shim, each with the sources that the two share."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from hpcsift.core.native.building import built

_SHARED = sorted(Path(__file__).parent.glob("*.[ch]"))
# Frames must be described, or no walk up the stack would get past our own.
_LIBRARY_FLAGS = ("-shared", "-fvisibility=hidden", "-fasynchronous-unwind-tables", "-pthread", "-ldl")


def plain_compiler() -> list[str]:
    """Not $CC, and cc only second, as those may be wrappers that link MPI into everything."""
    return [next((name for name in ("gcc", "cc", "clang") if shutil.which(name)), "cc")]


def library(name: str, sources: Sequence[Path]) -> Path:
    return built(name, [*_SHARED, *sources], plain_compiler(), _LIBRARY_FLAGS)
