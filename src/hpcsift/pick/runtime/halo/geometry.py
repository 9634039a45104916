"""Which cells go to which neighbour. Nothing here needs MPI."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from hpcsift.core.errors import UsageError

Cells = tuple[slice, ...]
NOBODY = -1


@dataclass(frozen=True)
class Shift:
    """Along one axis in one direction: `sent` goes to `target`, and `filled` comes from `source`."""

    number: int  # the same on all ranks
    target: int
    source: int
    sent: Cells
    filled: Cells
    sends_first: bool  # where both calls block, every other rank must receive first

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(part.stop - part.start for part in self.sent)

    @property
    def size(self) -> int:
        return math.prod(self.shape)


@dataclass(frozen=True)
class Grid:
    """The ranks in MPI's row-major order, each with the shape of its field, halo included."""

    dims: Sequence[int]
    periodic: Sequence[bool]
    shapes: Sequence[tuple[int, ...]]
    width: int
    corners: bool

    def neighbour(self, rank: int, axis: int, step: int) -> int:
        stride = math.prod(self.dims[axis + 1 :])
        here = rank // stride % self.dims[axis]
        if not self.periodic[axis] and not 0 <= here + step < self.dims[axis]:
            return NOBODY
        return rank + ((here + step) % self.dims[axis] - here) * stride

    def check(self) -> None:
        for rank, shape in enumerate(self.shapes):
            for axis in range(len(self.dims)):
                other = self.neighbour(rank, axis, 1)
                theirs = shape if other == NOBODY else self.shapes[other]
                if (shape[:axis], shape[axis + 1 :]) != (theirs[:axis], theirs[axis + 1 :]):
                    raise UsageError(
                        f"ranks {rank} and {other} are neighbours along axis {axis}, so their fields may differ in "
                        f"no other. Their shapes are {shape} and {theirs}."
                    )
                if (self.dims[axis] > 1 or self.periodic[axis]) and shape[axis] < 3 * self.width:
                    raise UsageError(
                        f"the field of rank {rank} has the shape {shape}. With a halo of {self.width} on both sides, "
                        f"axis {axis} needs at least {3 * self.width} cells."
                    )

    def stages(self) -> list[list[int]]:
        """Axes that can be exchanged together. Corners travel with the halo of an earlier axis, so they must wait."""
        axes = [axis for axis, count in enumerate(self.dims) if count > 1 or self.periodic[axis]]
        return [[axis] for axis in axes] if self.corners else [axes] * bool(axes)

    def shifts(self, rank: int, axis: int) -> list[Shift]:
        width, size = self.width, self.shapes[rank][axis]
        across = [self._across(rank, other, axis) for other in range(len(self.shapes[rank]))]
        even = rank // math.prod(self.dims[axis + 1 :]) % self.dims[axis] % 2 == 0

        def cells(start: int) -> Cells:
            return (*across[:axis], slice(start, start + width), *across[axis + 1 :])

        up, down = self.neighbour(rank, axis, 1), self.neighbour(rank, axis, -1)
        return [
            Shift(2 * axis, up, down, cells(size - 2 * width), cells(0), even),
            Shift(2 * axis + 1, down, up, cells(width), cells(size - width), even),
        ]

    def _across(self, rank: int, other: int, axis: int) -> slice:
        size = self.shapes[rank][other]
        if other >= len(self.dims):
            return slice(0, size)
        low, high = (self.corners and other < axis and self.neighbour(rank, other, step) != NOBODY for step in (-1, 1))
        return slice(0 if low else self.width, size if high else max(self.width, size - self.width))
