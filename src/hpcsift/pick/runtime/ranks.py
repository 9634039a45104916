"""The ranks that tune together. Without a communicator there is one."""

import os
import sys
import time
import traceback
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from hpcsift.core.arrays import Floats
from hpcsift.core.errors import Error, UsageError

Value = TypeVar("Value")
# With more ranks, neighbours share a row of times and count as their slowest. That bounds what is sent and kept.
MOST_ROWS = 16
# On an abort, a launcher may drop the output that it has not passed on yet. MPICH's does.
LAST_WORDS_S = 1.0


class Ranks:
    def __init__(self, comm: Any) -> None:
        self.size: int = 1 if comm is None else comm.Get_size()
        self.rank: int = 0 if comm is None else comm.Get_rank()
        self.rows = min(self.size, MOST_ROWS)
        self._comm = comm

    def first_rank_of(self, row: int) -> int:
        return (row * self.size + self.rows - 1) // self.rows

    def gathered(self, compute: Callable[[], Value]) -> list[Value]:
        """Each rank's value. If one fails to compute it, all raise, so that none is left waiting."""
        if self.size == 1:
            return [compute()]
        own_value = None
        own_problem = None
        try:
            own_value = compute()
        except Error as error:
            own_problem = str(error)
        except Exception as error:
            own_problem = repr(error)
        values = []
        for rank, (value, problem) in enumerate(self._comm.allgather((own_value, own_problem))):
            if problem:
                raise UsageError(f"on rank {rank}: {problem}")
            values.append(value)
        return values

    def agreed(self, what: str, compute: Callable[[], Value]) -> Value:
        """The value that every rank computes. If they differ, all raise."""
        values = self.gathered(compute)
        for rank, value in enumerate(values):
            if value != values[0]:
                raise UsageError(f"the ranks must have the same {what}. Rank 0 has {values[0]}, rank {rank} {value}.")
        return values[0]

    def times(self, own: list[float]) -> Floats:
        """The times of all ranks, as [row, call]."""
        if self.size == 1:
            return np.array([own])
        from mpi4py import MPI

        times = np.zeros((self.rows, len(own)))
        own_row = self.rank * self.rows // self.size
        times[own_row] = own
        self._comm.Allreduce(MPI.IN_PLACE, times, MPI.MAX)
        return times

    def from_first(self, compute: Callable[[], Value]) -> Value:
        """Rank 0 decides for all, since on different processors the same sums may differ in their last bit."""
        if self.size == 1:
            return compute()
        value: Value = self._comm.bcast(compute() if self.rank == 0 else None)
        return value

    def abort(self, what: str) -> None:
        """Print the exception being handled and end the job, since the other ranks would wait for this one for ever."""
        if self.size == 1:
            return
        message = f"hpcsift: {what} failed on rank {self.rank}, so the job is ended.\n"
        try:
            print(traceback.format_exc() + message, end="", file=sys.stderr, flush=True)
            sys.stdout.flush()
            time.sleep(LAST_WORDS_S)
        finally:
            self._comm.Abort(1)
            # MPICH 5 returns from Abort, and the program must not go on until it is killed.
            os._exit(1)
