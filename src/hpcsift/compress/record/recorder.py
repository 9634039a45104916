"""Running a command with the recorder preloaded into its ranks."""

import os
from collections.abc import Sequence
from pathlib import Path

from hpcsift.compress.record import layout, symbols
from hpcsift.compress.record.callers import read_callers
from hpcsift.compress.record.library import library
from hpcsift.core.errors import InputError, OutputError
from hpcsift.recording import children, launchers
from hpcsift.recording.preloading import preloading


def record(
    command: Sequence[str], output: str | os.PathLike[str], *, mpicc: str | os.PathLike[str] | None = None
) -> int:
    """Record the messages of `command` into the new folder `output`, and return the command's exit code."""
    children.check_command(command)
    folder, rank = Path(output), children.rank()
    _check_new(folder, rank)
    variables = preloading(library(launchers.compiler_for(command) if mpicc is None else os.fspath(mpicc)), first=False)
    writer = f"{children.as_file_name(children.host())}.{os.getpid()}"
    try:
        # The samples are the user's data.
        folder.mkdir(0o700, parents=True, exist_ok=True)
        folder.chmod(0o700)
        layout.write_document(folder / layout.HEADER, writer, command=list(command))
    except OSError as error:
        raise OutputError(f"cannot write to {folder}: {error.strerror}. Choose another folder with -o.") from error
    variables["HPCSIFT_RECORDING"] = str(folder.resolve())
    words, further = launchers.forwarding(command, variables)
    code = children.run(words, variables | further)
    if not rank:
        _save_names(folder, writer)
    return code


def _check_new(folder: Path, rank: int | None) -> None:
    """Under a launcher the other ranks are filling the folder now."""
    if folder.exists() and not folder.is_dir():
        raise OutputError(f"{folder} is a file. Choose a new folder with -o.")
    ours = (layout.HEADER, f".{layout.HEADER}", layout.RANK_PREFIX)
    for entry in folder.iterdir() if folder.is_dir() else ():
        if rank is None or entry.name == f"{layout.RANK_PREFIX}{rank}" or not entry.name.startswith(ours):
            raise OutputError(f"{folder} is not empty, and a recording replaces nothing. Choose a new folder with -o.")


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
