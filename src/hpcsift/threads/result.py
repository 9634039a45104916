"""What `threads` found."""

from dataclasses import dataclass, field

import polars as pl

from hpcsift.core.arrays import Floats, Ints
from hpcsift.core.result import IN_JSON
from hpcsift.report.shown import ShownResult

# The palette has this many colours, so the figures and their tables tell no more clusters apart.
MOST_DRAWN_CLUSTERS = 7


@dataclass(frozen=True)
class TimeSplit:
    """Four shares of the elapsed time that add up to 1. All is None where the input has no times.

    An input with lengths of time but no moments has only imbalance and parallel work, as shares of its busiest thread.
    """

    elapsed_s: float | None = None
    serial_share: float | None = None
    imbalance_share: float | None = None
    waiting_share: float | None = None
    parallel_share: float | None = None


@dataclass(frozen=True)
class Threshold:
    """The distance up to which threads may share a cluster. The default rule has none, but one for each view."""

    source: str  # auto, rerun or given
    value: float | None = None
    pattern: str | None = None  # of the distances within the run beside those between runs: alike, shifted or tail
    at_gap: bool = False  # in a gap of the sorted distances
    volatile: bool = False  # threads are so far from themselves in a rerun that nothing can be judged


@dataclass(frozen=True)
class Gradient:
    """The threads' totals change by degrees, so any clusters are only bands of one range."""

    counter: str
    highest: str  # the thread with the highest total
    lowest: str
    ratio: float  # of those two totals
    in_order: bool  # the totals change smoothly with the order of the threads
    exception: str | None = None  # one thread that lies off the gradient, and is neither of its ends


@dataclass(frozen=True)
class Change:
    """The part of the run in which one cluster differs from another. The end is None if it lasts to the run's end.

    Shares are of the elapsed time where the samples have times, and else of the thread's samples, which count from 0.
    """

    cluster: int
    against: int
    counter: str
    ratio: float  # of the two clusters' mean threads, within that part
    begin_share: float
    begin_sample: int | None
    begin_s: float | None
    end_share: float | None
    end_sample: int | None
    end_s: float | None


@dataclass(frozen=True)
class Baseline:
    """An earlier run, by the default rule."""

    run: str
    verdict: str
    threads: int
    clusters: int
    time: TimeSplit


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ThreadsResult(ShownResult):
    """Which threads behave alike, what sets the others apart, and what that costs.

    Attributes:
        verdict: "uniform", "outliers", "clusters" or "inconclusive".
        summary: The answer, in a few sentences.
        advice: What to do next.
        notes: What else is worth knowing.
        warnings: Each with a stable `code` and a `message`.
        provenance: The input, options, seed and version that give this result again.
        counters: The counters and ratios that were clustered on.
        sample_kind: What the samples are, such as "bursts" or "readings".
        noun: What the page calls the threads: "thread", or "rank" where each is a rank of its own.
        numbering: How sentences, tables and figures call a thread. With "ids", as the input does. With "ranks",
            "threads" or "ranks_and_threads", by those numbers, counted from 0. The frames always hold the input's ids.
        distance: "ks" or "hellinger".
        method: The clustering method that was used. "auto" is the default rule.
        threshold: The distance up to which threads may share a cluster, and where it came from.
        silhouette: The threads' mean silhouette, from -1 to 1. None with one cluster.
        dunn: Dunn's index. None with one cluster, or where no cluster has a diameter.
        time: The elapsed time, and its shares of parallel work, serial work, imbalance and other waiting.
        baseline: The verdict, size and time shares of the earlier run, if one was given.
        gradient: The counter whose totals form a gradient, and its two ends. None if there is none.
        changes: For each cluster that differs in only a part of the run, when that part begins and ends.
        clusters: A row for each cluster, with its medoid and what sets it apart. Cluster 0 is the largest.
        threads: A row for each thread, with its cluster, node, busy time and totals.
        evidence: For each counter and view, the two threads that are furthest apart for their noise.
        ecdfs: For each drawn counter, view and cluster: the median and the range of its threads' ECDFs.
        distances: The matrix of exact distances between the compared threads.
        compared: The rows of `threads` that are in `distances`: all of them, unless there are very many.
        spreads: Sorted distances within the run, between runs and to another program.
        quantiles: The percentiles of the medoids in each drawn counter.
        correlations: Pearson's correlation of each pair of counters.
    """

    format = "hpcsift.threads"

    counters: tuple[str, ...]
    sample_kind: str
    noun: str = "thread"
    numbering: str = "ids"
    distance: str
    method: str
    threshold: Threshold
    silhouette: float | None
    dunn: float | None
    time: TimeSplit
    baseline: Baseline | None = None
    gradient: Gradient | None = None
    changes: tuple[Change, ...] = ()
    clusters: pl.DataFrame = field(metadata=IN_JSON)
    threads: pl.DataFrame = field(metadata=IN_JSON)
    evidence: pl.DataFrame = field(metadata=IN_JSON)
    ecdfs: pl.DataFrame
    distances: Floats
    compared: Ints
    spreads: pl.DataFrame
    quantiles: pl.DataFrame
    correlations: pl.DataFrame
