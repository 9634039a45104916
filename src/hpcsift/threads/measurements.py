"""The input of the analysis: every thread's samples of every counter."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import NamedTuple

import numpy as np

from hpcsift.core.arrays import Array, Bools, Floats, Ints
from hpcsift.core.errors import Notice

# Both limits lie far above real use. They keep a damaged file from deciding how much is allocated.
MAX_THREADS = 1_000_000
MAX_COUNTERS = 512
# A trace with GPU streams gets this counter: the length of the kernels that a rank's streams began during a sample.
GPU_TIME = "gpu_time_ns"
# A trace without counters gets this one: the length of each burst.
BUSY_TIME = "busy_time_ns"


class Spans(NamedTuple):
    begin_s: Floats
    end_s: Floats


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
    kernels: Mapping[int, Spans] = field(default_factory=dict)  # by task, on its GPU streams; they may overlap

    def only(self, keep: Bools) -> "Timeline":
        """The same timeline with some of its threads."""
        bursts, offsets = _kept_rows(self.offsets, keep)
        return replace(
            self, task=self.task[keep], offsets=offsets, begin_s=self.begin_s[bursts], end_s=self.end_s[bursts]
        )


class Seconds(NamedTuple):
    """The times from which the run's shares follow. A unit is a team of threads, or a thread that is in no team."""

    units: int
    serial: float  # the masters' time outside parallel regions, summed over the teams
    work: float  # the mean thread's parallel work, summed over the units
    slowest: float  # the busiest unit's time, summed over the stretches between synchronisations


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
        """The same sums for some of the threads."""
        return replace(
            self,
            threads=self.threads[keep],
            samples=self.samples[keep],
            busy_s=self.busy_s[keep],
            places=self.places[keep],
            counts=_take(self.counts, keep),
            sums=_take(self.sums, keep),
            periods=_take(self.periods, keep),
        )


@dataclass(frozen=True)
class Run:
    """Every thread's samples of every counter, as `read` returns them.

    Attributes:
        origin: Where the run came from, as messages name it.
        threads: The name of each thread.
        offsets: Thread i has the samples `offsets[i]:offsets[i + 1]` of each counter, in time order.
        counters: By counter name, the samples of all threads, one thread after the other. NaN is a missing value.
        sample_kind: What the samples are, in the plural, such as "bursts" or "readings".
        nodes: The node of each thread, if the input says.
        sites: For each sample an index into `site_names`, where 0 is unknown, if the input has source lines.
        site_names: The source lines.
        timeline: When each thread was busy and when it synchronised, if the input has times.
        notices: The reader's warnings.
        whole: Each thread's sums over all of its samples, if only some of the samples were kept.
        core_kinds: The kind of core on which each thread ran longest, if the processor has several.
        levels: The counters that measure a level, such as a temperature, and so are averaged and never summed.
        lost_shares: By counter, the share of each thread's samples whose value is missing or was impossible.
        streams: In a Paraver trace, the ids of the GPU streams whose kernels are credited to each thread.
        by_interval: Whether the samples are intervals of the clock, and not pieces of the program.
        of_ranks: Whether each of `threads` is a whole MPI rank.
    """

    origin: str
    threads: Sequence[str]
    offsets: Ints
    counters: Mapping[str, Floats]
    sample_kind: str = "samples"
    nodes: Sequence[str] | None = None
    sites: Ints | None = None
    site_names: Sequence[str] = ()
    timeline: Timeline | None = None
    notices: Sequence[Notice] = ()
    whole: Whole | None = None
    core_kinds: Sequence[str] | None = None
    levels: frozenset[str] = frozenset()
    lost_shares: Mapping[str, Floats] = field(default_factory=dict)
    streams: Mapping[str, Sequence[str]] = field(default_factory=dict)
    by_interval: bool = False
    of_ranks: bool = False

    @property
    def sample_counts(self) -> Ints:
        """The number of each thread's samples, kept or not."""
        if self.whole is not None:
            return self.whole.samples
        return np.diff(self.offsets)

    def samples(self, counter: str) -> dict[str, Floats]:
        """Each thread's values of one counter.

        Args:
            counter: A key of `counters`.

        Returns:
            By thread name, the values in time order, without the missing ones.
        """
        parts = np.split(self.counters[counter], self.offsets[1:-1])
        return {thread: values[~np.isnan(values)] for thread, values in zip(self.threads, parts, strict=True)}

    def only(self, keep: Bools) -> "Run":
        """The same run with some of its threads.

        Args:
            keep: A boolean array that says for each thread whether it stays.

        Returns:
            A new run. This one is not changed.
        """
        rows, offsets = _kept_rows(self.offsets, keep)
        return replace(
            self,
            threads=list(compress(self.threads, keep)),
            offsets=offsets,
            counters=_take(self.counters, rows),
            nodes=None if self.nodes is None else list(compress(self.nodes, keep)),
            sites=None if self.sites is None else self.sites[rows],
            timeline=self.timeline and self.timeline.only(keep),
            whole=self.whole and self.whole.only(keep),
            core_kinds=None if self.core_kinds is None else list(compress(self.core_kinds, keep)),
            lost_shares=_take(self.lost_shares, keep),
        )


def rows_of(offsets: Ints, thread: int) -> slice:
    """Where one thread's samples or bursts lie."""
    return slice(offsets[thread], offsets[thread + 1])


def offsets_of(counts: Ints | Sequence[int]) -> Ints:
    """Where segments of these lengths begin when they lie one after the other, and where the last one ends."""
    return np.concatenate([[0], np.cumsum(counts)]).astype(np.int64)


def segment_of_rows(offsets: Ints) -> Ints:
    """The segment to which each row belongs."""
    return np.repeat(np.arange(len(offsets) - 1), np.diff(offsets))


def sums_in_order(values: Array, offsets: Ints) -> Floats:
    """The sum of each segment, added up one by one. It is slower than `segment_sums`, and rounds as a kernel does."""
    return np.bincount(segment_of_rows(offsets), values, len(offsets) - 1).astype(float)


def segment_sums(values: Array, offsets: Ints) -> Floats:
    """The sum of each segment. Booleans are counted."""
    sums = np.zeros(len(offsets) - 1)
    # For an empty segment, reduceat would give the next value in place of zero.
    filled = np.diff(offsets) > 0
    if filled.any():
        dtype = np.int64 if values.dtype == bool else None
        sums[filled] = np.add.reduceat(values, offsets[:-1][filled], dtype=dtype)
    return sums


def _kept_rows(offsets: Ints, keep: Bools) -> tuple[Bools | slice, Ints]:
    """The rows of the kept threads, and their new offsets."""
    counts = np.diff(offsets)
    kept_offsets = offsets_of(counts[keep])
    if not counts[~keep].any():
        # Only empty threads go, and a slice copies nothing.
        return slice(None), kept_offsets
    return np.repeat(keep, counts), kept_offsets


def _take(by_counter: Mapping[str, Array], rows: Bools | slice) -> dict[str, Array]:
    return {name: values[rows] for name, values in by_counter.items()}
