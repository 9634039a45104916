"""Timing one shell command."""

import contextlib
import math
import os
import re
import signal
import subprocess
import tempfile
import threading
import time
from typing import IO

from hpcsift.core.errors import UsageError
from hpcsift.core.files.opening import decode
from hpcsift.core.words import shorten
from hpcsift.pick.record.printed import Failed, printed_time
from hpcsift.recording import environment

# A program prints its time near its end, and may print gigabytes before.
_TAIL_BYTES = 2**20
# mpiexec and srun need a moment to end their ranks.
_GRACE_S = 2.0
_POLL_S = 0.1


def time_pattern(expression: str) -> re.Pattern[str]:
    try:
        pattern = re.compile(expression, re.MULTILINE)
    except re.error as error:
        raise UsageError(f"--time-from is not a regular expression: {error}.") from error
    if not pattern.groups:
        raise UsageError(r"--time-from needs parentheses around the number, as in 'took ([\d.]+)'.")
    return pattern


def measure(command: str, pattern: re.Pattern[str] | None, limit_s: float | None) -> float | None:
    """Its seconds, by the clock or as it prints them. None if it was ended at the limit."""
    with tempfile.TemporaryFile() as printed:
        started = time.perf_counter()
        stdout = printed if pattern else subprocess.DEVNULL
        child = subprocess.Popen(
            command,
            shell=True,
            env=environment.given(),
            stdin=subprocess.DEVNULL,
            stdout=stdout,
            stderr=printed,
            process_group=0,
        )
        try:
            ended = _wait(child, started + (math.inf if limit_s is None else limit_s))
        finally:
            if child.returncode is None:
                _end(child)
        if ended is None:
            return None
        code, elapsed = child.returncode, ended - started
        if code:
            said = _tail(printed).strip().rpartition("\n")[2]
            how = f"exit code {code}" if code > 0 else f"signal {-code}"
            raise Failed(how + (f": {shorten(said, 160)}" if said else ""))
        return printed_time(pattern, _tail(printed)) if pattern else elapsed


def _wait(child: subprocess.Popen[bytes], deadline: float) -> float | None:
    """When it ended, or None at the deadline.

    A thread waits for it, since Popen's timeout would round the time, and since under the signal handler that polars
    installs a blocking wait does not see Ctrl-C.
    """
    ended: list[float] = []

    def watch() -> None:
        child.wait()
        ended.append(time.perf_counter())

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    while not ended and time.perf_counter() < deadline:
        watcher.join(_POLL_S)
    return ended[0] if ended else None


def _end(child: subprocess.Popen[bytes]) -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(child.pid, number)
        with contextlib.suppress(subprocess.TimeoutExpired):
            child.wait(_GRACE_S)


def _tail(file: IO[bytes]) -> str:
    file.seek(max(0, file.seek(0, os.SEEK_END) - _TAIL_BYTES))
    return decode(file.read())
