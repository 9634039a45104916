"""Splitting work over threads, or over a Dask cluster. Results depend neither on which nor on how many."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, Protocol, TypeAlias, TypeVar, runtime_checkable

from hpcsift.core.compute import progress
from hpcsift.core.errors import UsageError, check_range

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")

# A login node is shared, and each thread costs address space under `ulimit -v`.
MOST_BY_DEFAULT = 16
MAX_WORKERS = 1024


@runtime_checkable
class Client(Protocol):
    """A `distributed.Client`, known by its shape, since the package is an extra."""

    def scatter(self, data: Any) -> Any: ...

    def nthreads(self) -> Any: ...


Workers: TypeAlias = int | Client | None


def count(workers: Workers = None) -> int:
    """Threads for this process: the number asked for, or else the cores that it may use."""
    if (asked := local(workers)) is not None:
        if not hasattr(asked, "__index__"):
            raise UsageError(f"workers must be a number or a Dask client, not a {type(asked).__name__}.")
        check_range("--workers", asked, 1, MAX_WORKERS)
        return asked
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    granted = os.environ.get("SLURM_CPUS_PER_TASK", "")
    return min(allowed, int(granted) if granted.isdecimal() and int(granted) else MOST_BY_DEFAULT)


def local(workers: Workers) -> int | None:
    """For work that must stay in this process, as it fills an array in place or reads more than is worth sending."""
    return None if isinstance(workers, Client) else workers


def readers(workers: Workers, sources: Sequence[Any]) -> Workers:
    """For work that opens `sources`. It stays here unless a cluster's workers find the same files at those paths."""
    paths = [os.fspath(source) for source in sources if isinstance(source, str | os.PathLike)]
    if not isinstance(workers, Client) or not paths:
        return workers
    from hpcsift.core.compute import dask_cluster

    if dask_cluster.sees(workers, paths):
        return workers
    progress.note("The Dask workers do not find the same files at these paths, so they are read here.")
    return None


def stream(
    function: Callable[[Item], Outcome], items: Iterable[Item], workers: Workers, is_caller_busy: bool = False
) -> Iterator[Outcome]:
    """`function` of each item, in order. Only a few items are taken ahead, so `items` may be a whole file.

    For a cluster the function is sent once, so large arrays belong in it, by `functools.partial`, and not in the items.
    A caller that is busy with the outcomes counts as one of the workers. Another thread would take its core from it.
    """
    if isinstance(workers, Client):
        from hpcsift.core.compute import dask_cluster

        yield from dask_cluster.stream(function, items, workers)
        return
    threads = count(workers)
    if threads == 1:
        yield from (function(item) for item in items)
        return
    pending: deque[Future[Outcome]] = deque()
    pool_size = threads - 1 if is_caller_busy else threads
    with ThreadPoolExecutor(pool_size, thread_name_prefix="hpcsift") as pool:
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


def each(function: Callable[[Item], Outcome], items: Sequence[Item], workers: Workers, label: str) -> Iterator[Outcome]:
    """`function` of each item, in order, with progress shown under `label`. A single item stays here."""
    if not isinstance(workers, Client) or len(items) < 2:
        workers = min(count(workers), max(1, len(items)))
    with progress.task(label, len(items)) as reach:
        for done, outcome in enumerate(stream(function, items, workers), 1):
            reach(done)
            yield outcome


def map(function: Callable[[Item], Outcome], items: Sequence[Item], workers: Workers, label: str) -> list[Outcome]:
    return list(each(function, items, workers, label))
