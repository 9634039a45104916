"""The tables of a result, small enough to draw whatever the input."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from hpcsift.core.arrays import Floats
from hpcsift.power.measurements import Channel
from hpcsift.power.result import RESIDUAL
from hpcsift.power.rhythm.bands import Spectrum
from hpcsift.power.rhythm.hilbert import Bins

# More points than a figure has pixels from side to side.
_DRAWN_POINTS = 1500
# The power can be zoomed, and keeps more: every reading of 55 minutes at 100 ms, and of 160 s at 5 ms.
_ZOOMED_POINTS = 2**15
# Each table starts with the column `channel`, and these follow.
_COLUMNS = {
    "power": ("time_s", "low_w", "mean_w", "high_w"),
    "modes": ("mode", "time_s", "low_w", "mean_w", "high_w", "frequency_hz"),
    "histogram": ("time_s", "frequency_hz", "intensity_w"),
    "spectrum": ("frequency_hz", "persistent_w2", "noise_w2", "threshold_w2"),
}


def concatenate(channel_tables: Sequence[dict[str, pl.DataFrame]]) -> dict[str, pl.DataFrame]:
    """One table of each kind. If no channel has one, it is empty."""
    concatenated = {}
    for kind, column_names in _COLUMNS.items():
        parts = [tables[kind] for tables in channel_tables if kind in tables]
        if not parts:
            parts = [_frame(kind, "", *np.empty((len(column_names), 0)))]
        concatenated[kind] = pl.concat(parts)
    return concatenated


def power(channel: Channel, start: float, end: float) -> pl.DataFrame:
    # An edge that all but meets the start or the end would make an interval that is only rounding error.
    margin = channel.poll_s / 100
    is_inside = (channel.times > start + margin) & (channel.times < end - margin)
    edges = np.concatenate([[start], channel.times[is_inside], [end]])
    middles = (edges[1:] + edges[:-1]) / 2
    return _frame("power", channel.name, *_thinned(middles, channel.watts(edges), _ZOOMED_POINTS))


def total_power(total: Channel, counted: Sequence[Channel], start: float, end: float) -> pl.DataFrame:
    """Without the moment at either end in which only some sensors were read, where the sum would seem to drop."""
    first_times = [float(channel.times[0]) for channel in counted]
    last_times = [float(channel.times[-1]) for channel in counted]
    common_start = max(time for time in [start, *first_times] if time <= start + total.update_s)
    common_end = min(time for time in [end, *last_times] if time >= end - total.update_s)
    if common_start >= common_end:
        return power(total, start, end)
    return power(total, common_start, common_end)


def mode(channel: str, number: int, start: float, period: float, watts: Floats, frequency: Floats) -> pl.DataFrame:
    middles = start + period * (np.arange(len(watts)) + 0.5)
    times, low, mean, high = _thinned(middles, watts, _DRAWN_POINTS)
    nearest_samples = np.minimum(((times - start) / period).astype(int), len(watts) - 1)
    numbers = np.full(len(times), number)
    return _frame("modes", channel, numbers, times, low, mean, high, frequency[nearest_samples])


def residual(channel: str, start: float, period: float, watts: Floats) -> pl.DataFrame:
    """The residual stands among the modes, with no frequency."""
    return mode(channel, RESIDUAL, start, period, watts, np.full(len(watts), np.nan))


def histogram(channel: str, start: float, bins: Bins, intensity: Floats) -> pl.DataFrame:
    """Each cell by its lower edges."""
    columns, rows = np.indices(intensity.shape).reshape(2, -1)
    return _frame("histogram", channel, start + columns * bins.time_s, rows * bins.frequency_hz, intensity.ravel())


def spectrum(channel: str, tested: Spectrum) -> pl.DataFrame:
    return _frame("spectrum", channel, tested.frequencies, tested.persistent, tested.noise, tested.threshold)


def for_drawing(rows: pl.DataFrame) -> pl.DataFrame:
    """One channel's power, thinned further to what a figure can show."""
    block_size = (rows.height - 1) // _DRAWN_POINTS + 1
    blocks = rows.group_by(block=pl.int_range(pl.len()) // block_size, maintain_order=True)
    return blocks.agg(pl.mean("time_s", "mean_w"), pl.min("low_w"), pl.max("high_w"))


def _frame(kind: str, channel: str, *columns: Floats) -> pl.DataFrame:
    frame = pl.DataFrame(dict(zip(_COLUMNS[kind], columns, strict=True))).fill_nan(None)
    channel_column = pl.repeat(channel, pl.len()).alias("channel")
    return frame.select(channel_column, pl.all())


def _thinned(times: Floats, values: Floats, most_points: int) -> tuple[Floats, Floats, Floats, Floats]:
    """The mean time, and the lowest, mean and highest value, of each block of neighbouring samples."""
    block_size = (len(values) - 1) // most_points + 1
    starts = np.arange(0, len(values), block_size)
    sizes = np.diff(starts, append=len(values))
    mean_times = np.add.reduceat(times, starts) / sizes
    low = np.minimum.reduceat(values, starts)
    mean = np.add.reduceat(values, starts) / sizes
    high = np.maximum.reduceat(values, starts)
    return mean_times, low, mean, high
