"""An envelope of a signal as a natural cubic spline through its maxima or its minima, compiled.

A spline has a row for each knot: its place, and the coefficients of the cubic that starts there. Indices in the inner
loops are unsigned, which spares numba the test for a negative one.
"""

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.core.compute.kernel import inlined, kernel
from hpcsift.power.rhythm.cubic import STRIDE, store_cubic

# The columns of a spline.
_PLACE = 0
_CONSTANT = 1
_LINEAR = 2
_QUADRATIC = 3
_CUBIC = 4
SPLINE_COLUMNS = 5

# An envelope goes on past each end through the mirror images of this many extrema.
_MIRRORED = 2
# Below this many samples between knots, a loop of each piece's own length is ruled by mispredicted branches.
_SHORT_PIECE = 64
# Minors grow without bound and only their ratio matters, so past this both are scaled down.
_HUGE_MINOR = 2.0**800


@kernel
def place_knots(values: Floats, extrema: Ints, sign: float, spline: Floats) -> int:
    """Write the knots of half of an envelope, and return their number. `sign` is 1 for maxima and -1 for minima.

    Subtracting both halves subtracts the mean of the envelopes. An end of the signal is a knot too where it sticks out
    beyond the extremum next to it.
    """
    last = len(values) - 1
    mirrored = min(_MIRRORED, len(extrema))
    count = 0
    for index in range(mirrored - 1, -1, -1):
        count = _add_knot(spline, count, -extrema[index], values[extrema[index]])
    if sign * values[0] > sign * values[extrema[0]]:
        count = _add_knot(spline, count, 0, values[0])
    for place in extrema:
        count = _add_knot(spline, count, place, values[np.uint64(place)])
    if sign * values[last] > sign * values[extrema[-1]]:
        count = _add_knot(spline, count, last, values[last])
    for index in range(1, mirrored + 1):
        count = _add_knot(spline, count, 2 * last - extrema[-index], values[extrema[-index]])
    return count


@inlined
def _add_knot(spline: Floats, count: int, place: int, value: float) -> int:
    row = np.uint64(count)
    spline[row, _PLACE] = place
    spline[row, _CONSTANT] = value / 2
    return count + 1


@kernel
def fit_spline(spline: Floats) -> None:
    """Fill in the coefficients from the knots. The quadratic ones solve a tridiagonal system, by Thomas' algorithm."""
    _eliminate(spline)
    _substitute_back(spline)


@kernel
def _eliminate(spline: Floats) -> None:
    """The forward sweep. It leaves in each row the slope to the next knot, and the row of the eliminated system.

    That row's right-hand side stands in _QUADRATIC, and its upper diagonal in _CUBIC. Each pivot is the ratio of two
    leading minors, whose recurrence has no division for the next step to wait for.
    """
    left_width = spline[1, _PLACE] - spline[0, _PLACE]
    left_slope = (spline[1, _CONSTANT] - spline[0, _CONSTANT]) / left_width
    spline[0, _LINEAR] = left_slope
    spline[0, _QUADRATIC] = 0.0
    spline[0, _CUBIC] = 0.0
    right_hand_side = 0.0
    minor = 1.0
    previous_minor = 0.0
    for knot in range(1, len(spline) - 1):
        row = np.uint64(knot)
        next_row = np.uint64(knot + 1)
        right_width = spline[next_row, _PLACE] - spline[row, _PLACE]
        right_slope = (spline[next_row, _CONSTANT] - spline[row, _CONSTANT]) / right_width
        next_minor = 2 * (left_width + right_width) * minor - left_width * left_width * previous_minor
        previous_minor = minor
        minor = next_minor
        inverse_pivot = previous_minor / minor
        right_hand_side = 3 * (right_slope - left_slope) * inverse_pivot - left_width * inverse_pivot * right_hand_side
        spline[row, _LINEAR] = right_slope
        spline[row, _QUADRATIC] = right_hand_side
        spline[row, _CUBIC] = right_width * inverse_pivot
        left_width = right_width
        left_slope = right_slope
        if minor > _HUGE_MINOR:
            minor /= _HUGE_MINOR
            previous_minor /= _HUGE_MINOR


@kernel
def _substitute_back(spline: Floats) -> None:
    """The backward sweep, from the last knot, at which a natural spline has no curvature."""
    next_quadratic = 0.0
    for knot in range(len(spline) - 2, -1, -1):
        row = np.uint64(knot)
        width = spline[np.uint64(knot + 1), _PLACE] - spline[row, _PLACE]
        quadratic = spline[row, _QUADRATIC] - spline[row, _CUBIC] * next_quadratic
        spline[row, _LINEAR] -= width * (2 * quadratic + next_quadratic) * (1 / 3)
        spline[row, _QUADRATIC] = quadratic
        spline[row, _CUBIC] = (next_quadratic - quadratic) / (3 * width)
        next_quadratic = quadratic


@kernel
def subtract_spline(mode: Floats, spline: Floats, buffer: Floats) -> None:
    if len(mode) < _SHORT_PIECE * len(spline):
        _subtract_short_pieces(mode, spline, buffer)
    else:
        _subtract_long_pieces(mode, spline)


@kernel
def _subtract_short_pieces(mode: Floats, spline: Floats, buffer: Floats) -> None:
    """Each piece is drawn in whole strides, and the next draws over what sticks out, so its length is seldom asked.

    The buffer holds the spline from `subtracted` to `drawn`, and always has room for one more stride.
    """
    subtracted = 0
    drawn = 0
    for piece in range(len(spline) - 1):
        row = np.uint64(piece)
        knot = int(spline[row, _PLACE])
        constant = spline[row, _CONSTANT]
        linear = spline[row, _LINEAR]
        piece_end = min(int(spline[np.uint64(piece + 1), _PLACE]), len(mode))
        place = drawn
        while place < piece_end:
            x = float(place - knot)
            store_cubic(buffer, place - subtracted, x, constant, linear, spline[row, _QUADRATIC], spline[row, _CUBIC])
            place += STRIDE
            drawn = min(place, piece_end)
            if drawn - subtracted > len(buffer) - STRIDE or drawn == len(mode):
                subtract(mode[subtracted:drawn], buffer)
                subtracted = drawn


@kernel
def subtract(values: Floats, amounts: Floats) -> None:
    """In place, and with no temporary array. There may be more amounts than values."""
    for index in range(len(values)):
        values[index] -= amounts[index]


@kernel
def _subtract_long_pieces(mode: Floats, spline: Floats) -> None:
    for piece in range(len(spline) - 1):
        knot = int(spline[piece, _PLACE])
        start = max(knot, 0)
        end = min(int(spline[piece + 1, _PLACE]), len(mode))
        constant = spline[piece, _CONSTANT]
        linear = spline[piece, _LINEAR]
        quadratic = spline[piece, _QUADRATIC]
        cubic = spline[piece, _CUBIC]
        for step in range(end - start):
            # Before AVX-512, only 32-bit integers become floats a vector at a time.
            x = float(np.int32(start - knot + step))
            mode[np.uint64(start + step)] -= constant + x * (linear + x * (quadratic + x * cubic))
