"""Three views of each counter, with the noise of each thread in each.

`samples` is the ECDF, in which tiny samples count for less. It misses the few long bursts that hold the work.
`weighted` counts each sample by its value, and misses the many short ones. `total` sees what neither can: the same
bursts, more often.

A thread's residuals are its projections on the lowest cosines, less those that all threads share.
"""

from dataclasses import dataclass, replace

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.threads.counters import Measure
from hpcsift.threads.measurements import GPU_TIME, Run, Whole, offsets_of
from hpcsift.threads.rule.cosines import COSINES, positions_of_shares
from hpcsift.threads.rule.grid import MISSING, LogGrid, grid_of
from hpcsift.threads.rule.projections import (
    independent_errors,
    positions_by_order,
    project_ecdf,
    project_totals,
    tabulate_ecdfs,
)
from hpcsift.threads.rule.steps import Series, Steps, steps_of
from hpcsift.threads.rule.weights import relevance

# At the default tolerance, this many cells cover seven orders of magnitude at full resolution.
_MOST_CELLS = 1024
# The cells in one table of all threads, which bounds the memory of a run with very many.
_CELL_BUDGET = 16_000_000
# That budget leaves a thread at least this many cells.
_FEWEST_CELLS = 128
# A thinned run of very many threads has few samples in each, which need this many times fewer cells.
_THINNED_DIVISOR = 4
# Only hundreds of counters, each with thousands of threads, come to this.
_ALL_TABLES_BYTES = 10**9
# This factor makes the median absolute deviation of a normal distribution its standard deviation.
_MAD_TO_DEVIATION = 1.483
# Where chance moves a total by more than this share, the short samples are the only firm evidence, and count in full.
_ERRATIC_TOTAL = 0.12


@dataclass(frozen=True)
class Profile:
    """One view of one measure, for all threads.

    Thread a lies above thread b where table[a, cell] - table[b, shifted_cell[cell]] exceeds `slack` and their noise.
    So an ECDF forgives the tolerance through `shifted_cell`, and a log total, which has one cell, through `slack`.
    """

    measure: Measure
    view: str
    table: Floats  # [thread, cell]
    shifted_cell: Ints
    slack: float
    counts: Ints  # the samples of each thread
    error: Floats  # each thread's standard error, in its noisiest cell
    weight_error: Floats  # the relative standard error of the sum of its weights, as far as chance can cause it
    residuals: Floats  # [probed thread, cell, cosine]

    def with_values(self, view: str, values: Floats, error: Floats) -> "Profile":
        """Another view of one number for each thread, with the same slack."""
        return replace(self, view=view, table=values[:, None], error=error)


@dataclass(frozen=True)
class Views:
    """The profiles of one measure. If it has a total, that comes last, and there are `steps`."""

    profiles: list[Profile]
    steps: Steps | None


@dataclass(frozen=True)
class _Samples:
    """The samples of one measure that have a value, as the kernels take them."""

    measure: Measure
    grid: LogGrid
    cells: Ints
    counts: Ints
    offsets: Ints
    numerator: Floats
    denominator: Floats  # empty unless the measure is a ratio
    by_order: Ints  # positions in the thread's life
    by_clock: Ints  # the same as by_order where there is no clock
    has_clock: bool


