"""The peak power of a channel, and of the sum of channels that were read at different times."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hpcsift.power.measurements import Channel

# A counter's single readings scatter with its ticks: RAPL, read every 5 ms, shows 136 W at a steady 104 W. A mean over
# a second is free of that, and means the same for every sensor, also for NVIDIA's, which average over as long.
_PEAK_WINDOW_S = 1.0
# In a run of fewer windows, the peak would only repeat the mean.
_LEAST_WINDOWS = 2
# The sum is thinned if it would take more interpolations than this, which last about a second.
_MOST_INTERPOLATIONS = 2**26
# Times closer than this share of a poll are one. The power between them would be rounding error.
_SAME_TIME_SHARE = 1e-3


class Peak(NamedTuple):
    """The highest mean power over a window of time."""

    watts: float
    start_s: float
    window_s: float


def summed(channels: Sequence[Channel]) -> Channel:
    """The channels' sum at the times of all their readings. Each draws a steady power between two of its own."""
    if len(channels) == 1:
        return channels[0]
    resolution = _SAME_TIME_SHARE * min(channel.poll_s for channel in channels)
    all_times = np.concatenate([channel.times for channel in channels])
    times = resolution * np.unique(np.round(all_times / resolution))
    stride = math.ceil(len(times) * len(channels) / _MOST_INTERPOLATIONS)
    times = np.append(times[:-1:stride], times[-1])

    joules = np.zeros(len(times))
    for channel in channels:
        joules += channel.joules_at(times)
    poll_s = float(np.median(np.diff(times)))
    update_s = max(poll_s, *(channel.update_s for channel in channels))
    return Channel("total", "other", True, times, joules, poll_s, update_s)


def find_peak(channel: Channel, start: float, end: float) -> Peak | None:
    """Over windows of a second, or of the sensor's period if that is longer. One starts at each reading."""
    window = max(_PEAK_WINDOW_S, channel.update_s)
    if end - start < _LEAST_WINDOWS * window:
        return None
    last_start = end - window
    is_inside = (channel.times > start) & (channel.times < last_start)
    starts = np.concatenate([[start], channel.times[is_inside], [last_start]])
    joules = channel.joules_at(starts + window) - channel.joules_at(starts)
    highest = int(joules.argmax())
    # A short run that is highest at both ends can have a mean above that of every window.
    watts = max(float(joules[highest]) / window, channel.energy(start, end) / (end - start))
    return Peak(watts, float(starts[highest]), window)
