"""Hidden folders in which output is made ready, and what becomes of them when their process is killed."""

import contextlib
import json
import os
import re
import shutil
import socket
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from hpcsift.core.errors import OutputError

PREFIX = ".hpcsift-partial-"
# The moves that are under way, so that the next run can take them back if this one is killed between two.
_JOURNAL = "moves.json"
# Whether a process on another host lives cannot be seen from here, but none writes for this long.
_ABANDONED_AFTER_S = 24 * 3600


@contextlib.contextmanager
def scratch_in(folder: Path) -> Iterator[Path]:
    """A new folder that vanishes after the block. It is named for its process, so that `tidy` knows an orphan."""
    tidy(folder)
    scratch = Path(tempfile.mkdtemp(prefix=f"{_host_prefix()}{os.getpid()}-", dir=folder))
    try:
        yield scratch
    finally:
        _discard(scratch)


@contextlib.contextmanager
def replacing_files(*paths: Path) -> Iterator[list[Path]]:
    """Yield a draft to write for each path. If the block succeeds they take their places in this order, each whole."""
    path = paths[0]
    try:
        with contextlib.ExitStack() as stack:
            # A link stays a link: the file behind it is replaced.
            targets, drafts = [Path(os.path.realpath(path)) for path in paths], []
            for path, target in zip(paths, targets, strict=True):
                if target.exists() and not target.is_file():
                    raise OutputError(f"cannot write {path}: it is a folder or a device.")
                target.parent.mkdir(parents=True, exist_ok=True)
                drafts.append(stack.enter_context(scratch_in(target.parent)) / f"new{target.suffix}")
            path = paths[0]
            yield drafts
            for draft in drafts:
                flush(draft)
            for draft, target in zip(drafts, targets, strict=True):
                draft.replace(target)
    except OSError as error:
        raise OutputError(f"cannot write {path}: {error.strerror or error}.") from error


def flush(path: Path) -> None:
    """A network file system may tell of a full disk only now."""
    with path.open("rb") as file:
        os.fsync(file.fileno())


def move_all(moves: Sequence[tuple[Path, Path]], scratch: Path) -> None:
    """Make every move. If that stops halfway, those that were made are taken back when `scratch` is removed."""
    relative = [[os.path.relpath(path, scratch) for path in move] for move in moves]
    (scratch / _JOURNAL).write_text(json.dumps(relative))
    for source, destination in moves:
        source.rename(destination)
    (scratch / _JOURNAL).unlink()


def tidy(folder: Path) -> None:
    """Remove what killed runs of this user have left in a folder, and put back what they had moved aside."""
    with contextlib.suppress(OSError), os.scandir(folder) as entries:
        for name in [entry.name for entry in entries if entry.name.startswith(PREFIX)]:
            with contextlib.suppress(OSError):
                if _is_orphan(folder / name):
                    # The new name claims it: of several processes that tidy at once, one goes on.
                    claimed = f"{_host_prefix()}{os.getpid()}-{os.urandom(6).hex()}"
                    _discard((folder / name).rename(folder / claimed))


def _host_prefix() -> str:
    return f"{PREFIX}{re.sub(r'[^A-Za-z0-9.-]', '_', socket.gethostname())}+"


def _is_orphan(scratch: Path) -> bool:
    facts = scratch.lstat()
    if facts.st_uid != os.getuid() or scratch.is_symlink():
        return False
    if time.time() - facts.st_mtime > _ABANDONED_AFTER_S:
        return True
    if owner := re.match(rf"{re.escape(_host_prefix())}([1-9]\d{{0,8}})-", scratch.name):
        try:
            os.kill(int(owner[1]), 0)
        except OSError:  # it has ended, or its number is now another user's
            return True
    return False


def _discard(scratch: Path) -> None:
    try:
        moves = json.loads((scratch / _JOURNAL).read_text())
    except (FileNotFoundError, ValueError):  # a journal that is cut off comes before the first move
        moves = []
    for source, destination in reversed(moves):
        if not os.path.lexists(scratch / source) and os.path.lexists(scratch / destination):
            (scratch / destination).rename(scratch / source)
    # With its folder half removed, the journal would tell of moves that were never made.
    (scratch / _JOURNAL).unlink(missing_ok=True)
    shutil.rmtree(scratch, ignore_errors=True)
