"""Three views of each counter, with the noise of each thread in each.

`samples` is the ECDF, which misses the few long bursts that hold the work. `weighted` counts each sample by its value,
and misses the many short ones. `total` sees what neither can: the same bursts, more often.

A thread's noise is read off its slow swings: the projections of its samples, in time order, on the lowest cosines, less
those that all threads share. Their mean square estimates the variance of a mean with any short-term correlation
included. Cutting the run into blocks would do the same, but takes a long burst that falls on the other side of a cut in
one thread for noise, and real threads seldom have exactly as many bursts. For that reason the views that long bursts
dominate place them by the clock, where the run has one.
"""

from dataclasses import dataclass

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.core.compute.kernel import kernel
from hpcsift.threads.counters import Measure
from hpcsift.threads.measurements import Run, Whole, offsets_of
from hpcsift.threads.rule.grid import MISSING, grid_of

WAVES = 8
_POSITIONS = 1024
# [position in the run, wave], scaled so that the squares of the projections sum to a variance.
_COSINES = (
    np.sqrt(2 / WAVES) * np.cos(np.pi * np.outer((np.arange(_POSITIONS) + 0.5) / _POSITIONS, np.arange(1, WAVES + 1)))
).astype(np.float32)
_MOST_CELLS = 1024
# Cells in one table of all threads, which bounds the memory of a run with very many.
_CELL_BUDGET = 16_000_000
_FEWEST_CELLS = 128
# A thinned run of so many threads has few samples in each, which need fewer cells.
_THINNED_BY = 4
# Only hundreds of counters, or of thousands of threads, come to this.
_ALL_TABLES_BYTES = 10**9


@dataclass(frozen=True)
class Profile:
    """Thread a lies above thread b where table[a, cell] - table[b, ahead[cell]] exceeds `slack` and their noise."""

    measure: Measure
    view: str
    table: Floats  # [thread, cell]
    ahead: Ints
    slack: float
    counts: Ints  # samples of each thread
    error: Floats  # each thread's standard error, in its noisiest cell
    residuals: Floats  # [probed thread, cell, wave]


