"""Whether the bands of threads miss each other. It takes no pairs: only the highest band and the lowest matter."""

from dataclasses import dataclass

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.core.compute.kernel import kernel
from hpcsift.threads.rule.noise import Banded


@dataclass(frozen=True)
class Envelope:
    """Over some threads and the cells of all views: the highest lower edge of a band, and the lowest upper edge."""

    floor: Floats
    ceiling: Floats

    def __or__(self, other: "Envelope") -> "Envelope":
        return Envelope(np.maximum(self.floor, other.floor), np.minimum(self.ceiling, other.ceiling))

    @property
    def alike(self) -> bool:
        return bool((self.floor <= self.ceiling).all())


@dataclass(frozen=True)
class Gap:
    """In one view, the two threads whose bands are furthest apart, or overlap least."""

    view: Banded
    cell: int
    high: int
    low: int
    distance: float  # less what the tolerance forgives
    threshold: float

    @property
    def strength(self) -> float:
        """Above 1, the threads differ."""
        return self.distance / max(self.threshold, 1e-9)


def envelope(views: list[Banded], members: Ints) -> Envelope:
    floors, ceilings = zip(*(_edges(view, members, 1.0) for view in views), strict=True)
    return Envelope(np.concatenate(floors), np.concatenate(ceilings))


def widest_gap(view: Banded, members: Ints, others: Ints | None = None, widening: float = 1.0) -> Gap:
    """Among `members`, or between them and `others`."""
    if others is None:
        return _gap(view, members, members, widening)
    both = _gap(view, members, others, widening), _gap(view, others, members, widening)
    return max(both, key=lambda gap: gap.distance - gap.threshold)


def _gap(view: Banded, upper: Ints, lower: Ints, widening: float) -> Gap:
    floor, ceiling = _edges(view, upper, widening)
    if lower is not upper:
        ceiling = _edges(view, lower, widening)[1]
    cell = int(np.argmax(floor - ceiling))
    table, band, ahead = view.profile.table, view.band * widening, view.profile.ahead[cell]
    high = int(upper[np.argmax(table[upper, cell] - band[upper])])
    low = int(lower[np.argmin(table[lower, ahead] + band[lower])])
    distance = max(0.0, float(table[high, cell]) - float(table[low, ahead]) - view.profile.slack)
    return Gap(view, cell, high, low, distance, float(band[high] + band[low]))


def _edges(view: Banded, members: Ints, widening: float) -> tuple[Floats, Floats]:
    floor, ceiling = _extremes(view.profile.table, view.band * widening, members)
    return floor, ceiling[view.profile.ahead] + view.profile.slack


@kernel
def _extremes(table: Floats, band: Floats, members: Ints) -> tuple[Floats, Floats]:
    floor, ceiling = np.full(table.shape[1], -np.inf), np.full(table.shape[1], np.inf)
    for thread in members:
        row, half_width = table[thread], band[thread]
        for cell in range(len(row)):
            floor[cell] = max(floor[cell], row[cell] - half_width)
            ceiling[cell] = min(ceiling[cell], row[cell] + half_width)
    return floor, ceiling
