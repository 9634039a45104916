"""The exact two-sample Kolmogorov-Smirnov statistic between every pair of many samples.

Each ECDF is tabulated as 16-bit levels at the edges of shared quantile cells. The largest difference at the edges is a
lower bound, and inside a cell neither ECDF leaves the range between its two edges. So only the few cells that can beat
the lower bound are merged value by value, in integers.

An exact difference between samples a and b is counted in units of 1 / (size_a x size_b). Indices are made unsigned
where that spares numba its test for a negative one.
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from hpcsift.core.arrays import Array, Bools, Floats, Ints
from hpcsift.core.compute import workers
from hpcsift.core.compute.bits import bytes_between, prefetch, trailing_zeros
from hpcsift.core.compute.kernel import announce, inlined, kernel
from hpcsift.core.compute.workers import Workers
from hpcsift.threads.distance.pooling import subsample
from hpcsift.threads.measurements import offsets_of, segment_of_rows

# The level of an ECDF at 1, which is the largest 16-bit integer.
_TOP_LEVEL = 32767
# Levels are rounded down, so a difference of two is off by less than one, and a bound and the best by less than two.
_ROUNDING = 2
# More cells cost more to scan and leave fewer to merge. The two balance near one sample in a cell.
_MOST_CELLS = 2048
# The flags of this many cells are scanned as one word, so the number of cells is a multiple of it.
_CELLS_PER_WORD = 64
# The tables of this many samples stay in the cache together while all others pass by.
_TILE = 32
# What it takes numpy to place one value in one sample.
_SECONDS_PER_SEARCH = 2e-8


class Tables(NamedTuple):
    values: Floats  # each sample sorted, one after the other, and a spare that a merge may look at
    offsets: Ints
    counts: Ints  # [sample, edge]: values up to the edge; the first edge is below all values, the last above
    levels: Ints  # counts as a share of _TOP_LEVEL
    mixed: Bools  # cells that can hold more than one distinct value


def ks_matrix(samples: list[Floats], worker_count: Workers) -> Floats:
    """The distance between every two samples. Every sample is non-empty and has no NaN."""
    if announce(_SECONDS_PER_SEARCH * len(samples) * sum(map(len, samples))):
        return _small_matrix(samples)
    tables = _tabulate(samples)
    matrix = np.zeros((len(samples), len(samples)))
    tiles = range(0, len(samples), _TILE)
    blocks = workers.each(partial(_block, tables), tiles, worker_count, "Comparing threads")
    for start, block in zip(tiles, blocks, strict=True):
        matrix[start:, start : start + _TILE] = block
        matrix[start : start + _TILE, start:] += block.T
    return matrix


def _small_matrix(samples: list[Floats]) -> Floats:
    """Without kernels. One ECDF is furthest above another at one of its own values, so each is looked up in all."""
    samples = [np.sort(sample) for sample in samples]
    sizes = np.array([len(sample) for sample in samples])
    offsets = offsets_of(sizes)
    values = np.concatenate(samples)
    own_counts = np.concatenate([np.searchsorted(sample, sample, "right") for sample in samples])
    own_sizes = sizes[segment_of_rows(offsets)]
    above = np.empty((len(samples), len(samples)), np.int64)
    for row, sample in enumerate(samples):
        differences = own_counts * len(sample) - np.searchsorted(sample, values, "right") * own_sizes
        above[row] = np.maximum.reduceat(differences, offsets[:-1])
    matrix: Floats = np.maximum(above, above.T) / np.outer(sizes, sizes)
    return matrix


def _block(tables: Tables, start: int) -> Floats:
    """The part of a tile's columns below the diagonal."""
    remaining = len(tables.counts) - start
    block = np.zeros((remaining, min(_TILE, remaining)))
    _fill_block(tables, start, block)
    return block


