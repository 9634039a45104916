"""The exit code of a user's program, as a shell gives it."""

import signal


class _Interrupted(int):
    """130, of a program that Ctrl-C ended. A shell leaves its loop or script only if its child ended so."""


def exit_code(returncode: int) -> int:
    """From Popen's, which is minus the number of the signal that ended the program."""
    if returncode == -signal.SIGINT:
        return _Interrupted(128 + signal.SIGINT)
    return 128 - returncode if returncode < 0 else returncode


def was_interrupted(code: int) -> bool:
    return isinstance(code, _Interrupted)
