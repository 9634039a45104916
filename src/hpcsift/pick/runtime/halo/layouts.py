"""How a halo's cells are shown to MPI: in place through derived types, or copied into one buffer."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from mpi4py import MPI

from hpcsift.core.arrays import Array
from hpcsift.pick.runtime.halo.block import Block
from hpcsift.pick.runtime.halo.geometry import NOBODY, Shift

Step = Callable[[], object]
# A displacement in bytes in the layout's memory, a count and a type.
Place = tuple[int, int, MPI.Datatype]


class Layout(Protocol):
    block: Block
    memory: Array

    def place(self, rank: int, number: int, outgoing: bool) -> Place:
        """Where the cells lie that a rank sends, or else fills, in the shift of this number."""

    def packing(self, shifts: Sequence[Shift]) -> list[Step]:
        """What to do before these shifts' cells are moved."""

    def unpacking(self, shifts: Sequence[Shift]) -> list[Step]:
        """What to do after they are moved."""


class Derived:
    """MPI reads and writes the field itself, through a subarray type for each shift."""

    def __init__(self, block: Block) -> None:
        self.block = block
        self.memory = block.field.ravel("K").view(np.uint8)
        self._order = MPI.ORDER_C if block.order == "C" else MPI.ORDER_FORTRAN

    def place(self, rank: int, number: int, outgoing: bool) -> Place:
        block = self.block
        shift = block.grid.shift(rank, number)
        if not shift.size:
            return 0, 0, block.cell_type
        starts = [part.start for part in shift.cells(outgoing)]
        subarray = block.cell_type.Create_subarray(block.grid.shapes[rank], shift.shape, starts, self._order)
        return 0, 1, block.kept(subarray.Commit())

    def packing(self, shifts: Sequence[Shift]) -> list[Step]:
        return []

    def unpacking(self, shifts: Sequence[Shift]) -> list[Step]:
        return []


class Packed:
    """Every shift has two slots in one buffer: for what it sends, and then for what it fills."""

    def __init__(self, block: Block) -> None:
        self.block = block
        cells = sum(shift.size for shift in block.grid.remote_shifts(block.rank))
        self.memory = np.zeros(2 * cells * block.field.itemsize, np.uint8)

    def place(self, rank: int, number: int, outgoing: bool) -> Place:
        block = self.block
        size = block.grid.shift(rank, number).size
        earlier = [shift for shift in block.grid.remote_shifts(rank) if shift.number < number]
        cells_before = 2 * sum(shift.size for shift in earlier)
        if not outgoing:
            cells_before += size
        return cells_before * block.field.itemsize, size, block.cell_type

    def packing(self, shifts: Sequence[Shift]) -> list[Step]:
        steps = []
        for shift in shifts:
            if shift.target != NOBODY:
                steps.append(copying(self._slot(shift, outgoing=True), self.block.field[shift.sent]))
        return steps

    def unpacking(self, shifts: Sequence[Shift]) -> list[Step]:
        steps = []
        for shift in shifts:
            if shift.source != NOBODY:
                steps.append(copying(self.block.field[shift.filled], self._slot(shift, outgoing=False)))
        return steps

    def _slot(self, shift: Shift, outgoing: bool) -> Array:
        block = self.block
        start, _, _ = self.place(block.rank, shift.number, outgoing)
        return np.ndarray(shift.shape, block.field.dtype, self.memory, start, order=block.order)


def copying(target: Array, source: Array) -> Step:
    return functools.partial(np.copyto, target, source)


def message(layout: Layout, shift: Shift, outgoing: bool) -> list[Any]:
    """The cells that this rank sends, or else fills, as mpi4py takes a buffer."""
    start, count, datatype = layout.place(layout.block.rank, shift.number, outgoing)
    return [layout.memory[start:], count, datatype]
