"""The input of the analysis: groups of candidates that compete, each with its times."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from hpcsift.core.arrays import Floats
from hpcsift.core.errors import InputError, Notice

MAX_CANDIDATES = 100_000
# Ranks x rounds over all candidates, padding included: 1 GiB.
MAX_CELLS = 2**27
# Low enough for a time in seconds that was scaled as if it were in nanoseconds.
_SHORTEST_S = 1e-24
# High enough for nanoseconds or cycles that were taken for seconds.
_LONGEST_S = 1e18


@dataclass(frozen=True)
class Candidate:
    """One implementation, timed on one job.

    Attributes:
        name: What it is called within its group.
        times: Seconds, as [rank, round] in time order. NaN where a rank has no time.
        when: The place of each round on a clock or counter that the whole group shares, if there is one.
        ranks: The names of the ranks, where the input has any.
        key: What the same implementation is called in every group, where its name differs between groups.
        summary: A tool's own median and minimum, by method, where the tool kept no samples.
        setting: Where the name is a list of values, all values with their parameters' names.
        lines: The line of each round, where the whole group comes from one table.
        command: The shell command that was timed, where the tool tells it.
    """

    name: str
    times: Floats
    when: Floats | None = None
    ranks: Sequence[str] = ()
    key: str = ""
    summary: Mapping[str, float] = field(default_factory=dict)
    setting: str = ""
    lines: Floats | None = None
    command: str = ""

    @property
    def identity(self) -> str:
        """What it is called across groups."""
        return self.key or self.name

    @property
    def samples(self) -> int:
        """The fewest on any rank."""
        samples_per_rank = (~np.isnan(self.times)).sum(axis=1)
        return int(samples_per_rank.min())

    @property
    def has_zero_time(self) -> bool:
        """Whether a time is below the clock's resolution."""
        return bool((self.times == 0).any())

    def round_times(self) -> Floats:
        """Each round's time on its slowest rank, and NaN where no rank has one."""
        rounds: Floats = np.fmax.reduce(self.times, axis=0)
        return rounds

    def timed_rounds(self) -> Floats:
        """As `round_times`, without the rounds in which no rank has a time."""
        rounds = self.round_times()
        return rounds[~np.isnan(rounds)]


@dataclass(frozen=True)
class Group:
    """Candidates that did the same job. Groups of one `series` differ only in `size`.

    `labels` has what people are shown in place of a name, for the candidates and for those that failed.
    """

    name: str
    candidates: Sequence[Candidate]
    failed: Sequence[str] = ()
    series: str = ""
    size: float | None = None
    labels: Mapping[str, str] = field(default_factory=dict)

    def label_of(self, name: str) -> str:
        return self.labels.get(name, name)


@dataclass(frozen=True)
class Timings:
    """The times of candidates, split into the groups within which they compete.

    Attributes:
        origins: The files that were read, or words for data that came from memory.
        groups: Each has a `name`, the names of the candidates that `failed`, and `candidates`. Each of those has a
            `name` and its `times` in seconds, as an array [rank, round].
        notices: The warnings from reading, each with a `code` and a `message`.
        reading: How the input was split into candidates and groups, as a sentence.
        grouped_by: The fields that tell the groups apart.
        rate_unit: Where rates were measured, their unit, such as "ns/day". A time is then that of one unit of work.
    """

    origins: Sequence[str]
    groups: Sequence[Group]
    notices: Sequence[Notice] = ()
    reading: str = ""
    grouped_by: Sequence[str] = ()
    rate_unit: str | None = None


def checked_times(times: ArrayLike) -> Floats:
    """A user's array as [candidate, rank, round]. With two dimensions there is one rank."""
    try:
        array = np.asarray(times, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"the times are not an array of numbers ({error}). Pad uneven ones with NaN.") from error
    if array.ndim == 2:
        array = array[:, None]
    if array.ndim != 3 or not array.size:
        raise InputError(f"the times have the shape {array.shape}. Give (candidates, ranks, measurements).")
    longest_per_rank = np.fmax.reduce(array, axis=2)
    shortest = np.fmin.reduce(array, axis=None)
    if not np.isfinite(longest_per_rank).all() or shortest < 0:
        raise InputError("every rank needs at least one time, and no time can be negative or infinite.")
    return array


def check_measurable(name: str, times: Floats, origin: str | None = None) -> None:
    too_short = (times > 0) & (times < _SHORTEST_S)
    absurd = times[too_short | (times > _LONGEST_S)]
    if absurd.size:
        raise InputError(f"a time of {name} is {absurd[0]:g} s, which no clock measures.", origin)
