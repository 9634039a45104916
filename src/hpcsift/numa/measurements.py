"""The input of the analysis: how often each thread used each page, and which allocations the pages belong to."""

from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from hpcsift.core.arrays import Ints
from hpcsift.core.errors import Notice

# Pages times threads, and pages times nodes: 1 GiB.
MAX_CELLS = 2**27


@dataclass(frozen=True)
class PageCounts:
    origin: str
    pages: Ints  # address // page_size, rising; each has at least one event
    counts: Ints  # [page, thread]
    first: Ints | None  # the thread that touched each page first, where that is known
    page_size: int
    events: str  # accesses, misses or faults
    by_node: bool = False  # the "threads" are nodes
    allocations: pl.DataFrame | None = None  # kind, site, base, size, in the order in which they were made
    notices: Sequence[Notice] = ()
    sampled: bool = False  # the counts are of a random few of the events
    next: Ints | None = None  # the first toucher once a second thread had started, or else the first of all
    accesses: Ints | None = None  # each thread's, hits included, where the events are misses
    cpus: frozenset[int] = frozenset()  # on which the program was seen

    @property
    def threads(self) -> int:
        return int(self.counts.shape[1])


def bytes_needed(pages: int, threads: int, nodes: int, sampled: bool = False) -> int:
    """For a whole analysis, as measured: the counts, each page's row among the sites, the outcomes, and placing."""
    return 8 * pages * threads + 600 * pages + 64 * nodes * threads + bytes_to_place(pages, threads, nodes, sampled)


def bytes_to_place(pages: int, threads: int, nodes: int, sampled: bool) -> int:
    """For all policies on one machine. Samples are split in two, and each half is placed."""
    return (100 * pages + 32 * pages * nodes + 80 * nodes * threads + 8 * pages * threads * sampled) * (1 + sampled)
