"""The ranks that tune together. Without a communicator there is one."""

import sys
import traceback
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from hpcsift.core.arrays import Floats
from hpcsift.core.errors import Error, UsageError

Value = TypeVar("Value")
# More ranks are taken together by their slowest, which bounds what is sent and kept.
MOST_ROWS = 16


class Ranks:
    def __init__(self, comm: Any) -> None:
        self.size: int = 1 if comm is None else comm.Get_size()
        self.rank: int = 0 if comm is None else comm.Get_rank()
        self.rows = min(self.size, MOST_ROWS)
        self._comm = comm

    def everyones(self, compute: Callable[[], Value]) -> list[Value]:
        """Each rank's value. If one fails to compute it, all raise, so that none is left waiting."""
        if self.size == 1:
            return [compute()]
        try:
            own: tuple[Value | None, str | None] = compute(), None
        except Exception as error:
            own = None, str(error) if isinstance(error, Error) else repr(error)
        shared = self._comm.allgather(own)
        for rank, (_, problem) in enumerate(shared):
            if problem:
                raise UsageError(f"on rank {rank}: {problem}")
        return [value for value, _ in shared]

    def agreed(self, what: str, compute: Callable[[], Value]) -> Value:
        values = self.everyones(compute)
        if (other := next((rank for rank, value in enumerate(values) if value != values[0]), None)) is not None:
            raise UsageError(
                f"the ranks must have the same {what}. Rank 0 has {values[0]}, rank {other} {values[other]}."
            )
        return values[0]

    def times(self, own: list[float]) -> Floats:
        """Everybody's, as [row, call]."""
        if self.size == 1:
            return np.array([own])
        from mpi4py import MPI

        rows = np.zeros((self.rows, len(own)))
        rows[self.rank * self.rows // self.size] = own
        self._comm.Allreduce(MPI.IN_PLACE, rows, MPI.MAX)
        return rows

    def from_first(self, compute: Callable[[], Value]) -> Value:
        """Rank 0 decides for all: on unlike processors the same sums may differ in their last bit."""
        if self.size == 1:
            return compute()
        value: Value = self._comm.bcast(compute() if self.rank == 0 else None)
        return value

    def abandon(self, what: str) -> None:
        """While an exception is handled: end the job, since the other ranks would wait for this one for ever."""
        if self.size > 1:
            message = f"hpcsift: {what} failed on rank {self.rank}, so the job is ended.\n"
            print(traceback.format_exc() + message, end="", file=sys.stderr, flush=True)
            self._comm.Abort(1)
