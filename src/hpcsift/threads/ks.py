"""The exact two-sample Kolmogorov-Smirnov statistic between every pair of many samples.

Each ECDF is tabulated as 16-bit levels at the edges of shared quantile cells. The largest difference at the edges is a
lower bound, and inside a cell neither ECDF leaves the range between its two edges. So only the few cells that can beat
the lower bound are merged value by value, in integers.
"""

from typing import NamedTuple

import numpy as np

from hpcsift.core.arrays import Array, Bools, Floats, Ints
from hpcsift.core.compute import workers
from hpcsift.core.compute.kernel import inlined, kernel
from hpcsift.threads.run import offsets_of

_TOP_LEVEL = 32767
# Levels are rounded down, so a difference of two is off by less than one, and a bound and the best by less than two.
_ROUNDING = 2
# More cells cost more to scan and leave fewer to merge. The two balance near one sample in a cell.
_MOST_CELLS = 2048
_POOL = 2**16
# Samples whose tables stay in the cache together while all others pass by.
_TILE = 32


class Tables(NamedTuple):
    values: Floats  # each sample sorted, one after the other
    offsets: Ints
    counts: Ints  # [sample, edge]: values up to the edge; the first edge is below all values, the last above
    levels: Ints  # counts as a share of _TOP_LEVEL
    mixed: Bools  # cells that can hold more than one distinct value


def ks_matrix(samples: list[Floats], worker_count: int | None) -> Floats:
    """Every sample is non-empty and has no NaN."""
    tables = _tabulate(samples)
    matrix = np.zeros((len(samples), len(samples)))
    tiles = range(0, len(samples), _TILE)
    workers.map(lambda start: _fill_rows(tables, start, matrix), tiles, worker_count, "Comparing threads")
    return matrix


def _tabulate(samples: list[Floats]) -> Tables:
    offsets = offsets_of([len(sample) for sample in samples])
    values = np.concatenate(samples)
    for part in np.split(values, offsets[1:-1]):
        part.sort()
    edges, mixed = _edges(values, int(np.clip(len(values) // len(samples), 64, _MOST_CELLS)))
    counts = np.empty((len(samples), len(edges) + 1), np.int32)
    levels = np.empty(counts.shape, np.int16)
    _count(values, offsets, edges, counts, levels)
    return Tables(values, offsets, counts, levels, mixed)


def _edges(values: Floats, cells: int) -> tuple[Floats, Bools]:
    """Upper edges, in a multiple of eight, with each heavily tied value in a cell of its own."""
    pool = np.sort(
        values[np.random.default_rng(0).integers(len(values), size=_POOL)] if len(values) > _POOL else values
    )
    quantiles, repeats = np.unique(pool[np.arange(cells) * len(pool) // cells], return_counts=True)
    with np.errstate(over="ignore"):
        edges = np.unique([*quantiles, *np.nextafter(quantiles[repeats > 1], -np.inf), np.inf])
        edges = np.append(edges, [np.inf] * (-len(edges) % 8))
        return edges, np.append(True, np.nextafter(edges[:-1], np.inf) < edges[1:])


@kernel
def _count(values: Floats, offsets: Ints, edges: Floats, counts: Ints, levels: Ints) -> None:
    for sample in range(len(offsets) - 1):
        start, size = offsets[sample], offsets[sample + 1] - offsets[sample]
        below = edge = 0
        counts[sample, 0] = 0
        while edge < len(edges):
            inside = below < size and values[start + min(below, size - 1)] <= edges[edge]
            counts[sample, edge + 1] = below
            below += inside
            edge += not inside
        for edge in range(len(edges) + 1):
            levels[sample, edge] = np.int32(counts[sample, edge] * float(_TOP_LEVEL) / size)


@inlined
def _widest_at_edges(a: Array, b: Array) -> np.int16:
    widest = np.int16(0)
    for edge in range(len(a)):
        widest = max(widest, np.int16(max(a[edge], b[edge]) - min(a[edge], b[edge])))
    return widest


@inlined
def _flag_cells(a: Array, b: Array, floor: np.int16, flags: Array) -> None:
    """Flag the cells inside which the ECDFs can differ by `floor` or more."""
    for cell in range(len(flags)):
        flags[cell] = max(np.int16(a[cell + 1] - b[cell]), np.int16(b[cell + 1] - a[cell])) >= floor


@kernel
def _fill_rows(tables: Tables, start: int, matrix: Floats) -> None:
    """Distances from a tile of samples to all later ones. Differences are counted in units of 1 / (size_a x size_b)."""
    values, offsets, counts, levels, mixed = tables
    flags = np.empty(len(mixed), np.uint8)
    eights = flags.view(np.uint64)
    for b in range(start + 1, len(matrix)):
        for a in range(start, min(start + _TILE, b)):
            size_a, size_b = offsets[a + 1] - offsets[a], offsets[b + 1] - offsets[b]
            _flag_cells(levels[a], levels[b], np.int16(_widest_at_edges(levels[a], levels[b]) - _ROUNDING), flags)
            best = 0
            for eight in range(len(eights)):
                if eights[eight] == 0:
                    continue
                for cell in range(8 * eight, 8 * eight + 8):
                    if not flags[cell]:
                        continue
                    i, stop_a = np.int64(counts[a, cell]), np.int64(counts[a, cell + 1])
                    j, stop_b = np.int64(counts[b, cell]), np.int64(counts[b, cell + 1])
                    best = max(best, abs(stop_a * size_b - stop_b * size_a))
                    if not mixed[cell] or max(stop_a * size_b - j * size_a, stop_b * size_a - i * size_b) <= best:
                        continue
                    # Once either sample is through, the difference moves steadily to its value at the upper edge.
                    while i < stop_a and j < stop_b:
                        value = min(values[offsets[a] + i], values[offsets[b] + j])
                        while i < stop_a and values[offsets[a] + i] == value:
                            i += 1
                        while j < stop_b and values[offsets[b] + j] == value:
                            j += 1
                        best = max(best, abs(i * size_b - j * size_a))
            matrix[a, b] = matrix[b, a] = best / (size_a * size_b)
