"""Which cells go to which neighbour. Nothing here needs MPI."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from hpcsift.core.errors import UsageError

Cells = tuple[slice, ...]
# The neighbour beyond an edge that is not periodic.
NOBODY = -1


@dataclass(frozen=True)
class Shift:
    """A move along one axis in one direction: `sent` goes to `target`, and `filled` comes from `source`."""

    # Twice the axis, plus 1 for the way down. It is the same on all ranks, and serves as the tag.
    number: int
    target: int
    source: int
    sent: Cells
    filled: Cells
    # Where both calls block, every other rank must receive first.
    sends_first: bool

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(part.stop - part.start for part in self.sent)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def peer(self, outgoing: bool) -> int:
        return self.target if outgoing else self.source

    def cells(self, outgoing: bool) -> Cells:
        return self.sent if outgoing else self.filled


@dataclass(frozen=True)
class Grid:
    """The ranks in MPI's row-major order, each with the shape of its field, halo included."""

    dims: Sequence[int]
    periodic: Sequence[bool]
    shapes: Sequence[tuple[int, ...]]
    width: int
    corners: bool

    def neighbour(self, rank: int, axis: int, step: int) -> int:
        here = self._coordinate(rank, axis)
        there = here + step
        if self.periodic[axis]:
            there %= self.dims[axis]
        elif not 0 <= there < self.dims[axis]:
            return NOBODY
        return rank + (there - here) * self._stride(axis)

    def check(self) -> None:
        """Refuse fields that do not fit their neighbours, or that are too thin for the halo."""
        for rank, shape in enumerate(self.shapes):
            for axis in range(len(self.dims)):
                other = self.neighbour(rank, axis, 1)
                if other != NOBODY and _without(shape, axis) != _without(self.shapes[other], axis):
                    raise UsageError(
                        f"ranks {rank} and {other} are neighbours along axis {axis}, so their fields may differ in "
                        f"no other. Their shapes are {shape} and {self.shapes[other]}."
                    )
                if self._is_exchanged(axis) and shape[axis] < 3 * self.width:
                    raise UsageError(
                        f"the field of rank {rank} has the shape {shape}. With a halo of {self.width} on both sides, "
                        f"axis {axis} needs at least {3 * self.width} cells."
                    )

    def stages(self) -> list[list[int]]:
        """Axes that can be exchanged together. Corners travel with the halo of an earlier axis, so they must wait."""
        axes = [axis for axis in range(len(self.dims)) if self._is_exchanged(axis)]
        if self.corners:
            return [[axis] for axis in axes]
        return [axes] if axes else []

    def shifts(self, rank: int, axis: int) -> list[Shift]:
        """The rank's two shifts along the axis: up, then down."""
        width = self.width
        shape = self.shapes[rank]
        size = shape[axis]
        across = [self._across(rank, other_axis, axis) for other_axis in range(len(shape))]

        def layer(start: int) -> Cells:
            return (*across[:axis], slice(start, start + width), *across[axis + 1 :])

        above = self.neighbour(rank, axis, 1)
        below = self.neighbour(rank, axis, -1)
        is_even = self._coordinate(rank, axis) % 2 == 0
        up = Shift(2 * axis, above, below, sent=layer(size - 2 * width), filled=layer(0), sends_first=is_even)
        down = Shift(2 * axis + 1, below, above, sent=layer(width), filled=layer(size - width), sends_first=is_even)
        return [up, down]

    def shift(self, rank: int, number: int) -> Shift:
        axis, direction = divmod(number, 2)
        return self.shifts(rank, axis)[direction]

    def remote_shifts(self, rank: int) -> list[Shift]:
        """The rank's shifts along all axes that have several ranks."""
        shifts = []
        for axis, count in enumerate(self.dims):
            if count > 1:
                shifts += self.shifts(rank, axis)
        return shifts

    def _is_exchanged(self, axis: int) -> bool:
        return self.dims[axis] > 1 or self.periodic[axis]

    def _stride(self, axis: int) -> int:
        return math.prod(self.dims[axis + 1 :])

    def _coordinate(self, rank: int, axis: int) -> int:
        return rank // self._stride(axis) % self.dims[axis]

    def _across(self, rank: int, other_axis: int, axis: int) -> slice:
        """How far a shift along `axis` reaches along another axis."""
        size = self.shapes[rank][other_axis]
        if other_axis >= len(self.dims):
            return slice(0, size)
        start = self.width
        stop = max(self.width, size - self.width)
        # The halo of an earlier axis is filled by now, and passing it on fills the neighbour's corners.
        if self.corners and other_axis < axis:
            if self.neighbour(rank, other_axis, -1) != NOBODY:
                start = 0
            if self.neighbour(rank, other_axis, 1) != NOBODY:
                stop = size
        return slice(start, stop)


def _without(shape: tuple[int, ...], axis: int) -> tuple[int, ...]:
    return shape[:axis] + shape[axis + 1 :]
