"""How far apart two threads may be by chance: a band around each, with one false-alarm rate for the whole run.

Each thread has a band of its own, so a noisy one does not blunt the test for the others.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.threads.rule.cosines import COSINES
from hpcsift.threads.rule.profiles import Profile

# The share of runs with equal threads in which some pair may seem to differ.
_FALSE_ALARM_RATE = 0.02
# Two ECDFs that are never more than 0.02 apart are the same for any practical purpose.
# Weighted ones that are never more than 0.05 apart differ in under 5% of the total, which costs next to nothing.
_LEAST_HALF_WIDTH = {"samples": 0.01, "weighted": 0.025}
# On the log scale, no two totals are this far apart.
_UNBOUNDED = 50.0
# The bootstrap's draws for each probed thread.
_BOOTSTRAP_DRAWS = 200
# The level, in standard errors, at which the bootstrap counts how many independent tests the cells amount to.
_COUNTING_LEVEL = 2.5
# Neighbouring cells agree too closely for the bootstrap to need them all.
_MOST_BOOTSTRAP_CELLS = 256
# Without long memory, the lowest cosine's power over the mean power has a mean of 1, and at most this deviation.
_POWER_RATIO_DEVIATION = 1.2

_NORMAL = NormalDist()


@dataclass(frozen=True)
class NoiseBand:
    """A profile, and how far each thread may lie above or below it by chance."""

    profile: Profile
    half_width: Floats


def noise_bands(profiles: list[Profile], probed: Ints, rng: np.random.Generator) -> list[NoiseBand]:
    """The bands of each profile. `probed` are the threads whose residuals the profiles hold."""
    errors = [_no_less_than_typical(profile.error, profile.counts) for profile in profiles]
    tests = _independent_tests(profiles, [error[probed] for error in errors], rng)
    # Two bands add up to the bound on a difference, whose error is that of one thread times the root of two.
    critical = critical_value(tests, len(profiles[0].table), COSINES) / np.sqrt(2)
    bands = []
    for profile, error in zip(profiles, errors, strict=True):
        bands.append(NoiseBand(profile, _half_width(profile, error, critical)))
    return bands


def log_half_width(relative: Floats) -> Floats:
    """A total that may be off by this share of itself may be this far below on the log scale, without bound at 1."""
    with np.errstate(divide="ignore"):
        half_width: Floats = np.minimum(-np.log1p(-np.minimum(relative, 1)), _UNBOUNDED)
    return half_width


def _half_width(profile: Profile, error: Floats, critical: float) -> Floats:
    """Errors are linear estimates, which fail where a few samples hold a thread's total. The band then has no bound.

    For whatever is divided by such a total, that follows from Fieller's theorem.
    """
    weight_error = _no_less_than_typical(profile.weight_error, profile.counts)
    if profile.view == "weighted":
        # Chance in a few long samples shows in the sum of the weights, though they fill the top of the ECDF alone.
        error = np.maximum(error, weight_error / 2)
    half_width: Floats = critical * error * _long_memory_factor(profile.residuals)
    if profile.view != "total":
        ecdf_step = 1 / profile.counts
        half_width = np.maximum(half_width, np.maximum(_LEAST_HALF_WIDTH[profile.view], ecdf_step))
    elif not profile.measure.is_ratio:
        return np.maximum(half_width, log_half_width(critical * weight_error))
    certainty = 1 - (critical * weight_error) ** 2
    bounded = certainty > 0
    widened = half_width / np.sqrt(np.where(bounded, certainty, 1))
    widest = _UNBOUNDED if profile.view == "total" else 1.0
    return np.where(bounded, np.minimum(widened, widest), widest)


def _no_less_than_typical(errors: Floats, counts: Ints) -> Floats:
    """A thread's own error is a rough estimate, so none is taken to be quieter than is typical for its size."""
    root_counts = np.sqrt(counts)
    typical = np.median(errors * root_counts) / root_counts
    raised: Floats = np.maximum(errors, typical)
    return raised


def _long_memory_factor(residuals: Floats) -> float:
    """The factor by which to widen the bands where threads drift, so that the lowest cosine has the most power."""
    power = np.einsum("tck,tck->tk", residuals, residuals, dtype=np.float64)  # [thread, cosine]
    power = power[power.sum(axis=1) > 1e-12]
    if not len(power):
        return 1.0
    ratios = power[:, 0] / power.mean(axis=1)
    lower_bound = np.mean(ratios) - 2 * _POWER_RATIO_DEVIATION / np.sqrt(len(ratios))
    # Even the lowest cosine varies faster than the mean does. A random walk, at a ratio near 4, needs a factor near 4.
    return float(max(1.0, lower_bound))


def _independent_tests(profiles: list[Profile], errors: list[Floats], rng: np.random.Generator) -> float:
    """The number of independent tests that all cells of all views amount to, by a multiplier bootstrap.

    Each cosine gets one Gaussian multiplier, which all counters and views share, so tests that agree count only once.
    """
    probed_count = len(errors[0])
    multipliers = rng.standard_normal((probed_count, COSINES, _BOOTSTRAP_DRAWS), np.float32)
    largest = np.zeros((probed_count, _BOOTSTRAP_DRAWS))
    for profile, error in zip(profiles, errors, strict=True):
        stride = 1 + profile.residuals.shape[1] // _MOST_BOOTSTRAP_CELLS
        deviations = np.abs(profile.residuals[:, ::stride] @ multipliers).max(axis=1)
        standardised = deviations / np.maximum(error, 1e-6)[:, None]
        largest = np.maximum(largest, standardised)
    # If each of n independent tests exceeds the level with a small chance p, then none does with chance exp(-n p).
    chance_of_any = min(0.999, float(np.mean(largest > _COUNTING_LEVEL)))
    chance_of_one = 2 * _NORMAL.cdf(-_COUNTING_LEVEL)
    tests: float = max(1.0, -np.log1p(-chance_of_any) / chance_of_one)
    return tests


def critical_value(tests: float, threads: int, degrees_per_thread: int) -> float:
    """In standard errors: Bonferroni's bound over all tests of all ordered pairs of threads."""
    ordered_pairs = max(2, threads * (threads - 1))
    z = -_NORMAL.inv_cdf(_FALSE_ALARM_RATE / (tests * ordered_pairs))
    degrees_of_freedom = degrees_per_thread * max(1, threads - 1)
    # This is the quantile of Student's t, to first order.
    return z + (z**3 + z) / (4 * degrees_of_freedom)
