"""What a command says beside its answer. It goes to stderr: stdout belongs to the answer, or to a user's program."""

import contextlib
import sys

from hpcsift.core.words import printable


def tell(text: str) -> None:
    """A full disk or a closed pipe behind stderr must not cost a program's exit code."""
    with contextlib.suppress(OSError):
        print(text, file=sys.stderr, flush=True)


def warn(message: str) -> None:
    tell(f"warning: {printable(message)}")


def fail(message: str) -> None:
    tell(f"error: {printable(message)}")
