"""Weights that let the short samples count for less.

Real programs have many tiny bursts, between one call and the next. Threads differ in them reliably and at no cost. A
weight falls smoothly below its cutoff, since a hard one would turn a small shift in value into a large one in number.
"""

import itertools

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.threads.measurements import rows_of, segment_sums

# Samples fade below the size up to which they hold this share of the total. A ratio is erratic in more of them.
_NEGLIGIBLE_SHARE = 0.025
_NEGLIGIBLE_SHARE_IN_RATIO = 0.1
# The long samples are those that hold the last four fifths of the total.
_SHARE_BEFORE_LONG = 0.2
# Their length is halved this many times in search of a gap, which no sample crosses though its thread's work changes.
_HALVINGS = 9
# The samples between two landmarks keep their order, and take no room.
_WEIGHT_OF_NO_LANDMARK = 1e-6
# This many threads are enough to set a cutoff.
_MOST_THREADS = 16


def relevance(sizes: Floats, offsets: Ints, is_ratio: bool) -> Floats:
    """1 for a sample that matters to its thread's total, and less for a shorter one. Empty if all count alike."""
    share = _NEGLIGIBLE_SHARE_IN_RATIO if is_ratio else _NEGLIGIBLE_SHARE
    mean = np.median(segment_sums(sizes, offsets) / np.diff(offsets))
    cutoff = min(_size_at(share, sizes, offsets), mean)
    if cutoff == 0:
        return np.empty(0)
    weights: Floats = np.minimum(sizes / cutoff, 1) ** 2
    return weights


def landmark_counts(sizes: Floats, offsets: Ints) -> list[int]:
    """How many samples the typical thread has that are long, then half as long, and so on."""
    cutoffs = _size_at(_SHARE_BEFORE_LONG, sizes, offsets) / 2.0 ** np.arange(1, _HALVINGS + 1)
    counts = {int(np.median(segment_sums(sizes >= cutoff, offsets))) for cutoff in cutoffs}
    return sorted(counts - {0})


def landmarks(sizes: Floats, offsets: Ints, count: int) -> Floats:
    """1 for the `count` longest samples of each thread, and next to nothing for the others."""
    is_landmark = np.empty(len(sizes), bool)
    for start, stop in itertools.pairwise(offsets.tolist()):
        own = sizes[start:stop]
        shorter = max(len(own) - count, 0)
        is_landmark[start:stop] = own >= np.partition(own, shorter)[shorter]
    return np.where(is_landmark, 1, _WEIGHT_OF_NO_LANDMARK)


def _size_at(share: float, sizes: Floats, offsets: Ints) -> float:
    """The size up to which the typical thread's samples hold a share of its total."""
    thread_count = len(offsets) - 1
    found = []
    for thread in range(0, thread_count, 1 + (thread_count - 1) // _MOST_THREADS):
        ranked = np.sort(sizes[rows_of(offsets, thread)])
        running = np.cumsum(ranked)
        found.append(ranked[np.searchsorted(running, share * running[-1])])
    return float(np.median(found))
