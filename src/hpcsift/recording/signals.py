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


@contextlib.contextmanager
def passed_on_to(child: subprocess.Popen[bytes]) -> Iterator[None]:
    """For a child in our own process group. A thread does the work, since a handler may interrupt another."""
    arrived: queue.SimpleQueue[int | None] = queue.SimpleQueue()
    messenger = threading.Thread(target=_pass_on, args=(arrived, child), daemon=True)
    with caught(PASSED_ON, arrived.put):
        messenger.start()
        try:
            yield
        finally:
            arrived.put(None)
            messenger.join()


def _pass_on(arrived: queue.SimpleQueue[int | None], child: subprocess.Popen[bytes]) -> None:
    # The witness inherits this thread's mask.
    signal.pthread_sigmask(signal.SIG_BLOCK, PASSED_ON)
    witness = _Witness()
    while (number := arrived.get()) is not None:
        went_to_everybody = witness.saw(number)
        if not went_to_everybody or _has_taken_a_group_of_its_own(child):
            child.send_signal(number)
    witness.dismiss()


def _has_taken_a_group_of_its_own(child: subprocess.Popen[bytes]) -> bool:
    """As `timeout` does. Started in our place as the group's leader, it would have stayed in the group."""
    try:
        return os.getpgrp() == os.getpid() and os.getpgid(child.pid) != os.getpgrp()
    except ProcessLookupError:
        return False


class _Witness:
    """It is `cat` and no fork of ours, so that a signal sent to all processes named hpcsift or python misses it."""

    def __init__(self) -> None:
        self._process = self._start()
        self._seen: set[int] = set()

    def saw(self, number: int) -> bool:
        deadline = time.monotonic() + _WITNESS_WAIT_S
        while number not in self._seen | self._pending() and time.monotonic() < deadline:
            time.sleep(_WITNESS_POLL_S)
        if number in self._pending():
            self._replace()
        saw_it = number in self._seen
        self._seen.discard(number)
        return saw_it

    def dismiss(self) -> None:
        if self._process is not None:
            self._process.kill()
            self._process.communicate()

    def _replace(self) -> None:
        """A pending signal cannot be cleared from outside, so a new witness takes over."""
        successor = self._start()
        self._seen |= self._pending()
        self.dismiss()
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

    @staticmethod
    def _start() -> subprocess.Popen[bytes] | None:
        """It reads from a pipe of ours, and so ends with us. Without a witness every signal is passed on."""
        try:
            return subprocess.Popen(
                ["cat"],
                env={"PATH": os.pathsep.join([os.defpath, os.environ.get("PATH", "")])},
                stdin=subprocess.PIPE,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
            )
        except OSError:
            return None
