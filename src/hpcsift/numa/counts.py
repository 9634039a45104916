"""The input of the analysis: how often each thread used each page, and which allocations the pages belong to."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from hpcsift.core.arrays import Ints
from hpcsift.core.errors import Notice

MAX_THREADS = 4096
MAX_NODES = 1024
# Pages times threads, and pages times nodes: 1 GiB.
MAX_CELLS = 2**27


@dataclass(frozen=True)
class PageCounts:
    origin: str
    pages: Ints  # address // page_size, rising; each has at least one event
    counts: Ints  # [page, thread]
    first: Ints | None  # the thread that touched each page first, where that is known
    page_size: int
    events: str  # accesses or misses
    by_node: bool = False  # the "threads" are nodes
    allocations: pl.DataFrame | None = None  # kind, site, base, size, in the order in which they were made
    notices: Sequence[Notice] = ()

    @property
    def threads(self) -> int:
        return int(self.counts.shape[1])
