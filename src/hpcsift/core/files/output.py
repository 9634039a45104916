"""Writing a folder all or nothing, over nothing but an earlier folder of the same kind."""

import ctypes
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from hpcsift.core.errors import OutputError
from hpcsift.core.files.staging import PREFIX, flush, move_all, scratch_in, tidy

# Lists what we wrote into a folder, so that a later run can tell it from what the user put there.
MANIFEST = ".hpcsift-files"
_MANIFEST_VERSION = 1
_AT_FDCWD = -100
_RENAME_EXCHANGE = 2


def check_destination(folder: Path, kind: str, inputs: Iterable[str | os.PathLike[str]] = ()) -> None:
    """Refuse a folder that cannot be written, that holds an input, or that holds anything but a `kind`."""
    target = folder.resolve()
    for source in inputs:
        if os.path.exists(source) and Path(source).resolve().is_relative_to(target):  # noqa: PTH110
            raise OutputError(f"{folder} holds the input {source}. Choose another folder with -o.")
    tidy(target.parent)
    try:
        nearest = next(place for place in (target, *target.parents) if place.exists())
        if not nearest.is_dir():
            raise OutputError(f"cannot write to {folder}: {nearest} is a file. Choose another folder with -o.")
        with scratch_in(nearest):
            foreign = _foreign_file(target, kind) if target.exists() else None
    except OSError as error:
        raise OutputError(f"cannot write to {folder}: {error.strerror}. Choose another folder with -o.") from error
    if foreign:
        raise OutputError(
            f"{folder} holds {foreign}, which is not part of an earlier result of this command. "
            "Choose a new or empty folder with -o."
        )


@contextmanager
def replacing(folder: Path, kind: str) -> Iterator[Path]:
    """Yield an empty folder to fill. It becomes `folder` if the block succeeds, and vanishes if not."""
    check_destination(folder, kind)
    target = folder.resolve()
    # A working directory or a mount point cannot be swapped for another folder, so it is refilled.
    in_place = target.exists() and (
        Path.cwd().is_relative_to(target) or target.is_mount() or not os.access(target.parent, os.W_OK)
    )
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with scratch_in(target if in_place else target.parent) as scratch:
            staging = scratch / "new"
            staging.mkdir()
            yield staging
            manifest = {"format": kind, "format_version": _MANIFEST_VERSION, "files": sorted(_files(staging))}
            (staging / MANIFEST).write_text(json.dumps(manifest))
            for name in [*_files(staging), MANIFEST]:
                flush(staging / name)
            (_refill if in_place else _swap)(staging, target, scratch / "old")
    except OSError as error:
        raise OutputError(f"cannot write to {folder}: {error.strerror or error}.") from error


def _files(folder: Path) -> Iterator[str]:
    for root, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if not name.startswith(PREFIX)]
        links = [name for name in folders if Path(root, name).is_symlink()]
        yield from (str(Path(root, name).relative_to(folder)) for name in files + links if name != MANIFEST)


def _foreign_file(folder: Path, kind: str) -> str | None:
    try:
        manifest = json.loads((folder / MANIFEST).read_text())
        ours = set(manifest["files"]) if manifest["format"] == kind else set()
    except (FileNotFoundError, ValueError, KeyError, TypeError):
        ours = set()
    return next((name for name in _files(folder) if name not in ours), None)


def _swap(new: Path, target: Path, old: Path) -> None:
    if not target.exists():
        new.rename(target)
        return
    exchange = getattr(ctypes.CDLL(None), "renameat2", None)
    if exchange and exchange(_AT_FDCWD, bytes(new), _AT_FDCWD, bytes(target), _RENAME_EXCHANGE) == 0:
        return
    # NFS and Lustre have no atomic exchange.
    move_all([(target, old), (new, target)], new.parent)


def _refill(new: Path, target: Path, old: Path) -> None:
    """Files at the top leave first and come last, so that no result.json ever stands beside another run's data."""
    old.mkdir()
    leaving = sorted((entry for entry in target.iterdir() if not entry.name.startswith(PREFIX)), key=Path.is_dir)
    coming = sorted(new.iterdir(), key=Path.is_file)
    moves = [(entry, old / entry.name) for entry in leaving] + [(entry, target / entry.name) for entry in coming]
    move_all(moves, new.parent)
