"""The input of the analysis: every thread's samples of every counter."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from hpcsift.core.arrays import Array, Bools, Floats, Ints
from hpcsift.core.errors import Notice

MAX_THREADS = 1_000_000
MAX_COUNTERS = 512


@dataclass(frozen=True)
class Marks:
    """Moments in the life of tasks, sorted by task and then by time."""

    task: Ints
    time_s: Floats


@dataclass(frozen=True)
class Timeline:
    """When each thread was busy, and when its task synchronised."""

    elapsed_s: float
    task: Ints  # of each thread; the first thread of a task is its master
    offsets: Ints  # thread i has bursts offsets[i]:offsets[i + 1]
    begin_s: Floats
    end_s: Floats
    region_opens: Marks  # of parallel regions, which may nest
    region_closes: Marks
    collectives: Marks  # entries into collectives over all ranks


class Seconds(NamedTuple):
    """Summed over the units, which are teams and threads without one. `slowest` is summed over the stretches."""

    units: int
    serial: float
    work: float
    slowest: float


@dataclass(frozen=True)
class Whole:
    """Each thread's sums over all of its samples, in a run that keeps only some of them."""

    threads: Ints  # their numbers in the file
    samples: Ints
    busy_s: Floats
    places: Floats  # [thread, period]: where in the thread's life a period lies, from 0 to 1
    counts: Mapping[str, Ints]  # by counter, the samples that have it
    sums: Mapping[str, Floats]
    periods: Mapping[str, Floats]  # by counter, the sums of [thread, period]
    seconds: Callable[[Ints], Seconds | None]  # of those threads; it may read the file again

    def only(self, keep: Bools) -> "Whole":
        def kept(by_counter: Mapping[str, Array]) -> dict[str, Array]:
            return {name: rows[keep] for name, rows in by_counter.items()}

        own = (self.threads[keep], self.samples[keep], self.busy_s[keep], self.places[keep])
        return Whole(*own, kept(self.counts), kept(self.sums), kept(self.periods), self.seconds)


@dataclass(frozen=True)
class Run:
    """Thread i has samples offsets[i]:offsets[i + 1] of each counter, in time order. NaN is a missing value."""

    origin: str
    threads: Sequence[str]
    offsets: Ints
    counters: Mapping[str, Floats]
    sample_kind: str = "samples"
    nodes: Sequence[str] | None = None
    sites: Ints | None = None  # of each sample, an index into site_names; 0 is unknown
    site_names: Sequence[str] = ()
    timeline: Timeline | None = None
    notices: Sequence[Notice] = field(default=())
    whole: Whole | None = None

    @property
    def sample_counts(self) -> Ints:
        """Of each thread, kept or not."""
        return np.diff(self.offsets) if self.whole is None else self.whole.samples

    def samples(self, counter: str) -> dict[str, Floats]:
        """Each thread's values of one counter, without the missing ones."""
        parts = np.split(self.counters[counter], self.offsets[1:-1])
        return {thread: part[~np.isnan(part)] for thread, part in zip(self.threads, parts, strict=True)}

    def only(self, keep: Bools) -> "Run":
        """The same run with some of its threads."""
        rows, offsets = _rows_of(self.offsets, keep)
        timeline = self.timeline
        if timeline is not None:
            bursts, burst_offsets = _rows_of(timeline.offsets, keep)
            timeline = Timeline(
                timeline.elapsed_s,
                timeline.task[keep],
                burst_offsets,
                timeline.begin_s[bursts],
                timeline.end_s[bursts],
                timeline.region_opens,
                timeline.region_closes,
                timeline.collectives,
            )
        return Run(
            self.origin,
            [self.threads[i] for i in np.flatnonzero(keep).tolist()],
            offsets,
            {name: values[rows] for name, values in self.counters.items()},
            self.sample_kind,
            None if self.nodes is None else [self.nodes[i] for i in np.flatnonzero(keep).tolist()],
            None if self.sites is None else self.sites[rows],
            self.site_names,
            timeline,
            self.notices,
            self.whole and self.whole.only(keep),
        )


def offsets_of(counts: Ints | Sequence[int]) -> Ints:
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)


def segment_sums(values: Array, offsets: Ints) -> Floats:
    sums = np.zeros(len(offsets) - 1)
    filled = np.diff(offsets) > 0
    if filled.any():
        sums[filled] = np.add.reduceat(values, offsets[:-1][filled], dtype=np.int64 if values.dtype == bool else None)
    return sums


def _rows_of(offsets: Ints, keep: Bools) -> tuple[Bools | slice, Ints]:
    counts = np.diff(offsets)
    rows = np.repeat(keep, counts) if counts[~keep].any() else slice(None)
    return rows, offsets_of(counts[keep])
