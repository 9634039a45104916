"""How far apart two threads may be by chance: a band around each, with one false-alarm rate for the whole run.

Each thread has a band of its own, so a noisy one does not blunt the test for the others.
"""

from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.threads.rule.profiles import WAVES, Profile

FALSE_ALARMS = 0.02
# Two ECDFs that are never more than 0.02 apart are the same for any practical purpose.
_NARROWEST = 0.01
_DRAWS = 200
# The level, in standard errors, at which the bootstrap counts how many independent looks the cells amount to.
_LOOKS_AT = 2.5
# Neighbouring cells agree too closely to be worth drawing apart.
_MOST_CELLS_DRAWN = 256


@dataclass(frozen=True)
class Banded:
    """A profile, with the half-width of each thread's band."""

    profile: Profile
    band: Floats


def with_bands(profiles: list[Profile], probed: Ints, rng: np.random.Generator) -> list[Banded]:
    errors = [_steadied(profile) for profile in profiles]
    critical = _critical_value(profiles, [error[probed] for error in errors], rng)
    banded = []
    for profile, error in zip(profiles, errors, strict=True):
        # Two bands add up to the bound on a difference, whose error is that of one thread times the root of two.
        band = critical / np.sqrt(2) * error * _long_memory(profile.residuals)
        floor = 0.0 if profile.view == "total" else np.maximum(_NARROWEST, 1 / profile.counts)
        banded.append(Banded(profile, np.maximum(band, floor)))
    return banded


def _steadied(profile: Profile) -> Floats:
    """A thread's own error is a rough estimate, so none is taken to be quieter than is typical for its size."""
    root = np.sqrt(profile.counts)
    steadied: Floats = np.maximum(profile.error, np.median(profile.error * root) / root)
    return steadied


def _long_memory(residuals: Floats) -> float:
    """The factor by which to widen the bands where threads wander, so that their slowest swing is their largest."""
    power = np.einsum("tcw,tcw->tw", residuals, residuals, dtype=np.float64)
    power = power[power.sum(axis=1) > 1e-12]
    if not len(power):
        return 1.0
    # Without memory, a thread's ratio has a mean of 1 and a standard deviation of at most 1.2.
    ratio = np.mean(power[:, 0] / power.mean(axis=1)) - 2 * 1.2 / np.sqrt(len(power))
    # The slowest swing is still faster than the mean. A random walk, at a ratio near 4, needs a factor near 4.
    return float(max(1.0, ratio))


def _critical_value(profiles: list[Profile], errors: list[Floats], rng: np.random.Generator) -> float:
    """In standard errors: what no pair of threads exceeds in any cell of any view, but for FALSE_ALARMS of runs.

    The bootstrap draws one Gaussian multiplier for each wave and shares it between all counters and views, so that
    it counts looks that agree only once. The Gaussian tail carries that count to any number of pairs.
    """
    probed, threads = len(errors[0]), len(profiles[0].table)
    multipliers = rng.standard_normal((probed, WAVES, _DRAWS), np.float32)
    largest = np.zeros((probed, _DRAWS))
    for profile, error in zip(profiles, errors, strict=True):
        residuals = profile.residuals[:, :: 1 + profile.residuals.shape[1] // _MOST_CELLS_DRAWN]
        draws = np.abs(residuals @ multipliers).max(axis=1)
        largest = np.maximum(largest, draws / np.maximum(error, 1e-6)[:, None])
    normal = NormalDist()
    looks = max(1.0, -np.log1p(-min(0.999, float(np.mean(largest > _LOOKS_AT)))) / (2 * normal.cdf(-_LOOKS_AT)))
    z = -normal.inv_cdf(FALSE_ALARMS / (looks * max(2, threads * (threads - 1))))
    freedom = WAVES * max(1, threads - 1)
    return z + (z**3 + z) / (4 * freedom)  # Student's t, to first order
