"""Instantaneous amplitude and frequency of the modes, and their histogram over time and frequency."""

import math
from dataclasses import dataclass

import numpy as np

from hpcsift.core.arrays import Floats
from hpcsift.core.errors import UsageError

# Fewer than five points a period cannot pin down an instantaneous frequency (Huang et al. 1998).
POINTS_PER_PERIOD = 5
# 32 MiB for each channel's histogram.
MAX_CELLS = 2**22
# Up to this many zeros after a mode keep its two ends from wrapping onto each other in the transform.
_MOST_PADDING = 4096
# The RMS of an octave means little if its slowest wave comes fewer times.
_LEAST_CYCLES_IN_OCTAVE = 4

# The width of the publication's cells.
_TIME_BIN_S = 0.1
# At its period of 5 ms that is this many samples, which a slower sensor's cells get too.
_SAMPLES_PER_BIN = 20
# A short run's cells are narrower, so that it has about this many columns.
_LEAST_COLUMNS = 24
# A long run's are wider, since a figure has no more pixels.
_MOST_COLUMNS = 1000
# The height of the publication's cells.
_FREQUENCY_BIN_HZ = 2.0
# At its limit of 40 Hz that makes this many rows, which a slower sensor gets too.
_LEAST_ROWS = 20
# A faster sensor's cells are higher, since a panel has no more pixels.
_MOST_ROWS = 200


def highest_frequency(period: float) -> float:
    return 1 / (POINTS_PER_PERIOD * period)


def instantaneous(mode: Floats, period: float) -> tuple[Floats, Floats]:
    """Amplitude, and frequency in hertz, at each sample."""
    from scipy import fft

    padded_size = fft.next_fast_len(len(mode) + min(len(mode), _MOST_PADDING), real=True)
    transform = fft.irfft(-1j * fft.rfft(mode, padded_size), padded_size)[: len(mode)]
    analytic = mode + 1j * transform
    phase_steps = np.angle(analytic[1:] * analytic[:-1].conj())
    between_samples = phase_steps / (2 * np.pi * period)
    at_inner_samples = (between_samples[1:] + between_samples[:-1]) / 2
    frequency = np.concatenate([between_samples[:1], at_inner_samples, between_samples[-1:]])
    return np.abs(analytic), frequency


def octaves_of(samples: int, period: float) -> range:
    """The k for which 2**k to 2**(k + 1) Hz is resolved, and comes often enough."""
    lowest_hz = _LEAST_CYCLES_IN_OCTAVE / (samples * period)
    return range(math.ceil(math.log2(lowest_hz)), math.floor(math.log2(highest_frequency(period))))


def octave_powers(amplitude: Floats, frequency: Floats, octaves: range) -> Floats:
    """A mode's mean square in each octave."""
    # The binary exponent is k + 1 in the octave k. The first place and the last take what lies outside the octaves.
    _, exponents = np.frexp(np.maximum(frequency, 1e-300))
    places = np.clip(exponents - octaves.start, 0, len(octaves) + 1)
    squares = np.bincount(places, amplitude**2, len(octaves) + 2)
    return squares[1:-1] / (2 * len(amplitude))


@dataclass(frozen=True)
class Bins:
    """The cells of a histogram, for a signal that is sampled every `period` seconds."""

    period: float
    time_s: float
    frequency_hz: float
    columns: int
    rows: int

    @classmethod
    def of(cls, samples: int, period: float, time_s: float | None, frequency_hz: float | None) -> "Bins":
        """Where no size is given, it is the publication's, scaled to the sensor and the run."""
        duration = samples * period
        limit_hz = highest_frequency(period)
        if time_s is None:
            time_s = _usual_time_bin(duration, period)
        if frequency_hz is None:
            frequency_hz = _usual_frequency_bin(limit_hz)
        # Areas are compared, since a size of 0 would divide by zero.
        histogram_area = max(duration, time_s) * max(limit_hz, frequency_hz)
        if not time_s * frequency_hz * MAX_CELLS >= histogram_area:
            raise UsageError(f"the histogram would have over {MAX_CELLS:,} cells. Raise --time-bin or --frequency-bin.")
        return cls(period, time_s, frequency_hz, _bin_count(duration, time_s), _bin_count(limit_hz, frequency_hz))

    def intensity(self, amplitude: Floats, frequency: Floats) -> Floats:
        """The sum of the amplitudes in each cell [column, row]. Frequencies below 0 and above the limit are lost."""
        samples = np.flatnonzero((frequency >= 0) & (frequency <= highest_frequency(self.period)))
        columns = ((samples + 0.5) * (self.period / self.time_s)).astype(int)
        rows = (frequency[samples] / self.frequency_hz).astype(int)
        cells = np.minimum(columns, self.columns - 1) * self.rows + np.minimum(rows, self.rows - 1)
        sums = np.bincount(cells, amplitude[samples], self.columns * self.rows)
        return sums.reshape(self.columns, self.rows).astype(float)


def _usual_time_bin(duration: float, period: float) -> float:
    for_sensor = min(_SAMPLES_PER_BIN * period, duration / _LEAST_COLUMNS)
    width = _round_number(max(_TIME_BIN_S, for_sensor, 2 * period))
    # Rounding may shrink a width by about a third.
    for_long_run = _round_number(1.5 * duration / _MOST_COLUMNS)
    return max(width, for_long_run)


def _usual_frequency_bin(limit_hz: float) -> float:
    height = min(_FREQUENCY_BIN_HZ, limit_hz / _LEAST_ROWS)
    return _round_number(max(height, limit_hz / _MOST_ROWS))


def _bin_count(length: float, bin_size: float) -> int:
    """Rounding error must not add a bin."""
    return max(1, math.ceil(length / bin_size - 1e-6))


def _round_number(value: float) -> float:
    """The nearest of 1, 2 and 5 times a power of ten."""
    decade = 10.0 ** math.floor(math.log10(value))
    choices = [step * decade for step in (1, 2, 5, 10)]
    return min(choices, key=lambda choice: abs(math.log(choice / value)))
