"""Instantaneous amplitude and frequency of the modes, and their histogram over time and frequency."""

import math
from dataclasses import dataclass

import numpy as np

from hpcsift.core.arrays import Floats
from hpcsift.core.errors import UsageError

# Fewer than five points a period cannot pin down an instantaneous frequency (Huang et al. 1998).
POINTS_PER_PERIOD = 5
MAX_CELLS = 2**22
# The publication's bins, 100 ms by 2 Hz at a period of 5 ms, are 20 samples wide and a 20th of the range high.
_TIME_BIN_S, _FREQUENCY_BIN_HZ, _SAMPLES_PER_BIN, _ROWS = 0.1, 2.0, 20, 20
_MOST_COLUMNS, _MOST_ROWS = 1000, 200


def highest_frequency(period: float) -> float:
    return 1 / (POINTS_PER_PERIOD * period)


def instantaneous(mode: Floats, period: float) -> tuple[Floats, Floats]:
    """Amplitude, and frequency in hertz, at each sample."""
    from scipy import fft

    # Padding keeps the two ends from wrapping onto each other.
    size = fft.next_fast_len(len(mode) + min(len(mode), 4096), real=True)
    analytic = mode + 1j * fft.irfft(-1j * fft.rfft(mode, size), size)[: len(mode)]
    turns = np.angle(analytic[1:] * analytic[:-1].conj()) / (2 * np.pi * period)
    return np.abs(analytic), np.concatenate([turns[:1], (turns[1:] + turns[:-1]) / 2, turns[-1:]])


def octaves_of(samples: int, period: float) -> range:
    """The k for which 2**k to 2**(k + 1) Hz is resolved, and comes at least four times."""
    return range(math.ceil(math.log2(4 / (samples * period))), math.floor(math.log2(highest_frequency(period))))


def octave_powers(amplitude: Floats, frequency: Floats, octaves: range) -> Floats:
    """A mode's mean square in each octave."""
    places = np.clip(np.frexp(np.maximum(frequency, 1e-300))[1] - octaves.start, 0, len(octaves) + 1)
    return np.bincount(places, amplitude**2, len(octaves) + 2)[1:-1] / (2 * len(amplitude))


@dataclass(frozen=True)
class Bins:
    period: float
    time_s: float
    frequency_hz: float
    columns: int
    rows: int

    @classmethod
    def of(cls, samples: int, period: float, time_s: float | None, frequency_hz: float | None) -> "Bins":
        duration, top = samples * period, highest_frequency(period)
        if time_s is None:
            time_s = _round(max(_TIME_BIN_S, min(_SAMPLES_PER_BIN * period, duration / 24), 2 * period))
            time_s = max(time_s, _round(1.5 * duration / _MOST_COLUMNS))
        if frequency_hz is None:
            frequency_hz = _round(max(min(_FREQUENCY_BIN_HZ, top / _ROWS), top / _MOST_ROWS))
        if not time_s * frequency_hz * MAX_CELLS >= max(duration, time_s) * max(top, frequency_hz):
            raise UsageError(f"the histogram would have over {MAX_CELLS:,} cells. Raise --time-bin or --frequency-bin.")
        columns, rows = (max(1, math.ceil(count - 1e-6)) for count in (duration / time_s, top / frequency_hz))
        return cls(period, time_s, frequency_hz, columns, rows)

    def intensity(self, amplitude: Floats, frequency: Floats) -> Floats:
        """The sum of the amplitudes in each cell [column, row]. Frequencies below 0 and above the limit are lost."""
        kept = np.flatnonzero((frequency >= 0) & (frequency <= highest_frequency(self.period)))
        columns = np.minimum(((kept + 0.5) * (self.period / self.time_s)).astype(int), self.columns - 1)
        rows = np.minimum((frequency[kept] / self.frequency_hz).astype(int), self.rows - 1)
        sums = np.bincount(columns * self.rows + rows, amplitude[kept], self.columns * self.rows)
        return sums.reshape(self.columns, self.rows).astype(float)


def _round(value: float) -> float:
    """The nearest of 1, 2 and 5 times a power of ten."""
    decade = 10.0 ** math.floor(math.log10(value))
    return min((step * decade for step in (1, 2, 5, 10)), key=lambda near: abs(math.log(near / value)))
