"""What every reader gives: measured things with the fields that describe them, not yet split into contests."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from hpcsift.core.arrays import Floats
from hpcsift.core.errors import InputError, Notice
from hpcsift.core.tables.columns import Hints, key_of, words_of
from hpcsift.pick.measurements import check_measurable

_SIZES = "size n bytes msize msg_size message_size problem_size count length elements"
_WORKERS = r"n?(threads|procs?|process(es|ors)?|workers|cores)|np"


@dataclass(frozen=True)
class Request:
    """What the user says about the input."""

    candidate: Sequence[str] = ()
    group_by: Sequence[str] = ()
    hints: Hints = field(default_factory=Hints)
    conditions: Sequence[str] = ()  # the keys of the columns that other tables showed to be conditions


@dataclass(frozen=True)
class Series:
    """The times of one candidate on one problem. One that failed has none."""

    fields: Mapping[str, str]
    times: Floats = field(default_factory=lambda: np.empty((1, 0)))  # seconds, [rank, round]
    when: Floats | None = None
    ranks: Sequence[str] = ()
    label: str = ""  # the tool's own name for the candidate, where it has one
    problem: str = ""  # and for the job
    summary: Mapping[str, float] = field(default_factory=dict)  # by method, where `times` is only the tool's mean
    lines: Floats | None = None  # of each round, in a table
    command: str = ""  # for a shell
    title: str = ""  # what people are shown, where the source knows better than the name
    is_setting: bool = False  # whether the fields that tell rivals apart are a tuner's parameters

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
    files_compete: bool = True  # several files are the same benchmarks, run in different ways
    conditions: Sequence[str] = ()  # a table's columns that the data showed to be conditions
    passed_over: Sequence[str] = ()  # those that they did not
    settings: Mapping[str, str] = field(default_factory=dict)  # those of the latter that hold one size, with it
    rate_unit: str | None = None  # where the times stand for a rate

    def __post_init__(self) -> None:
        if not self.series:
            raise InputError("holds no timings.", self.origin)
        for series in self.series:
            name = series.label or series.problem or ", ".join(series.fields.values())
            times = series.times
            a_rank_has_none = not series.failed and np.isnan(times).all(axis=1).any()
            if (times < 0).any() or np.isinf(times).any() or a_rank_has_none:
                raise InputError(f"a time of {name} is negative or not a number.", self.origin)
            check_measurable(name, times, self.origin)


def as_times(values: Sequence[float], seconds_per_unit: float = 1.0) -> Floats:
    return np.array([[value * seconds_per_unit for value in values]], float)


def summarised(origin: str, remedy: str) -> Notice:
    return Notice("summary_only", f"{origin} holds means and no samples, so only the means are compared. {remedy}")


def number_in(text: str) -> float | None:
    try:
        value = float(text)
    except ValueError:
        return None
    return value if math.isfinite(value) else None


def is_size(name: str) -> bool:
    return key_of(name) in map(key_of, _SIZES.split())


def counts_workers(name: str) -> bool:
    """As `threads` and `num_procs` do. They change how a job is done, and not the job."""
    return any(re.fullmatch(_WORKERS, word) for word in words_of(name)[-1:])


def worded(parameters: Sequence[Mapping[str, str]]) -> list[str]:
    """The parameters that are not numbers. Those tell rivals apart, while numbers are taken for sizes."""
    is_worded: dict[str, bool] = {}
    for setting in parameters:
        for name, value in setting.items():
            is_worded[name] = is_worded.get(name, False) or number_in(value) is None
    return [name for name in is_worded if is_worded[name] and not is_size(name)]