def _tabulate(samples: list[Floats]) -> Tables:
    offsets = offsets_of([len(sample) for sample in samples])
    values = np.concatenate([*samples, [np.inf]])
    for sample in np.split(values[:-1], offsets[1:-1]):
        sample.sort()
    mean_size = len(values) // len(samples)
    cell_count = int(np.clip(mean_size, _CELLS_PER_WORD, _MOST_CELLS))
    edges, mixed = _edges(values[:-1], cell_count)
    counts = np.empty((len(samples), len(edges) + 1), np.int32)
    levels = np.empty(counts.shape, np.int16)
    _count_up_to_edges(values, offsets, edges, counts, levels)
    return Tables(values, offsets, counts, levels, mixed)


def _edges(values: Floats, cell_count: int) -> tuple[Floats, Bools]:
    """The cells' upper edges, and which cells are mixed. Each heavily tied value gets a cell of its own."""
    pool = np.sort(subsample(values))
    ranks = np.arange(cell_count) * len(pool) // cell_count
    quantiles, repeats = np.unique(pool[ranks], return_counts=True)
    with np.errstate(over="ignore"):
        just_below_ties = np.nextafter(quantiles[repeats > 1], -np.inf)
        edges = np.unique([*quantiles, *just_below_ties, np.inf])
        padding = np.full(-len(edges) % _CELLS_PER_WORD, np.inf)
        edges = np.append(edges, padding)
        lowest_in_cell = np.nextafter(edges[:-1], np.inf)
    return edges, np.append(True, lowest_in_cell < edges[1:])


@kernel
def _count_up_to_edges(values: Floats, offsets: Ints, edges: Floats, counts: Ints, levels: Ints) -> None:
    """Fill in `counts` and `levels`, by merging each sorted sample with the edges."""
    for sample in range(len(offsets) - 1):
        start = offsets[sample]
        size = offsets[sample + 1] - start
        counted = 0
        edge = 0
        counts[sample, 0] = 0
        while edge < len(edges):
            inside = counted < size and values[start + min(counted, size - 1)] <= edges[edge]
            counts[sample, edge + 1] = counted
            # Whether a value or an edge comes next is a matter of chance, which a branch would mispredict.
            counted += inside
            edge += not inside
        for edge in range(len(edges) + 1):
            levels[sample, edge] = np.int32(counts[sample, edge] * float(_TOP_LEVEL) / size)


@kernel
def _fill_block(tables: Tables, start: int, block: Floats) -> None:
    """Fill in the distances from each sample a of the tile at `start` to every later sample b.

    Each of the three steps needs a few numbers from far apart in memory. So a step is done for the whole tile, and
    prefetches what the next will need.
    """
    values, offsets, counts, levels, mixed = tables
    flags = np.empty(len(mixed), np.uint8)
    # For each column of the tile: its candidate cells, their number, and the widest difference so far.
    candidates = np.empty((_TILE, len(mixed) + 1), np.int32)
    found = np.empty(_TILE, np.int64)
    widest = np.empty(_TILE, np.int64)
    for b in range(start + 1, len(counts)):
        columns = min(_TILE, b - start)
        for column in range(columns):
            found[column] = _list_candidates(levels, counts, start + column, b, flags, candidates[column])
        for column in range(columns):
            found[column], widest[column] = _prune_candidates(
                values, offsets, counts, mixed, start + column, b, candidates[column], found[column]
            )
        for column in range(columns):
            a = start + column
            for index in range(found[column]):
                inside = _widest_inside(values, offsets, counts, a, b, candidates[column, index])
                widest[column] = max(widest[column], inside)
            size_a = offsets[a + 1] - offsets[a]
            size_b = offsets[b + 1] - offsets[b]
            block[b - start, column] = widest[column] / (size_a * size_b)


