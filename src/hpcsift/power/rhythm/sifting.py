"""The inner loop of empirical mode decomposition, compiled. Nothing is allocated while a mode is sifted."""

import numpy as np

from hpcsift.core.arrays import Bytes, Floats, Ints
from hpcsift.core.compute.bits import bytes_between, trailing_zeros
from hpcsift.core.compute.kernel import inlined, kernel
from hpcsift.power.rhythm.cubic import STRIDE, store_cubic

# With fewer extrema there is no oscillation to take out.
LEAST_EXTREMA = 3
# An envelope goes on past each end through the mirror images of this many extrema.
MIRRORED = 2
# Below this many samples between knots, a loop of each piece's own length is ruled by mispredicted branches.
_SHORT_PIECE = 64
# Minors grow without bound, and only their ratio matters.
_HUGE = 2.0**800
# Columns of a spline: its knots, and the cubic that starts at each.
_AT, _VALUE, _SLOPE, _BEND, _TWIST = range(5)


def decompose(signal: Floats, modes: Floats, sifts: int, threshold: float, flat: float) -> int:
    """Fill the rows of `modes`, leave the residual in `signal`, and return the number of modes.

    A mode is sifted `sifts` times, or until a sift changes its sum of squares by less than the share `threshold`.
    A residual whose range is at most `flat` is rounding error.
    """
    # One block from numpy, which asks for huge pages: faulting small ones in would take a quarter of the time.
    upper, lower, spare = np.split(np.empty((3 * (len(signal) // 2 + 8), 5)), 3)
    return _decompose(signal, modes, sifts, threshold, flat, upper, lower, spare.reshape(-1).view(np.int64))


@kernel
def _decompose(
    signal: Floats,
    modes: Floats,
    sifts: int,
    threshold: float,
    flat: float,
    upper: Floats,
    lower: Floats,
    extrema: Ints,
) -> int:
    size = len(signal)
    marks, scratch = np.empty(size + 64, np.uint8), np.empty(1024)
    previous = np.empty(size if threshold > 0 else 0)
    for found in range(len(modes)):
        mode = modes[found]
        _copy(signal, mode)
        if not _varies(mode, flat):
            return found
        for done in range(sifts):
            if threshold > 0:
                _copy(mode, previous)
            if not _sift(mode, extrema, marks, upper, lower, scratch):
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
def _sift(mode: Floats, extrema: Ints, marks: Bytes, upper: Floats, lower: Floats, scratch: Floats) -> bool:
    """Subtract the mean of the two envelopes, if there are extrema enough."""
    count = find_extrema(mode, extrema, marks)
    if count < LEAST_EXTREMA:
        return False
    first_peak = 0 if mode[extrema[0]] > mode[extrema[1]] else 1
    peaks = _knots(mode, extrema[first_peak:count:2], 1.0, upper)
    troughs = _knots(mode, extrema[1 - first_peak : count : 2], -1.0, lower)
    for spline in (upper[:peaks], lower[:troughs]):
        _fit(spline)
        if len(mode) < _SHORT_PIECE * len(spline):
            _subtract_short_pieces(mode, spline, scratch)
        else:
            _subtract_long_pieces(mode, spline)
    return True


@kernel
def find_extrema(values: Floats, extrema: Ints, marks: Bytes) -> int:
    """Where the direction turns; maxima and minima alternate. `marks` is room for 64 more than `values`."""
    steps, plateaus = len(values) - 1, False
    after = values[1:]
    for at in range(steps):
        marks[at] = after[at] > values[at]
        plateaus |= after[at] == values[at]
    marks[steps:] = 0
    one, count = np.uint64(1), np.uint64(0)
    rising = np.uint64(marks[0])
    for first in range(0, 0 if plateaus else steps, 64):
        rises = bytes_between(marks, first, 1, 1)
        turns, rising = rises ^ ((rises << one) | rising), rises >> np.uint64(63)
        while turns:
            extrema[count] = first + trailing_zeros(turns)
            turns &= turns - one
            count += one
    # The zeros past the last step look like a fall.
    found = int(np.int64(count))
    return _extrema_with_plateaus(values, extrema) if plateaus else found - (found > 0 and extrema[found - 1] == steps)


@kernel
def _extrema_with_plateaus(values: Floats, extrema: Ints) -> int:
    """A plateau turns at its centre, rounded to even."""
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
def _fit(spline: Floats) -> None:
    """A natural cubic spline, by the Thomas algorithm.

    Each pivot is the ratio of two leading minors, whose recurrence has no division for the next step to wait for.
    Until the way back, _TWIST holds a row's upper diagonal and _BEND its right-hand side.
    """
    left = spline[1, _AT] - spline[0, _AT]
    spline[0, _SLOPE] = before = (spline[1, _VALUE] - spline[0, _VALUE]) / left
    spline[0, _BEND] = spline[0, _TWIST] = side = 0.0
    minor, earlier = 1.0, 0.0
    for knot in range(1, len(spline) - 1):
        row, after = np.uint64(knot), np.uint64(knot + 1)
        right = spline[after, _AT] - spline[row, _AT]
        slope = (spline[after, _VALUE] - spline[row, _VALUE]) / right
        minor, earlier = 2 * (left + right) * minor - left * left * earlier, minor
        scale = earlier / minor
        side = 3 * (slope - before) * scale - left * scale * side
        spline[row, _SLOPE], spline[row, _BEND], spline[row, _TWIST] = slope, side, right * scale
        left, before = right, slope
        if minor > _HUGE:
            minor, earlier = minor / _HUGE, earlier / _HUGE
    following = 0.0
    for knot in range(len(spline) - 2, -1, -1):
        row = np.uint64(knot)
        width = spline[np.uint64(knot + 1), _AT] - spline[row, _AT]
        bend = spline[row, _BEND] - spline[row, _TWIST] * following
        spline[row, _SLOPE] -= width * (2 * bend + following) * (1 / 3)
        spline[row, _BEND], spline[row, _TWIST] = bend, (following - bend) / (3 * width)
        following = bend


@kernel
def _subtract_short_pieces(mode: Floats, spline: Floats, scratch: Floats) -> None:
    """Each piece is drawn in whole strides, and the next draws over what sticks out, so its length is seldom asked."""
    base = end = 0
    for piece in range(len(spline) - 1):
        row = np.uint64(piece)
        knot, value, slope = int(spline[row, _AT]), spline[row, _VALUE], spline[row, _SLOPE]
        start, stop = end, min(int(spline[np.uint64(piece + 1), _AT]), len(mode))
        while start < stop:
            store_cubic(
                scratch, start - base, float(start - knot), value, slope, spline[row, _BEND], spline[row, _TWIST]
            )
            start, end = start + STRIDE, min(start + STRIDE, stop)
            if end - base > len(scratch) - STRIDE or end == len(mode):
                _subtract(mode[base:end], scratch)
                base = end


@kernel
def _subtract(values: Floats, amounts: Floats) -> None:
    for at in range(len(values)):
        values[at] -= amounts[at]


@kernel
def _subtract_long_pieces(mode: Floats, spline: Floats) -> None:
    for piece in range(len(spline) - 1):
        knot = int(spline[piece, _AT])
        start, end = max(knot, 0), min(int(spline[piece + 1, _AT]), len(mode))
        value, slope = spline[piece, _VALUE], spline[piece, _SLOPE]
        bend, twist = spline[piece, _BEND], spline[piece, _TWIST]
        for step in range(end - start):
            x = float(np.int32(start - knot + step))
            mode[np.uint64(start + step)] -= value + x * (slope + x * (bend + x * twist))
