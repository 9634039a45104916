"""A logarithmic grid on which a shift in value by the tolerance is a shift by a whole number of cells."""

import math
from dataclasses import dataclass

import numpy as np

from hpcsift.core.arrays import Floats, Ints

# The cell of a sample that has no value.
MISSING = -1
# With three cells to the tolerance, the shift that is forgiven is between 1 and 4/3 of it.
_MOST_CELLS_PER_TOLERANCE = 3
# A counter with only one value spans nothing, and its cells still need a width.
_NARROWEST_CELL = 1e-12
# Values are placed this many at a time, which bounds the temporary arrays.
_CHUNK = 2**20


@dataclass(frozen=True)
class LogGrid:
    """Negative values, zero and positive values lie in this order, too far apart to be forgiven for each other."""

    cells: Ints  # the cell of each value, or MISSING
    size: int
    shift: int  # the tolerance, in cells

    @property
    def shifted_cell(self) -> Ints:
        """For each cell, the one that holds values larger by the tolerance."""
        return np.minimum(np.arange(self.size) + self.shift, self.size - 1)


def grid_of(values: Floats, tolerance: float, most_cells: int) -> LogGrid:
    """Place each value on a grid of about `most_cells` cells or fewer."""
    chunks = [values[start : start + _CHUNK] for start in range(0, len(values), _CHUNK)]
    smallest = min(_smallest_magnitude(chunk) for chunk in chunks)
    if math.isinf(smallest):  # Every value is zero.
        cells = np.where(np.isnan(values), MISSING, 0).astype(np.int16)
        return LogGrid(cells, size=1, shift=0)

    lowest = float(np.nanmin(values))
    highest = float(np.nanmax(values))
    has_negatives = lowest < 0
    log_span = math.log(max(highest, -lowest)) - math.log(smallest)
    cells_per_sign = most_cells // 2 if has_negatives else most_cells
    width, shift = _cell_width(log_span / cells_per_sign, tolerance)
    # Cells are counted away from the cell of zero. The first `shift` of them stay empty.
    nearest = 1 + shift
    furthest = int(log_span / width) + nearest
    zero_cell = furthest + 1 if has_negatives else 0

    def cells_of(chunk: Floats) -> Ints:
        with np.errstate(divide="ignore", invalid="ignore"):
            log_ratio = np.log(np.abs(chunk)) - math.log(smallest)
            from_zero = np.clip(np.floor(log_ratio / width) + nearest, nearest, furthest)
        signed_cells = zero_cell + np.sign(chunk) * from_zero
        return np.where(np.isnan(chunk), MISSING, signed_cells).astype(np.int16)

    cells = np.concatenate([cells_of(chunk) for chunk in chunks])
    return LogGrid(cells, zero_cell + furthest + 1, shift)


def _smallest_magnitude(values: Floats) -> float:
    """The smallest absolute value above zero, or infinity if there is none."""
    magnitudes = np.abs(values)
    return float(np.min(magnitudes, where=magnitudes > 0, initial=np.inf))


def _cell_width(narrowest: float, tolerance: float) -> tuple[float, int]:
    """The width of a cell on the log scale, which is at least `narrowest`, and the cells that the tolerance spans."""
    narrowest = max(narrowest, _NARROWEST_CELL)
    if tolerance <= 0:
        return narrowest, 0
    log_tolerance = math.log1p(tolerance)
    shift = min(_MOST_CELLS_PER_TOLERANCE, int(log_tolerance / narrowest))
    if shift == 0:  # One cell is already wider than the tolerance.
        return narrowest, 1
    return log_tolerance / shift, shift
