"""Running a program with the recorder preloaded."""

import os
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from hpcsift.core.errors import InputError, Notice, OutputError, UsageError, check_choice, check_range
from hpcsift.numa.record import layout, libraries, naming
from hpcsift.recording import children
from hpcsift.recording.preloading import preloading

# Leaves a page that is swept once, eight bytes at a time, some five samples.
USUAL_EVERY = 100


class Recorded(NamedTuple):
    code: int  # the command's
    parts: list[Path]  # one for each process that had hooks
    notices: list[Notice]


def record(
    command: Sequence[str], output: str | os.PathLike[str], *, mode: str = "counts", every: int | None = None
) -> Recorded:
    check_choice("--mode", mode, layout.MODES)
    if every is not None and mode != "sample":
        raise UsageError("--every is for --mode sample.")
    check_range("--every", 1 if every is None else every, 1, 10**9)
    children.check_command(command)
    variables = preloading(libraries.recorder())
    folder, token = _claimed(Path(output)), secrets.token_hex(8)
    variables |= {
        "HPCSIFT_RECORD": str(folder.absolute()),
        "HPCSIFT_RECORD_MODE": mode,
        "HPCSIFT_RECORD_EVERY": str(every or USUAL_EVERY),
        "HPCSIFT_RECORD_TOKEN": token,
    }
    code = children.run(command, variables)
    own = [part for part in layout.parts(folder) if layout.header(part).token == token]
    notices = [notice for part in own for notice in _named(part)]
    return Recorded(code, own, list(dict.fromkeys(notices)))


def _named(part: Path) -> list[Notice]:
    """A failure here, as on a full disk, must not cost the program's exit code."""
    try:
        return naming.save_names(part).notices
    except (InputError, OSError) as error:
        return [Notice("names_not_saved", f"the names of the sites were not saved: {error}")]


def _claimed(folder: Path) -> Path:
    """Under a launcher the other ranks are making their parts now."""
    rank = children.rank()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        taken = any(rank is None or not _is_of_another(entry.name, rank) for entry in folder.iterdir())
    except OSError as error:
        raise OutputError(f"{folder} cannot hold a recording: {error.strerror}.") from error
    if taken:
        raise OutputError(f"{folder} is not empty, and a recording replaces nothing. Choose a new folder with -o.")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise OutputError(f"{folder} cannot hold a recording: it is not writable.")
    return folder


def _is_of_another(name: str, rank: int) -> bool:
    return name.startswith("rank") and name.partition(".")[0] != f"rank{rank}"
