"""The tables of a result, small enough to draw whatever the input."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from hpcsift.core.arrays import Floats
from hpcsift.power.measurements import Channel
from hpcsift.power.rhythm.bands import Spectrum
from hpcsift.power.rhythm.hilbert import Bins

RESIDUAL = 0  # in place of a mode's number
_MOST_POINTS = 1500
_COLUMNS = {
    "power": ("time_s", "low_w", "mean_w", "high_w"),
    "modes": ("mode", "time_s", "low_w", "mean_w", "high_w", "frequency_hz"),
    "histogram": ("time_s", "frequency_hz", "intensity_w"),
    "spectrum": ("frequency_hz", "persistent_w2", "noise_w2", "threshold_w2"),
}


def joined(tables: Sequence[dict[str, pl.DataFrame]]) -> dict[str, pl.DataFrame]:
    return {
        kind: pl.concat([own[kind] for own in tables if kind in own] or [_frame(kind, "", *np.empty((len(names), 0)))])
        for kind, names in _COLUMNS.items()
    }


def _frame(kind: str, channel: str, *columns: Floats) -> pl.DataFrame:
    frame = pl.DataFrame(dict(zip(_COLUMNS[kind], columns, strict=True))).fill_nan(None)
    return frame.select(pl.repeat(channel, pl.len()).alias("channel"), pl.all())


def _thinned(times: Floats, values: Floats) -> tuple[Floats, ...]:
    starts = np.arange(0, len(values), (len(values) - 1) // _MOST_POINTS + 1)
    sizes = np.diff(starts, append=len(values))
    low, high = np.minimum.reduceat(values, starts), np.maximum.reduceat(values, starts)
    return np.add.reduceat(times, starts) / sizes, low, np.add.reduceat(values, starts) / sizes, high


def power(channel: Channel, start: float, end: float) -> pl.DataFrame:
    margin = channel.poll_s / 100
    edges = np.concatenate(
        [[start], channel.times[(channel.times > start + margin) & (channel.times < end - margin)], [end]]
    )
    return _frame("power", channel.name, *_thinned((edges[1:] + edges[:-1]) / 2, channel.watts(edges)))


def mode(channel: str, number: int, start: float, period: float, values: Floats, frequency: Floats) -> pl.DataFrame:
    times, *levels = _thinned(start + period * (np.arange(len(values)) + 0.5), values)
    picked = frequency[np.minimum(((times - start) / period).astype(int), len(values) - 1)]
    return _frame("modes", channel, np.full(len(times), number), times, *levels, picked)


def histogram(channel: str, start: float, bins: Bins, intensity: Floats) -> pl.DataFrame:
    """Each cell by its lower edges."""
    columns, rows = np.indices(intensity.shape).reshape(2, -1)
    return _frame("histogram", channel, start + columns * bins.time_s, rows * bins.frequency_hz, intensity.ravel())


def spectrum(channel: str, tested: Spectrum) -> pl.DataFrame:
    return _frame("spectrum", channel, tested.frequencies, tested.persistent, tested.noise, tested.threshold)
