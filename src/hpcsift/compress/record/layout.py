"""The files of a recording. Nothing here needs numpy, whose threads would be started beside the program's."""

import json
from pathlib import Path

from hpcsift.core.errors import InputError, newer_version

FORMAT, VERSION = "hpcsift.compress.recording", 1
HEADER, NAMES, RANK_PREFIX = "recording.json", "names.json", "rank-"
# The recorder writes no file of more than 32 MiB.
MAX_FILE_BYTES = 64 * 2**20
NOTHING_SEEN = (
    "no MPI program was seen. The recorder cannot see one that is linked statically, that never calls MPI_Init, or "
    "that is written in Fortran and uses Open MPI or mpi_f08, whose bindings bypass it. "
    "All hosts must share the recording's folder."
)


def rank_folders(folder: Path) -> dict[int, Path]:
    numbered = ((entry.name.removeprefix(RANK_PREFIX), entry) for entry in folder.glob(f"{RANK_PREFIX}*"))
    return dict(sorted((int(number), entry) for number, entry in numbered if number.isdecimal() and entry.is_dir()))


def write_document(path: Path, writer: str, **fields: object) -> None:
    """Whole or not at all, though several ranks may write it at once."""
    partial = path.with_name(f".{path.name}.{writer}")
    partial.touch(0o600)
    partial.write_text(json.dumps({"format": FORMAT, "format_version": VERSION, **fields}, indent=2) + "\n")
    partial.replace(path)


def size_of(path: Path) -> int:
    if not path.is_file():
        raise InputError("is missing. Copy the whole folder of a recording.", path)
    if (size := path.stat().st_size) > MAX_FILE_BYTES:
        raise damaged(path)
    return size


def damaged(path: Path, line: int | None = None) -> InputError:
    return InputError("this part of the recording is damaged. Record the program again.", path, line)


def newer(version: int, path: Path) -> InputError:
    return newer_version(FORMAT, version, VERSION, path)
