"""From times to one estimate per candidate. All but `auto` estimate each rank by itself and take the slowest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hpcsift.core.arrays import Bools, Floats, Ints
from hpcsift.core.compute.kernel import announce, retire_stand_ins
from hpcsift.core.errors import UsageError, check_choice, check_range
from hpcsift.core.units import Quantity, parse_share
from hpcsift.pick.estimates.blocks import blocks, median_and_mad, quantile
from hpcsift.pick.estimates.clustering import cluster_means
from hpcsift.pick.estimates.delays import split
from hpcsift.pick.estimates.pooling import Posterior
from hpcsift.pick.estimates.student import ESTIMATE_FREEDOM, t_locations
from hpcsift.pick.measurements import checked_times

# What the two compiled filters cost while Python runs their source.
_CLUSTER_SECONDS_PER_TIME = 5e-6
_ROBUST_SECONDS_PER_TIME = 40e-6


@dataclass(frozen=True)
class Parameters:
    """The parameters of the publication's outlier filters, with its values."""

    bound: float = 3.0
    max_outliers: float = 0.2
    iqr_factor: float = 1.5
    freedom: float | None = 4.0  # None if the degrees of freedom are estimated for each rank

    @classmethod
    def of(cls, bound: float, max_outliers: Quantity, iqr_factor: float, freedom: Quantity) -> "Parameters":
        """From the options as a user gives them."""
        if not bound > 1:
            raise UsageError(f"--bound must be above 1, not {bound}.")
        check_range("--iqr-factor", iqr_factor, 0.5, 1000)
        degrees = _degrees_of_freedom(freedom)
        return cls(bound, parse_share(max_outliers, "--max-outliers"), iqr_factor, degrees)


def _degrees_of_freedom(freedom: Quantity) -> float | None:
    if freedom == "estimate":
        return None
    try:
        degrees = float(freedom)
    except (TypeError, ValueError):
        raise UsageError(f"--freedom cannot be {freedom!r}. Give a number, or estimate.") from None
    check_range("--freedom", degrees, 1, 1000)
    return degrees


def _mean_where(ordered: Floats, kept: Bools) -> Floats:
    means: Floats = ordered.sum(axis=2, where=kept) / kept.sum(axis=2)
    return means


def _mean(ordered: Floats, sizes: Ints, parameters: Parameters) -> Floats:
    return _mean_where(ordered, ~np.isnan(ordered))


def _iqr(ordered: Floats, sizes: Ints, parameters: Parameters) -> Floats:
    """The mean of the times within Tukey's fences."""
    lower_quartile = quantile(ordered, sizes, 0.25)[..., None]
    upper_quartile = quantile(ordered, sizes, 0.75)[..., None]
    # Rounding must not push a value that is on a fence outside it.
    reach = parameters.iqr_factor * (upper_quartile - lower_quartile) * (1 + 1e-12)
    kept = (ordered >= lower_quartile - reach) & (ordered <= upper_quartile + reach)
    return _mean_where(ordered, kept)


def _heuristic(ordered: Floats, sizes: Ints, parameters: Parameters) -> Floats:
    """The mean of the times near the shortest, unless that would drop too many on any of the candidate's ranks."""
    shortest = ordered[..., :1]
    kept = (ordered < parameters.bound * shortest) | (ordered == shortest)
    outliers = sizes - kept.sum(axis=2)
    most_outliers = parameters.max_outliers * sizes + 1e-9
    has_too_many = (outliers > most_outliers).any(axis=1, keepdims=True)
    return np.where(has_too_many, _mean(ordered, sizes, parameters), _mean_where(ordered, kept))


def _cluster(ordered: Floats, sizes: Ints, parameters: Parameters) -> Floats:
    announce(ordered.size * _CLUSTER_SECONDS_PER_TIME)
    rows = ordered.reshape(sizes.size, -1)
    means = cluster_means(rows, sizes.ravel(), parameters.max_outliers)
    return means.reshape(sizes.shape)


def _robust(ordered: Floats, sizes: Ints, parameters: Parameters) -> Floats:
    if parameters.freedom is None:
        # That takes dozens of fits, and a gamma function that Python rounds otherwise.
        retire_stand_ins()
    announce(ordered.size * _ROBUST_SECONDS_PER_TIME)
    medians, mads = median_and_mad(ordered, sizes)
    freedom = ESTIMATE_FREEDOM if parameters.freedom is None else float(parameters.freedom)
    rows = ordered.reshape(sizes.size, -1)
    locations = t_locations(rows, sizes.ravel(), medians.ravel(), mads.ravel(), freedom)
    return locations.reshape(sizes.shape)


def _median(ordered: Floats, sizes: Ints, parameters: Parameters) -> Floats:
    return quantile(ordered, sizes, 0.5)


def _min(ordered: Floats, sizes: Ints, parameters: Parameters) -> Floats:
    return ordered[..., 0]


# Each takes sorted times [candidate, rank, round] and how many each rank has, and gives [candidate, rank].
_ESTIMATORS: dict[str, Callable[[Floats, Ints, Parameters], Floats]] = {
    "mean": _mean,
    "iqr": _iqr,
    "heuristic": _heuristic,
    "cluster": _cluster,
    "robust": _robust,
    "median": _median,
    "min": _min,
}
PER_RANK_METHODS = tuple(_ESTIMATORS)
METHODS = ("auto", *PER_RANK_METHODS)


def estimates(times: Sequence[Floats], methods: Sequence[str], parameters: Parameters) -> dict[str, Floats]:
    """By method, an estimate for each candidate of `times`, which are [rank, round] with a time on every rank."""
    by_method: dict[str, Floats] = {method: np.empty(len(times)) for method in methods}
    if "auto" in methods:
        by_method["auto"] = Posterior(split(times)).costs()
    per_rank_methods = [method for method in methods if method != "auto"]
    if not per_rank_methods:
        return by_method
    for positions, block in blocks(times):
        block.sort()
        sizes = block.shape[2] - np.isnan(block).sum(axis=2)
        for method in per_rank_methods:
            per_rank = _ESTIMATORS[method](block, sizes, parameters)
            by_method[method][positions] = per_rank.max(axis=1)
    return by_method


def estimate(
    times: ArrayLike,
    method: str = "auto",
    *,
    bound: float = 3.0,
    max_outliers: Quantity = "20%",
    iqr_factor: float = 1.5,
    freedom: Quantity = 4,
) -> Floats:
    """Estimate what a round of each candidate costs, without a verdict.

    Args:
        times: An array (candidates, ranks, measurements), or (candidates, measurements) for one rank. NaN is a missing
            measurement.
        method: "auto" counts a candidate's own delays, and cancels those that all suffer. The others are "mean",
            "median" and "min", and the outlier filters "iqr", "heuristic", "cluster" and "robust".
        bound: "heuristic" keeps the times below this multiple of the shortest.
        max_outliers: The largest share of the times that "heuristic" and "cluster" may drop, such as "20%" or 0.2.
        iqr_factor: "iqr" keeps the times within this many interquartile ranges of the quartiles.
        freedom: The degrees of freedom of the t distribution that "robust" fits, or "estimate" to fit them too.

    Returns:
        One estimate for each candidate, in the unit of the times.
    """
    check_choice("--method", method, METHODS)
    parameters = Parameters.of(bound, max_outliers, iqr_factor, freedom)
    by_method = estimates(list(checked_times(times)), [method], parameters)
    return by_method[method]
