"""The cache simulator beside pycachesim, which does not invalidate."""

import cachesim
import numpy as np
import polars as pl

from benchmarks.timing import DATA, in_turn, show
from hpcsift.numa import synthetic
from hpcsift.numa.caches import Caches, Geometry


def _pycachesim(by_thread: list[list[int]]) -> None:
    """With no invalidation the threads are independent, so each has all its accesses in one call, its fastest way."""
    for addresses in by_thread:
        memory, l2 = cachesim.MainMemory(), cachesim.Cache("L2", 2048, 4, 64, "LRU")
        memory.load_to(l2)
        memory.store_from(l2)
        l1 = cachesim.Cache("L1", 128, 2, 64, "LRU", store_to=l2, load_from=l2)
        cachesim.CacheSimulator(l1, memory).load(addresses, length=1)


def caches() -> None:
    traces = {path.name: pl.read_parquet(path) for path in sorted(DATA.glob("numa/traces/*.parquet"))}
    totals = np.zeros(2)
    for name, trace in (
        traces or {"a generated stencil": synthetic.stencil(np.random.default_rng(0)).accesses}
    ).items():
        columns = trace["thread"].cast(pl.UInt16).to_numpy(), (trace["op"] == 1).to_numpy(), trace["address"].to_numpy()
        lists = [own["address"].to_list() for own in trace.partition_by("thread")]
        times = in_turn(
            lambda columns=columns: Caches(Geometry()).misses(*columns), lambda lists=lists: _pycachesim(lists)
        )
        show(f"Caches, {name}", times[0], "pycachesim", times[1], 2)
        totals += times
    show("Caches, all traces", totals[0], "pycachesim", totals[1], 2)


BENCHMARKS = (caches,)
