"""The exact two-sample Kolmogorov-Smirnov statistic between every pair of many samples.

Each ECDF is tabulated as 16-bit levels at the edges of shared quantile cells. The largest difference at the edges is a
lower bound, and inside a cell neither ECDF leaves the range between its two edges. So only the few cells that can beat
the lower bound are merged value by value, in integers.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from hpcsift.core.arrays import Array, Bools, Floats, Ints
from hpcsift.core.compute import workers
from hpcsift.core.compute.bits import bytes_between, prefetch, trailing_zeros
from hpcsift.core.compute.kernel import inlined, kernel
from hpcsift.core.compute.workers import Workers
from hpcsift.threads.measurements import offsets_of

_TOP_LEVEL = 32767
# Levels are rounded down, so a difference of two is off by less than one, and a bound and the best by less than two.
_ROUNDING = 2
# More cells cost more to scan and leave fewer to merge. The two balance near one sample in a cell.
_MOST_CELLS = 2048
_POOL = 2**16
# Samples whose tables stay in the cache together while all others pass by.
_TILE = 32


class Tables(NamedTuple):
    values: Floats  # each sample sorted, one after the other, and a spare that a merge may look at
    offsets: Ints
    counts: Ints  # [sample, edge]: values up to the edge; the first edge is below all values, the last above
    levels: Ints  # counts as a share of _TOP_LEVEL
    mixed: Bools  # cells that can hold more than one distinct value


def ks_matrix(samples: list[Floats], worker_count: Workers) -> Floats:
    """Every sample is non-empty and has no NaN."""
    tables = _tabulate(samples)
    matrix = np.zeros((len(samples), len(samples)))
    tiles = range(0, len(samples), _TILE)
    blocks = workers.each(partial(_block, tables), tiles, worker_count, "Comparing threads")
    for start, block in zip(tiles, blocks, strict=True):
        matrix[start:, start : start + _TILE] = block
        matrix[start : start + _TILE, start:] += block.T
    return matrix


def _block(tables: Tables, start: int) -> Floats:
    """The part of a tile's columns below the diagonal."""
    later = len(tables.counts) - start
    block = np.zeros((later, min(_TILE, later)))
    _fill_block(tables, start, block)
    return block


def _tabulate(samples: list[Floats]) -> Tables:
    offsets = offsets_of([len(sample) for sample in samples])
    values = np.concatenate([*samples, [np.inf]])
    for part in np.split(values[:-1], offsets[1:-1]):
        part.sort()
    edges, mixed = _edges(values[:-1], int(np.clip(len(values) // len(samples), 64, _MOST_CELLS)))
    counts = np.empty((len(samples), len(edges) + 1), np.int32)
    levels = np.empty(counts.shape, np.int16)
    _count(values, offsets, edges, counts, levels)
    return Tables(values, offsets, counts, levels, mixed)


def _edges(values: Floats, cells: int) -> tuple[Floats, Bools]:
    """Upper edges, in a multiple of 64, with each heavily tied value in a cell of its own."""
    pool = np.sort(
        values[np.random.default_rng(0).integers(len(values), size=_POOL)] if len(values) > _POOL else values
    )
    quantiles, repeats = np.unique(pool[np.arange(cells) * len(pool) // cells], return_counts=True)
    with np.errstate(over="ignore"):
        edges = np.unique([*quantiles, *np.nextafter(quantiles[repeats > 1], -np.inf), np.inf])
        edges = np.append(edges, [np.inf] * (-len(edges) % 64))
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
def _fill_block(tables: Tables, start: int, block: Floats) -> None:
    """Distances from a tile of samples to all later ones. Differences are counted in units of 1 / (size_a x size_b).

    Each step needs a few numbers from far apart in memory. So a step is done for the whole tile, and asks for what the
    next will need.
    """
    values, offsets, counts, levels, mixed = tables
    flags, cells = np.empty(len(mixed), np.uint8), np.empty((_TILE, len(mixed) + 1), np.int32)
    found, best = np.empty(_TILE, np.int64), np.empty(_TILE, np.int64)
    for b in range(start + 1, len(counts)):
        tile = min(_TILE, b - start)
        for at in range(tile):
            found[at] = _suspects(levels, counts, start + at, b, flags, cells[at])
        for at in range(tile):
            found[at], best[at] = _undecided(values, offsets, counts, mixed, start + at, b, cells[at], found[at])
        for at in range(tile):
            a = start + at
            for index in range(found[at]):
                best[at] = max(best[at], _widest_inside(values, offsets, counts, a, b, cells[at, index]))
            block[b - start, at] = best[at] / ((offsets[a + 1] - offsets[a]) * (offsets[b + 1] - offsets[b]))


@inlined
def _suspects(levels: Ints, counts: Ints, a: int, b: int, flags: Array, cells: Ints) -> int:
    """List the cells that, by the rounded levels, may hold the largest difference."""
    _flag_cells(levels[a], levels[b], np.int16(_widest_at_edges(levels[a], levels[b]) - _ROUNDING), flags)
    found = 0
    for first in range(0, len(flags), 64):
        bits = bytes_between(flags, first, 1, 1)
        while bits:
            cells[np.uint64(found)] = cell = first + trailing_zeros(bits)
            prefetch(counts, a * counts.shape[1] + cell)
            prefetch(counts, b * counts.shape[1] + cell)
            found += 1
            bits &= bits - np.uint64(1)
    return found


@inlined
def _undecided(
    values: Floats, offsets: Ints, counts: Ints, mixed: Bools, a: int, b: int, cells: Ints, found: int
) -> tuple[int, int]:
    """Keep the cells that can beat the exact difference at the edges. Returns their number, and that difference."""
    size_a, size_b = offsets[a + 1] - offsets[a], offsets[b + 1] - offsets[b]
    best = kept = 0
    for at in range(found):
        high = np.uint64(cells[at] + 1)
        best = max(best, abs(counts[a, high] * size_b - counts[b, high] * size_a))
    for at in range(found):
        low, high = np.uint64(cells[at]), np.uint64(cells[at] + 1)
        bound = max(
            counts[a, high] * size_b - counts[b, low] * size_a, counts[b, high] * size_a - counts[a, low] * size_b
        )
        prefetch(values, offsets[a] + counts[a, low])
        prefetch(values, offsets[b] + counts[b, low])
        # Which cells remain is a matter of chance, which a branch would mispredict.
        cells[np.uint64(kept)] = low
        kept += mixed[low] & (bound > best)
    return kept, best


@inlined
def _widest_inside(values: Floats, offsets: Ints, counts: Ints, a: int, b: int, cell: int) -> int:
    """Merge the cell. Once either sample is through, the difference moves steadily to its value at the upper edge."""
    size_a, size_b = offsets[a + 1] - offsets[a], offsets[b + 1] - offsets[b]
    i, stop_a = offsets[a] + counts[a, cell], offsets[a] + counts[a, cell + 1]
    j, stop_b = offsets[b] + counts[b, cell], offsets[b] + counts[b, cell + 1]
    widest = 0
    while (i < stop_a) & (j < stop_b):
        value = min(values[np.uint64(i)], values[np.uint64(j)])
        # The first step needs no branch, and only ties need more.
        i, j = i + (values[np.uint64(i)] == value), j + (values[np.uint64(j)] == value)
        while (values[np.uint64(i)] == value) & (i < stop_a):
            i += 1
        while (values[np.uint64(j)] == value) & (j < stop_b):
            j += 1
        widest = max(widest, abs((i - offsets[a]) * size_b - (j - offsets[b]) * size_a))
    return widest
