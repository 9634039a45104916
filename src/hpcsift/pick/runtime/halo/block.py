"""One rank's part of the grid, and the MPI objects that are made for it."""

from collections.abc import Sequence
from typing import Any, Literal, TypeVar

from mpi4py import MPI

from hpcsift.core.arrays import Array
from hpcsift.pick.runtime.halo.geometry import Grid, Shift

Handle = TypeVar("Handle")
# Cells are only copied, so any type of their size will do.
_TYPE_BY_SIZE = {1: MPI.INT8_T, 2: MPI.INT16_T, 4: MPI.INT32_T, 8: MPI.INT64_T}


class Block:
    """Making it is collective, since it exchanges on a duplicate of the communicator."""

    def __init__(self, comm: MPI.Cartcomm, field: Array, grid: Grid, order: Literal["C", "F"]) -> None:
        # A subclass such as `compress.Comm` would duplicate itself, and its requests are not MPI's own.
        self.comm = MPI.Cartcomm(comm).Dup()
        self.rank = self.comm.Get_rank()
        self.field = field
        self.grid = grid
        self.order = order
        # Types, groups and requests, which a rank may free by itself.
        self.local: list[Any] = []
        # Windows and communicators, which all ranks must free together.
        self.shared: list[Any] = [self.comm]
        self._windows: dict[tuple[int, ...], MPI.Win] = {}
        if field.itemsize in _TYPE_BY_SIZE:
            self.cell_type = _TYPE_BY_SIZE[field.itemsize]
        else:
            self.cell_type = self.kept(MPI.BYTE.Create_contiguous(field.itemsize).Commit())

    def kept(self, handle: Handle) -> Handle:
        """Note a local object, to be freed with the block."""
        self.local.append(handle)
        return handle

    def window(self, memory: Array, shifts: Sequence[Shift]) -> MPI.Win:
        """A window on the memory. Each set of shifts has its own, so that a window's peers never change.

        MPICH counts a window's posts without their senders: an early one from the next stage's peer hangs `Start`.
        """
        key = (id(memory), *(shift.number for shift in shifts))
        if key not in self._windows:
            self._windows[key] = MPI.Win.Create(memory, comm=self.comm)
            self.shared.append(self._windows[key])
        return self._windows[key]

    def can_make_windows(self) -> bool:
        """Try one, on all ranks together. Some libraries have none on some networks, as Open MPI 4 on TCP."""
        programs_handler = self.comm.Get_errhandler()
        self.comm.Set_errhandler(MPI.ERRORS_RETURN)
        try:
            window = MPI.Win.Create(bytearray(8), comm=self.comm)
        except MPI.Exception:
            window = MPI.WIN_NULL
        self.comm.Set_errhandler(programs_handler)
        programs_handler.Free()
        on_all_ranks = all(self.comm.allgather(bool(window)))
        # Freeing is collective, so a window that only some ranks have is left to the end of MPI.
        if on_all_ranks:
            window.Free()
        return on_all_ranks

    def free_local(self) -> None:
        _free(self.local)

    def free_shared(self) -> None:
        _free(self.shared)


def _free(handles: list[Any]) -> None:
    while handles and not MPI.Is_finalized():
        handles.pop().Free()
