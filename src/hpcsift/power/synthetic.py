"""Generated power traces, each with the truth that went into it."""

from typing import NamedTuple

import numpy as np

from hpcsift.core.arrays import Floats

# The publication's sampling period.
PERIOD_S = 0.005
# The filter starts from 0, and has forgotten that after this many samples.
_SETTLING_SAMPLES = 200


class Planted(NamedTuple):
    times: Floats
    watts: Floats
    compute: tuple[float, float]  # when the work starts and ends
    rhythm_hz: float


def noise(rng: np.random.Generator, samples: int, correlation: float = 0.0) -> Floats:
    """Autoregressive noise of unit variance, with this correlation between neighbours."""
    from scipy.signal import lfilter

    shocks = rng.standard_normal(samples + _SETTLING_SAMPLES) * np.sqrt(1 - correlation**2)
    filtered: Floats = lfilter([1], [1, -correlation], shocks)
    return filtered[_SETTLING_SAMPLES:]


def solver(rng: np.random.Generator, seconds: float = 20.0, rhythm_hz: float = 8.0, idle_s: float = 5.0) -> Planted:
    """Idle at 60 W on both sides of work at 180 W, which swings by 12 W in each time step, under 5 W of noise."""
    samples = round((seconds + 2 * idle_s) / PERIOD_S)
    times = PERIOD_S * np.arange(samples)
    work_end = idle_s + seconds
    is_working = (times >= idle_s) & (times < work_end)
    working_watts = 180 + 12 * np.sin(2 * np.pi * rhythm_hz * times)
    watts = np.where(is_working, working_watts, 60) + 5 * rng.standard_normal(samples)
    return Planted(times, watts, (idle_s, work_end), rhythm_hz)
