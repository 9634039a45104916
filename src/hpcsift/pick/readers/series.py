"""What every reader gives: measured things with the fields that describe them, not yet split into contests."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from hpcsift.core.arrays import Floats
from hpcsift.core.errors import Notice
from hpcsift.core.tables.columns import Hints


@dataclass(frozen=True)
class Request:
    """What the user says about the input."""

    candidate: Sequence[str] = ()
    group_by: Sequence[str] = ()
    hints: Hints = field(default_factory=Hints)


@dataclass(frozen=True)
class Series:
    """The times of one candidate on one problem. One that failed has none."""

    fields: Mapping[str, str]
    times: Floats = field(default_factory=lambda: np.empty((1, 0)))  # seconds, [rank, round]
    when: Floats | None = None
    ranks: Sequence[str] = ()
    label: str = ""  # the tool's own name for it, where it has one

    @property
    def failed(self) -> bool:
        return not self.times.size


@dataclass(frozen=True)
class Sheet:
    """One file. `candidate` names the fields that tell rivals apart, unless the user knows better."""

    origin: str
    series: Sequence[Series]
    candidate: Sequence[str]
    notices: Sequence[Notice] = ()
