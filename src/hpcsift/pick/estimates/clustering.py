"""The publication's cluster filter, compiled: average linkage of the times, less its smaller branches."""

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.core.compute.kernel import interpretable, kernel

# On a line clusters are ranges of the sorted values. A cut is the position at which a cluster's upper branch starts.
# This stands in place of the cut of a single value.
_LEAF = -1

# The columns of `branches`: for each cut, the top cuts of the two branches that it parts.
_LOWER = 0
_UPPER = 1

# The columns of `links`, a doubly linked list of the clusters, each of which is named by its first position.
_PREVIOUS = 0
_NEXT = 1
_TOP_CUT = 2


@interpretable
@kernel
def cluster_means(rows: Floats, sizes: Ints, max_outliers: float) -> Floats:
    """The mean of each row when, from the top of its dendrogram, smaller branches are dropped until too many would be.

    Each row is sorted, and holds `sizes` values before any NaN.
    """
    width = rows.shape[1]
    means = np.empty(len(rows))
    prefix_sums = np.empty(width + 1)
    centres = np.empty(width)
    branches = np.empty((width, 2), np.int64)
    links = np.empty((width + 1, 3), np.int64)
    for row in range(len(rows)):
        size = sizes[row]
        # Counting from the shortest time keeps the digits that the sums would lose.
        shortest = rows[row, 0]
        prefix_sums[0] = 0
        for position in range(size):
            offset = rows[row, position] - shortest
            centres[position] = offset
            prefix_sums[position + 1] = prefix_sums[position] + offset
        top_cut = _average_linkage(centres, prefix_sums, size, links, branches)
        start, end = _main_cluster(top_cut, branches, size, max_outliers)
        means[row] = shortest + (prefix_sums[end] - prefix_sums[start]) / (end - start)
    return means


@kernel
def _main_cluster(cut: int, branches: Ints, size: int, max_outliers: float) -> tuple[int, int]:
    """Descend into the larger branch while at most the share `max_outliers` is dropped. Returns the range kept."""
    start = 0
    end = size
    while cut != _LEAF:
        lower_size = cut - start
        upper_size = end - cut
        dropped = size - max(lower_size, upper_size)
        if dropped > max_outliers * size + 1e-9:
            break
        if lower_size >= upper_size:
            end = cut
            cut = branches[cut, _LOWER]
        else:
            start = cut
            cut = branches[cut, _UPPER]
    return start, end


@kernel
def _average_linkage(centres: Floats, prefix_sums: Floats, size: int, links: Ints, branches: Ints) -> int:
    """Build the dendrogram into `branches` in linear time, and return its top cut.

    On a line the average distance of two clusters is that of their means. Two neighbours whose gap is no wider than
    the gaps beside it are joined sooner or later whatever else happens, and joining only widens gaps. So one walk along
    the line finds all joins. Its invariant: up to the cluster `left`, each gap is narrower than the one before.
    """
    for position in range(size):
        links[position, _PREVIOUS] = position - 1
        links[position, _NEXT] = position + 1
        links[position, _TOP_CUT] = _LEAF
    left = 0
    while links[0, _NEXT] < size:
        right = links[left, _NEXT]
        beyond = links[right, _NEXT]
        if beyond < size and centres[beyond] - centres[right] < centres[right] - centres[left]:
            left = right
            continue
        branches[right, _LOWER] = links[left, _TOP_CUT]
        branches[right, _UPPER] = links[right, _TOP_CUT]
        links[left, _TOP_CUT] = right
        links[left, _NEXT] = beyond
        links[beyond, _PREVIOUS] = left
        centres[left] = (prefix_sums[beyond] - prefix_sums[left]) / (beyond - left)
        # The join widened the gap before `left`, so the gap before that one may now be the narrowest.
        for _ in range(2):
            left = max(links[left, _PREVIOUS], 0)
    return int(links[0, _TOP_CUT])
