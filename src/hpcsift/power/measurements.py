"""The input of the analysis: channels of energy over time, and which of them add up to the total."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hpcsift.core.arrays import Floats
from hpcsift.core.errors import Notice
from hpcsift.power.readers.log import Stretch

MAX_CHANNELS = 4096


@dataclass(frozen=True)
class Channel:
    name: str
    part: str  # board, cpu, memory, gpu or other
    counted: bool  # in the total, which has each joule once
    times: Floats  # seconds from the trace's first sample, rising
    joules: Floats  # used up to each time
    poll_s: float  # the usual time between samples
    update_s: float  # and between new readings of the sensor
    host: str = ""  # where there are several; the name then starts with it

    @property
    def sensor(self) -> str:
        return self.name.removeprefix(f"{self.host}:")

    def joules_at(self, times: ArrayLike) -> Floats:
        return np.asarray(np.interp(np.asarray(times, float), self.times, self.joules))

    def energy(self, start: float, end: float) -> float:
        return float(np.diff(self.joules_at([start, end]))[0])

    def watts(self, edges: Floats) -> Floats:
        """The mean power between neighbouring edges."""
        return np.diff(self.joules_at(edges)) / np.diff(edges)


@dataclass(frozen=True)
class Trace:
    origin: str
    channels: Sequence[Channel]
    notices: Sequence[Notice] = ()
    stretches: Sequence[Stretch] = ()
    job_hosts: int | None = None  # that the job had, measured or not

    @property
    def duration_s(self) -> float:
        return max(float(channel.times[-1]) for channel in self.channels)
