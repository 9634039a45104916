"""The stand-ins of the kernels of the same names in projections.py, for runs that are too small to wait for numba.

Numpy's `sum` adds in pairs. To round as the kernels do, sums here are by `bincount`, `cumsum` and `add.at`.
"""

import itertools
import math

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.threads.measurements import segment_of_rows, sums_in_order
from hpcsift.threads.rule.cosines import BASIS, COSINES, positions_of_shares


def positions_by_clock(begin: Floats, end: Floats, offsets: Ints) -> Ints:
    shares = np.empty(len(begin))
    for start, stop in itertools.pairwise(offsets):
        lifetime = max(end[start:stop].max() - begin[start], 1e-300)
        shares[start:stop] = (begin[start:stop] - begin[start]) / lifetime
    return positions_of_shares(shares)


def positions_by_order(offsets: Ints) -> Ints:
    shares = [(np.arange(count) + 0.5) / count for count in np.diff(offsets)]
    return positions_of_shares(np.concatenate(shares))


def positions_by_weight(weights: Floats, offsets: Ints) -> Ints:
    shares = np.empty(len(weights))
    for start, stop in itertools.pairwise(offsets):
        running = np.cumsum(np.append(0, weights[start:stop]))
        shares[start:stop] = (running[:-1] + weights[start:stop] / 2) / max(running[-1], 1e-300)
    return positions_of_shares(shares)


def independent_errors(weights: Floats, offsets: Ints) -> Floats:
    totals = sums_in_order(weights, offsets)
    roots = np.sqrt(sums_in_order(weights**2, offsets))
    errors: Floats = np.divide(roots, totals, out=np.zeros(len(totals)), where=totals > 0)
    return errors


def project_totals(
    numerator: Floats, denominator: Floats, positions: Ints, offsets: Ints, evenly_spaced: bool
) -> tuple[Floats, Floats]:
    thread = segment_of_rows(offsets)
    numerator_sums = sums_in_order(numerator, offsets)
    halves = numerator / 2
    totals = np.maximum(numerator_sums, halves.min(where=halves > 0, initial=np.inf))
    excess = numerator
    divisors: Floats = np.ones(len(totals))
    if len(denominator):
        divisors = sums_in_order(denominator, offsets)
        excess = numerator - (numerator_sums / divisors)[thread] * denominator
    elif evenly_spaced:
        excess = numerator - (numerator_sums / np.diff(offsets))[thread]
    shares = excess / totals[thread]
    projections = [np.bincount(thread, shares * cosine.take(positions)) for cosine in BASIS.T]
    # Numpy's logarithm rounds otherwise than the C library's.
    log_totals = [math.log(ratio) if ratio > 0 else -math.inf for ratio in totals / divisors]
    return np.array(log_totals), np.column_stack(projections)


def project_ecdf(
    cells: Ints, weights: Floats, positions: Ints, start: int, stop: int, ecdf: Floats, projections: Floats
) -> None:
    total_weight = np.cumsum(weights[start:stop])[-1] if len(weights) else 0.0
    shares = np.full(stop - start, 1 / (stop - start), np.float32)
    if total_weight > 0:
        shares[:] = weights[start:stop] / total_weight
    own_cells = cells[start:stop].astype(np.intp)
    ecdf[:] = 0
    np.add.at(ecdf, own_cells, shares)
    heights = ecdf.astype(float)
    ecdf[:] = np.cumsum(heights / np.cumsum(heights)[-1])

    terms = shares[:, None] * BASIS.take(positions[start:stop], axis=0)
    in_cells = np.zeros((COSINES, len(ecdf)), np.float32)
    for cosine in range(COSINES):
        np.add.at(in_cells[cosine], own_cells, terms[:, cosine])
    up_to_cell = np.cumsum(in_cells, axis=1)
    projections[:-1] = (up_to_cell - ecdf * up_to_cell[:, -1:]).T
    projections[-1] = up_to_cell[:, -1]


def tabulate_ecdfs(
    cells: Ints, weights: Floats, positions: Ints, offsets: Ints, shared: Floats, ecdfs: Floats
) -> tuple[Floats, Floats]:
    projections = np.empty_like(shared)
    errors = np.empty(len(ecdfs))
    weight_errors = np.empty(len(ecdfs))
    for thread, (start, stop) in enumerate(itertools.pairwise(offsets)):
        project_ecdf(cells, weights, positions, start, stop, ecdfs[thread], projections)
        deviations = np.sqrt(sum(((projections - shared) ** 2).T))
        errors[thread] = deviations[:-1].max()
        weight_errors[thread] = deviations[-1]
    return errors, weight_errors
