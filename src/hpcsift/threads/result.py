"""What `threads` found."""

from dataclasses import dataclass, field

import polars as pl

from hpcsift.core.arrays import Floats, Ints
from hpcsift.core.result import IN_JSON
from hpcsift.report.model import Report
from hpcsift.report.shown import ShownResult


@dataclass(frozen=True)
class TimeSplit:
    """Four shares of the elapsed time that add up to 1. All is None where the input has no times."""

    elapsed_s: float | None = None
    serial_share: float | None = None
    imbalance_share: float | None = None
    waiting_share: float | None = None
    parallel_share: float | None = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class ThreadsResult(ShownResult):
    """The verdict is `uniform`, `clusters`, `outliers` or `inconclusive`. Cluster 0 is the largest."""

    format = "hpcsift.threads"

    counters: tuple[str, ...]
    sample_kind: str
    silhouette: float | None
    dunn: float | None
    time: TimeSplit
    clusters: pl.DataFrame = field(metadata=IN_JSON)
    threads: pl.DataFrame = field(metadata=IN_JSON)
    # For each counter and view, the two threads that are furthest apart for their noise.
    evidence: pl.DataFrame = field(metadata=IN_JSON)
    # For each counter, view and cluster: the median and the range of its threads' ECDFs.
    ecdfs: pl.DataFrame
    # Exact distances between the rows `compared` of `threads`, which are all of them unless there are very many.
    distances: Floats
    compared: Ints

    def report(self) -> Report:
        from hpcsift.threads.view import report

        return report(self)
