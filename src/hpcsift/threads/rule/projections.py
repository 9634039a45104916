"""A thread's noise, from the projections of its samples, in time order, on the lowest cosines.

The mean square of those projections estimates the variance of a mean, with any short-term correlation included.
Cutting the run into blocks would do the same. But it takes a long burst that falls on the other side of a cut in one
thread for noise, and real threads seldom have exactly as many bursts. For that reason the views that long bursts
dominate place them by the clock, where the run has one.

A kernel cannot take None, so an empty array stands for weights or a denominator that are absent.
"""

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.core.compute.kernel import inlined, kernel, stand_in
from hpcsift.threads.measurements import Run
from hpcsift.threads.rule import small_runs
from hpcsift.threads.rule.cosines import BASIS, COSINES, POSITIONS


def burst_positions(run: Run) -> Ints | None:
    """Each sample's position by the clock, if the samples are timed bursts."""
    if run.timeline is None or run.sample_kind != "bursts":
        return None
    return _positions_by_clock(run.timeline.begin_s, run.timeline.end_s, run.offsets)


@stand_in(small_runs.positions_by_clock)
@kernel
def _positions_by_clock(begin: Floats, end: Floats, offsets: Ints) -> Ints:
    """Where each burst begins between its thread's first and last moment. Unequal bursts of one step begin together."""
    positions = np.empty(len(begin), np.int16)
    for thread in range(len(offsets) - 1):
        start = offsets[thread]
        stop = offsets[thread + 1]
        lifetime = max(end[start:stop].max() - begin[start], 1e-300)
        for row in range(start, stop):
            share = (begin[row] - begin[start]) / lifetime
            positions[row] = min(POSITIONS - 1, int(share * POSITIONS))
    return positions


@stand_in(small_runs.positions_by_order)
@kernel
def positions_by_order(offsets: Ints) -> Ints:
    """Each thread's samples, spread evenly over its life."""
    positions = np.empty(offsets[-1], np.int16)
    for thread in range(len(offsets) - 1):
        start = offsets[thread]
        stop = offsets[thread + 1]
        for row in range(start, stop):
            share = (row - start + 0.5) / (stop - start)
            positions[row] = int(share * POSITIONS)
    return positions


@stand_in(small_runs.positions_by_weight)
@kernel
def positions_by_weight(weights: Floats, offsets: Ints) -> Ints:
    """Each thread's samples, spread over its life so that each takes room in proportion to its weight."""
    positions = np.zeros(offsets[-1], np.int16)
    for thread in range(len(offsets) - 1):
        start = offsets[thread]
        stop = offsets[thread + 1]
        total = max(weights[start:stop].sum(), 1e-300)
        before = 0.0
        for row in range(start, stop):
            share = (before + weights[row] / 2) / total
            positions[row] = min(POSITIONS - 1, int(share * POSITIONS))
            before += weights[row]
    return positions


@stand_in(small_runs.independent_errors)
@kernel
def independent_errors(weights: Floats, offsets: Ints) -> Floats:
    """The relative error of each thread's sum if every sample were there by chance."""
    errors = np.zeros(len(offsets) - 1)
    for thread in range(len(errors)):
        total = 0.0
        squares = 0.0
        for row in range(offsets[thread], offsets[thread + 1]):
            total += weights[row]
            squares += weights[row] ** 2
        if total > 0:
            errors[thread] = np.sqrt(squares) / total
    return errors


