"""The publication's robust filter, compiled: the location of a Student's t distribution that is fitted to the times."""

import math

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.core.compute.kernel import interpretable, kernel
from hpcsift.pick.estimates.blocks import MAD_TO_SIGMA

# Stands in place of the degrees of freedom where they are to be fitted too.
ESTIMATE_FREEDOM = 0.0
# The t distribution with one degree of freedom is Cauchy's.
_LEAST_FREEDOM = 1.0
# With this many it is all but normal.
_MOST_FREEDOM = 200.0
# The likelihood may have several maxima, so a grid comes first. Its neighbours differ by a factor of about two.
_GRID_POINTS = 9
# These narrow the bracket to a hundred-thousandth.
_GOLDEN_SECTION_STEPS = 24
# EM converges slowly where many times are equal.
_MOST_EM_STEPS = 500
# A smaller relative change of the location and the variance ends the fit.
_CONVERGED = 1e-10


@interpretable
@kernel
def t_locations(rows: Floats, sizes: Ints, medians: Floats, mads: Floats, freedom: float) -> Floats:
    """The maximum-likelihood location of each row's first `sizes` values, by EM from the median and the MAD."""
    locations = np.empty(len(rows))
    for row in range(len(rows)):
        values = rows[row, : sizes[row]]
        median = medians[row]
        scale = MAD_TO_SIGMA * mads[row]
        if scale <= 0:
            # More than half of the values are equal.
            for value in values:
                scale += abs(value - median)
            scale /= len(values)
        variance = scale * scale
        degrees = freedom
        if freedom == ESTIMATE_FREEDOM:
            degrees = _best_freedom(values, median, variance)
        locations[row], _ = _fit_t(values, median, variance, degrees)
    return locations


@kernel
def _best_freedom(values: Floats, location: float, variance: float) -> float:
    """The likeliest degrees of freedom: the best of a grid of logarithms, refined by golden section.

    The search keeps the best point so far inside a bracket, and probes that point's mirror image.
    """
    grid = np.linspace(math.log(_LEAST_FREEDOM), math.log(_MOST_FREEDOM), _GRID_POINTS)
    likelihoods = np.array([_profile_likelihood(values, location, variance, point) for point in grid])
    peak = int(np.argmax(likelihoods))
    low = grid[max(peak - 1, 0)]
    high = grid[min(peak + 1, len(grid) - 1)]

    golden_ratio = (math.sqrt(5) - 1) / 2
    best = low + golden_ratio * (high - low)
    best_likelihood = _profile_likelihood(values, location, variance, best)
    for _ in range(_GOLDEN_SECTION_STEPS):
        probe = low + high - best
        probe_likelihood = _profile_likelihood(values, location, variance, probe)
        worse = probe
        if probe_likelihood > best_likelihood:
            worse = best
            best = probe
            best_likelihood = probe_likelihood
        if worse < best:
            low = worse
        else:
            high = worse
    return math.exp(best)


@kernel
def _profile_likelihood(values: Floats, location: float, variance: float, log_freedom: float) -> float:
    """The log-likelihood per value, at the best location and variance for these degrees of freedom."""
    freedom = math.exp(log_freedom)
    location, variance = _fit_t(values, location, variance, freedom)
    spread = freedom * max(variance, 1e-300)
    tails = 0.0
    for value in values:
        tails += math.log1p((value - location) ** 2 / spread)
    normalization = math.lgamma((freedom + 1) / 2) - math.lgamma(freedom / 2) - math.log(spread) / 2
    return normalization - (freedom + 1) / 2 * tails / len(values)


@kernel
def _fit_t(values: Floats, location: float, variance: float, freedom: float) -> tuple[float, float]:
    """The location and the squared scale, by EM: each step takes the moments with less weight on far values.

    Dividing the variance by the sum of the weights, not their number, reaches the same optimum sooner. Squares
    are products, since Python's powers may round otherwise than the compiled ones.
    """
    for _ in range(_MOST_EM_STEPS):
        # A scale below the rounding of the location leaves nothing to fit.
        rounding = 1e-15 * location
        if not variance > rounding * rounding:
            break
        total_weight = 0.0
        first_moment = 0.0
        second_moment = 0.0
        for value in values:
            deviation = value - location
            square = deviation * deviation
            weight = 1 / (freedom * variance + square)
            total_weight += weight
            first_moment += weight * deviation
            second_moment += weight * square
        shift = first_moment / total_weight
        new_variance = max(second_moment / total_weight - shift * shift, 0.0)
        location_settled = abs(shift) < _CONVERGED * math.sqrt(variance)
        variance_settled = abs(new_variance - variance) < _CONVERGED * variance
        location += shift
        variance = new_variance
        if location_settled and variance_settled:
            break
    return location, variance
