"""The cache simulator beside pycachesim, which does not invalidate; long traces; rules beside a bare tree."""

import tempfile
from pathlib import Path

import cachesim
import numpy as np
import polars as pl
from sklearn.tree import DecisionTreeClassifier

from benchmarks.timing import COMMAND, DATA, in_process, in_turn, show
from hpcsift.numa import PageCounts, analyze, synthetic
from hpcsift.numa.machine.caches import Caches, Geometry
from hpcsift.numa.machine.nodes import Machine
from hpcsift.numa.placing.demand import Demand
from hpcsift.numa.placing.features import features
from hpcsift.numa.placing.learning import learn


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


def _write_sweeps(path: Path, accesses: int) -> None:
    """Thread 0 fills 256 MiB, and 8 threads then sweep their blocks of it, a line at a time."""
    lines, step = 2**22, 10**6

    def part(start: int) -> pl.LazyFrame:
        at = pl.col("at")
        thread = pl.when(at < lines).then(0).otherwise(at % lines * 8 // lines).cast(pl.UInt16)
        rows = pl.LazyFrame().select(at=pl.int_range(start, start + step))
        return rows.select(thread=thread, op=(at // lines % 2 == 0).cast(pl.UInt8), address=2**46 + at % lines * 64)

    pl.concat(map(part, range(0, accesses, step))).sink_parquet(path)


def long_trace() -> None:
    runs = {}
    with tempfile.TemporaryDirectory() as folder:
        for accesses in (10**7, 10**8):
            _write_sweeps(path := Path(folder, f"{accesses}.parquet"), accesses)
            command = [*COMMAND, "numa", str(path), "--nodes", "4", "--json", "-q"]
            runs[accesses] = sorted(in_process(command)[:2] for _ in range(3))[1]
            print(
                f"{accesses:,} accesses: {runs[accesses][0]:.1f} s, peak {runs[accesses][1] / 2**30:.2f} GiB (target 1)"
            )
    print(f"  ten times the accesses take {runs[10**8][0] / runs[10**7][0]:.1f} times as long (target 12 at most)")


def million_pages() -> None:
    """Four arrays in blocks, with a tenth of each page's events from a random thread."""
    rng, pages, threads = np.random.default_rng(0), 10**6, 8
    numbers, counts = np.arange(pages), np.zeros((pages, threads), np.int64)
    counts[numbers, numbers % (pages // 4) * threads // (pages // 4)] = rng.poisson(900, pages)
    counts[numbers, rng.integers(0, threads, pages)] += rng.poisson(100, pages)
    size = 4096 * pages // 4
    sites = pl.DataFrame({"kind": "heap", "site": list("abcd"), "base": size * np.arange(4), "size": size})
    trace = PageCounts("generated", numbers, counts, np.zeros(pages, np.int64), 4096, "accesses", allocations=sites)
    by_node = Demand.of(trace, Machine.uniform(4), "close").counts
    page, node = np.nonzero(by_node)
    columns, weights = (
        np.column_stack([page // (pages // 4), page % (pages // 4)]).astype(np.float32),
        by_node[page, node],
    )
    tree = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=16, random_state=0)
    rules, whole, bare = in_turn(
        lambda: learn(features(trace), Demand.of(trace, Machine.uniform(4), "close"), 16, 1),
        lambda: analyze(trace, nodes=4, workers=1),
        lambda: tree.fit(columns, node, weights),
        rounds=3,
    )
    show("Rules for a million pages, on one core", rules, "scikit-learn's bare fit", bare, 0.5)
    print(f"  with all policies scored on 2, 4 and 8 nodes: {whole:.2f} s, {whole / bare:.2f} times the bare fit")


BENCHMARKS = (caches, long_trace, million_pages)
