"""Twins of the intrinsics in core/compute/bits.py that check their reads, which NUMBA_BOUNDSCHECK cannot see.

They run compiled and, under NUMBA_DISABLE_JIT, as Python.
"""

import numba
import numpy as np

from hpcsift.core.compute import bits


@numba.njit
def _check(data, at, size):
    if at < 0 or at + size > len(data):
        raise IndexError("a read outside the array")


@numba.njit
def load_word(data, at):
    start = np.int64(at)
    _check(data, start, 8)
    return data[start : start + 8].copy().view(np.uint64)[0]


@numba.njit
def bytes_between(data, at, low, high):
    _check(data, at, 64)
    found = np.uint64(0)
    for place in np.flatnonzero((data[at : at + 64] >= low) & (data[at : at + 64] <= high)):
        found |= np.uint64(1) << np.uint64(place)
    return found


def install():
    """Before any module with kernels is imported."""
    bits.load_word, bits.bytes_between = load_word, bytes_between
    if numba.config.DISABLE_JIT:
        bits.count_ones = lambda word: int(word).bit_count()
        bits.trailing_zeros = lambda word: (int(word) & -int(word)).bit_length() - 1 if word else 64
        bits.prefetch = lambda data, at: None
