"""One workload under one load, first raw and then with compression."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hpcsift.compress.cluster.hardware import Cluster
from hpcsift.compress.coding.codecs import RAW
from hpcsift.compress.criteria.heuristics import Heuristics
from hpcsift.compress.simulation.choosing import choose, speeds_seen
from hpcsift.compress.simulation.engine.event_loop import finish_times
from hpcsift.compress.simulation.engine.fabric import Fabric
from hpcsift.compress.simulation.engine.tasks import Coding, TaskGraph, send
from hpcsift.compress.simulation.workloads.workload import Phase, Workload
from hpcsift.core.arrays import Floats, Ints


class Scenario(NamedTuple):
    cluster: Cluster
    workload: Workload
    load: float


class PhaseTimes(NamedTuple):
    """Of a phase with all its repeats."""

    name: str
    raw_s: float
    compressed_s: float


@dataclass(frozen=True)
class Outcome:
    ranks: int
    load: float
    phases: list[PhaseTimes]
    # The raw bytes that went between nodes, by payload and codec.
    bytes: dict[tuple[int, str], float]

    @property
    def raw_s(self) -> float:
        return sum(phase.raw_s for phase in self.phases)

    @property
    def compressed_s(self) -> float:
        return sum(phase.compressed_s for phase in self.phases)

    @property
    def speedup(self) -> float:
        return self.raw_s / self.compressed_s

    @property
    def compressed_share(self) -> float:
        """Of the bytes between nodes."""
        compressed_bytes = sum(size for (_, codec), size in self.bytes.items() if codec != RAW)
        return float(compressed_bytes / max(1, sum(self.bytes.values())))


def play(table: Heuristics, count_bytes_per_s: float, scenario: Scenario) -> Outcome:
    """Each phase runs raw, which shows the speed that each message gets, and then with the codecs for those speeds."""
    cluster, workload, load = scenario
    fabric = Fabric(cluster, nodes=math.ceil(workload.ranks / cluster.ranks_per_node))
    counting_speed = count_bytes_per_s * cluster.codec_speed
    phase_times = []
    sent_bytes: dict[tuple[int, str], float] = {}
    for phase in workload.phases:
        messages = phase.messages
        raw_s, flowing_s = time_phase(fabric, load, workload.ranks, phase, Coding.raw(messages))
        speeds = speeds_seen(fabric, messages, flowing_s)
        codecs, coding = choose(messages, speeds, workload.payloads, table, counting_speed)
        compressed_s = raw_s
        if coding.coded.any() or coding.choose_s.any():
            compressed_s, _ = time_phase(fabric, load, workload.ranks, phase, coding)
        phase_times.append(PhaseTimes(phase.name, phase.repeats * raw_s, phase.repeats * compressed_s))

        for codec in sorted(set(codecs)):
            carried = (speeds > 0) & (codecs == codec)
            bytes_of_payload = np.bincount(messages.payload[carried], messages.bytes[carried])
            for payload in np.flatnonzero(bytes_of_payload):
                key = (int(payload), codec)
                sent_bytes[key] = sent_bytes.get(key, 0) + phase.repeats * bytes_of_payload[payload]
    return Outcome(workload.ranks, load, phase_times, sent_bytes)


def time_phase(fabric: Fabric, load: float, ranks: int, phase: Phase, coding: Coding) -> tuple[float, Floats]:
    """The time of one repeat, and the time until each message had arrived.

    The second leaves out the latency on the message's way, which no codec shortens.
    """
    messages = phase.messages
    graph = TaskGraph()
    read = _use_store(graph, fabric, phase.read_bytes)
    computed = graph.add(np.broadcast_to(phase.compute_s, ranks), fabric.core(np.arange(ranks)), after=[read])
    ready_to_send = computed[messages.source]
    arrived = send(graph, fabric, messages, coding, ready_to_send, phase.one_by_one)
    written = _use_store(graph, fabric, phase.write_bytes)
    graph.order(np.append(computed, arrived), written)
    ends = finish_times(fabric.resources(load), graph.tasks())
    phase_s = float(ends[written[0]]) + phase.reductions * _reduction_s(fabric, ranks)

    _, latency_s = fabric.between(fabric.node_of(messages.source), fabric.node_of(messages.target))
    if phase.one_by_one:
        # A message has also waited for the latencies of its sender's earlier ones.
        latency_s = _cumulative_sum_by_group(latency_s, messages.source)
    flowing_s = ends[arrived] - ends[ready_to_send] - latency_s
    return phase_s, flowing_s


def _use_store(graph: TaskGraph, fabric: Fabric, size: float) -> Ints:
    """The task of one read or write. An empty one takes no time."""
    latency_s = fabric.cluster.storage_latency_s if size else 0.0
    return graph.add(size, fabric.store(), delay_s=latency_s)


def _cumulative_sum_by_group(values: Floats, groups: Ints) -> Floats:
    """Each value plus those before it in its group."""
    order = np.argsort(groups, kind="stable")
    sorted_values = values[order]
    sorted_groups = groups[order]
    sum_before = np.cumsum(sorted_values) - sorted_values
    group_start = np.searchsorted(sorted_groups, sorted_groups)
    sums = np.empty(len(values))
    sums[order] = sum_before + sorted_values - sum_before[group_start]
    return sums


def _reduction_s(fabric: Fabric, ranks: int) -> float:
    """Recursive doubling on a few bytes takes one latency for each doubling of the distance."""
    rounds = math.ceil(math.log2(ranks))
    partner_nodes = fabric.node_of(2 ** np.arange(rounds))
    _, latency_s = fabric.between(np.zeros_like(partner_nodes), partner_nodes)
    return float(latency_s.sum())
