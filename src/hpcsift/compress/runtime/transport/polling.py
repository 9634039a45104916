"""The transfers that are under way in this process. There is no thread: whoever waits moves them all along."""

import itertools
import os
import threading
import time
from collections import OrderedDict
from collections.abc import Callable
from typing import Protocol

# Of many transfers each turn polls this many, so that a call's cost does not grow with their number.
_TURN = 16
# A program that tests again this soon is waiting, and not working in between.
_STILL_WAITING_S = 1e-3


class Transfer(Protocol):
    def poll(self) -> bool:
        """Do what can be done without waiting, under the `lock`, and say whether it is over."""


# Held for any step on shared state, and never while blocked in MPI.
lock = threading.RLock()
flights: OrderedDict[Transfer, None] = OrderedDict()
receives: OrderedDict[Transfer, None] = OrderedDict()


class Attention:
    """A clock that runs only while the program waits for messages, so that its work is not taken for a slow link."""

    def __init__(self) -> None:
        self._total = self._since = 0.0
        self._waiters = 0

    def now(self) -> float:
        return self._total + self.present_wait_s()

    def present_wait_s(self) -> float:
        return time.perf_counter() - self._since if self._waiters else 0.0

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
                self._total += now - self._since
                self._since = now

    def testing(self) -> "Attention":
        with lock:
            if not self._waiters and (gap := time.perf_counter() - self._since) < _STILL_WAITING_S:
                self._total += gap
        return self


attention = Attention()


def advance(transfers: OrderedDict[Transfer, None]) -> None:
    with lock:
        for transfer in list(itertools.islice(transfers, _TURN)):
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
