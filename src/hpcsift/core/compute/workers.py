"""Splitting work over threads. Kernels release the GIL, and results never depend on the number of workers."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

from hpcsift.core.compute import progress
from hpcsift.core.errors import check_range

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# A login node is shared, and each thread costs address space under `ulimit -v`.
MOST_BY_DEFAULT = 16
MAX_WORKERS = 1024


def count(workers: int | None = None) -> int:
    """The number asked for, or else the cores that this process may use."""
    if workers is not None:
        check_range("--workers", workers, 1, MAX_WORKERS)
        return workers
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    granted = os.environ.get("SLURM_CPUS_PER_TASK", "")
    return min(allowed, int(granted) if granted.isdecimal() and int(granted) else MOST_BY_DEFAULT)


def stream(function: Callable[[Item], Outcome], items: Iterable[Item], workers: int | None) -> Iterator[Outcome]:
    """`function` of each item, in order. Only a few items are taken ahead, so `items` may be a whole file."""
    threads = count(workers)
    if threads == 1:
        yield from (function(item) for item in items)
        return
    pending: deque[Future[Outcome]] = deque()
    with ThreadPoolExecutor(threads, thread_name_prefix="hpcsift") as pool:
        try:
            for item in items:
                pending.append(pool.submit(function, item))
                if len(pending) > threads + 1:
                    yield pending.popleft().result()
            while pending:
                yield pending.popleft().result()
        finally:
            for future in pending:
                future.cancel()


def map(function: Callable[[Item], Outcome], items: Sequence[Item], workers: int | None, label: str) -> list[Outcome]:
    """`function` of each item, in order, with progress shown under `label`."""
    outcomes = []
    with progress.task(label, len(items)) as reach:
        for outcome in stream(function, items, min(count(workers), max(1, len(items)))):
            outcomes.append(outcome)
            reach(len(outcomes))
    return outcomes
