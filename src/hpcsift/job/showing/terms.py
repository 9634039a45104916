"""What the page calls things."""

from typing import NamedTuple

import polars as pl

from hpcsift.core.words import listing, runs
from hpcsift.job.result import JobResult

PART_NAMES = {
    "compute": "computing",
    "queue": "waiting for a core",
    "blocked": "asleep or in I/O",
    "mpi": "in MPI",
    "waiting": "waiting for threads",
    "setup": "in MPI's setup",
}
FINDING_NAMES = {
    "imbalance": "imbalance",
    "serial": "serial work",
    "communication": "communication",
    "pinning": "too few cores",
    "contention": "busy cores",
    "blocked": "sleep or I/O",
    "placement": "NUMA placement",
    "stuck": "hang",
}
# Each cluster takes a column of the table, and a colour in the figure.
_MOST_CLUSTERS = 4
# Beyond this many ranges, a count says more.
_MOST_RANGES = 3


class Measure(NamedTuple):
    name: str
    meaning: str


# By the fields of Efficiency.
MEASURES = {
    "parallel": Measure("parallel efficiency", "share of the cores' time spent computing"),
    "load_balance": Measure("load balance", "mean rank's work / busiest rank's work"),
    "communication": Measure("communication efficiency", "share of time that the busiest rank works"),
    "openmp_balance": Measure("thread balance", "mean thread's work / busiest thread's work"),
    "serial_share": Measure("serial share", "share of time that one thread works alone"),
}


def process_noun(result: JobResult) -> str:
    return "process" if result.calls.is_empty() else "rank"


def process_nouns(result: JobResult) -> str:
    return "processes" if result.calls.is_empty() else "ranks"


def named(result: JobResult, ranks: pl.Series) -> str:
    """`rank 3`, `ranks 0-2 and 5`, or `17 ranks` where they are scattered."""
    if len(ranks) == 1:
        return f"{process_noun(result)} {ranks[0]}"
    ranges = runs(ranks)
    if len(ranges) > _MOST_RANGES:
        return f"{len(ranks):,} {process_nouns(result)} from {ranks[0]} on"
    return f"{process_nouns(result)} {listing(ranges)}"


def shares_by_cluster(result: JobResult) -> dict[str, dict[str, float]]:
    """The functions' shares in each of the largest clusters: of ranks if those differ, and else of threads."""
    if result.ranks["cluster"].n_unique() > 1:
        groups = result.ranks.group_by("cluster").agg("rank").sort("cluster")
        names = [named(result, ranks) for ranks in groups["rank"].head(_MOST_CLUSTERS)]
        shares = {function.name: function.cluster_shares for function in result.functions}
    else:
        groups = result.threads.group_by("cluster").agg("rank", "thread").sort("cluster").head(_MOST_CLUSTERS)
        names = [_threads_named(result, *group) for group in groups.iter_rows()]
        shares = {function.name: function.thread_cluster_shares for function in result.functions}
    if len(names) == 1:
        return {}
    return {name: {function: own[index] for function, own in shares.items()} for index, name in enumerate(names)}


def _threads_named(result: JobResult, cluster: int, ranks: list[int], threads: list[int]) -> str:
    numbers = set(threads)
    if len(threads) < len(numbers) * len(set(ranks)):
        return f"cluster {cluster} of {len(threads):,} threads"
    name = f"{'thread' if len(numbers) == 1 else 'threads'} {listing(runs(numbers), _MOST_RANGES)}"
    if len(set(ranks)) < result.ranks.height:
        name += f" of {named(result, pl.Series(ranks).unique(maintain_order=True))}"
    return name
