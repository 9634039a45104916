"""Making each signal reach a user's program once.

A signal that is sent to our process alone must be passed on. One that is sent to the whole process group, as by Ctrl-C,
or to every process of a job, as by a batch system, has reached the program already. The kernel does not say which kind
arrived. So a witness stands by in our group: an idle process that blocks the signals. If a signal is pending there too,
it went to everybody.
"""

import contextlib
import os
import queue
import re
import signal
import subprocess
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

# Those that users, launchers and batch systems send to end a program, or to make it write a checkpoint.
PASSED_ON = (
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGUSR1,
    signal.SIGUSR2,
    signal.SIGALRM,
    signal.SIGTERM,
    signal.SIGURG,
    signal.SIGXCPU,
    *range(signal.SIGRTMIN, signal.SIGRTMAX + 1),
)
# A batch system signals a job's processes one after the other, so the witness may be reached a moment after us.
_WITNESS_WAIT_S = 0.1
_WITNESS_POLL_S = 0.005
# So often the witness is looked at while no signal arrives.
_IDLE_POLL_S = 0.5
# A thread's usual stack is as large as `ulimit -s`, which jobs raise to gigabytes.
_STACK_BYTES = 512 * 1024


@contextlib.contextmanager
def caught(numbers: Iterable[int], handle: Callable[[int], object]) -> Iterator[None]:
    """Within the block these signals go to `handle`. Only the main thread can catch any, so in another nothing does."""
    before = {}
    try:
        if threading.current_thread() is threading.main_thread():
            for number in numbers:
                # A handler that C code installed cannot be put back.
                if signal.getsignal(number) is not None:
                    before[number] = signal.signal(number, lambda arrived, _frame: handle(arrived))
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


class _Arrival(NamedTuple):
    number: int
    time_s: float


def run_passing_on(start: Callable[[], subprocess.Popen[bytes]]) -> int:
    """Start a child in our own process group, and wait for it. Returns Popen's exit code.

    The handlers and the witness are there first, since a program may signal its group as its first act. A thread does
    the work, since one handler may interrupt another.
    """
    arrivals: queue.SimpleQueue[_Arrival | None] = queue.SimpleQueue()
    with caught(PASSED_ON, lambda number: arrivals.put(_Arrival(number, time.monotonic()))), _Witness() as witness:
        started_s = time.monotonic()
        child = start()
        messenger = _started_thread(lambda: _pass_on(arrivals, child, started_s, witness))
        if messenger is None:
            with caught(PASSED_ON, child.send_signal):
                return child.wait()
        try:
            return child.wait()
        finally:
            arrivals.put(None)
            messenger.join()


def _started_thread(work: Callable[[], None]) -> threading.Thread | None:
    """None if a limit on memory or on processes leaves no room for one."""
    thread = threading.Thread(target=work, daemon=True)
    usual_stack_bytes = threading.stack_size(_STACK_BYTES)
    try:
        thread.start()
    except RuntimeError:
        return None
    finally:
        threading.stack_size(usual_stack_bytes)
    return thread


def _pass_on(
    arrivals: queue.SimpleQueue[_Arrival | None], child: subprocess.Popen[bytes], started_s: float, witness: "_Witness"
) -> None:
    while True:
        try:
            arrival = arrivals.get(timeout=_IDLE_POLL_S)
        except queue.Empty:
            witness.keep_up(stand_apart=_has_taken_a_group_of_its_own(child))
            continue
        if arrival is None:
            return
        stands_like_the_child = witness.stands_apart == _has_taken_a_group_of_its_own(child)
        child_has_it = witness.saw(arrival) and stands_like_the_child and arrival.time_s > started_s
        if not child_has_it:
            child.send_signal(arrival.number)


def _has_taken_a_group_of_its_own(child: subprocess.Popen[bytes]) -> bool:
    """As `timeout` does. Started in our place as the group's leader, it would have stayed in the group."""
    try:
        return os.getpgrp() == os.getpid() and os.getpgid(child.pid) != os.getpgrp()
    except ProcessLookupError:
        return False


class _Witness:
    """It is `cat` and no fork of ours, so that a signal sent to all processes named hpcsift or python misses it."""

    def __init__(self) -> None:
        # Like a child that has left our group, it then gets only what is sent to every process.
        self.stands_apart = False
        self._process = self._start()
        # For each signal that it got, the time up to which our own copies of that signal may arrive.
        self._seen_until: dict[int, float] = {}

    def __enter__(self) -> "_Witness":
        return self

    def __exit__(self, *_: object) -> None:
        self._dismiss()

    def saw(self, arrival: _Arrival) -> bool:
        if arrival.time_s <= self._seen_until.get(arrival.number, 0):
            return True
        while arrival.number not in self._pending():
            if time.monotonic() > arrival.time_s + _WITNESS_WAIT_S:
                return False
            time.sleep(_WITNESS_POLL_S)
        self._replace()
        self._seen_until[arrival.number] = time.monotonic()
        return True

    def keep_up(self, stand_apart: bool) -> None:
        """A signal that reached the witness and not us must not be taken for the next one."""
        if stand_apart != self.stands_apart or self._pending():
            self.stands_apart = stand_apart
            self._replace()

    def _dismiss(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.communicate()

    def _replace(self) -> None:
        """A pending signal cannot be cleared from outside, so a new witness takes over."""
        successor = self._start()
        for number in self._pending():
            self._seen_until[number] = time.monotonic() + _WITNESS_WAIT_S
        self._dismiss()
        self._process = successor

    def _pending(self) -> set[int]:
        if self._process is None:
            return set()
        try:
            status = Path(f"/proc/{self._process.pid}/status").read_text()
        except OSError:
            return set()
        found = re.search(r"^ShdPnd:\s*(\w+)", status, re.MULTILINE)
        mask = int(found[1], 16) if found else 0
        return {number for number in PASSED_ON if mask >> (number - 1) & 1}

    def _start(self) -> subprocess.Popen[bytes] | None:
        """It reads from a pipe of ours, and so ends with us. Without a witness every signal is passed on."""
        # It inherits this thread's mask.
        before = signal.pthread_sigmask(signal.SIG_BLOCK, PASSED_ON)
        try:
            return subprocess.Popen(
                ["cat"],
                env={"PATH": os.pathsep.join([os.defpath, os.environ.get("PATH", "")])},
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                process_group=0 if self.stands_apart else None,
            )
        except OSError:
            return None
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, before)
