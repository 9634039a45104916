"""The time of one shell command: by the clock, or as it prints it."""

import os
import re
import tempfile
from typing import IO

from hpcsift.core.errors import UsageError
from hpcsift.pick.record.failures import cause
from hpcsift.pick.record.printed import Failed, printed_time
from hpcsift.recording.stopwatch import timed

# A program prints its time near its end, and may print gigabytes before.
_TAIL_BYTES = 2**20


def time_pattern(expression: str) -> re.Pattern[str]:
    try:
        pattern = re.compile(expression, re.MULTILINE)
    except re.error as error:
        raise UsageError(f"--time-from is not a regular expression: {error}.") from error
    if not pattern.groups:
        raise UsageError(r"--time-from needs parentheses around the number, as in 'took ([\d.]+)'.")
    return pattern


def measure(command: str, pattern: re.Pattern[str] | None, limit_s: float | None) -> float | None:
    """Its seconds, or None if it was ended at the limit."""
    with tempfile.TemporaryFile() as printed:
        outcome = timed(command, stdout=printed if pattern else None, stderr=printed, limit_s=limit_s)
        if outcome is None:
            return None
        if outcome.code:
            raise Failed(cause(outcome.code, tail(printed)))
        if pattern is None:
            return outcome.time_s
        return printed_time(pattern, tail(printed))


def tail(file: IO[bytes]) -> str:
    """The end of what a command printed into the file."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(0, size - _TAIL_BYTES))
    return file.read().decode(errors="replace")
