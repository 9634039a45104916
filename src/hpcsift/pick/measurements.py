"""The input of the analysis: groups of candidates that compete, each with its times."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.core.errors import InputError, Notice

MAX_CANDIDATES = 100_000
# Ranks x rounds over all candidates, padding included: 1 GiB.
MAX_CELLS = 2**27
# Candidates of one shape are worked on together, up to this many cells at a time.
_BLOCK_CELLS = 2**21
# Wide enough for nanoseconds or cycles that were taken for seconds.
_SHORTEST, _LONGEST = 1e-24, 1e18


@dataclass(frozen=True)
class Candidate:
    name: str
    times: Floats  # seconds, [rank, round] in time order; NaN where a rank has no time
    when: Floats | None = None  # of each round, on a clock or counter that the whole group shares
    ranks: Sequence[str] = ()  # their names, where the input has any
    key: str = ""  # the same for the same implementation in every group, where the name is not
    summary: Mapping[str, float] = field(default_factory=dict)  # a tool's median and min, where it kept no samples
    setting: str = ""  # spells out a name that is a list of values

    @property
    def samples(self) -> int:
        """The fewest on any rank."""
        return int((~np.isnan(self.times)).sum(axis=1).min())


@dataclass(frozen=True)
class Group:
    """Candidates that did the same job. Groups of one `series` differ only in `size`."""

    name: str
    candidates: Sequence[Candidate]
    failed: Sequence[str] = ()
    series: str = ""
    size: float | None = None


@dataclass(frozen=True)
class Timings:
    origins: Sequence[str]
    groups: Sequence[Group]
    notices: Sequence[Notice] = ()
    reading: str = ""  # how the input was split into candidates and groups, as a sentence
    grouped_by: Sequence[str] = ()


def check_measurable(name: str, times: Floats, origin: str | None = None) -> None:
    if (odd := times[(times > _LONGEST) | ((times > 0) & (times < _SHORTEST))]).size:
        raise InputError(f"a time of {name} is {odd[0]:g} s, which no clock measures.", origin)


def blocks(times: Sequence[Floats]) -> Iterator[tuple[list[int], Floats]]:
    """Positions in `times`, and those candidates as one array [candidate, rank, round]."""
    by_shape: dict[tuple[int, ...], list[int]] = {}
    for position, one in enumerate(times):
        by_shape.setdefault(one.shape, []).append(position)
    for (ranks, rounds), positions in by_shape.items():
        step = max(1, _BLOCK_CELLS // (ranks * rounds))
        for start in range(0, len(positions), step):
            chosen = positions[start : start + step]
            yield chosen, np.stack([times[position] for position in chosen])


def quantile(ordered: Floats, sizes: Ints, share: float) -> Floats:
    """Numpy's default quantile along the last axis, for rows that are sorted and hold `sizes` numbers before NaN."""
    place = share * (sizes - 1)
    low, high = (
        np.take_along_axis(ordered, at(place).astype(int)[..., None], -1)[..., 0] for at in (np.floor, np.ceil)
    )
    between: Floats = low + (high - low) * (place % 1)
    return between


def median_and_mad(ordered: Floats, sizes: Ints) -> tuple[Floats, Floats]:
    medians = quantile(ordered, sizes, 0.5)
    return medians, quantile(np.sort(np.abs(ordered - medians[..., None])), sizes, 0.5)
