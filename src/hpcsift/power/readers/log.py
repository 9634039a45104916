"""What every reader gives: each sensor's readings as the file has them, in seconds, watts and joules."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass, field

from hpcsift.core.arrays import Floats, Ints
from hpcsift.core.errors import Notice
from hpcsift.core.tables.columns import Hints


class Meaning(enum.Enum):
    POWER = enum.auto()  # watts at a point
    COUNTER = enum.auto()  # joules so far
    INTERVAL = enum.auto()  # joules since the reading before


@dataclass(frozen=True)
class Request:
    """What the user says about the input."""

    channels: Sequence[str] = ()
    interval_s: float | None = None
    hints: Hints = field(default_factory=Hints)


@dataclass(frozen=True)
class Readings:
    name: str
    meaning: Meaning
    times: Floats
    values: Floats
    lines: Ints
    start: float | None = None  # of the first interval, where that is known
    wraps_at: float | None = None  # a counter's range, where that is known


@dataclass(frozen=True)
class Log:
    origin: str
    readings: Sequence[Readings]
    notices: Sequence[Notice] = ()
