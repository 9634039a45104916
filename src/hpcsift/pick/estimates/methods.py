"""From times to one estimate per candidate. All but `auto` estimate each rank by itself and take the slowest."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hpcsift.core.arrays import Bools, Floats, Ints
from hpcsift.core.errors import InputError, UsageError, check_choice, check_range
from hpcsift.core.units import Quantity, parse_share
from hpcsift.pick.estimates.delays import split
from hpcsift.pick.estimates.pooling import Posterior
from hpcsift.pick.measurements import blocks, median_and_mad, quantile


@dataclass(frozen=True)
class Parameters:
    """Of the publication's methods, with its values."""

    bound: float = 3.0
    max_outliers: float = 0.2
    iqr_factor: float = 1.5
    freedom: float | None = 4.0  # None: estimated for each rank

    @classmethod
    def of(cls, bound: float, max_outliers: Quantity, iqr_factor: float, freedom: Quantity) -> "Parameters":
        if not bound > 1:
            raise UsageError(f"--bound must be above 1, not {bound}.")
        check_range("--iqr-factor", iqr_factor, 0.5, 1000)
        try:
            degrees = None if freedom == "estimate" else float(freedom)
        except ValueError:
            raise UsageError(f"--freedom cannot be {freedom!r}. Give a number, or estimate.") from None
        check_range("--freedom", 1 if degrees is None else degrees, 1, 1000)
        return cls(bound, parse_share(max_outliers, "--max-outliers"), iqr_factor, degrees)


def _mean_where(ordered: Floats, kept: Bools) -> Floats:
    means: Floats = ordered.sum(axis=2, where=kept) / kept.sum(axis=2)
    return means


def _mean(ordered: Floats, sizes: Ints, parameters: Parameters) -> Floats:
    return _mean_where(ordered, ~np.isnan(ordered))


def _iqr(ordered: Floats, sizes: Ints, parameters: Parameters) -> Floats:
    low, high = (quantile(ordered, sizes, share)[..., None] for share in (0.25, 0.75))
    # Rounding must not push a value that is on a bound outside it.
    reach = parameters.iqr_factor * (high - low) * (1 + 1e-12)
    return _mean_where(ordered, (ordered >= low - reach) & (ordered <= high + reach))


def _heuristic(ordered: Floats, sizes: Ints, parameters: Parameters) -> Floats:
    least = ordered[..., :1]
    kept = (ordered < parameters.bound * least) | (ordered == least)
    too_many = (sizes - kept.sum(axis=2) > parameters.max_outliers * sizes + 1e-9).any(axis=1, keepdims=True)
    return np.where(too_many, _mean(ordered, sizes, parameters), _mean_where(ordered, kept))


def _cluster(ordered: Floats, sizes: Ints, parameters: Parameters) -> Floats:
    from hpcsift.pick.estimates.filters import cluster_means

    return cluster_means(ordered.reshape(sizes.size, -1), sizes.ravel(), parameters.max_outliers).reshape(sizes.shape)


def _robust(ordered: Floats, sizes: Ints, parameters: Parameters) -> Floats:
    from hpcsift.pick.estimates.filters import ESTIMATE, t_locations

    medians, mads = median_and_mad(ordered, sizes)
    freedom = ESTIMATE if parameters.freedom is None else float(parameters.freedom)
    rows = ordered.reshape(sizes.size, -1)
    return t_locations(rows, sizes.ravel(), medians.ravel(), mads.ravel(), freedom).reshape(sizes.shape)


# Each takes sorted times [candidate, rank, round] and how many each rank has, and gives [candidate, rank].
_LOCAL: dict[str, Callable[[Floats, Ints, Parameters], Floats]] = {
    "mean": _mean,
    "iqr": _iqr,
    "heuristic": _heuristic,
    "cluster": _cluster,
    "robust": _robust,
    "median": lambda ordered, sizes, _: quantile(ordered, sizes, 0.5),
    "min": lambda ordered, sizes, _: ordered[..., 0],
}
METHODS = ("auto", *_LOCAL)


def estimates(times: Sequence[Floats], methods: Sequence[str], parameters: Parameters) -> dict[str, Floats]:
    """By method, an estimate for each candidate of `times`, which are [rank, round] with a time on every rank."""
    found = {name: Posterior(split(times)).costs() if name == "auto" else np.empty(len(times)) for name in methods}
    if local := [name for name in methods if name != "auto"]:
        for positions, block in blocks(times):
            block.sort()
            sizes = block.shape[2] - np.isnan(block).sum(axis=2)
            for name in local:
                found[name][positions] = _LOCAL[name](block, sizes, parameters).max(axis=1)
    return found


def estimate(
    times: ArrayLike,
    method: str = "auto",
    *,
    bound: float = 3.0,
    max_outliers: Quantity = "20%",
    iqr_factor: float = 1.5,
    freedom: Quantity = 4,
) -> Floats:
    """One estimate per candidate, from times as (candidates, ranks, measurements). NaN is a missing measurement."""
    check_choice("--method", method, METHODS)
    parameters = Parameters.of(bound, max_outliers, iqr_factor, freedom)
    return estimates(list(checked_times(times)), [method], parameters)[method]


def checked_times(times: ArrayLike) -> Floats:
    """Times as [candidate, rank, round]. With two dimensions there is one rank."""
    try:
        array = np.asarray(times, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"the times are not an array of numbers ({error}). Pad uneven ones with NaN.") from error
    array = array[:, None] if array.ndim == 2 else array
    if array.ndim != 3 or not array.size:
        raise InputError(f"the times have the shape {array.shape}. Give (candidates, ranks, measurements).")
    if not np.isfinite(np.fmax.reduce(array, axis=2)).all() or np.fmin.reduce(array, axis=None) < 0:
        raise InputError("every rank needs at least one time, and no time can be negative or infinite.")
    return array
