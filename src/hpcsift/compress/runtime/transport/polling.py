"""The transfers that are under way in this process. There is no thread: whoever waits moves them all along."""

import itertools
import os
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from typing import Protocol

# Each turn polls at most this many transfers, so that a call's cost does not grow with their number.
_POLLS_PER_TURN = 16
# A program that tests again this soon is waiting, and not working in between.
_STILL_WAITING_S = 1e-3


class Transfer(Protocol):
    def poll(self) -> bool:
        """Do what can be done without waiting, under the `lock`, and say whether it is over."""


# It is held for any step on shared state, and never while blocked in MPI.
lock = threading.RLock()
# The unfinished sends and receives. Each is an ordered set, with the transfer whose turn is next at its front.
flights: OrderedDict[Transfer, None] = OrderedDict()
receives: OrderedDict[Transfer, None] = OrderedDict()


class Attention:
    """A clock that runs only while the program waits for messages, so that its work is not taken for a slow link.

    A wait is a `with` block on it. Several threads may be inside one at once.
    """

    def __init__(self) -> None:
        self._total_s = 0.0
        # When the present wait began, or else when the last one ended.
        self._since = 0.0
        self._waiters = 0

    def now(self) -> float:
        return self._total_s + self.present_wait_s()

    def present_wait_s(self) -> float:
        if not self._waiters:
            return 0.0
        return time.perf_counter() - self._since

    def __enter__(self) -> None:
        with lock:
            if not self._waiters:
                self._since = time.perf_counter()
            self._waiters += 1

    def __exit__(self, *_: object) -> None:
        with lock:
            self._waiters -= 1
            if not self._waiters:
                now = time.perf_counter()
                self._total_s += now - self._since
                self._since = now

    def testing(self) -> "Attention":
        """The clock for a test of a request. A short gap since the last one counts as waiting too."""
        with lock:
            if not self._waiters:
                gap_s = time.perf_counter() - self._since
                if gap_s < _STILL_WAITING_S:
                    self._total_s += gap_s
        return self


attention = Attention()


def advance(transfers: OrderedDict[Transfer, None]) -> None:
    with lock:
        for transfer in list(itertools.islice(transfers, _POLLS_PER_TURN)):
            if transfer.poll():
                transfers.pop(transfer, None)
            else:
                transfers.move_to_end(transfer)


def advance_all() -> None:
    if receives:
        advance(receives)
    if flights:
        advance(flights)


def wait_until(done: Callable[[], object]) -> None:
    with attention:
        while True:
            with lock:
                if done():
                    return
                advance_all()
            os.sched_yield()  # with more ranks than cores, the one that we wait for may need this core
