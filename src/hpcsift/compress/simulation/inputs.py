"""From the options of `compress simulate` to what is simulated: a cluster, workloads and the codecs' costs."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from hpcsift.compress.benchmark.grid_timing import time_codecs
from hpcsift.compress.benchmark.metrics import Metrics
from hpcsift.compress.benchmark.metrics import read as read_metrics
from hpcsift.compress.benchmark.result import BenchResult
from hpcsift.compress.cluster.hardware import Cluster
from hpcsift.compress.cluster.keys import BY_NAME
from hpcsift.compress.cluster.reading import read_cluster
from hpcsift.compress.notices import of_starved_ranks
from hpcsift.compress.record import recording
from hpcsift.compress.simulation import notices
from hpcsift.compress.simulation.workloads.built_in import PROGRAMS
from hpcsift.compress.simulation.workloads.replay import replay_of
from hpcsift.compress.simulation.workloads.workload import Workload
from hpcsift.core.compute.seeds import generator
from hpcsift.core.errors import InputError, Notice, UsageError, check_range, suggestion
from hpcsift.core.files.opening import PathLike
from hpcsift.core.units import Quantity, parse_share
from hpcsift.core.words import plural, shorten

# Each process count is a column of the answer's table, and a curve with a marker of its own.
MAX_COUNTS = 12
# The paper's process counts start at 4.
_FEWEST_BY_DEFAULT = 4
# They double five times from there.
_COUNTS_BY_DEFAULT = 6


class WorkloadSource(NamedTuple):
    """A choice of workload that has been checked. `build` gives the workload for each process count, in rising order.

    Building needs the codecs' costs, and a mistake should be reported before they are timed.
    """

    build: Callable[[Metrics], list[Workload]]
    warnings: tuple[Notice, ...] = ()
    recorded: recording.Recording | None = None


def parse_load(load: Quantity | None) -> float:
    """Rounded, so that 30% is the grid's own 0.3 and not a load beside it."""
    return round(parse_share(load or 0, "--load"), 9)


def parse_counts(ranks: str | int | Sequence[int] | None) -> list[int]:
    """The process counts in rising order, or none if none were given."""
    if ranks is None:
        return []
    if isinstance(ranks, str):
        words = ranks.replace(",", " ").split()
    elif isinstance(ranks, int):
        words = [str(ranks)]
    else:
        words = [str(count) for count in ranks]

    if all(word.isdecimal() and len(word) < 10 for word in words):
        counts = sorted({int(word) for word in words})
        if 0 < len(counts) <= MAX_COUNTS and counts[0] >= 2:
            return counts
    raise UsageError(
        f"--ranks cannot be {shorten(str(ranks))!r}. Give up to {MAX_COUNTS} counts of 2 or more, like 4,8,16."
    )


def cluster_for(model: PathLike | Cluster, ranks_per_link: int | None) -> Cluster:
    cluster = read_cluster(model)
    if ranks_per_link is None:
        return cluster
    check_range("--ranks-per-link", ranks_per_link, 1, int(BY_NAME["nodes.ranks"].high))
    return replace(cluster, ranks_per_node=ranks_per_link)


def metrics_for(source: PathLike | BenchResult | None, seed: int) -> Metrics:
    if source is None:
        return time_codecs(quick=True, seed=seed)
    if isinstance(source, BenchResult):
        return source.metrics
    return read_metrics(source)


def workload_source(workload: PathLike, counts: list[int], cluster: Cluster, seed: int) -> WorkloadSource:
    """A recording wins over a built-in workload of the same name."""
    name = str(workload)
    if name in PROGRAMS and not recording.is_recording(workload):
        return _built_in(name, counts, cluster, seed)
    if not Path(workload).exists():
        raise UsageError(
            f"--workload cannot be {name!r}.{suggestion(name, PROGRAMS)} "
            f"Choose from: {', '.join(PROGRAMS)}, or the folder of a recording."
        )
    return _recorded(workload, counts, cluster)


def _built_in(name: str, counts: list[int], cluster: Cluster, seed: int) -> WorkloadSource:
    program = PROGRAMS[name]
    if not counts:
        counts = _default_counts(cluster, program.most_by_default)
    if counts[-1] > program.most_ranks:
        raise UsageError(f"--ranks can be up to {program.most_ranks:,} for {name}, not {counts[-1]:,}.")
    _check_fit(counts[-1], cluster)

    def build(metrics: Metrics) -> list[Workload]:
        return [program.build(count, cluster, metrics, generator(seed, count)) for count in counts]

    return WorkloadSource(build)


def _recorded(folder: PathLike, counts: list[int], cluster: Cluster) -> WorkloadSource:
    """A recording has its own process count, and its codecs are timed on its own samples."""
    recorded = recording.read(folder)
    ranks = len(recorded.hosts)
    if counts and counts != [ranks]:
        raise UsageError(f"{folder} was recorded with {plural(ranks, 'rank')}. Leave out --ranks.")
    _check_fit(ranks, cluster)
    replay = replay_of(recorded, cluster)
    warnings = [*recorded.warnings, *notices.of_replay(replay)]
    if ranks > cluster.ranks_per_node:
        warnings += of_starved_ranks(recorded)
    return WorkloadSource(lambda _: [replay.workload], tuple(warnings), recorded)


def _default_counts(cluster: Cluster, most_ranks: int) -> list[int]:
    """From two nodes on, since one has no use for the network."""
    on_two_nodes = 2 * cluster.ranks_per_node
    fewest = max(_FEWEST_BY_DEFAULT, on_two_nodes)
    most = min(most_ranks, cluster.nodes * cluster.ranks_per_node)
    doublings = [fewest * 2**step for step in range(_COUNTS_BY_DEFAULT)]
    counts = [count for count in doublings if count <= most]
    return counts or [on_two_nodes]


def _check_fit(ranks: int, cluster: Cluster) -> None:
    if ranks > cluster.nodes * cluster.ranks_per_node:
        raise InputError(
            f"{ranks:,} ranks do not fit on {cluster.name}, which has {cluster.nodes:,} nodes of "
            f"{plural(cluster.ranks_per_node, 'rank')}. Raise nodes.count or nodes.ranks."
        )