def cell_limit(run: Run, measure_count: int, probed_count: int) -> int:
    """The most cells that a grid may have."""
    divisor = 1 if run.whole is None else _THINNED_DIVISOR
    by_threads = _CELL_BUDGET // divisor // len(run.threads)
    by_threads = min(max(by_threads, _FEWEST_CELLS // divisor), _MOST_CELLS)
    by_memory = _ALL_TABLES_BYTES // bytes_per_cell(run, measure_count, probed_count)
    by_memory = max(by_memory, _FEWEST_CELLS // _THINNED_DIVISOR)
    return min(by_threads, by_memory)


def bytes_per_cell(run: Run, measure_count: int, probed_count: int) -> int:
    """What one more cell adds to the tables and residuals of both ECDFs of every measure."""
    floats_per_ecdf = len(run.threads) + COSINES * probed_count
    return 2 * measure_count * floats_per_ecdf * np.dtype(np.float32).itemsize


def views_of(
    run: Run, measure: Measure, *, tolerance: float, probed: Ints, clock: Ints | None, most_cells: int
) -> Views:
    """The views of one measure. `probed` are the threads from which the shared pattern is learned."""
    samples = _present_samples(run, measure, grid_of(measure.values(), tolerance, most_cells), clock)
    # Negative values make no weights, and a total has a logarithm only if it is positive.
    if samples.numerator.min() < 0 or samples.numerator.max() == 0:
        return Views([_ecdf_profile("samples", samples, np.empty(0), samples.by_order, probed)], None)

    series = _series_of_totals(run, samples)
    total = _total_profile(run, samples, series, tolerance, probed)
    steps = steps_of(measure, _line_ups(series, samples), probed)
    if measure.name == GPU_TIME:
        # Kernels are queued, so chance decides during which of its host's samples one begins.
        return Views([total], steps)

    weights = samples.denominator if measure.is_ratio else samples.numerator
    counted: Floats = np.empty(0)
    if steps.has_long_bursts or np.median(total.weight_error) < _ERRATIC_TOTAL:
        counted = relevance(weights, samples.offsets, measure.is_ratio)
    unweighted = _ecdf_profile("samples", samples, counted, samples.by_order, probed)
    weighted = _ecdf_profile("weighted", samples, weights, samples.by_clock, probed)
    return Views([unweighted, weighted, total], steps)


def _present_samples(run: Run, measure: Measure, grid: LogGrid, clock: Ints | None) -> _Samples:
    present = grid.cells != MISSING
    # A slice copies nothing.
    rows = slice(None) if present.all() else present
    counts = measure.counts(run)
    offsets = offsets_of(counts)
    by_order = positions_by_order(offsets)
    return _Samples(
        measure=measure,
        grid=grid,
        cells=grid.cells[rows],
        counts=counts,
        offsets=offsets,
        numerator=measure.numerator[rows],
        denominator=np.empty(0) if measure.denominator is None else measure.denominator[rows],
        by_order=by_order,
        by_clock=by_order if clock is None else clock[rows],
        has_clock=clock is not None,
    )


def _ecdf_profile(view: str, samples: _Samples, weights: Floats, positions: Ints, probed: Ints) -> Profile:
    grid = samples.grid
    offsets = samples.offsets
    ecdfs = np.empty((len(samples.counts), grid.size), np.float32)
    projections = np.empty((len(probed), grid.size + 1, COSINES), np.float32)
    for thread, own in zip(probed, projections, strict=True):
        project_ecdf(samples.cells, weights, positions, offsets[thread], offsets[thread + 1], ecdfs[thread], own)
    shared = _shared_pattern(projections)
    errors, weight_errors = tabulate_ecdfs(samples.cells, weights, positions, offsets, shared, ecdfs)
    correction = _bessel_correction(len(probed))
    by_chance = independent_errors(weights, offsets) if len(weights) else 0.0
    return Profile(
        measure=samples.measure,
        view=view,
        table=ecdfs,
        shifted_cell=grid.shifted_cell,
        slack=0.0,
        counts=samples.counts,
        error=errors * correction,
        weight_error=np.minimum(weight_errors * correction, by_chance),
        residuals=(projections[:, :-1] - shared[:-1]) * correction,
    )


def _series_of_totals(run: Run, samples: _Samples) -> Series:
    """What adds up to the totals, placed by the clock where the run has one."""
    if run.whole is not None and samples.measure.summed:
        return _periods(run.whole, samples.measure.summed)
    return Series(samples.numerator, samples.denominator, samples.by_clock, samples.offsets, samples.has_clock)


def _line_ups(series: Series, samples: _Samples) -> list[Series]:
    """The ways to line threads up. Order needs the samples themselves, and is exact where all have equally many."""
    if series.numerator is not samples.numerator:
        return [series]
    by_order = series._replace(positions=samples.by_order, by_clock=False)
    if by_order.is_exact or not samples.has_clock:
        return [by_order]
    return [by_order, series]


def _periods(whole: Whole, counters: tuple[str, ...]) -> Series:
    """A thinned run's sums over periods, so that the draw of the samples adds no noise to a total."""
    sums = [whole.periods[name].astype(float).ravel() for name in counters]
    denominator = sums[1] if len(sums) > 1 else np.empty(0)
    thread_count, period_count = whole.places.shape
    offsets = np.arange(thread_count + 1) * period_count
    positions = positions_of_shares(whole.places).ravel()
    return Series(sums[0], denominator, positions, offsets, by_clock=True)


def _total_profile(run: Run, samples: _Samples, series: Series, tolerance: float, probed: Ints) -> Profile:
    measure = samples.measure
    counts = samples.counts
    if run.whole is not None and measure.summed:
        counts = measure.all_counts(run)
    evenly_spaced = not series.by_clock
    log_totals, projections = project_totals(
        series.numerator, series.denominator, series.positions, series.offsets, evenly_spaced
    )
    of_weights = projections
    if measure.is_ratio:
        _, of_weights = project_totals(series.denominator, np.empty(0), series.positions, series.offsets, evenly_spaced)
    weight_error = np.linalg.norm(_residuals(of_weights, probed), axis=1)
    residuals = _residuals(projections, probed)
    variance = (residuals**2).sum(axis=1)
    # Chance in the number of samples shows in the projections only by the clock. It does not affect a ratio.
    if evenly_spaced and not measure.is_ratio:
        variance += _count_variance(counts)
    variance += loss_errors(run, measure) ** 2
    return Profile(
        measure=measure,
        view="total",
        table=log_totals[:, None],
        shifted_cell=np.zeros(1, int),
        slack=np.log1p(tolerance),
        counts=counts,
        error=np.sqrt(variance),
        weight_error=np.minimum(weight_error, independent_errors(series.weights, series.offsets)),
        residuals=residuals[probed, None].astype(np.float32),
    )


def _residuals(projections: Floats, probed: Ints) -> Floats:
    return (projections - _shared_pattern(projections[probed])) * _bessel_correction(len(probed))


def _shared_pattern(projections: Floats) -> Floats:
    """What the threads have in common: the mean of the middle half, so that an outlier adds nothing."""
    quarter = len(projections) // 4
    middle_half = np.sort(projections, axis=0)[quarter : len(projections) - quarter]
    pattern: Floats = middle_half.mean(axis=0)
    return pattern


def _bessel_correction(probed_count: int) -> float:
    """The factor that makes up for subtracting the shared pattern, which each thread helped to make."""
    return float(np.sqrt(probed_count / max(probed_count - 1, 1)))


def loss_errors(run: Run, measure: Measure) -> Floats:
    """What lost values add to a log total. They may have been tiny or typical, so the error is half their share."""
    return np.asarray(-np.log(measure.kept_shares(run)) / 2)


def _count_variance(counts: Ints) -> Floats:
    """What chance in the number of samples adds to a log total: Poisson's, or less where the counts agree better."""
    log_counts = np.log(counts)
    deviation = _MAD_TO_DEVIATION * np.median(np.abs(log_counts - np.median(log_counts)))
    return np.asarray(np.minimum(1 / counts, deviation**2))
