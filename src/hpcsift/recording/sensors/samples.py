"""A host's recording: text to which the sampler and the recorder both append whole lines.

{"format": "hpcsift.power.record", ...}     the header, with each source's sensors
0 1773532798.005 261946328850 nan           a source's number, epoch seconds, and each sensor's raw value
start 1773532803.000 "freq=1200"            a run begins, with the name of its configuration
end 1773532811.250 0                        and ends, with its exit code
"""

from collections.abc import Callable
from typing import NamedTuple

FORMAT = "hpcsift.power.record"
VERSION = 1
SUFFIX = ".power"


class Sensor(NamedTuple):
    name: str
    is_counter: bool
    scale: float  # to joules or watts
    wraps_at: float | None = None  # raw


class Probe(NamedTuple):
    sensor: Sensor
    read: Callable[[], str]  # the raw value, or nan