@inlined
def _list_candidates(levels: Ints, counts: Ints, a: int, b: int, flags: Array, candidates: Ints) -> int:
    """List the cells that, by the rounded levels, may hold the largest difference. Returns their number."""
    to_beat = np.int16(_widest_at_edges(levels[a], levels[b]) - _ROUNDING)
    _flag_cells(levels[a], levels[b], to_beat, flags)
    found = 0
    for first_cell in range(0, len(flags), _CELLS_PER_WORD):
        flagged = bytes_between(flags, first_cell, 1, 1)
        while flagged:
            cell = first_cell + trailing_zeros(flagged)
            candidates[np.uint64(found)] = cell
            prefetch(counts, a * counts.shape[1] + cell)
            prefetch(counts, b * counts.shape[1] + cell)
            found += 1
            flagged &= flagged - np.uint64(1)  # This clears the lowest bit.
    return found


@inlined
def _widest_at_edges(levels_a: Array, levels_b: Array) -> np.int16:
    """The largest difference of two ECDFs at the edges. All stays in 16 bits, so that the loop is vectorised."""
    widest = np.int16(0)
    for edge in range(len(levels_a)):
        higher = max(levels_a[edge], levels_b[edge])
        lower = min(levels_a[edge], levels_b[edge])
        widest = max(widest, np.int16(higher - lower))
    return widest


@inlined
def _flag_cells(levels_a: Array, levels_b: Array, to_beat: np.int16, flags: Array) -> None:
    """Flag the cells inside which the ECDFs can differ by `to_beat` or more."""
    for cell in range(len(flags)):
        a_above_b = np.int16(levels_a[cell + 1] - levels_b[cell])
        b_above_a = np.int16(levels_b[cell + 1] - levels_a[cell])
        flags[cell] = max(a_above_b, b_above_a) >= to_beat


@inlined
def _prune_candidates(
    values: Floats, offsets: Ints, counts: Ints, mixed: Bools, a: int, b: int, candidates: Ints, found: int
) -> tuple[int, int]:
    """Keep the cells that can beat the exact difference at the edges. Returns their number, and that difference."""
    size_a = offsets[a + 1] - offsets[a]
    size_b = offsets[b + 1] - offsets[b]
    widest = 0
    for index in range(found):
        upper_edge = np.uint64(candidates[index] + 1)
        widest = max(widest, abs(counts[a, upper_edge] * size_b - counts[b, upper_edge] * size_a))
    kept = 0
    for index in range(found):
        cell = np.uint64(candidates[index])
        upper_edge = np.uint64(candidates[index] + 1)
        a_above_b = counts[a, upper_edge] * size_b - counts[b, cell] * size_a
        b_above_a = counts[b, upper_edge] * size_a - counts[a, cell] * size_b
        bound = max(a_above_b, b_above_a)
        prefetch(values, offsets[a] + counts[a, cell])
        prefetch(values, offsets[b] + counts[b, cell])
        # Which cells remain is a matter of chance, which a branch would mispredict.
        candidates[np.uint64(kept)] = cell
        kept += mixed[cell] & (bound > widest)
    return kept, widest


@inlined
def _widest_inside(values: Floats, offsets: Ints, counts: Ints, a: int, b: int, cell: int) -> int:
    """Merge the cell. Once either sample is through, the difference moves steadily to its value at the upper edge."""
    size_a = offsets[a + 1] - offsets[a]
    size_b = offsets[b + 1] - offsets[b]
    next_a = offsets[a] + counts[a, cell]
    stop_a = offsets[a] + counts[a, cell + 1]
    next_b = offsets[b] + counts[b, cell]
    stop_b = offsets[b] + counts[b, cell + 1]
    widest = 0
    while (next_a < stop_a) & (next_b < stop_b):
        value = min(values[np.uint64(next_a)], values[np.uint64(next_b)])
        # The first step needs no branch, and only ties need more.
        next_a += values[np.uint64(next_a)] == value
        next_b += values[np.uint64(next_b)] == value
        while (values[np.uint64(next_a)] == value) & (next_a < stop_a):
            next_a += 1
        while (values[np.uint64(next_b)] == value) & (next_b < stop_b):
            next_b += 1
        difference = (next_a - offsets[a]) * size_b - (next_b - offsets[b]) * size_a
        widest = max(widest, abs(difference))
    return widest
