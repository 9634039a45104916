"""The phases of a run, from the change points of its mean power."""

from itertools import groupby

import numpy as np

from hpcsift.core.arrays import Floats
from hpcsift.power.measurements import Channel
from hpcsift.power.result import Phase

# The search is quadratic, so a long trace is averaged into this many cells.
_MOST_CELLS = 2000
# A cut must explain as much as a stretch of this share of the run at the full depth of the trace's range. That keeps
# a rhythm from being cut into phases.
_LEAST_GAIN = 0.004
# Between the lowest level and the working one: below the first share is idle, above the second is computing.
_IDLE, _BUSY = 0.15, 0.6
# Turbo limits and slower kernels lower the power by less than this, and are still computing.
_STILL_WORKING = 0.75


def phases(channel: Channel, start: float, end: float) -> list[Phase]:
    cells = int(np.clip(round((end - start) / channel.update_s), 1, _MOST_CELLS))
    edges = np.linspace(start, end, cells + 1)
    watts = channel.watts(edges)
    low, high = np.quantile(watts, [0.005, 0.995])
    noise = 1.483 * np.median(np.abs(np.diff(watts))) / np.sqrt(2) if cells > 1 else 0.0
    penalty = max(4 * noise**2 * np.log(cells), _LEAST_GAIN * cells * (high - low) ** 2, (1e-6 * high) ** 2)
    cuts = edges[change_points(watts, penalty)]
    labels = _labels(channel.watts(cuts), np.diff(cuts))
    found = []
    for label, members in groupby(range(len(labels)), labels.__getitem__):
        pieces = list(members)
        begin, finish = float(cuts[pieces[0]]), float(cuts[pieces[-1] + 1])
        energy = channel.energy(begin, finish)
        found.append(Phase(label, begin, finish, energy, energy / (finish - begin)))
    return found


def change_points(values: Floats, penalty: float) -> list[int]:
    """The cuts, both ends included, that minimise the squared error around each piece's mean plus `penalty` a cut."""
    sums = np.append(0, np.cumsum(values - values.mean()))
    best, previous = np.zeros(len(sums)), np.zeros(len(sums), int)
    for end in range(1, len(sums)):
        # The sum of all squares is the same for any cuts, so only what the means explain is counted.
        costs = best[:end] - (sums[end] - sums[:end]) ** 2 / np.arange(end, 0, -1)
        previous[end] = costs.argmin()
        best[end] = costs[previous[end]] + penalty
    cuts = [len(values)]
    while cuts[-1]:
        cuts.append(int(previous[cuts[-1]]))
    return cuts[::-1]


def _labels(levels: Floats, durations: Floats) -> list[str]:
    order = np.argsort(levels)
    above = np.cumsum(((levels - levels.min()) * durations)[order])
    working = levels[order[np.searchsorted(above, above[-1] / 2)]]
    lowest, span = levels.min(), working - levels.min()
    busy = levels >= min(lowest + _BUSY * span, _STILL_WORKING * working)
    first, last = np.flatnonzero(busy)[[0, -1]]

    def label(at: int) -> str:
        if first <= at <= last:
            return "compute" if busy[at] else "wait"
        return "idle" if levels[at] <= lowest + _IDLE * span else "startup" if at < first else "teardown"

    return [label(at) for at in range(len(levels))]
