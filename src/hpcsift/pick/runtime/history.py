"""A file in which jobs leave their winners for the next. Nothing that goes wrong with it stops a job."""

import contextlib
import fcntl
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
from hpcsift.core.files.staging import replacing_files

_MOST_ENTRIES, _MAX_BYTES = 1000, 64 * 2**20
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
        libraries = f"Python {platform.python_version()}, numpy {np.__version__}"
        if ranks > 1 and (mpi := sys.modules.get("mpi4py.MPI")):
            libraries += ", " + " ".join(mpi.Get_library_version().partition("\n")[0].strip("\0").split())
        return cls(problem, tuple(sorted(candidates)), ranks, processor.cpu().get("model name", ""), libraries)


class Entry(msgspec.Struct):
    key: Key
    winner: str
    costs_s: dict[str, Annotated[float, msgspec.Meta(ge=0)]]


class _File(msgspec.Struct):
    format: Literal["hpcsift.pick.history"]
    format_version: Literal[1]
    entries: list[Entry]


def recall(path: Path, key: Key) -> Entry | None:
    entries = _entries(path, warn=True) or []
    return next(
        (one for one in entries if one.key == key and one.winner in one.costs_s and one.winner in key.candidates), None
    )


def remember(path: Path, entry: Entry) -> None:
    """Under a lock, where the file system has any, and by renaming, so that no reader sees half a file."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.with_name(f".{path.name}.lock").open("a") as lock:
            with contextlib.suppress(OSError):
                fcntl.flock(lock, fcntl.LOCK_EX)
            if (entries := _entries(path, warn=False)) is not None:
                kept = [*(one for one in entries if one.key != entry.key), entry][-_MOST_ENTRIES:]
                document = msgspec.to_builtins(_File("hpcsift.pick.history", 1, kept))
                with replacing_files(path) as (draft,):
                    draft.write_text(json.dumps(document, indent=2) + "\n")
    except OutputError as error:
        warnings.warn(f"the history is not kept: {error}", stacklevel=2)
    except OSError as error:
        warnings.warn(f"the history {path} cannot be written: {error.strerror}.", stacklevel=2)


def _entries(path: Path, warn: bool) -> list[Entry] | None:
    """None for a file that is somebody else's, and so must not be replaced."""
    data = b""
    try:
        with path.open("rb") as file:
            data = file.read(min(_MAX_BYTES, os.fstat(file.fileno()).st_size))
        return msgspec.json.decode(data, type=_File).entries if data else []
    except FileNotFoundError:
        return []
    except (OSError, ValueError, RecursionError, msgspec.MsgspecError) as error:
        ours = bool(data) and _START.startswith(data[: len(_START)])
        if warn:
            what = "is damaged, and will be replaced" if ours else "is no history of this version, and is left alone"
            warnings.warn(f"{path} {what} ({error}). Tuning starts afresh.", stacklevel=2)
        return [] if ours else None
