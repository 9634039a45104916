"""Building a library that is preloaded, and the variables that preload it."""

import os
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from hpcsift.core.errors import MissingToolError, UsageError
from hpcsift.core.native.building import built

_SHARED = sorted(Path(__file__).parent.glob("*.[ch]"))
# Frames must be described, or no walk up the stack would get past our own.
_LIBRARY_FLAGS = ("-shared", "-fvisibility=hidden", "-fasynchronous-unwind-tables", "-pthread", "-ldl")


def plain_compiler() -> list[str]:
    """Not $CC, and cc only second, as those may be wrappers that link MPI into everything."""
    return [next((name for name in ("gcc", "cc", "clang") if shutil.which(name)), "cc")]


def library(name: str, sources: Sequence[Path]) -> Path:
    return built(name, [*_SHARED, *sources], plain_compiler(), _LIBRARY_FLAGS)


def preloading(path: Path) -> dict[str, str]:
    """The loader splits LD_PRELOAD at blanks, and nothing escapes one. It does not split its search path there."""
    if re.search("[:;]", str(path)):
        raise MissingToolError(f"{path} cannot be preloaded, for its : or ;. Set HPCSIFT_CACHE to another folder.")
    added = {"LD_PRELOAD": path.name, "LD_LIBRARY_PATH": path.parent} if " " in str(path) else {"LD_PRELOAD": path}
    return {name: ":".join(filter(None, [str(ours), os.environ.get(name)])) for name, ours in added.items()}


def check_command(command: Sequence[str]) -> None:
    if not command:
        raise UsageError("give the program and its arguments after --.")
    if shutil.which(command[0]) is None:
        here = f" For the one in this folder, write ./{command[0]}." if shutil.which(command[0], path=".") else ""
        raise MissingToolError(f"{command[0]}: no such program.{here}")
