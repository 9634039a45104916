"""The inner loop of empirical mode decomposition, compiled. Nothing is allocated while a mode is sifted."""

import numpy as np

from hpcsift.core.arrays import Bytes, Floats, Ints
from hpcsift.core.compute.kernel import inlined, kernel

# With fewer extrema there is no oscillation to take out.
LEAST_EXTREMA = 3
# An envelope goes on past each end through the mirror images of this many extrema.
MIRRORED = 2
# Below this many samples between knots, a loop per piece loses more to mispredicted branches than it gains by SIMD.
_SHORT_PIECE = 14
# Columns of a spline: its knots, and the cubic that starts at each.
_AT, _VALUE, _SLOPE, _BEND, _TWIST = range(5)


@kernel
def decompose(signal: Floats, modes: Floats, sifts: int, threshold: float, flat: float) -> int:
    """Fill the rows of `modes`, leave the residual in `signal`, and return the number of modes.

    A mode is sifted `sifts` times, or until a sift changes its sum of squares by less than the share `threshold`.
    A residual whose range is at most `flat` is rounding error.
    """
    size = len(signal)
    extrema, marks = np.empty(size + 1, np.int64), np.zeros(size + 8, np.uint8)
    upper, lower = np.empty((size // 2 + 8, 5)), np.empty((size // 2 + 8, 5))
    previous = np.empty(size if threshold > 0 else 0)
    for found in range(len(modes)):
        mode = modes[found]
        _copy(signal, mode)
        if not _varies(mode, flat):
            return found
        for done in range(sifts):
            if threshold > 0:
                _copy(mode, previous)
            if not _sift(mode, extrema, marks, upper, lower):
                if done == 0:
                    return found
                break
            if threshold > 0 and _change(previous, mode) < threshold:
                break
        for at in range(size):
            signal[at] -= mode[at]
    return len(modes)


@kernel
def _copy(source: Floats, target: Floats) -> None:
    for at in range(len(source)):
        target[at] = source[at]


@kernel
def _varies(values: Floats, flat: float) -> bool:
    for value in values:  # noqa: SIM110 (numba has no generators)
        if abs(value - values[0]) > flat:
            return True
    return False


@kernel
def _change(before: Floats, after: Floats) -> float:
    moved = whole = 0.0
    for at in range(len(before)):
        moved += (before[at] - after[at]) ** 2
        whole += before[at] ** 2
    return moved / whole


@kernel
def _sift(mode: Floats, extrema: Ints, marks: Bytes, upper: Floats, lower: Floats) -> bool:
    """Subtract the mean of the two envelopes, if there are extrema enough."""
    count = find_extrema(mode, extrema)
    if count < LEAST_EXTREMA:
        return False
    first_peak = 0 if mode[extrema[0]] > mode[extrema[1]] else 1
    peaks = _knots(mode, extrema[first_peak:count:2], 1.0, upper)
    troughs = _knots(mode, extrema[1 - first_peak : count : 2], -1.0, lower)
    _fit_both(upper[:peaks], lower[:troughs])
    for spline in (upper[:peaks], lower[:troughs]):
        if len(mode) < _SHORT_PIECE * len(spline):
            _subtract_by_sample(mode, spline, marks)
        else:
            _subtract_by_piece(mode, spline)
    return True


@kernel
def find_extrema(values: Floats, extrema: Ints) -> int:
    """Where the direction turns; maxima and minima alternate. A plateau turns at its centre, rounded to even."""
    start = 1
    while start < len(values) and values[start] == values[0]:
        start += 1
    if start >= len(values):
        return 0
    rising, count, previous = values[start] > values[0], np.uint64(0), values[start]
    rest = values[start + 1 :]
    plateau = 0
    for at in range(len(rest)):
        value = rest[at]
        if value == previous:
            plateau += 1
            continue
        # Always written and seldom kept: noise would defeat a branch.
        extrema[count] = start + at
        if plateau:
            twice = 2 * (start + at) - plateau
            extrema[count], plateau = (twice + ((twice >> 1) & 1)) >> 1, 0
        count += np.uint64((value > previous) != rising)
        rising, previous = value > previous, value
    return int(np.int64(count))


@kernel
def _knots(values: Floats, places: Ints, sign: float, spline: Floats) -> int:
    """Half of one envelope's values. An end is a knot too where it sticks out beyond the extremum next to it."""
    last, mirrored, count = len(values) - 1, min(MIRRORED, len(places)), 0
    for at in range(mirrored - 1, -1, -1):
        count = _knot(spline, count, -places[at], values[places[at]])
    if sign * values[0] > sign * values[places[0]]:
        count = _knot(spline, count, 0, values[0])
    for place in places:
        count = _knot(spline, count, place, values[np.uint64(place)])
    if sign * values[last] > sign * values[places[-1]]:
        count = _knot(spline, count, last, values[last])
    for at in range(1, mirrored + 1):
        count = _knot(spline, count, 2 * last - places[-at], values[places[-at]])
    return count


@inlined
def _knot(spline: Floats, count: int, place: int, value: float) -> int:
    spline[np.uint64(count), _AT], spline[np.uint64(count), _VALUE] = place, value / 2
    return count + 1


@kernel
def _fit_both(upper: Floats, lower: Floats) -> None:
    """Natural cubic splines by the Thomas algorithm. Each step waits for a division, so the two take turns."""
    for spline in (upper, lower):
        for knot in range(len(spline) - 1):
            width = spline[knot + 1, _AT] - spline[knot, _AT]
            spline[knot, _SLOPE] = (spline[knot + 1, _VALUE] - spline[knot, _VALUE]) / width
        spline[0, _BEND] = spline[0, _TWIST] = spline[-1, _BEND] = 0
    for knot in range(1, max(len(upper), len(lower)) - 1):
        if knot < len(upper) - 1:
            _eliminate(upper, knot)
        if knot < len(lower) - 1:
            _eliminate(lower, knot)
    for spline in (upper, lower):
        following = 0.0
        for knot in range(len(spline) - 2, -1, -1):
            row = np.uint64(knot)
            width = spline[np.uint64(knot + 1), _AT] - spline[row, _AT]
            bend = spline[row, _BEND] - spline[row, _TWIST] * following
            spline[row, _SLOPE] -= width * (2 * bend + following) * (1 / 3)
            spline[row, _BEND], spline[row, _TWIST] = bend, (following - bend) / (3 * width)
            following = bend


@inlined
def _eliminate(spline: Floats, knot: int) -> None:
    """Until the way back, _TWIST holds the row's upper diagonal and _BEND its right-hand side."""
    before, row, after = np.uint64(knot - 1), np.uint64(knot), np.uint64(knot + 1)
    left, right = spline[row, _AT] - spline[before, _AT], spline[after, _AT] - spline[row, _AT]
    scale = 1 / (2 * (left + right) - left * spline[before, _TWIST])
    spline[row, _TWIST] = right * scale
    spline[row, _BEND] = (3 * (spline[row, _SLOPE] - spline[before, _SLOPE]) - left * spline[before, _BEND]) * scale


@kernel
def _subtract_by_sample(mode: Floats, spline: Floats, marks: Bytes) -> None:
    """`marks` is all zero before and after."""
    piece = np.uint64(0)
    for knot in range(1, len(spline) - 1):
        if spline[knot, _AT] < 0:
            piece = np.uint64(knot)
        elif spline[knot, _AT] < len(mode):
            marks[np.uint64(spline[knot, _AT])] = 1
    place = 0.0
    for at in range(len(mode)):
        piece += np.uint64(marks[at])
        marks[at] = 0
        x = place - spline[piece, _AT]
        slope, bend, twist = spline[piece, _SLOPE], spline[piece, _BEND], spline[piece, _TWIST]
        mode[at] -= spline[piece, _VALUE] + x * (slope + x * (bend + x * twist))
        place += 1.0


@kernel
def _subtract_by_piece(mode: Floats, spline: Floats) -> None:
    for piece in range(len(spline) - 1):
        knot = int(spline[piece, _AT])
        start, end = max(knot, 0), min(int(spline[piece + 1, _AT]), len(mode))
        value, slope = spline[piece, _VALUE], spline[piece, _SLOPE]
        bend, twist = spline[piece, _BEND], spline[piece, _TWIST]
        for step in range(end - start):
            x = float(np.int32(start - knot + step))
            mode[np.uint64(start + step)] -= value + x * (slope + x * (bend + x * twist))