@stand_in(small_runs.project_totals)
@kernel
def project_totals(
    numerator: Floats, denominator: Floats, positions: Ints, offsets: Ints, evenly_spaced: bool
) -> tuple[Floats, Floats]:
    """Each thread's log total or log ratio of totals, and its projections as shares of that total.

    What is projected is each sample's excess over what the totals predict for it. Samples that are not evenly spaced
    have no prediction, since their spacing is part of the noise.
    """
    thread_count = len(offsets) - 1
    is_ratio = len(denominator) > 0
    log_totals = np.empty(thread_count)
    projections = np.zeros((thread_count, COSINES))
    # This keeps the log of a total of zero finite, and near that of a total of one.
    least_total = _half_of_smallest(numerator)
    for thread in range(thread_count):
        start = offsets[thread]
        stop = offsets[thread + 1]
        numerator_sum = numerator[start:stop].sum()
        total = max(numerator_sum, least_total)
        if is_ratio:
            denominator_sum = denominator[start:stop].sum()
            mean = numerator_sum / denominator_sum
            log_totals[thread] = np.log(total / denominator_sum)
        else:
            mean = numerator_sum / (stop - start)
            log_totals[thread] = np.log(total)
        for row in range(start, stop):
            excess = numerator[row]
            if is_ratio:
                excess -= mean * denominator[row]
            elif evenly_spaced:
                excess -= mean
            for cosine in range(COSINES):
                projections[thread, cosine] += excess / total * BASIS[positions[row], cosine]
    return log_totals, projections


@inlined
def _half_of_smallest(values: Floats) -> float:
    """Half of the smallest positive value."""
    least = np.inf
    for value in values:
        if 0 < value / 2 < least:
            least = value / 2
    return least


@stand_in(small_runs.project_ecdf)
@kernel
def project_ecdf(
    cells: Ints, weights: Floats, positions: Ints, start: int, stop: int, ecdf: Floats, projections: Floats
) -> None:
    """Fill in the ECDF of the samples from `start` to `stop`, and its projections as [cell, cosine].

    A cell's projections are those of the weight up to that cell, less the ECDF's share of those of all the weight. So
    they are zero wherever the ECDF is 0 or 1. After the cells comes one more row, with those of all the weight.
    """
    total_weight = weights[start:stop].sum() if len(weights) else 0.0
    of_all_cells = np.zeros(COSINES, np.float32)
    up_to_cell = np.zeros(COSINES, np.float32)
    projections[:] = 0
    ecdf[:] = 0
    for row in range(start, stop):
        weight = np.float32(weights[row] / total_weight if total_weight > 0 else 1 / (stop - start))
        cell = cells[row]
        position = positions[row]
        ecdf[cell] += weight
        for cosine in range(COSINES):
            projections[cell, cosine] += weight * BASIS[position, cosine]
    for cell in range(len(ecdf)):
        for cosine in range(COSINES):
            of_all_cells[cosine] += projections[cell, cosine]
    # Single precision drifts over millions of samples, so the ECDF is made to end at exactly 1.
    mass = 0.0
    for cell in range(len(ecdf)):
        mass += ecdf[cell]
    height = 0.0
    for cell in range(len(ecdf)):
        height += ecdf[cell] / mass
        ecdf[cell] = height
        for cosine in range(COSINES):
            up_to_cell[cosine] += projections[cell, cosine]
            projections[cell, cosine] = up_to_cell[cosine] - ecdf[cell] * of_all_cells[cosine]
    for cosine in range(COSINES):
        projections[-1, cosine] = of_all_cells[cosine]


@stand_in(small_runs.tabulate_ecdfs)
@kernel
def tabulate_ecdfs(
    cells: Ints, weights: Floats, positions: Ints, offsets: Ints, shared: Floats, ecdfs: Floats
) -> tuple[Floats, Floats]:
    """Fill in every thread's ECDF. Return its standard error in its noisiest cell, and that of the sum of its weights.

    The projections that all threads have `shared` are the program's own pattern, and do not count as noise.
    """
    projections = np.empty_like(shared)
    errors = np.empty(len(ecdfs))
    weight_errors = np.empty(len(ecdfs))
    for thread in range(len(ecdfs)):
        project_ecdf(cells, weights, positions, offsets[thread], offsets[thread + 1], ecdfs[thread], projections)
        largest_variance = np.float32(0)
        for cell in range(len(shared) - 1):
            variance = np.float32(0)
            for cosine in range(COSINES):
                residual = projections[cell, cosine] - shared[cell, cosine]
                variance += residual * residual
            largest_variance = max(largest_variance, variance)
        errors[thread] = np.sqrt(largest_variance)
        weight_errors[thread] = np.sqrt(np.sum((projections[-1] - shared[-1]) ** 2))
    return errors, weight_errors
