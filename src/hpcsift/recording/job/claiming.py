"""Claiming the recording's folder. Where each task runs `job run`, the first makes it and the others join."""

import json
import time
from dataclasses import fields
from pathlib import Path

from hpcsift.core.errors import OutputError
from hpcsift.core.files.staging import replacing_files
from hpcsift.recording.folder import check_new
from hpcsift.recording.job import folder as names
from hpcsift.recording.job.folder import Header
from hpcsift.recording.launchers import task

# The first task writes the header at once, but a network file system may hide a new file from other hosts for a while.
_HEADER_WAIT_S = 60.0
_POLL_S = 0.02
# Where the launcher does not name the launch, a header of this age is an earlier job's.
_LONGEST_START_S = 600.0


class TakenError(OutputError):
    """The folder holds something else, so the job must not start."""


def claim(folder: Path, proposed: Header) -> Header:
    """The header that holds, which may be another task's. Raises OSError or OutputError if it cannot be written."""
    if folder.exists() and not folder.is_dir():
        raise TakenError(f"{folder} is a file. Choose a new folder with -o.")
    folder.mkdir(parents=True, exist_ok=True)
    try:
        check_new(folder, _is_of_another_task)
    except OutputError as error:
        if error.__cause__ is not None:
            raise
        raise TakenError(str(error)) from None
    deadline = time.monotonic() + _HEADER_WAIT_S
    while not _is_first(folder, proposed):
        # Listing a folder makes NFS ask the server again.
        if any(entry.name == names.HEADER for entry in folder.iterdir()):
            return _joined(folder, proposed)
        if time.monotonic() > deadline:
            raise OutputError(f"{folder} has no {names.HEADER}, which the job's first task should have written.")
        time.sleep(_POLL_S)
    return proposed


def _is_of_another_task(name: str) -> bool:
    return name in (names.HEADER, names.HOSTS, names.MESSAGES) or name.startswith(".")


def _is_first(folder: Path, header: Header) -> bool:
    """On every file system, only one of several can make a folder."""
    try:
        (folder / names.HOSTS).mkdir()
    except FileExistsError:
        return False
    try:
        write_header(folder, header)
    except BaseException:
        (folder / names.HOSTS).rmdir()
        raise
    return True


def _joined(folder: Path, proposed: Header) -> Header:
    taken = TakenError(f"{folder} holds an earlier recording, and none is replaced. Choose a new folder with -o.")
    path = folder / names.HEADER
    try:
        document = json.loads(path.read_text())
        header = Header(**{field.name: document[field.name] for field in fields(Header)})
    except (ValueError, KeyError, TypeError):
        raise taken from None
    is_too_old = header.launch is None and time.time() - path.stat().st_mtime > _LONGEST_START_S
    # Only task 0 writes that the job has ended.
    has_seen_this_task = header.first_task == proposed.first_task or (header.ended and not proposed.first_task)
    if not task.is_launched() or header.launch != proposed.launch or is_too_old or has_seen_this_task:
        raise taken
    return header


def write_header(folder: Path, header: Header) -> None:
    with replacing_files(folder / names.HEADER) as (draft,):
        draft.write_text(header.text())
