"""What `threads` found."""

from dataclasses import dataclass, field

import polars as pl

from hpcsift.core.arrays import Floats, Ints
from hpcsift.core.result import IN_JSON
from hpcsift.report.shown import ShownResult


@dataclass(frozen=True)
class TimeSplit:
    """Four shares of the elapsed time that add up to 1. All is None where the input has no times."""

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
class Baseline:
    """An earlier run, by the default rule."""

    run: str
    verdict: str
    threads: int
    clusters: int
    time: TimeSplit


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ThreadsResult(ShownResult):
    """The verdict is `uniform`, `clusters`, `outliers` or `inconclusive`. Cluster 0 is the largest."""

    format = "hpcsift.threads"

    counters: tuple[str, ...]
    sample_kind: str
    distance: str
    method: str
    threshold: Threshold
    silhouette: float | None
    dunn: float | None
    time: TimeSplit
    baseline: Baseline | None = None
    clusters: pl.DataFrame = field(metadata=IN_JSON)
    threads: pl.DataFrame = field(metadata=IN_JSON)
    # For each counter and view, the two threads that are furthest apart for their noise.
    evidence: pl.DataFrame = field(metadata=IN_JSON)
    # For each counter, view and cluster: the median and the range of its threads' ECDFs.
    ecdfs: pl.DataFrame
    # Exact distances between the rows `compared` of `threads`, which are all of them unless there are very many.
    distances: Floats
    compared: Ints
    # Sorted distances: within the run, between runs and against another program.
    spreads: pl.DataFrame
    # Quantiles of the medoids, and the correlation of each pair of counters.
    quantiles: pl.DataFrame
    correlations: pl.DataFrame