def cells_for(run: Run, measures: int, probed: int) -> int:
    """The most cells that a grid may have."""
    fewer = 1 if run.whole is None else _THINNED_BY
    cells = np.clip(_CELL_BUDGET // fewer // len(run.threads), _FEWEST_CELLS // fewer, _MOST_CELLS)
    return int(np.clip(_ALL_TABLES_BYTES // cell_bytes(run, measures, probed), _FEWEST_CELLS // _THINNED_BY, cells))


def cell_bytes(run: Run, measures: int, probed: int) -> int:
    """What one more cell adds to the tables and residuals of both distributions of every measure."""
    return 2 * 4 * measures * (len(run.threads) + WAVES * probed)


def profiles_of(
    run: Run, measure: Measure, tolerance: float, probed: Ints, clock: Ints | None, most_cells: int
) -> list[Profile]:
    """`probed` are the threads from which the shared pattern is learned, and whose residuals are kept."""
    grid = grid_of(measure.values(), tolerance, most_cells)
    present = grid.cells != MISSING
    counts = measure.counts(run)
    rows = slice(None) if present.all() else present
    cells, offsets, numerator = grid.cells[rows], offsets_of(counts), measure.numerator[rows]
    denominator = np.empty(0) if measure.denominator is None else measure.denominator[rows]
    # Makes up for removing the shared pattern, which each thread helped to make.
    scale = float(np.sqrt(len(probed) / max(len(probed) - 1, 1)))

    by_order = _by_order(offsets)
    by_clock = by_order if clock is None else clock[rows]

    def ecdf(view: str, weights: Floats, places: Ints) -> Profile:
        residuals = np.empty((len(probed), grid.size, WAVES), np.float32)
        table, error = np.empty((len(counts), grid.size), np.float32), np.empty(len(counts))
        for thread, out in zip(probed, residuals, strict=True):
            _swings(cells, weights, places, offsets[thread], offsets[thread + 1], table[thread], out)
        shared = _shared(residuals)
        _tabulate(cells, weights, places, offsets, shared, table, error)
        return Profile(measure, view, table, grid.ahead, 0.0, counts, error * scale, (residuals - shared) * scale)

    views = [ecdf("samples", np.empty(0), by_order)]
    if numerator.min() >= 0 and numerator.max() > 0:
        views.append(ecdf("weighted", denominator if denominator.size else numerator, by_clock))
        if run.whole is not None and measure.summed:
            counts, in_order = measure.all_counts(run), False
            level, shares = _totals_of_all(run.whole, measure.summed)
        else:
            in_order = clock is None
            level, shares = _totals(numerator, denominator, by_clock, offsets, in_order)
        shares = (shares - _shared(shares[probed])) * scale
        # By the clock, chance in the number of samples is among the swings; in order it is not, and a ratio has none.
        unseen = _count_variance(counts) if in_order and not denominator.size else 0.0
        error = np.sqrt((shares**2).sum(axis=1) + unseen)
        table, residuals = level[:, None], shares[probed, None].astype(np.float32)
        views.append(Profile(measure, "total", table, np.zeros(1, int), np.log1p(tolerance), counts, error, residuals))
    return views


def _totals_of_all(whole: Whole, counters: tuple[str, ...]) -> tuple[Floats, Floats]:
    """From the sums over periods, so that the draw of the samples adds no noise to a total."""
    sums = [whole.periods[name].astype(float).ravel() for name in counters]
    places = np.minimum(whole.places * _POSITIONS, _POSITIONS - 1).astype(np.int16)
    offsets = np.arange(len(places) + 1) * places.shape[1]
    return _totals(sums[0], sums[1] if len(sums) > 1 else np.empty(0), places.ravel(), offsets, False)


def _shared(residuals: Floats) -> Floats:
    """The pattern that the threads have in common: the mean of the middle half, so that an outlier adds nothing."""
    trim = len(residuals) // 4
    middle: Floats = np.sort(residuals, axis=0)[trim : len(residuals) - trim].mean(axis=0)
    return middle


def _count_variance(counts: Ints) -> Floats:
    """What chance in the number of samples adds to a log total: Poisson's, or less where the counts agree better."""
    spread = 1.483 * np.median(np.abs(np.log(counts) - np.median(np.log(counts))))
    return np.asarray(np.minimum(1 / counts, spread**2))


def clock_of(run: Run) -> Ints | None:
    """Where the middle of each burst lies between its thread's first and last moment, if samples are timed bursts."""
    if run.timeline is None or run.sample_kind != "bursts":
        return None
    return _by_clock(run.timeline.begin_s, run.timeline.end_s, run.offsets)


@kernel
def _by_clock(begin: Floats, end: Floats, offsets: Ints) -> Ints:
    places = np.empty(len(begin), np.int16)
    for thread in range(len(offsets) - 1):
        start, stop = offsets[thread], offsets[thread + 1]
        span = max(end[start:stop].max() - begin[start], 1e-300)
        for row in range(start, stop):
            places[row] = min(_POSITIONS - 1, int(((begin[row] + end[row]) / 2 - begin[start]) / span * _POSITIONS))
    return places


@kernel
def _by_order(offsets: Ints) -> Ints:
    places = np.empty(offsets[-1], np.int16)
    for thread in range(len(offsets) - 1):
        start, stop = offsets[thread], offsets[thread + 1]
        for row in range(start, stop):
            places[row] = int((row - start + 0.5) / (stop - start) * _POSITIONS)
    return places


@kernel
def _totals(numerator: Floats, denominator: Floats, places: Ints, offsets: Ints, evenly: bool) -> tuple[Floats, Floats]:
    """Each thread's log total or log ratio of totals, and its swings as shares of that total."""
    threads = len(offsets) - 1
    level, swings = np.empty(threads), np.zeros((threads, WAVES))
    # Half the smallest count keeps the log of a total of zero finite, and near that of a total of one.
    least = np.inf
    for value in numerator:
        if 0 < value / 2 < least:
            least = value / 2
    for thread in range(threads):
        start, stop = offsets[thread], offsets[thread + 1]
        above = numerator[start:stop].sum()
        below = denominator[start:stop].sum() if len(denominator) else stop - start
        total = max(above, least)
        level[thread] = np.log(total / below if len(denominator) else total)
        for row in range(start, stop):
            due = above / below * (denominator[row] if len(denominator) else 1.0 if evenly else 0.0)
            for wave in range(WAVES):
                swings[thread, wave] += (numerator[row] - due) / total * _COSINES[places[row], wave]
    return level, swings


@kernel
def _swings(cells: Ints, weights: Floats, places: Ints, start: int, stop: int, ecdf: Floats, swings: Floats) -> None:
    """One thread's ECDF, and the swings of each of its cells. No weights means equal ones."""
    total = weights[start:stop].sum() if len(weights) else 0.0
    whole, below = np.zeros(WAVES, np.float32), np.zeros(WAVES, np.float32)
    swings[:] = 0
    ecdf[:] = 0
    for row in range(start, stop):
        weight = np.float32(weights[row] / total if total > 0 else 1 / (stop - start))
        cell, position = cells[row], places[row]
        ecdf[cell] += weight
        for wave in range(WAVES):
            swings[cell, wave] += weight * _COSINES[position, wave]
    for cell in range(len(ecdf)):
        for wave in range(WAVES):
            whole[wave] += swings[cell, wave]
    # Single precision drifts over millions of samples, so the ECDF is made to end at exactly 1.
    mass, height = ecdf.astype(np.float64).sum(), 0.0
    for cell in range(len(ecdf)):
        height += ecdf[cell] / mass
        ecdf[cell] = height
        for wave in range(WAVES):
            below[wave] += swings[cell, wave]
            swings[cell, wave] = below[wave] - ecdf[cell] * whole[wave]


@kernel
def _tabulate(
    cells: Ints, weights: Floats, places: Ints, offsets: Ints, shared: Floats, table: Floats, error: Floats
) -> None:
    swings = np.empty_like(shared)
    for thread in range(len(table)):
        _swings(cells, weights, places, offsets[thread], offsets[thread + 1], table[thread], swings)
        worst = np.float32(0)
        for cell in range(len(shared)):
            variance = np.float32(0)
            for wave in range(WAVES):
                own = swings[cell, wave] - shared[cell, wave]
                variance += own * own
            worst = max(worst, variance)
        error[thread] = np.sqrt(worst)
