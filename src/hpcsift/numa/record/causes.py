"""Why a recording stops early or is empty, from the notes that its processes left."""

import errno
import os
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path

from hpcsift.core.errors import Notice
from hpcsift.recording import notes


def why_not_written(folders: Iterable[Path]) -> str | None:
    """What the system answered, and what to do about it. It is None if nothing failed in these folders."""
    errors = sorted({error for folder in folders for _, error in notes.error_notes(folder)})
    return _explained(errors) if errors else None


def why_unwritable(folder: Path) -> str | None:
    """The same for a folder in which a process could not even leave a note, as when no inode is free."""
    try:
        with tempfile.TemporaryFile(dir=folder):
            return None
    except OSError as error:
        return _explained([error.errno or errno.EIO])


def exec_notices(part: Path) -> list[Notice]:
    if not notes.called_exec(part):
        return []
    message = (
        f"{part} is of a process that called exec, and holds what came before. "
        "If the new program was compiled with `hpcsift numa cc`, it has a folder of its own."
    )
    return [Notice("called_exec", message)]


def _explained(errors: Sequence[int]) -> str:
    sentences = [f"The program could not write to it: {os.strerror(error)}." for error in errors]
    remedies = [notes.REMEDIES[error] for error in errors if error in notes.REMEDIES]
    return " ".join([*sentences, *dict.fromkeys(remedies)])
