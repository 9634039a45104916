"""Generated power traces, each with the truth that went into it."""

from typing import NamedTuple

import numpy as np

from hpcsift.core.arrays import Floats

PERIOD_S = 0.005


class Planted(NamedTuple):
    times: Floats
    watts: Floats
    compute: tuple[float, float]  # when the work starts and ends
    rhythm_hz: float


def noise(rng: np.random.Generator, samples: int, correlation: float = 0.0) -> Floats:
    """Of unit variance, with this correlation between neighbours."""
    from scipy.signal import lfilter

    settling = 200
    shocks = rng.standard_normal(samples + settling) * np.sqrt(1 - correlation**2)
    filtered: Floats = lfilter([1], [1, -correlation], shocks)[settling:]
    return filtered


def solver(rng: np.random.Generator, seconds: float = 20.0, rhythm_hz: float = 8.0, idle_s: float = 5.0) -> Planted:
    """Idle at 60 W on both sides of work at 180 W, which swings by 12 W in each time step, under 5 W of noise."""
    times = PERIOD_S * np.arange(round((seconds + 2 * idle_s) / PERIOD_S))
    working = (times >= idle_s) & (times < idle_s + seconds)
    watts = np.where(working, 180 + 12 * np.sin(2 * np.pi * rhythm_hz * times), 60)
    return Planted(times, watts + 5 * rng.standard_normal(len(times)), (idle_s, idle_s + seconds), rhythm_hz)
