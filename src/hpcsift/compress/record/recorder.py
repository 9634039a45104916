"""Running a command with the recorder preloaded into its ranks."""

import contextlib
import os
from collections.abc import Sequence
from pathlib import Path

from hpcsift.compress.record import causes, layout, symbols
from hpcsift.compress.record.callers import Caller, read_callers
from hpcsift.compress.record.library import library
from hpcsift.core.errors import InputError, OutputError
from hpcsift.recording import folder as recording_folder
from hpcsift.recording import running
from hpcsift.recording.launchers import task
from hpcsift.recording.launchers.finding import compiler_for
from hpcsift.recording.notes import ERROR_NOTE_PREFIX
from hpcsift.recording.preloading import Preload


def record(
    command: Sequence[str], output: str | os.PathLike[str], *, mpicc: str | os.PathLike[str] | None = None
) -> int:
    """Record the messages of `command` into the new folder `output`, and return the command's exit code."""
    running.check_command(command)
    variables, preload = prepare(command, Path(output), mpicc)
    folder = Path(output).resolve()
    code = running.run(command, variables, preload)
    if not task.rank():
        save_names(folder)
    return code


def prepare(
    command: Sequence[str], output: Path, mpicc: str | os.PathLike[str] | None
) -> tuple[dict[str, str], Preload]:
    """Build the library and claim the folder. Returns what the command must be started with."""
    recording_folder.check_new(output, _is_of_another_task)
    compiler = compiler_for(command) if mpicc is None else os.fspath(mpicc)
    preload = Preload(library(compiler), first=False)
    folder = recording_folder.claim(output, _is_of_another_task, private=True)
    layout.write_document(folder / layout.HEADER, command=list(command), mpicc=None if mpicc is None else compiler)
    return {"HPCSIFT_RECORDING": str(folder)}, preload


def _is_of_another_task(name: str) -> bool:
    """Every task writes the header, by way of a hidden draft, and a folder for its own rank or a note in its place."""
    is_ours = name.startswith((layout.HEADER, ".", layout.RANK_PREFIX, ERROR_NOTE_PREFIX))
    return is_ours and name != f"{layout.RANK_PREFIX}{task.rank()}"


def save_names(folder: Path) -> None:
    """Now, while the binaries are those that ran. The reader looks up what is missing, and reports what is damaged."""
    with contextlib.suppress(InputError, OutputError, OSError):
        callers: set[Caller] = set()
        for rank_folder in causes.started_ranks(folder).values():
            _, rank_callers = read_callers(rank_folder)
            callers.update(rank_callers.values())
        if callers:
            layout.write_document(folder / layout.NAMES, places=symbols.places(callers))


def ran_on_one_host(folder: Path) -> bool:
    hosts = set()
    try:
        for rank_folder in causes.started_ranks(folder).values():
            host, _ = read_callers(rank_folder)
            hosts.add(host)
    except (InputError, OSError):
        return False
    return len(hosts) == 1


def discard_if_empty(folder: Path) -> None:
    """Empty a recording in which no rank left anything, so that the next try can have its folder."""
    if not layout.rank_folders(folder) and not causes.failures_in(folder):
        (folder / layout.HEADER).unlink(missing_ok=True)
