"""A logarithmic grid on which a shift in value by the tolerance is a shift by a whole number of cells."""

import math
from dataclasses import dataclass

import numpy as np

from hpcsift.core.arrays import Floats, Ints

MISSING = -1
# With three cells to the tolerance, the shift that is forgiven is between 1 and 4/3 of it.
_MOST_STEPS = 3
_CHUNK = 2**20


@dataclass(frozen=True)
class Grid:
    """Negative values, zero and positive values lie in this order, too far apart to be forgiven for each other."""

    cells: Ints  # of each value, or MISSING
    size: int
    shift: int

    @property
    def ahead(self) -> Ints:
        """For each cell, the one that holds values larger by the tolerance."""
        return np.minimum(np.arange(self.size) + self.shift, self.size - 1)


def grid_of(values: Floats, tolerance: float, most_cells: int) -> Grid:
    chunks = [values[start : start + _CHUNK] for start in range(0, len(values), _CHUNK)]
    smallest = min(float(np.min(np.abs(chunk), where=np.abs(chunk) > 0, initial=np.inf)) for chunk in chunks)
    lowest, highest = float(np.nanmin(values)), float(np.nanmax(values))
    if math.isinf(smallest):
        return Grid(np.where(np.isnan(values), MISSING, 0).astype(np.int16), 1, 0)
    span = math.log(max(highest, -lowest)) - math.log(smallest)
    per_sign = most_cells // 2 if lowest < 0 else most_cells
    finest = max(span / per_sign, 1e-12)
    steps = min(_MOST_STEPS, int(math.log1p(tolerance) / finest))
    step = math.log1p(tolerance) / steps if steps else finest
    shift = steps or int(tolerance > 0)
    reach = int(span / step) + 1 + shift
    zero = reach + 1 if lowest < 0 else 0

    def cells_of(chunk: Floats) -> Ints:
        with np.errstate(divide="ignore", invalid="ignore"):
            distance = np.clip(
                np.floor((np.log(np.abs(chunk)) - math.log(smallest)) / step) + 1 + shift, 1 + shift, reach
            )
        return np.where(np.isnan(chunk), MISSING, zero + np.sign(chunk) * distance).astype(np.int16)

    return Grid(np.concatenate([cells_of(chunk) for chunk in chunks]), zero + reach + 1, shift)
