"""The time of one shell command: by the clock, as it prints it, or from a rate that it prints."""

import os
import re
import tempfile
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import IO

from hpcsift.core.errors import InputError, UsageError
from hpcsift.core.units import Quantity, parse_duration
from hpcsift.core.words import shorten
from hpcsift.pick.quantities import Measure
from hpcsift.pick.record.failures import cause
from hpcsift.pick.record.printed import Failed, printed_time
from hpcsift.pick.record.printed_rates import factor_between, printed_rate
from hpcsift.recording.running import Launch
from hpcsift.recording.stopwatch import timed

# A program prints its time near its end, and may print gigabytes before.
_TAIL_BYTES = 2**20
# So many reads from a pipe hold at least as many lines, and at most 16 MiB.
_KEPT_READS = 256
# A daemon that the command left behind may hold the pipe open for ever.
_DRAINING_S = 0.5


class OutOfTime(Exception):
    """The command was ended at its limit."""


class Timer:
    """Times commands, all in the same way. The first rate that it reads sets `rate_unit`."""

    def __init__(self, time_from: str | None = None, rate_from: str | None = None) -> None:
        if time_from is not None and rate_from is not None:
            raise UsageError("give --time-from or --rate-from, not both.")
        self._time_pattern = None if time_from is None else time_pattern(time_from)
        self._rate_pattern = None if rate_from is None else _pattern(rate_from, "--rate-from")
        self.rate_unit: str | None = None

    def seconds(self, command: str, limit_s: float | None = None, is_warm_up: bool = False) -> float:
        """Of one run, or of one unit of a rate's work."""
        if self._time_pattern:
            _, output = time_and_output(command, limit_s)
            return printed_time(self._time_pattern, output)
        if self._rate_pattern:
            _, output = time_and_output(command, limit_s)
            return self._seconds_of(*printed_rate(self._rate_pattern, output))
        # Reading the output costs time, so it is done only when the time does not count.
        return _execute(command, limit_s, reads_stdout=is_warm_up)

    def _seconds_of(self, rate: float, unit: str) -> float:
        if self.rate_unit is None:
            self.rate_unit = unit
        factor = factor_between(unit, self.rate_unit)
        if factor is None:
            units = " and ".join(sorted(repr(name) if name else "no unit" for name in (unit, self.rate_unit)))
            raise InputError(f"--rate-from finds rates with {units}, which cannot be compared. Match only one.")
        return Measure(self.rate_unit).shown(rate * factor)


def check_is_text(command: str) -> None:
    """Bytes that are no text reach Python as halves of surrogate pairs, which no result can hold."""
    if re.search("[\ud800-\udfff]", command):
        raise UsageError(f"the command {shorten(command, 80)!r} is not UTF-8. Put it in a script, and time that.")


def time_pattern(expression: str) -> re.Pattern[str]:
    return _pattern(expression, "--time-from")


def _pattern(expression: str, flag: str) -> re.Pattern[str]:
    try:
        pattern = re.compile(expression, re.MULTILINE)
    except re.error as error:
        raise UsageError(f"{flag} is not a regular expression: {error}.") from error
    if not pattern.groups:
        raise UsageError(rf"{flag} needs parentheses around the number, as in 'result: ([\d.]+)'.")
    return pattern


def _execute(command: str, limit_s: float | None, reads_stdout: bool = True) -> float:
    """Its seconds by the clock. Its output serves only to explain a failure, which LAMMPS does on stdout."""
    last_reads: deque[bytes] = deque(maxlen=_KEPT_READS)
    with tempfile.TemporaryFile() as errors:
        with _pipe_into(last_reads) if reads_stdout else nullcontext() as stdout:
            outcome = timed(command, stdout=stdout, stderr=errors, limit_s=limit_s)
        if outcome is None:
            raise OutOfTime
        if outcome.code:
            printed = b"".join(list(last_reads))
            text = "" if b"\0" in printed else printed.decode(errors="replace")
            raise Failed(cause(outcome.code, f"{text}\n{_tail(errors)}"))
    return outcome.time_s


def run_untimed(command: str | None, flag: str, deadline: float) -> None:
    """The command of --prepare or --check, if there is one."""
    if not command:
        return
    try:
        _execute(command, time_left(deadline))
    except Failed as failure:
        raise Failed(f"its {flag} ended with {failure}") from None


def parse_budget(budget: Quantity) -> float:
    budget_s = parse_duration(budget, "--budget")
    if not budget_s:
        raise UsageError("--budget must be above 0.")
    return budget_s


def time_left(deadline: float) -> float:
    left_s = deadline - time.monotonic()
    if left_s <= 0:
        raise OutOfTime
    return left_s


@contextmanager
def _pipe_into(reads: deque[bytes]) -> Iterator[IO[bytes]]:
    """A file would have to hold all of the output."""
    reading_end, writing_end = os.pipe()

    def drain() -> None:
        while data := os.read(reading_end, 2**16):
            reads.append(data)
        os.close(reading_end)

    reader = threading.Thread(target=drain, daemon=True)
    reader.start()
    with os.fdopen(writing_end, "wb") as pipe:
        yield pipe
    reader.join(_DRAINING_S)


def time_and_output(command: str | Launch, limit_s: float | None, stdin: IO[bytes] | None = None) -> tuple[float, str]:
    """Its seconds by the clock, and the end of what it printed."""
    with tempfile.TemporaryFile() as printed:
        outcome = timed(command, stdout=printed, stderr=printed, limit_s=limit_s, stdin=stdin)
        if outcome is None:
            raise OutOfTime
        output = _tail(printed)
    if outcome.code:
        raise Failed(cause(outcome.code, output))
    return outcome.time_s, output


def _tail(file: IO[bytes]) -> str:
    """The end of what a command printed into the file."""
    size = file.seek(0, os.SEEK_END)
    file.seek(max(0, size - _TAIL_BYTES))
    return file.read().decode(errors="replace")
