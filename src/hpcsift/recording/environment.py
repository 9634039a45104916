"""The environment that a user's program gets: the one that hpcsift was started with.

Our own process has another. It limits its libraries' thread pools, some libraries set variables as they are imported,
and Python sets LC_CTYPE where the locale is C.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_kept: dict[str, str] | None = None


def given() -> dict[str, str]:
    """The variables that the command was started with. Called from a user's own Python, the present ones."""
    return dict(os.environ if _kept is None else _kept)


@contextmanager
def kept() -> Iterator[None]:
    """What the block sets in `os.environ` reaches no user's program, and is undone at its end."""
    global _kept
    outer = _kept
    before = dict(os.environ)
    _kept = given()
    try:
        yield
    finally:
        _kept = outer
        for name in os.environ.keys() - before.keys():
            del os.environ[name]
        os.environ.update(before)


def undo_locale_coercion() -> None:
    """Python exports LC_CTYPE=C.UTF-8 before any code of ours runs (PEP 538). The kernel still has the original."""
    try:
        entries = Path("/proc/self/environ").read_bytes().split(b"\0")
    except OSError:
        return
    os.environ.pop("LC_CTYPE", None)
    for entry in entries:
        name, _, value = entry.partition(b"=")
        if name == b"LC_CTYPE":
            os.environb[name] = value
