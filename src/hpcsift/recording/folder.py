"""The folder of a recording. A recording replaces nothing, but under a launcher all tasks share one folder."""

import os
import re
from collections.abc import Callable
from pathlib import Path

from hpcsift.core.errors import OutputError
from hpcsift.recording.launchers import task


def check_new(folder: Path, is_of_another_task: Callable[[str], bool]) -> None:
    """Refuse a folder that holds anything, except what the job's other tasks are writing into it now."""
    if folder.exists() and not folder.is_dir():
        raise OutputError(f"{folder} is a file. Choose a new folder with -o.")
    try:
        names = [entry.name for entry in folder.iterdir()] if folder.exists() else []
    except OSError as error:
        raise cannot_write(folder, error) from error
    for name in names:
        if not (task.is_launched() and is_of_another_task(name)):
            raise OutputError(f"{folder} is not empty, and a recording replaces nothing. Choose a new folder with -o.")


def claim(folder: Path, is_of_another_task: Callable[[str], bool], private: bool = False) -> Path:
    """Make the folder, and return a path to it that holds in any working directory.

    A `private` one is for samples of the user's data, and only its owner can read it.
    """
    check_new(folder, is_of_another_task)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if private:
            folder.chmod(0o700)
    except OSError as error:
        raise cannot_write(folder, error) from error
    if not os.access(folder, os.W_OK | os.X_OK):
        raise OutputError(f"cannot write to {folder}: it is not writable. Choose another folder with -o.")
    return folder.resolve()


def cannot_write(folder: Path, error: OSError) -> OutputError:
    return OutputError(f"cannot write to {folder}: {error.strerror}. Choose another folder with -o.")


def as_file_name(host: str) -> str:
    return re.sub(r"[^\w.-]", "_", host)
