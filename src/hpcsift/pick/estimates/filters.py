"""The publication's two dearer estimates, compiled. Each takes rows that are sorted, with any NaN at their ends."""

import math

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.core.compute.kernel import kernel
from hpcsift.pick.estimates.delays import MAD_TO_SIGMA

# In place of the degrees of freedom: find them too, between Cauchy's and a distribution that is all but normal.
ESTIMATE = 0.0
LEAST_FREEDOM, MOST_FREEDOM = 1.0, 200.0
_FREEDOM_GRID, _FREEDOM_STEPS = 9, 24
_MOST_STEPS = 500
_CONVERGED = 1e-10
_LEAF = -1


@kernel
def cluster_means(rows: Floats, sizes: Ints, most_dropped: float) -> Floats:
    """The mean of what is left when, from the top of the dendrogram, smaller branches go until too many would."""
    width = rows.shape[1]
    means, sums = np.empty(len(rows)), np.empty(width + 1)
    children, links = np.empty((width, 2), np.int64), np.empty((width + 1, 3), np.int64)
    centres = np.empty(width)
    for row in range(len(rows)):
        size = sizes[row]
        sums[0] = 0
        for at in range(size):
            sums[at + 1] = sums[at] + (rows[row, at] - rows[row, 0])
            centres[at] = rows[row, at] - rows[row, 0]
        cut = _average_linkage(centres, sums, size, links, children)
        low, high = 0, size
        while cut != _LEAF:
            keeps_lower = cut - low >= high - cut
            kept = cut - low if keeps_lower else high - cut
            if size - kept > most_dropped * size + 1e-9:
                break
            low, high = (low, cut) if keeps_lower else (cut, high)
            cut = children[cut, 0 if keeps_lower else 1]
        means[row] = rows[row, 0] + (sums[high] - sums[low]) / (high - low)
    return means


@kernel
def _average_linkage(centres: Floats, sums: Floats, size: int, links: Ints, children: Ints) -> int:
    """Build the dendrogram in linear time, and return its top cut. children[cut] are the top cuts of its two branches.

    On a line clusters are ranges, named here by their first value, and the average distance of two is that of their
    means. Two neighbours whose gap is no wider than the gaps beside it are joined sooner or later whatever else
    happens, and joining only widens gaps, so one walk along the line that steps back after each join finds them all.
    """
    before, after, top = 0, 1, 2
    for at in range(size):
        links[at, before], links[at, after], links[at, top] = at - 1, at + 1, _LEAF
    left = 0
    while links[0, after] < size:
        right = links[left, after]
        beyond = links[right, after]
        if beyond < size and centres[beyond] - centres[right] < centres[right] - centres[left]:
            left = right
            continue
        children[right, 0], children[right, 1] = links[left, top], links[right, top]
        links[left, after], links[left, top], links[beyond, before] = beyond, right, left
        centres[left] = (sums[beyond] - sums[left]) / (beyond - left)
        for _ in range(2):
            left = max(links[left, before], 0)
    return int(links[0, top])


@kernel
def t_locations(rows: Floats, sizes: Ints, medians: Floats, mads: Floats, freedom: float) -> Floats:
    """The maximum-likelihood centre of a t distribution, by EM from the median and the MAD."""
    centres = np.empty(len(rows))
    for row in range(len(rows)):
        values = rows[row, : sizes[row]]
        scale = MAD_TO_SIGMA * mads[row] if mads[row] > 0 else np.abs(values - medians[row]).mean()
        degrees = _best_freedom(values, medians[row], scale**2) if freedom == ESTIMATE else freedom
        centres[row] = _fit_t(values, medians[row], scale**2, degrees)[0]
    return centres


@kernel
def _best_freedom(values: Floats, centre: float, variance: float) -> float:
    """The best of a coarse grid of logarithms, refined by golden section between its neighbours."""
    grid = np.linspace(math.log(LEAST_FREEDOM), math.log(MOST_FREEDOM), _FREEDOM_GRID)
    best = int(np.argmax(np.array([_profile(values, centre, variance, point) for point in grid])))
    low, high = grid[max(best - 1, 0)], grid[min(best + 1, len(grid) - 1)]
    golden = (math.sqrt(5) - 1) / 2
    inner = low + golden * (high - low)
    at_inner = _profile(values, centre, variance, inner)
    for _ in range(_FREEDOM_STEPS):
        other = low + high - inner
        at_other = _profile(values, centre, variance, other)
        if at_other > at_inner:
            inner, other, at_inner = other, inner, at_other
        low, high = (other, high) if other < inner else (low, other)
    return math.exp(inner)


@kernel
def _profile(values: Floats, centre: float, variance: float, log_freedom: float) -> float:
    """The log-likelihood per value, at the best centre and variance for these degrees of freedom."""
    freedom = math.exp(log_freedom)
    centre, variance = _fit_t(values, centre, variance, freedom)
    spread = freedom * max(variance, 1e-300)
    tails = 0.0
    for value in values:
        tails += math.log1p((value - centre) ** 2 / spread)
    constant = math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2) - math.log(spread) / 2
    return constant - (freedom + 1) / 2 * tails / len(values)


@kernel
def _fit_t(values: Floats, centre: float, variance: float, freedom: float) -> tuple[float, float]:
    """Dividing the variance by the sum of the weights, not their number, reaches the same optimum sooner."""
    for _ in range(_MOST_STEPS):
        if not variance > (1e-15 * centre) ** 2:
            break
        mass = moment = square = 0.0
        for value in values:
            weight = 1 / (freedom * variance + (value - centre) ** 2)
            mass += weight
            moment += weight * (value - centre)
            square += weight * (value - centre) ** 2
        step = moment / mass
        updated = max(square / mass - step**2, 0.0)
        settled = abs(step) < _CONVERGED * math.sqrt(variance) and abs(updated - variance) < _CONVERGED * variance
        centre, variance = centre + step, updated
        if settled:
            break
    return centre, variance
