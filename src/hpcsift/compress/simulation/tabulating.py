"""The paper's Algorithm 1: every message of the grid, with every codec and without, under each load."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from hpcsift.compress.benchmark.metrics import Case, Metrics
from hpcsift.compress.cluster.hardware import Cluster
from hpcsift.compress.cluster.sharing import rank_link
from hpcsift.compress.coding.codecs import RAW
from hpcsift.compress.criteria.heuristics import Entry, Heuristics, Level
from hpcsift.compress.criteria.message_grid import LOADS, SIZES, TYPES, ZERO_SHARES
from hpcsift.compress.criteria.thresholds import PAYS
from hpcsift.compress.simulation.costs import chunks_in
from hpcsift.compress.simulation.engine.event_loop import finish_times
from hpcsift.compress.simulation.engine.fabric import Fabric
from hpcsift.compress.simulation.engine.tasks import Coding, TaskGraph, send
from hpcsift.compress.simulation.workloads.workload import Messages
from hpcsift.core.arrays import Floats
from hpcsift.core.compute import workers as pool


def tabulate(cluster: Cluster, metrics: Metrics, workers: pool.Workers) -> Heuristics:
    entries_by_load = pool.map(partial(_entries, cluster, _with_raw(metrics)), LOADS, workers, "Simulating the grid")
    entries = tuple(itertools.chain.from_iterable(entries_by_load))
    levels = tuple(Level(load, rank_link(cluster, load, 1).bit_per_s) for load in LOADS)
    return Heuristics(levels[0].bit_per_s, levels, entries, cluster.name, metrics.processor)


def _with_raw(metrics: Metrics) -> list[Case]:
    """For each message of the grid, a case that sends it raw, and then those of the codecs."""
    cases = []
    for kind, size, zero_share in itertools.product(TYPES, SIZES, ZERO_SHARES):
        cases.append(Case(RAW, kind, size, zero_share, ratio=1, encode_bytes_per_s=np.inf, decode_bytes_per_s=np.inf))
        cases += metrics.at(kind, size, zero_share)
    return cases


def _entries(cluster: Cluster, cases: Sequence[Case], load: float) -> list[Entry]:
    times_by_message: dict[tuple[str, int, float], dict[str, float]] = {}
    for case, seconds in zip(cases, _transfer_seconds(cluster, cases, load), strict=True):
        times_s = times_by_message.setdefault((case.type, case.bytes, case.redundancy), {})
        # Six digits keep the file short.
        times_s[case.codec] = float(f"{seconds:.6g}")
    return [Entry(load, *message, _best_codec(times_s), times_s) for message, times_s in times_by_message.items()]


def _transfer_seconds(cluster: Cluster, cases: Sequence[Case], load: float) -> Floats:
    """The transfers run one after another, between two nodes that are as far apart as any."""
    sizes = np.array([case.bytes for case in cases], float)
    coding = Coding(
        coded=np.array([case.codec != RAW for case in cases]),
        choose_s=np.zeros(len(cases)),
        sent_bytes=sizes / [case.ratio for case in cases],
        encode_s=sizes / [case.encode_bytes_per_s for case in cases] / cluster.codec_speed,
        decode_s=sizes / [case.decode_bytes_per_s for case in cases] / cluster.codec_speed,
        chunks=np.array([chunks_in(case.bytes) for case in cases]),
    )
    far_node = cluster.nodes_per_switch if cluster.switches > 1 else 1
    zeros = np.zeros(len(cases), int)
    messages = Messages(source=zeros, target=np.full(len(cases), far_node), bytes=sizes, payload=zeros)

    # With one rank on each node, a rank's number is its node's.
    fabric = Fabric(replace(cluster, ranks_per_node=1), nodes=far_node + 1)
    graph = TaskGraph()
    start = graph.add(0.0)
    arrived = send(graph, fabric, messages, coding, start, one_by_one=True)
    ends = finish_times(fabric.resources(load), graph.tasks())
    return np.diff(ends[arrived], prepend=0)


def _best_codec(times_s: dict[str, float]) -> str:
    fastest = min(times_s, key=lambda codec: times_s[codec])
    return fastest if times_s[RAW] >= PAYS * times_s[fastest] else RAW
