"""From the options of `compress simulate` to what is simulated."""

from collections.abc import Callable, Sequence
from pathlib import Path

from hpcsift.compress.benchmark import metrics as metrics_file
from hpcsift.compress.benchmark.grid_timing import time_codecs
from hpcsift.compress.benchmark.metrics import Metrics
from hpcsift.compress.benchmark.result import BenchResult
from hpcsift.compress.cluster.hardware import Cluster
from hpcsift.compress.record import recording
from hpcsift.compress.simulation.workloads.built_in import PROGRAMS
from hpcsift.compress.simulation.workloads.replay import workload_of
from hpcsift.compress.simulation.workloads.workload import Workload
from hpcsift.core.compute.seeds import generator
from hpcsift.core.errors import InputError, Notice, UsageError, suggestion
from hpcsift.core.files.opening import PathLike
from hpcsift.core.words import plural, shorten, si

MAX_COUNTS = 12
# The paper's process counts are 4 and five doublings.
_FEWEST_BY_DEFAULT, _COUNTS_BY_DEFAULT = 4, 6
# TCP's headers and a busy day explain a link that is a third slower than its name.
_LINKS_AGREE = 1.5


def counts_of(ranks: str | int | Sequence[int] | None) -> list[int]:
    if ranks is None:
        return []
    words = ranks.replace(",", " ").split() if isinstance(ranks, str) else [ranks] if isinstance(ranks, int) else ranks
    counts = sorted({int(word) if str(word).isdecimal() and len(str(word)) < 10 else 0 for word in words})
    if not counts or counts[0] < 2 or len(counts) > MAX_COUNTS:
        raise UsageError(
            f"--ranks cannot be {shorten(str(ranks))!r}. Give up to {MAX_COUNTS} counts of 2 or more, like 4,8,16."
        )
    return counts


def workloads_for(
    workload: PathLike, counts: list[int], cluster: Cluster, seed: int, notices: list[Notice]
) -> Callable[[Metrics], list[Workload]]:
    """Checks now, so that a mistake is not reported only after the codecs have been timed."""
    if (name := str(workload)) in PROGRAMS and not recording.is_recording(workload):
        program = PROGRAMS[name]
        counts = counts or _default_counts(cluster, program.most_by_default)
        if counts[-1] > program.most_ranks:
            raise UsageError(f"--ranks can be up to {program.most_ranks:,} for {name}, not {counts[-1]:,}.")
        _check_fit(counts[-1], cluster)
        return lambda metrics: [program.build(count, cluster, metrics, generator(seed, count)) for count in counts]
    if not Path(workload).exists():
        raise UsageError(
            f"--workload cannot be {name!r}.{suggestion(name, PROGRAMS)} "
            f"Choose from: {', '.join(PROGRAMS)}, or the folder of a recording."
        )
    recorded = recording.read(workload)
    if counts not in ([], [len(recorded.hosts)]):
        raise UsageError(f"{name} was recorded with {plural(len(recorded.hosts), 'rank')}. Leave out --ranks.")
    _check_fit(len(recorded.hosts), cluster)
    replayed = workload_of(recorded, cluster, notices)
    return lambda _: [replayed]


def _default_counts(cluster: Cluster, most: int) -> list[int]:
    """From two nodes on, since one has no use for the network."""
    two_nodes, room = 2 * cluster.ranks_per_node, cluster.nodes * cluster.ranks_per_node
    counts = [max(_FEWEST_BY_DEFAULT, two_nodes) * 2**step for step in range(_COUNTS_BY_DEFAULT)]
    return [count for count in counts if count <= min(most, room)] or [two_nodes]


def _check_fit(ranks: int, cluster: Cluster) -> None:
    if ranks > cluster.nodes * cluster.ranks_per_node:
        raise InputError(
            f"{ranks:,} ranks do not fit on {cluster.name}, which has {cluster.nodes:,} nodes of "
            f"{plural(cluster.ranks_per_node, 'rank')}. Raise nodes.count or nodes.ranks."
        )


def metrics_for(source: PathLike | BenchResult | None, cluster: Cluster, seed: int, notices: list[Notice]) -> Metrics:
    if source is None:
        message = (
            "the codecs were timed briefly on this machine. If the nodes are unlike it, run `hpcsift compress bench "
            "-o DIR` on one and give --metrics DIR."
        )
        notices.append(Notice("timed_here", message))
        return time_codecs(True, seed)
    metrics = source.metrics if isinstance(source, BenchResult) else metrics_file.read(source)
    if metrics.network and not 1 / _LINKS_AGREE < metrics.network.bit_per_s / cluster.link_bit_per_s < _LINKS_AGREE:
        measured, modelled = si(metrics.network.bit_per_s, "b/s"), si(cluster.link_bit_per_s, "b/s")
        message = f"the link was measured at {measured}, and the model's network.bandwidth of {modelled} is used."
        notices.append(Notice("link_differs", message))
    return metrics
