"""Asking a tool, such as a compiler or a launcher, for its output."""

import subprocess
from collections.abc import Sequence

from hpcsift.core.errors import MissingToolError
from hpcsift.recording import environment


def ask(command: Sequence[str], text: str = "", timeout_s: float | None = None) -> subprocess.CompletedProcess[str]:
    """Run a tool to its end with `text` as its input. An exit code other than 0 is the caller's to judge."""
    try:
        return subprocess.run(
            command,
            input=text,
            env=environment.given(),
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout_s,
        )
    except OSError as error:
        raise MissingToolError(f"{command[0]} cannot be started: {error.strerror}.") from error
    except subprocess.TimeoutExpired as error:
        raise MissingToolError(f"{command[0]} did not answer within {timeout_s:g} s.") from error
