"""What is kept of a decomposition: each mode's frequency and size, their histogram, and the residual's trend."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl

from hpcsift.core.arrays import Floats
from hpcsift.power import frames
from hpcsift.power.result import Mode, Trend
from hpcsift.power.rhythm.hilbert import Bins, highest_frequency, instantaneous, octave_powers, octaves_of


@dataclass(frozen=True)
class TransformedModes:
    modes: list[Mode]
    tables: list[pl.DataFrame]  # each mode, thinned for drawing
    intensity: Floats  # the histogram, as [column, row]
    lost_amplitude_share: float
    octave_rms: dict[int, float]


def transform_modes(
    channel: str, modes: Floats, start: float, bins: Bins, dropped_modes: Collection[int]
) -> TransformedModes:
    """Take the Hilbert transform of one mode at a time, since those of all would triple the memory."""
    period = bins.period
    limit_hz = highest_frequency(period)
    octaves = octaves_of(modes.shape[1], period)
    summaries = []
    tables = []
    octave_power = np.zeros(len(octaves))
    intensity = np.zeros((bins.columns, bins.rows))
    total_amplitude = 0.0
    for number, mode in enumerate(modes, 1):
        amplitude, frequency = instantaneous(mode, period)
        is_dropped = number in dropped_modes
        summaries.append(Mode(number, _mean_frequency(amplitude, frequency, limit_hz), float(mode.std()), is_dropped))
        is_resolved = (frequency > 0) & (frequency <= limit_hz)
        tables.append(frames.mode(channel, number, start, period, mode, np.where(is_resolved, frequency, np.nan)))
        octave_power += octave_powers(amplitude, frequency, octaves)
        if not is_dropped:
            intensity += bins.intensity(amplitude, frequency)
            total_amplitude += float(amplitude.sum())

    lost_share = 0.0
    if total_amplitude:
        lost_share = max(0.0, 1 - float(intensity.sum()) / total_amplitude)
    octave_rms = dict(zip(octaves, np.sqrt(octave_power).tolist(), strict=True))
    return TransformedModes(summaries, tables, intensity, lost_share, octave_rms)


def _mean_frequency(amplitude: Floats, frequency: Floats, limit_hz: float) -> float | None:
    """Weighted by power. None if the sensor does not resolve it."""
    # The weights must not all be 0.
    mean = float(np.average(frequency, weights=amplitude**2 + 1e-300))
    if 0 < mean <= limit_hz:
        return mean
    return None


def fit_trend(residual: Floats, duration: float) -> Trend:
    # On times from 0 to 1 the fit is well conditioned, whatever the duration.
    places = (np.arange(len(residual)) + 0.5) / len(residual)
    coefficients = np.polynomial.polynomial.polyfit(places, residual, 2)
    constant, slope, curve = (coefficients / duration ** np.arange(3)).tolist()
    return Trend(constant, slope, curve)
