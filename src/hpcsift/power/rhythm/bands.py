"""Which ranges of frequency persist through the run, beyond what noise would do?

The signal is filtered into overlapping third-octave bins. A bin's persistent power is the lower quartile of its Hilbert
power over eight blocks of time, so a burst does not count. It is set against the level of the octaves on both sides,
which follows any smooth spectrum. Surrogates of pure noise give the largest such ratio that chance reaches in any bin.
"""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from hpcsift.core.arrays import Array, Floats
from hpcsift.core.compute.seeds import generator
from hpcsift.power.result import Band
from hpcsift.power.rhythm.hilbert import POINTS_PER_PERIOD

# A rhythm must come this many times before it can be told from a slow swell.
LEAST_CYCLES = 12
LEAST_SAMPLES = LEAST_CYCLES * POINTS_PER_PERIOD
FALSE_ALARMS = 0.04
_BLOCKS, _SURROGATES = 8, 400
_STEP, _HALF_WIDTH = 2 ** (1 / 6), 2 ** (1 / 3)
# A smooth spectrum that bends stands up to this factor above its two flanks.
_BEND = 1.2
# A band has at least this many times the power of its flanks. In a bin above so many cycles chance cannot reach that.
_LEAST_RATIO, _SURE_CYCLES = 2.0, 1024
# Of the mean power. Less is the sensor's rounding.
_LEAST_AMPLITUDE = 0.002


@dataclass(frozen=True)
class Spectrum:
    """Powers in W² per bin."""

    frequencies: Floats
    persistent: Floats
    noise: Floats  # what noise at the level of the flanks typically gives
    threshold: Floats
    bands: list[Band]


def spectrum(watts: Floats, period: float, seed: int) -> Spectrum:
    size, duration = len(watts), len(watts) * period
    centres = LEAST_CYCLES * _STEP ** np.arange(int(np.log(size / LEAST_SAMPLES) / np.log(_STEP) + 1e-9) + 1)
    coefficients = _coefficients(watts)
    persistent, flanks = (rows[0] for rows in _powers(coefficients[None], centres))
    simulated = int((centres <= _SURE_CYCLES).sum())
    typical, limit = (
        np.append(ratios, np.full(len(centres) - simulated, ratios[-1])) for ratios in _null(simulated, seed)
    )
    floor = (_LEAST_AMPLITUDE * watts.mean()) ** 2 / 2
    threshold = np.maximum(flanks * np.maximum(_BEND * limit, _LEAST_RATIO), max(floor, 1e-24))
    bands = list(_bands(centres, persistent, flanks, persistent > threshold, coefficients, duration, size))
    return Spectrum(centres / duration, persistent, flanks * typical, threshold, bands)


def _coefficients(watts: Floats) -> Array:
    """Scaled so that their squares sum to the variance. The line goes and the ends fade, or they would leak."""
    places = np.linspace(-1, 1, len(watts))
    level = watts - watts.mean() - places * (places @ watts) / (places @ places)
    return np.fft.rfft(level * _taper(len(watts)) * (np.sqrt(2) / len(watts)))


def _taper(size: int) -> Floats:
    faded: Floats = np.sin(np.minimum(1, (1 - np.abs(np.linspace(-1, 1, size))) / 0.05) * np.pi / 2) ** 2
    return faded


def _powers(coefficients: Array, centres: Floats) -> tuple[Floats, Floats]:
    """For each signal and bin: its persistent power, and the power that the flanks' level would put in it."""
    logs = np.cumsum(np.log(np.abs(coefficients) ** 2 + 1e-300), axis=1)
    persistent, flanks = np.empty((2, len(coefficients), len(centres)))
    for at, centre in enumerate(centres):
        low, high = int(centre / _HALF_WIDTH), int(centre * _HALF_WIDTH)
        window = np.cos(np.pi / 2 * np.log(np.arange(low + 1, high + 1) / centre) / np.log(_HALF_WIDTH))
        points = _BLOCKS * 2 ** int(np.ceil(np.log2(max(4, len(window) / 4))))
        envelope = np.abs(np.fft.ifft(coefficients[:, low + 1 : high + 1] * window, points, norm="forward")) ** 2
        persistent[:, at] = np.quantile(envelope.reshape(len(envelope), _BLOCKS, -1).mean(axis=2), 0.25, axis=1)
        bottom, top = low // 2, min(2 * high, logs.shape[1] - 1)
        level = (logs[:, low] - logs[:, bottom]) / (low - bottom) + (logs[:, top] - logs[:, high]) / (top - high)
        # The mean logarithm of a periodogram lies Euler's constant under that of its mean.
        flanks[:, at] = np.exp(level / 2 + np.euler_gamma) * (window**2).sum()
    return persistent, flanks


@functools.lru_cache(maxsize=64)
def _null(bins: int, seed: int) -> tuple[Floats, Floats]:
    """For each of the lowest bins: the median ratio in noise, and a limit that few surrogates pass in any bin."""
    centres = LEAST_CYCLES * _STEP ** np.arange(bins)
    size = 2 ** int(np.ceil(np.log2(4 * _HALF_WIDTH * centres[-1])))
    noise = generator(seed, bins).standard_normal((_SURROGATES, size)) * _taper(size)
    logs = np.log(np.divide(*_powers(np.fft.rfft(noise), centres)))
    middle, spread = np.median(logs, axis=0), logs.std(axis=0)
    reach = np.quantile(((logs - middle) / spread).max(axis=1), 1 - FALSE_ALARMS)
    return np.exp(middle), np.exp(middle + reach * spread)


def _bands(
    centres: Floats, persistent: Floats, flanks: Floats, passed: Array, coefficients: Array, duration: float, size: int
) -> Iterator[Band]:
    """Neighbouring bins are one band, unless their power dips to less than half between two peaks."""
    rising = np.append(np.diff(persistent) > 0, False)
    for passes, members in groupby(range(len(centres)), passed.__getitem__):
        run = np.array(list(members))
        own = persistent[run]
        peaks = np.minimum(np.maximum.accumulate(own), np.maximum.accumulate(own[::-1])[::-1])
        dips = (own < peaks / 2) & rising[run] & ~rising[run - 1]
        for part in np.split(run, np.flatnonzero(dips)) if passes else ():
            best = part[persistent[part].argmax()]
            strong = centres[part[persistent[part] >= persistent[best] / 2]]
            low, high = strong[0] / _STEP, min(strong[-1] * _STEP, size / POINTS_PER_PERIOD)
            lines = np.arange(int(np.ceil(low)), int(high) + 1)
            peak = lines[np.abs(coefficients[lines]).argmax()]
            near = np.abs(coefficients[peak - 1 : peak + 2]) ** 2
            centre = np.clip(peak + (near[2] - near[0]) / near.sum(), low, high)
            amplitude = np.sqrt(2 * (persistent[best] - flanks[best]))
            yield Band(float(low / duration), float(high / duration), float(centre / duration), float(amplitude))
