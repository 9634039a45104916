"""One workload under one load, first raw and then with compression."""

import math
from collections import Counter
from typing import NamedTuple

import numpy as np

from hpcsift.compress.cluster.hardware import Cluster
from hpcsift.compress.criteria.heuristics import Heuristics
from hpcsift.compress.simulation.choosing import choose, speeds_seen
from hpcsift.compress.simulation.engine.events import finish_times
from hpcsift.compress.simulation.engine.fabric import Fabric
from hpcsift.compress.simulation.engine.tasks import Coding, Plan, send
from hpcsift.compress.simulation.workloads.workload import Phase, Workload
from hpcsift.core.arrays import Floats, Ints


class Scenario(NamedTuple):
    cluster: Cluster
    workload: Workload
    load: float


class Outcome(NamedTuple):
    # Of each phase, with its repeats.
    raw_s: list[float]
    compressed_s: list[float]
    # The raw bytes that went between nodes, by payload and codec.
    bytes: Counter[tuple[int, str]]


def play(table: Heuristics, count_bytes_per_s: float, scenario: Scenario) -> Outcome:
    cluster, workload = scenario.cluster, scenario.workload
    fabric = Fabric(cluster, -(-workload.ranks // cluster.ranks_per_node))
    outcome = Outcome([], [], Counter())
    for phase in workload.phases:
        messages = phase.messages
        raw_s, flowing_s = time_phase(fabric, scenario.load, workload.ranks, phase, Coding.raw(messages))
        speeds = speeds_seen(fabric, messages, flowing_s)
        count_speed = count_bytes_per_s * cluster.codec_speed
        codecs, coding = choose(messages, speeds, workload.payloads, table, count_speed)
        changed = coding.coded.any() or coding.look_s.any()
        compressed_s = time_phase(fabric, scenario.load, workload.ranks, phase, coding)[0] if changed else raw_s
        outcome.raw_s.append(phase.repeats * raw_s)
        outcome.compressed_s.append(phase.repeats * compressed_s)
        for codec in sorted(set(codecs)):
            sizes = np.bincount(messages.payload, messages.bytes * (speeds > 0) * (codecs == codec))
            outcome.bytes.update({(int(at), codec): phase.repeats * sizes[at] for at in np.flatnonzero(sizes)})
    return outcome


def time_phase(fabric: Fabric, load: float, ranks: int, phase: Phase, coding: Coding) -> tuple[float, Floats]:
    """Of one repeat, and until each message had arrived, less the latency on its way, which no codec shortens."""
    plan, cluster, messages = Plan(), fabric.cluster, phase.messages
    seek_s = [cluster.storage_latency_s * bool(size) for size in (phase.read_bytes, phase.write_bytes)]
    read = plan.add(phase.read_bytes, fabric.store(), delay_s=seek_s[0])
    computed = plan.add(np.broadcast_to(phase.compute_s, ranks), fabric.core(np.arange(ranks)), read)
    arrived = send(plan, fabric, messages, coding, computed[messages.source], phase.one_by_one)
    written = plan.add(phase.write_bytes, fabric.store(), delay_s=seek_s[1])
    plan.order(np.append(computed, arrived), written)
    ends = finish_times(fabric.resources(load), plan.tasks())
    latency = fabric.between(fabric.node_of(messages.source), fabric.node_of(messages.target))[1]
    waited_s = _sum_so_far(latency, messages.source) if phase.one_by_one else latency
    flowing_s = ends[arrived] - ends[computed[messages.source]] - waited_s
    return float(ends[written[0]]) + phase.reductions * _reduction_s(fabric, ranks), flowing_s


def _sum_so_far(values: Floats, groups: Ints) -> Floats:
    """Each value plus those before it in its group."""
    order, sums = np.argsort(groups, kind="stable"), np.empty(len(values))
    before = np.cumsum(values[order]) - values[order]
    sums[order] = before + values[order] - before[np.searchsorted(groups[order], groups[order])]
    return sums


def _reduction_s(fabric: Fabric, ranks: int) -> float:
    """Recursive doubling on a few bytes takes one latency for each doubling of the distance."""
    partners = fabric.node_of(2 ** np.arange(math.ceil(math.log2(ranks))))
    return float(fabric.between(0 * partners, partners)[1].sum())
