"""The files of a recording. Nothing here needs numpy, whose threads would be started beside the program's."""

import json
from pathlib import Path

from hpcsift.core.errors import InputError
from hpcsift.core.files.staging import replacing_files

FORMAT = "hpcsift.compress.recording"
VERSION = 1
HEADER = "recording.json"
NAMES = "names.json"
RANK_PREFIX = "rank-"
# The recorder writes no file of more than 32 MiB.
MAX_FILE_BYTES = 64 * 2**20


def rank_folders(folder: Path) -> dict[int, Path]:
    """By rank, in order."""
    found = {}
    for entry in folder.glob(f"{RANK_PREFIX}*"):
        rank = entry.name.removeprefix(RANK_PREFIX)
        if rank.isdecimal() and entry.is_dir():
            found[int(rank)] = entry
    return dict(sorted(found.items()))


def write_document(path: Path, **fields: object) -> None:
    """Whole or not at all, though several ranks may write it at once. Like all of a recording, it is private."""
    document = {"format": FORMAT, "format_version": VERSION, **fields}
    with replacing_files(path) as (draft,):
        draft.touch(0o600)
        draft.write_text(json.dumps(document, indent=2) + "\n")


def size_of(path: Path) -> int:
    """The size of a rank's file, which must be there and be no larger than the recorder makes it."""
    if not path.is_file():
        raise InputError("is missing. Copy the whole folder of a recording.", path)
    size = path.stat().st_size
    if size > MAX_FILE_BYTES:
        raise damaged(path)
    return size


def damaged(path: Path, line: int | None = None) -> InputError:
    return InputError("this part of the recording is damaged. Record the program again.", path, line)
