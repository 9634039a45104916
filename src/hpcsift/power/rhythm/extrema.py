"""Finding a signal's local extrema, compiled. In noise a branch on each step would be mispredicted half of the time."""

import numpy as np

from hpcsift.core.arrays import Bytes, Floats, Ints
from hpcsift.core.compute.bits import bytes_between, trailing_zeros
from hpcsift.core.compute.kernel import kernel

# The steps whose directions are packed into one word.
WORD_BITS = 64


@kernel
def find_extrema(values: Floats, extrema: Ints, rises: Bytes) -> int:
    """Write the places where the direction turns into `extrema`, and return their number. Maxima and minima alternate.

    `rises` is room for WORD_BITS more bytes than there are values.
    """
    steps = len(values) - 1
    following = values[1:]
    has_plateau = False
    for step in range(steps):
        rises[step] = following[step] > values[step]
        has_plateau |= following[step] == values[step]
    if has_plateau:
        return _extrema_with_plateaus(values, extrema)
    rises[steps:] = 0
    count = _turns(rises, steps, extrema)
    # The zeros past the last step look like a fall.
    if count > 0 and extrema[count - 1] == steps:
        return count - 1
    return count


@kernel
def _turns(rises: Bytes, steps: int, extrema: Ints) -> int:
    """The steps whose direction differs from that of the step before, found a word of steps at a time."""
    one = np.uint64(1)
    # An unsigned index spares numba the test for a negative one.
    count = np.uint64(0)
    rose_before_word = np.uint64(rises[0])
    for first in range(0, steps, WORD_BITS):
        word = bytes_between(rises, first, 1, 1)
        turns = word ^ ((word << one) | rose_before_word)
        rose_before_word = word >> np.uint64(WORD_BITS - 1)
        while turns:
            extrema[count] = first + trailing_zeros(turns)
            turns &= turns - one
            count += one
    return int(np.int64(count))


@kernel
def _extrema_with_plateaus(values: Floats, extrema: Ints) -> int:
    """As `find_extrema`, where neighbours may be equal. A plateau turns at its centre, rounded to even."""
    start = 1
    while start < len(values) and values[start] == values[0]:
        start += 1
    if start >= len(values):
        return 0
    was_rising = values[start] > values[0]
    previous = values[start]
    repeats = 0
    count = np.uint64(0)
    rest = values[start + 1 :]
    for step in range(len(rest)):
        value = rest[step]
        if value == previous:
            repeats += 1
            continue
        # The place of `previous` is always written, and kept only if the count moves on, which needs no branch.
        extrema[count] = start + step
        if repeats:
            twice_centre = 2 * (start + step) - repeats
            round_up = (twice_centre >> 1) & 1
            extrema[count] = (twice_centre + round_up) >> 1
            repeats = 0
        is_rising = value > previous
        count += np.uint64(is_rising != was_rising)
        was_rising = is_rising
        previous = value
    return int(np.int64(count))
