"""Running a program with the recorder preloaded."""

import os
import re
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from hpcsift.core.errors import InputError, Notice, OutputError, UsageError, check_choice, check_range
from hpcsift.numa.record import causes, layout, libraries, naming
from hpcsift.recording import running
from hpcsift.recording.folder import check_new, claim
from hpcsift.recording.launchers import task
from hpcsift.recording.preloading import Preload

# Leaves a page that is swept once, eight bytes at a time, some five samples.
USUAL_EVERY = 100


class Recorded(NamedTuple):
    code: int  # The command's.
    parts: list[Path]  # One for each process that had hooks, and room to record.
    notices: list[Notice]
    failure: str | None  # Why a process could not write, and what to do about it.


def record(
    command: Sequence[str], output: str | os.PathLike[str], *, mode: str = "counts", every: int | None = None
) -> Recorded:
    check_choice("--mode", mode, layout.MODES)
    if every is not None and mode != "sample":
        raise UsageError("--every is for --mode sample.")
    check_range("--every", 1 if every is None else every, 1, 10**9)
    running.check_command(command)
    check_new(Path(output), _is_of_another_task)
    preload = Preload(libraries.recorder())
    folder = claim(Path(output), _is_of_another_task)
    # It tells this command's processes from those of the job's other tasks.
    token = secrets.token_hex(8)
    variables = {
        "HPCSIFT_RECORD": str(folder),
        "HPCSIFT_RECORD_MODE": mode,
        "HPCSIFT_RECORD_EVERY": str(every or USUAL_EVERY),
        "HPCSIFT_RECORD_TOKEN": token,
        "HPCSIFT_RECORD_RANK_IN": ",".join(task.RANK_VARIABLES),
    }
    code = running.run(command, variables, preload)
    return _outcome(code, folder, token)


def _outcome(code: int, folder: Path, token: str) -> Recorded:
    parts = []
    # Where a process could not even write its header, nothing tells which task it belongs to.
    with_notes = [folder, *(entry for entry in folder.iterdir() if not layout.is_part(entry))]
    for part in layout.parts(folder):
        if layout.header(part).token != token:
            continue
        with_notes.append(part)
        if layout.has_counts(part) or not causes.why_not_written([part]):
            parts.append(part)
    failure = causes.why_not_written(with_notes)
    if not parts and failure is None:
        failure = causes.why_unwritable(folder)
    notices = [notice for part in parts for notice in _named(part)]
    return Recorded(code, parts, list(dict.fromkeys(notices)), failure)


def _named(part: Path) -> list[Notice]:
    """A failure here, as on a full disk, must not cost the program's exit code."""
    try:
        return naming.save_names(part).notices
    except (InputError, OutputError, OSError) as error:
        return [Notice("names_not_saved", f"the names of the sites were not saved: {error}")]


def _is_of_another_task(name: str) -> bool:
    """A rank's processes have the folders rank3, rank3.2 and so on, or a note that one could not be made."""
    found = re.fullmatch(r"(error-\d+-)?rank(?P<rank>\d+)(\.\d+)?", name)
    return found is not None and int(found["rank"]) != task.rank()
