"""Patterns in who uses a site's pages: a busy part, ranges that belong to one node, and a period.

`places` are the pages' places on a coordinate from 0 to 1, and `counts` are their events as [page, node].
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from hpcsift.core.arrays import Floats, Ints
from hpcsift.numa.placing.rules import blocks

# A page with less than this share of the events of a typical busy one is not worked on.
_IDLE_SHARE = 0.05
# A busy range that comes this near to an end of the coordinate is taken to reach it.
_NEAR_END = 0.01

# The tree sees a coordinate in this many bins, so its cost does not grow with the pages.
_BINS = 4096

# A pattern that is seen fewer times may be chance.
_LEAST_REPEATS = 3
# The shortest period in which nodes can take turns.
_LEAST_PERIOD_PAGES = 2
# An allocation with a smaller share of its pages in the trace is too sparse to show a period.
_LEAST_SHARE_SEEN = 0.25
# At a period, the autocorrelation must come back to this share of its value at lag 0.
_LEAST_CORRELATION = 0.5
# Multiples of a period peak about as high as itself, so the first peak with this share of the highest is taken.
_NEAR_PEAK = 0.95


class Leaf(NamedTuple):
    start: float
    end: float
    node: int


def busy_range(places: Floats, counts: Ints) -> tuple[float, float]:
    """The range in which busy pages outnumber idle ones by the most. An array is often larger than its used part."""
    events = counts.sum(axis=1)
    typical_events = np.average(events, weights=events)
    order = np.argsort(places, kind="stable")
    is_busy = events[order] >= _IDLE_SHARE * typical_events

    # This is the maximum-sum subarray, found as the largest rise of the running sum.
    running_sum = np.append(0, np.where(is_busy, 1, -1).cumsum())
    last = int(np.argmax(running_sum - np.minimum.accumulate(running_sum)))
    first = int(np.argmin(running_sum[: last + 1]))

    sorted_places = places[order]
    midpoints = (sorted_places[1:] + sorted_places[:-1]) / 2
    edges = np.concatenate([[0], midpoints, [1]]).round(4)
    start = float(edges[first])
    end = float(edges[last])
    if end <= start:
        return 0.0, 1.0
    if start <= _NEAR_END:
        start = 0.0
    if end >= 1 - _NEAR_END:
        end = 1.0
    return start, end


def growing_tree(places: Floats, counts: Ints, most_leaves: int) -> Iterator[list[Leaf]]:
    """The leaves of an entropy tree before its first cut and after each, with neighbours that agree merged."""
    binned = np.zeros((_BINS, counts.shape[1]), np.int64)
    np.add.at(binned, blocks(places, 0, 1, _BINS), counts)
    cuts = _entropy_cuts(binned, most_leaves)

    cumulative = np.vstack([np.zeros_like(binned[:1]), binned.cumsum(axis=0)])
    for count in range(len(cuts) + 1):
        edges = [0, *sorted(cuts[:count]), _BINS]
        yield _leaves(edges, cumulative)


def _entropy_cuts(binned: Ints, most_leaves: int) -> list[int]:
    """The first bin to the right of each cut, the most informative cut first."""
    from sklearn.tree import DecisionTreeClassifier

    bins, nodes = np.nonzero(binned)
    # Each row is given twice, or scikit-learn takes few rows with many labels for a regression problem.
    samples = np.tile(bins, 2)[:, None]
    labels = np.tile(nodes, 2)
    weights = np.tile(binned[bins, nodes], 2)
    classifier = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=most_leaves, random_state=0)
    tree = classifier.fit(samples, labels, weights).tree_

    # The tree grows best first and numbers children as they are made, so their numbers give the order of the cuts.
    splits = np.flatnonzero(tree.children_left > 0)
    splits = splits[np.argsort(tree.children_left[splits])]
    return [int(threshold) + 1 for threshold in tree.threshold[splits]]


def _leaves(edges: list[int], cumulative: Ints) -> list[Leaf]:
    """Each range of bins with the node that uses it most. `cumulative[edge]` is each node's events before an edge."""
    leaves: list[Leaf] = []
    for low, high in pairwise(edges):
        node = int((cumulative[high] - cumulative[low]).argmax())
        start = low / _BINS
        if leaves and leaves[-1].node == node:
            start = leaves.pop().start
        leaves.append(Leaf(start, high / _BINS, node))
    return leaves


def period_bytes(pages: pl.DataFrame, counts: Ints, page_size: int) -> int | None:
    """The shortest shift after which the pages of the site's busiest allocation have the same best nodes again."""
    allocation = pages["order"].to_numpy()
    busiest = np.bincount(allocation, counts.sum(axis=1)).argmax()
    in_busiest = allocation == busiest

    offsets = pages["byte"].to_numpy()[in_busiest] / page_size
    indices = np.round(offsets - offsets[0]).astype(int)
    length = int(indices.max()) + 1
    if length < _LEAST_PERIOD_PAGES * _LEAST_REPEATS or len(indices) < _LEAST_SHARE_SEEN * length:
        return None

    best_nodes = counts[in_busiest].argmax(axis=1)
    lag = _first_peak(_autocorrelation(indices, best_nodes, length))
    if lag is None:
        return None
    return lag * page_size


def _autocorrelation(indices: Ints, best_nodes: Ints, length: int) -> Floats:
    """By lag: the autocovariance of "this page's best node is n", summed over the nodes."""
    lags = np.arange(length // _LEAST_REPEATS + 1)
    total = np.zeros(len(lags))
    for node in np.unique(best_nodes):
        indicator = np.bincount(indices, best_nodes == node, length)
        # The padding keeps the end of the series from wrapping around to its start.
        spectrum = np.fft.rfft(indicator - indicator.mean(), 2 * length)
        products = np.fft.irfft(np.abs(spectrum) ** 2)[: len(lags)]
        total += products / (length - lags)
    return total


def _first_peak(correlation: Floats) -> int | None:
    """The lag of the first high peak after the correlation has turned negative."""
    first_negative = int(np.argmax(correlation < 0))
    if first_negative == 0:
        return None
    highest = correlation[first_negative:].max()
    if highest < _LEAST_CORRELATION * correlation[0]:
        return None

    lag = first_negative + int(np.argmax(correlation[first_negative:] >= _NEAR_PEAK * highest))
    while lag + 1 < len(correlation) and correlation[lag + 1] > correlation[lag]:
        lag += 1
    return lag
