"""The inner loop of empirical mode decomposition, compiled. Nothing is allocated while a mode is sifted."""

import numpy as np

from hpcsift.core.arrays import Bytes, Floats, Ints
from hpcsift.core.compute.kernel import kernel
from hpcsift.power.rhythm.envelopes import SPLINE_COLUMNS, fit_spline, place_knots, subtract, subtract_spline
from hpcsift.power.rhythm.extrema import WORD_BITS, find_extrema

# With fewer extrema there is no oscillation to take out.
_LEAST_EXTREMA = 3
# An envelope has a knot at no more than every other sample, and these beyond that for the ends and their mirror images.
_EXTRA_KNOTS = 8
# Samples of a spline that are drawn before they are subtracted: 8 KiB, which stay in the first-level cache.
_BUFFER_SAMPLES = 1024


def decompose(signal: Floats, modes: Floats, sifts: int, threshold: float, rounding: float) -> int:
    """Fill the rows of `modes`, leave the residual in `signal`, and return the number of modes.

    A mode is sifted `sifts` times, or until a sift changes its sum of squares by less than the share `threshold`.
    A residual whose range is at most `rounding` is rounding error.
    """
    most_knots = len(signal) // 2 + _EXTRA_KNOTS
    # One block from numpy, which asks for huge pages: faulting small ones in would take a quarter of the time.
    upper, lower, spare = np.empty((3, most_knots, SPLINE_COLUMNS))
    extrema = spare.reshape(-1).view(np.int64)
    return _decompose(signal, modes, sifts, threshold, rounding, upper, lower, extrema)


@kernel
def _decompose(
    residual: Floats,
    modes: Floats,
    sifts: int,
    threshold: float,
    rounding: float,
    upper: Floats,
    lower: Floats,
    extrema: Ints,
) -> int:
    """Take one mode after another out of the residual. The modes so far and the residual always sum to the signal."""
    has_threshold = threshold > 0
    rises = np.empty(len(residual) + WORD_BITS, np.uint8)
    buffer = np.empty(_BUFFER_SAMPLES)
    before_sift = np.empty(len(residual) if has_threshold else 0)
    for count in range(len(modes)):
        mode = modes[count]
        _copy(residual, mode)
        if not _varies(mode, rounding):
            return count
        for sifts_done in range(sifts):
            if has_threshold:
                _copy(mode, before_sift)
            oscillates = _sift(mode, extrema, rises, upper, lower, buffer)
            if not oscillates and sifts_done == 0:
                return count
            if not oscillates or (has_threshold and _change(before_sift, mode) < threshold):
                break
        subtract(residual, mode)
    return len(modes)


@kernel
def _sift(mode: Floats, extrema: Ints, rises: Bytes, upper: Floats, lower: Floats, buffer: Floats) -> bool:
    """Subtract the mean of the two envelopes, if there are extrema enough. The other arrays are room to work in."""
    count = find_extrema(mode, extrema, rises)
    if count < _LEAST_EXTREMA:
        return False
    first_maximum = 0 if mode[extrema[0]] > mode[extrema[1]] else 1
    maxima = extrema[first_maximum:count:2]
    minima = extrema[1 - first_maximum : count : 2]
    upper_knots = place_knots(mode, maxima, 1.0, upper)
    lower_knots = place_knots(mode, minima, -1.0, lower)
    for spline in (upper[:upper_knots], lower[:lower_knots]):
        fit_spline(spline)
        subtract_spline(mode, spline, buffer)
    return True


@kernel
def _copy(source: Floats, target: Floats) -> None:
    """Numba's assignment to a slice is slower than this loop."""
    for index in range(len(source)):
        target[index] = source[index]


@kernel
def _varies(values: Floats, rounding: float) -> bool:
    for value in values:  # noqa: SIM110 (numba has no generators)
        if abs(value - values[0]) > rounding:
            return True
    return False


@kernel
def _change(before: Floats, after: Floats) -> float:
    """The sum of the squared changes, as a share of the sum of squares."""
    squared_changes = 0.0
    squares = 0.0
    for index in range(len(before)):
        squared_changes += (before[index] - after[index]) ** 2
        squares += before[index] ** 2
    return squared_changes / squares
