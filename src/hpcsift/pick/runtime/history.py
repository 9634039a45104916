"""A file in which jobs leave their winners for the next. Nothing that goes wrong with it stops a job."""

import json
import os
import platform
import sys
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import numpy as np

from hpcsift.core.compute import processor
from hpcsift.core.errors import OutputError
from hpcsift.core.files.staging import locked, replacing_files

# Every job reads the whole file, so the oldest entries are dropped beyond this many.
_MOST_ENTRIES = 1000
# The path may name any file by mistake, and no more than this is read of it.
_MAX_BYTES = 64 * 2**20
# How every history begins. A file that begins so and cannot be parsed is ours, and damaged.
_START = b'{\n  "format": "hpcsift.pick.history",\n  "format_version": 1,'


class Key(msgspec.Struct, frozen=True):
    """What must be the same for a winner to be trusted."""

    problem: str
    candidates: tuple[str, ...]
    ranks: int
    processor: str
    libraries: str

    @classmethod
    def here(cls, problem: str, candidates: Sequence[str], ranks: int) -> "Key":
        """The key of a problem on this processor, with the libraries that this process has loaded."""
        libraries = f"Python {platform.python_version()}, numpy {np.__version__}"
        mpi = sys.modules.get("mpi4py.MPI")
        if ranks > 1 and mpi:
            first_line = mpi.Get_library_version().partition("\n")[0]
            words = first_line.strip("\0").split()
            libraries += ", " + " ".join(words)
        model = processor.cpu().get("model name", "")
        return cls(problem, tuple(sorted(candidates)), ranks, model, libraries)


class Entry(msgspec.Struct):
    key: Key
    winner: str
    costs_s: dict[str, Annotated[float, msgspec.Meta(ge=0)]]


class _File(msgspec.Struct):
    format: Literal["hpcsift.pick.history"]
    format_version: Literal[1]
    entries: list[Entry]


def recall(path: Path, key: Key) -> Entry | None:
    """The entry for this key, if the file has one whose winner is a candidate with a known cost."""
    for entry in _entries(path, warn=True) or []:
        if entry.key == key and entry.winner in entry.costs_s and entry.winner in key.candidates:
            return entry
    return None


def remember(path: Path, entry: Entry) -> None:
    """Store the entry. Jobs that write at once take turns."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with locked(Path(os.path.realpath(path))):
            _add(path, entry)
    except OutputError as error:
        warnings.warn(f"the history is not kept: {error}", stacklevel=2)
    except OSError as error:
        warnings.warn(f"the history {path} cannot be written: {error.strerror}.", stacklevel=2)


def _add(path: Path, entry: Entry) -> None:
    """Replace the file as a whole, so that no reader sees half of it."""
    earlier = _entries(path, warn=False)
    if earlier is None:
        return
    entries = [other for other in earlier if other.key != entry.key]
    entries.append(entry)
    document = msgspec.to_builtins(_File("hpcsift.pick.history", 1, entries[-_MOST_ENTRIES:]))
    with replacing_files(path) as (draft,):
        draft.write_text(json.dumps(document, indent=2) + "\n")


def _entries(path: Path, warn: bool) -> list[Entry] | None:
    """The file's entries, or None for a file that is somebody else's and so must not be replaced."""
    data = b""
    try:
        with path.open("rb") as file:
            size = os.fstat(file.fileno()).st_size
            data = file.read(min(_MAX_BYTES, size))
        if not data:
            return []
        return msgspec.json.decode(data, type=_File).entries
    except FileNotFoundError:
        return []
    except (OSError, ValueError, RecursionError, msgspec.MsgspecError) as error:
        is_ours = bool(data) and _START.startswith(data[: len(_START)])
        if warn:
            fate = "is damaged, and will be replaced" if is_ours else "is no history of this version, and is left alone"
            warnings.warn(f"{path} {fate} ({error}). Tuning starts afresh.", stacklevel=2)
        return [] if is_ours else None
