"""How far apart two threads may be by chance: a band around each, with one false-alarm rate for the whole run.

Each thread has a band of its own, so a noisy one does not blunt the test for the others.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.threads.rule.profiles import Profile
from hpcsift.threads.rule.projections import COSINES

# The share of runs with equal threads in which some pair may seem to differ.
_FALSE_ALARM_RATE = 0.02
# Two ECDFs that are never more than 0.02 apart are the same for any practical purpose.
_LEAST_HALF_WIDTH = 0.01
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
    errors = [_standard_errors(profile) for profile in profiles]
    tests = _independent_tests(profiles, [error[probed] for error in errors], rng)
    critical = _critical_value(tests, threads=len(profiles[0].table))
    bands = []
    for profile, error in zip(profiles, errors, strict=True):
        # Two bands add up to the bound on a difference, whose error is that of one thread times the root of two.
        half_width = critical / np.sqrt(2) * error * _long_memory_factor(profile.residuals)
        if profile.view != "total":
            ecdf_step = 1 / profile.counts
            half_width = np.maximum(half_width, np.maximum(_LEAST_HALF_WIDTH, ecdf_step))
        bands.append(NoiseBand(profile, half_width))
    return bands


def _standard_errors(profile: Profile) -> Floats:
    """A thread's own error is a rough estimate, so none is taken to be quieter than is typical for its size."""
    root_counts = np.sqrt(profile.counts)
    typical = np.median(profile.error * root_counts) / root_counts
    errors: Floats = np.maximum(profile.error, typical)
    return errors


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


def _critical_value(tests: float, threads: int) -> float:
    """In standard errors: Bonferroni's bound over all tests of all ordered pairs of threads."""
    ordered_pairs = max(2, threads * (threads - 1))
    z = -_NORMAL.inv_cdf(_FALSE_ALARM_RATE / (tests * ordered_pairs))
    degrees_of_freedom = COSINES * max(1, threads - 1)
    # This is the quantile of Student's t, to first order.
    return z + (z**3 + z) / (4 * degrees_of_freedom)
