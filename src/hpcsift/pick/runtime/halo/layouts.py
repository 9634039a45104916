"""How a halo's cells are shown to MPI: in place through derived types, or copied into one buffer."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from mpi4py import MPI

from hpcsift.core.arrays import Array
from hpcsift.pick.runtime.halo.geometry import NOBODY, Grid, Shift

Step = Callable[[], object]
# A displacement in the layout's memory, a count and a type.
Place = tuple[int, int, MPI.Datatype]


class Block:
    """One rank's field and communicator, and the MPI objects that were made for them."""

    def __init__(self, comm: MPI.Intracomm, field: Array, grid: Grid, order: str) -> None:
        self.comm, self.field, self.grid, self.rank = comm, field, grid, comm.Get_rank()
        self.in_c_order = order == "C"
        self._windows: dict[tuple[int, ...], MPI.Win] = {}
        self.local: list[Any] = []  # types, groups and requests, which a rank may free by itself
        self.shared: list[Any] = [comm]  # windows and communicators, which all must free together
        known = {1: MPI.INT8_T, 2: MPI.INT16_T, 4: MPI.INT32_T, 8: MPI.INT64_T}
        self.item = known.get(field.itemsize) or self.kept(MPI.BYTE.Create_contiguous(field.itemsize).Commit())

    def kept(self, handle: Any) -> Any:
        self.local.append(handle)
        return handle

    def window(self, memory: Array, shifts: Sequence[Shift]) -> MPI.Win:
        """One for each set of shifts, so that a window's peers never change.

        MPICH counts a window's posts without their senders: an early one from the next stage's peer hangs `Start`.
        """
        key = (id(memory), *(shift.number for shift in shifts))
        if key not in self._windows:
            self.shared.append(self._windows.setdefault(key, MPI.Win.Create(memory, comm=self.comm)))
        return self._windows[key]

    def remote_shifts(self, rank: int) -> list[Shift]:
        axes = (axis for axis, count in enumerate(self.grid.dims) if count > 1)
        return [shift for axis in axes for shift in self.grid.shifts(rank, axis)]


class Layout(Protocol):
    block: Block
    memory: Array

    def place(self, rank: int, number: int, sent: bool) -> Place:
        """Of the cells that a rank sends, or fills, in the shift of this number."""

    def packing(self, shifts: Sequence[Shift]) -> list[Step]: ...

    def unpacking(self, shifts: Sequence[Shift]) -> list[Step]: ...


class Derived:
    def __init__(self, block: Block) -> None:
        self.block, self._order = block, MPI.ORDER_C if block.in_c_order else MPI.ORDER_FORTRAN
        self.memory = block.field.ravel("K").view(np.uint8)

    def place(self, rank: int, number: int, sent: bool) -> Place:
        shift = self.block.grid.shifts(rank, number // 2)[number % 2]
        if not shift.size:
            return 0, 0, self.block.item
        starts = [part.start for part in (shift.sent if sent else shift.filled)]
        kind = self.block.item.Create_subarray(self.block.grid.shapes[rank], shift.shape, starts, self._order)
        return 0, 1, self.block.kept(kind.Commit())

    def packing(self, shifts: Sequence[Shift]) -> list[Step]:
        return []

    unpacking = packing


class Packed:
    """Every shift has two slots, for what it sends and what it fills."""

    def __init__(self, block: Block) -> None:
        self.block = block
        self.memory = np.zeros(
            2 * block.field.itemsize * sum(one.size for one in block.remote_shifts(block.rank)), np.uint8
        )

    def place(self, rank: int, number: int, sent: bool) -> Place:
        shifts = self.block.remote_shifts(rank)
        size = next(shift.size for shift in shifts if shift.number == number)
        before = 2 * sum(shift.size for shift in shifts if shift.number < number) + size * (not sent)
        return before * self.block.field.itemsize, size, self.block.item

    def _slot(self, shift: Shift, sent: bool) -> Array:
        start, field = self.place(self.block.rank, shift.number, sent)[0], self.block.field
        return np.ndarray(shift.shape, field.dtype, self.memory, start, order="C" if self.block.in_c_order else "F")

    def packing(self, shifts: Sequence[Shift]) -> list[Step]:
        field = self.block.field
        return [copying(self._slot(one, True), field[one.sent]) for one in shifts if one.target != NOBODY]

    def unpacking(self, shifts: Sequence[Shift]) -> list[Step]:
        field = self.block.field
        return [copying(field[one.filled], self._slot(one, False)) for one in shifts if one.source != NOBODY]


def copying(target: Array, source: Array) -> Step:
    return functools.partial(np.copyto, target, source)


def message(layout: Layout, shift: Shift, sent: bool) -> list[Any]:
    start, count, kind = layout.place(layout.block.rank, shift.number, sent)
    return [layout.memory[start:], count, kind]
