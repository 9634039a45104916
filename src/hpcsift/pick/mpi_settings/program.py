"""One run of the user's program, with some settings in its environment."""

import fcntl
import os
import re
import stat
import sys
import termios
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from hpcsift.core.errors import UsageError
from hpcsift.core.words import shorten
from hpcsift.pick.record.printed import Failed, printed_time
from hpcsift.pick.record.shell import OutOfTime, run_untimed, time_and_output, time_left
from hpcsift.recording.preloading import Preload
from hpcsift.recording.running import Launch

_STDIN = 0
_OWN_INPUT = Path("/dev/stdin")
# A job script that goes on after its launcher hides the exit code, and a run that crashes early would be the fastest.
# A launcher may lose its message, so `run_to_its_end` checks the winner once more.
_FAILED_LAUNCH = re.compile(
    r"MPI_ABORT was invoked|exited on signal|exited with non-zero status|MPI_ERRORS_ARE_FATAL"  # Open MPI
    r"|Abort\(\d+\)|BAD TERMINATION OF"  # MPICH
    r"|^srun: error: .*tasks? [\d,-]+: "
)


@dataclass(frozen=True)
class Outcome:
    """A run with neither a time nor a failure was ended at its limit.

    Attributes:
        spent_s: What it took of the budget, with its preparation and its check.
        time_s: The time that counts: by the clock, or as the program printed it.
        failure: Why it gave no time.
    """

    spent_s: float
    time_s: float | None = None
    failure: str | None = None


@dataclass(frozen=True)
class Program:
    command: Sequence[str]
    time_pattern: re.Pattern[str] | None = None
    prepare: str | None = None
    check: str | None = None

    def run(self, settings: Mapping[str, str], limit_s: float, preload: Preload | None = None) -> Outcome:
        began = time.monotonic()
        launch = Launch.of(self.command, settings, preload)
        time_s = None
        failure = None
        try:
            time_s = self._time(launch, began + limit_s)
        except Failed as reason:
            failure = str(reason)
        except OutOfTime:
            pass
        return Outcome(time.monotonic() - began, time_s, failure)

    def _time(self, launch: Launch, deadline: float) -> float:
        run_untimed(self.prepare, "--prepare", deadline)
        # A shell's here-document is a file that has no name, but it can still be opened as our input.
        source = _OWN_INPUT if input_file() else Path(os.devnull)
        with source.open("rb") as stdin:
            time_s, output = time_and_output(launch, time_left(deadline), stdin)
        for line in output.splitlines():
            if _FAILED_LAUNCH.search(line):
                raise Failed(f"its launcher reports a failure: {shorten(line.strip(' =*.'), 160)}")
        if self.time_pattern:
            time_s = printed_time(self.time_pattern, output)
            if not time_s:
                raise Failed("--time-from finds a time of 0")
        run_untimed(self.check, "--check", deadline)
        return time_s


def input_file() -> Path | None:
    """The file that our input comes from, as after `< in.lj`. Every run reads it anew."""
    return _OWN_INPUT.resolve() if _input_is(stat.S_IFREG) else None


def check_input() -> None:
    """A program that finds its input empty may end at once and without an error."""
    if not _input_is(stat.S_IFIFO):
        return
    waiting_bytes = int.from_bytes(fcntl.ioctl(_STDIN, termios.FIONREAD, bytes(4)), sys.byteorder)
    if waiting_bytes:
        raise UsageError(
            "the input comes through a pipe, which only one run could read. Give it as `< FILE`, or add `< /dev/null`."
        )


def _input_is(kind: int) -> bool:
    with suppress(OSError):
        return stat.S_IFMT(os.fstat(_STDIN).st_mode) == kind
    return False
