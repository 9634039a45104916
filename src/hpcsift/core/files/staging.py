"""Writing whole or not at all: drafts in hidden folders, a lock, and clearing up after a process that was killed."""

import errno
import json
import os
import re
import shutil
import socket
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from pathlib import Path

from hpcsift.core.errors import OutputError

PREFIX = ".hpcsift-partial-"
_LOCK_PREFIX = ".hpcsift-lock-"
# The moves that are under way, so that the next run can take them back if this one is killed between two.
_JOURNAL = "moves.json"
# Whether a process on another host lives cannot be seen from here, but none writes for this long.
_ABANDONED_AFTER_S = 24 * 3600
# A lock is held for a few renames, so this allows for a crowd on a slow file system.
LOCK_TIMEOUT_S = 60.0
_LOCK_POLL_S = 0.02


@contextmanager
def drafting(paths: Sequence[Path], put_in_place: Callable[[Path, Path], None]) -> Iterator[list[Path]]:
    """Yield a path beside each of these, at which to write a file or a folder.

    If the block succeeds, all drafts are flushed to the disk, and then each is put in its place, in this order.
    """
    # A link stays a link: what lies behind it is replaced.
    targets = [Path(os.path.realpath(path)) for path in paths]
    with ExitStack() as scratches:
        drafts = []
        for path, target in zip(paths, targets, strict=True):
            with _naming(path):
                target.parent.mkdir(parents=True, exist_ok=True)
                scratch = scratches.enter_context(scratch_in(drafts_folder(target)))
            drafts.append(scratch / f"new{target.suffix}")
        with _naming(paths[0]):
            yield drafts
            for draft in drafts:
                _flush(draft)
            for draft, target in zip(drafts, targets, strict=True):
                put_in_place(draft, target)


def replacing_files(*paths: Path) -> AbstractContextManager[list[Path]]:
    """Drafts of files, each of which takes its place in one rename."""
    for path in paths:
        with _naming(path):
            if path.exists() and not path.is_file():
                raise OutputError(f"cannot write to {path}: it is a folder or a device.")
    return drafting(paths, os.replace)


def drafts_folder(target: Path) -> Path:
    """The target's parent, or the target itself if it is a folder that cannot be renamed and must be refilled."""
    if not target.is_dir():
        return target.parent
    holds_the_working_directory = Path.cwd().is_relative_to(target)
    if holds_the_working_directory or target.is_mount() or not os.access(target.parent, os.W_OK):
        return target
    return target.parent


@contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """A new folder that vanishes after the block. It is named for its process, so that `tidy` knows an orphan."""
    tidy(folder)
    scratch = Path(tempfile.mkdtemp(prefix=f"{_host_prefix()}{os.getpid()}-", dir=folder))
    try:
        yield scratch
    finally:
        shutil.rmtree(scratch, ignore_errors=True)


def is_scratch(name: str) -> bool:
    return name.startswith((PREFIX, _LOCK_PREFIX))


@contextmanager
def locked(target: Path) -> Iterator[Path]:
    """Wait for other writers of the target, and keep them out. Yields a scratch folder for `move_all`.

    Parallel file systems are often mounted without flock, but all refuse to rename onto a folder that holds something.
    So the lock is a folder that holds its owner's scratch folder, and tidying away a dead owner's frees it.
    """
    folder = drafts_folder(target)
    lock = folder / f"{_LOCK_PREFIX}{zlib.crc32(os.fsencode(target.name)):08x}"
    with scratch_in(folder) as claim:
        (claim / claim.name).mkdir()
        scratch = lock / claim.name
        try:
            _wait_for(lock, claim, target)
            yield scratch
        finally:
            if scratch.exists():
                _take_back_moves(scratch)
                # This frees the lock, also where NFS cannot yet remove a file that somebody has open.
                scratch.rename(claim)
            with suppress(OSError):
                lock.rmdir()


def move_all(moves: Sequence[tuple[Path, Path]], scratch: Path) -> None:
    """Make every move. If that stops halfway, they are taken back before the lock that holds `scratch` is freed."""
    journal = []
    for source, destination in moves:
        journal.append([os.path.relpath(source, scratch), os.path.relpath(destination, scratch)])
    (scratch / _JOURNAL).write_text(json.dumps(journal))
    for source, destination in moves:
        source.replace(destination)
    (scratch / _JOURNAL).unlink()


def tidy(folder: Path) -> None:
    """Remove what killed runs of this user have left in a folder, and put back what they had moved aside."""
    with suppress(OSError):
        for name in filter(is_scratch, os.listdir(folder)):  # noqa: PTH208
            with suppress(OSError):
                _tidy_away(folder / name)


def _tidy_away(entry: Path) -> None:
    if entry.is_symlink():
        return
    if entry.name.startswith(_LOCK_PREFIX):
        tidy(entry)
        entry.rmdir()
    elif _is_orphan(entry):
        # The new name claims it: of several processes that tidy at once, one goes on.
        claimed = entry.rename(entry.with_name(f"{_host_prefix()}{os.getpid()}-{os.urandom(6).hex()}"))
        _take_back_moves(claimed)
        shutil.rmtree(claimed, ignore_errors=True)


def _is_orphan(scratch: Path) -> bool:
    status = scratch.lstat()
    if status.st_uid != os.getuid():
        return False
    if time.time() - status.st_mtime > _ABANDONED_AFTER_S:
        return True
    owner = re.match(rf"{re.escape(_host_prefix())}([1-9]\d{{0,8}})-", scratch.name)
    if owner is None:
        return False
    try:
        os.kill(int(owner[1]), 0)
    except OSError:
        # It has ended, or its number is now another user's.
        return True
    return False


def _take_back_moves(scratch: Path) -> None:
    try:
        moves = json.loads((scratch / _JOURNAL).read_text())
    except (FileNotFoundError, ValueError):
        # A journal that is cut off comes before the first move.
        moves = []
    for source, destination in reversed(moves):
        if not os.path.lexists(scratch / source) and os.path.lexists(scratch / destination):
            (scratch / destination).rename(scratch / source)
    # With its folder half removed, the journal would tell of moves that were never made.
    (scratch / _JOURNAL).unlink(missing_ok=True)


def _wait_for(lock: Path, claim: Path, target: Path) -> None:
    deadline = time.monotonic() + LOCK_TIMEOUT_S
    while True:
        try:
            claim.rename(lock)
            return
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                raise
        if time.monotonic() > deadline:
            problem = f"cannot write to {target}: another process is writing it."
            raise OutputError(f"{problem} If that has ended, remove {lock}.")
        time.sleep(_LOCK_POLL_S)
        tidy(lock)


def _flush(draft: Path) -> None:
    """A network file system may tell of a full disk only now."""
    if draft.is_dir():
        for entry in draft.iterdir():
            _flush(entry)
    else:
        with draft.open("rb") as file:
            os.fsync(file.fileno())


def _host_prefix() -> str:
    host = re.sub(r"[^A-Za-z0-9.-]", "_", socket.gethostname())
    return f"{PREFIX}{host}+"


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise OutputError(f"cannot write to {path}: {error.strerror or error}.") from error
