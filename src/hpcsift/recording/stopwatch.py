"""Timing a command. It runs in a process group of its own, so that all of it can be ended at a limit."""

import math
import os
import signal
import subprocess
import threading
import time
from typing import IO, NamedTuple

from hpcsift.recording import environment, signals
from hpcsift.recording.running import Launch

# These end the timing as well as the command.
_ENDING = (signal.SIGHUP, signal.SIGQUIT, signal.SIGTERM)
# mpiexec and srun need a moment to end their ranks.
_GRACE_S = 2.0
_POLL_S = 0.1


class Timed(NamedTuple):
    code: int  # minus the signal's number if one ended it
    time_s: float


def timed(
    command: str | Launch,
    stdout: IO[bytes] | None,
    stderr: IO[bytes],
    limit_s: float | None,
    stdin: IO[bytes] | None = None,
) -> Timed | None:
    """None if the command was ended at the limit. A text is run by the shell. Without `stdout`, output is discarded.

    A signal to our process or group reaches the command once. If it is one that ends a program, it then takes its
    course here too.
    """
    if isinstance(command, str):
        command = Launch(["/bin/sh", "-c", command], environment.given())
    started = time.perf_counter()
    child = subprocess.Popen(
        command.words,
        env=command.variables,
        stdin=stdin or subprocess.DEVNULL,
        stdout=stdout or subprocess.DEVNULL,
        stderr=stderr,
        process_group=0,
    )
    watched = _Watched(child)
    try:
        with signals.caught(_signals_to_pass_on(), watched.pass_on):
            watched.wait(until=math.inf if limit_s is None else started + limit_s)
            ended = watched.ended
    except KeyboardInterrupt:
        watched.pass_on(signal.SIGINT)
        raise
    finally:
        watched.end()
    for number in watched.passed_on:
        if number in _ENDING:
            signal.raise_signal(number)
    return None if ended is None else Timed(child.returncode, ended - started)


def _signals_to_pass_on() -> list[int]:
    """Ctrl-C arrives as an exception. The timers are left to the Python program that called us."""
    numbers = (*_ENDING, signal.SIGUSR1, signal.SIGUSR2)
    return [number for number in numbers if signal.getsignal(number) != signal.SIG_IGN]


class _Watched:
    """A thread waits for the child. Popen's timeout would round the time, and under the signal handler that polars
    installs a blocking wait does not see Ctrl-C.
    """

    def __init__(self, child: subprocess.Popen[bytes]) -> None:
        self.ended: float | None = None
        self.passed_on: list[int] = []
        self._child = child
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def pass_on(self, number: int) -> None:
        self.passed_on.append(number)
        self._send(number)

    def wait(self, until: float) -> None:
        while self.ended is None and time.perf_counter() < until and not self._was_sent(_ENDING):
            self._watcher.join(_POLL_S)

    def end(self) -> None:
        """Unless it ended by itself, the command has a moment to act on a signal. Then all that is left is killed."""
        if not self._was_sent((*_ENDING, signal.SIGINT)):
            if self.ended is not None:
                return
            self._send(signal.SIGTERM)
        deadline = time.monotonic() + _GRACE_S
        # The shell may be gone while a program that it started still cleans up.
        while self._send(0) and time.monotonic() < deadline:
            time.sleep(_POLL_S / 10)
        self._send(signal.SIGKILL)
        self._watcher.join(_GRACE_S)

    def _send(self, number: int) -> bool:
        """Whether any process of the command was left to get the signal."""
        try:
            os.killpg(self._child.pid, number)
        except (ProcessLookupError, PermissionError):
            return False
        return True

    def _was_sent(self, numbers: tuple[int, ...]) -> bool:
        return any(number in numbers for number in self.passed_on)

    def _watch(self) -> None:
        self._child.wait()
        self.ended = time.perf_counter()
