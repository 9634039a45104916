"""Running a command with the recorder preloaded into its ranks."""

import os
from collections.abc import Sequence
from pathlib import Path

from hpcsift.compress.record import layout, symbols
from hpcsift.compress.record.callers import read_callers
from hpcsift.compress.record.library import library
from hpcsift.core.errors import InputError
from hpcsift.recording import folder as recording_folder
from hpcsift.recording import running
from hpcsift.recording.launchers import task
from hpcsift.recording.launchers.finding import compiler_for
from hpcsift.recording.preloading import Preload


def record(
    command: Sequence[str], output: str | os.PathLike[str], *, mpicc: str | os.PathLike[str] | None = None
) -> int:
    """Record the messages of `command` into the new folder `output`, and return the command's exit code."""
    running.check_command(command)
    recording_folder.check_new(Path(output), _is_of_another_task)
    compiler = compiler_for(command) if mpicc is None else os.fspath(mpicc)
    preload = Preload(library(compiler), first=False)
    folder = recording_folder.claim(Path(output), _is_of_another_task, private=True)
    writer = f"{recording_folder.as_file_name(task.host())}.{os.getpid()}"
    try:
        layout.write_document(folder / layout.HEADER, writer, command=list(command))
    except OSError as error:
        raise recording_folder.cannot_write(Path(output), error) from error
    code = running.run(command, {"HPCSIFT_RECORDING": str(folder)}, preload)
    if not task.rank():
        _save_names(folder, writer)
    return code


def _is_of_another_task(name: str) -> bool:
    """Every task writes the header, by way of a hidden draft, and a folder for its own rank."""
    is_ours = name.startswith((layout.HEADER, ".", layout.RANK_PREFIX))
    return is_ours and name != f"{layout.RANK_PREFIX}{task.rank()}"


def _save_names(folder: Path, writer: str) -> None:
    """Now, while the binaries are those that ran. The reader looks up what is missing, and reports what is damaged."""
    try:
        if callers := {
            one for entry in layout.rank_folders(folder).values() for one in read_callers(entry)[1].values()
        }:
            layout.write_document(folder / layout.NAMES, writer, places=symbols.places(callers))
    except (InputError, OSError):
        pass


def ran_on_one_host(folder: Path) -> bool:
    try:
        return len({read_callers(entry)[0] for entry in layout.rank_folders(folder).values()}) == 1
    except (InputError, OSError):
        return False


def discard_if_empty(folder: Path) -> bool:
    """Empty a recording that saw no rank, so that the next try can have its folder."""
    if layout.rank_folders(folder):
        return False
    (folder / layout.HEADER).unlink(missing_ok=True)
    return True
