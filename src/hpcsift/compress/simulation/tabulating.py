"""The paper's Algorithm 1: every message of the grid, with every codec and without, under one load."""

import itertools
from dataclasses import replace
from functools import partial

import numpy as np

from hpcsift.compress.benchmark.metrics import Metrics
from hpcsift.compress.cluster.hardware import Cluster
from hpcsift.compress.cluster.sharing import rank_link
from hpcsift.compress.coding.codecs import RAW
from hpcsift.compress.criteria.heuristics import Entry, Heuristics, Level
from hpcsift.compress.criteria.message_grid import LOADS, SIZES, TYPES, ZERO_SHARES
from hpcsift.compress.criteria.thresholds import PAYS
from hpcsift.compress.simulation.costs import chunks_in
from hpcsift.compress.simulation.engine.events import finish_times
from hpcsift.compress.simulation.engine.fabric import Fabric
from hpcsift.compress.simulation.engine.tasks import Coding, Plan, send
from hpcsift.compress.simulation.workloads.workload import Messages
from hpcsift.core.compute import workers as pool


def tabulate(cluster: Cluster, metrics: Metrics, workers: pool.Workers) -> Heuristics:
    entries = tuple(
        itertools.chain(*pool.map(partial(_entries, cluster, metrics), LOADS, workers, "Simulating the grid"))
    )
    levels = tuple(Level(load, rank_link(cluster, load, 1).bit_per_s) for load in LOADS)
    return Heuristics(levels[0].bit_per_s, levels, entries, cluster.name, metrics.processor)


def _entries(cluster: Cluster, metrics: Metrics, load: float) -> list[Entry]:
    """The transfers run one after another, between two nodes that are as far apart as any."""
    cluster, grid = replace(cluster, ranks_per_node=1), list(itertools.product(TYPES, SIZES, ZERO_SHARES))
    transfers = [(message, case) for message in grid for case in (None, *metrics.at(*message))]
    size = np.array([message[1] for message, _ in transfers], float)
    costs = [(one.ratio, one.encode_bytes_per_s, one.decode_bytes_per_s) if one else (1, 1, 1) for _, one in transfers]
    sent, encode_s, decode_s = size / np.array(costs).T
    coded, chunks = np.array([case is not None for _, case in transfers]), np.array([chunks_in(one) for one in size])
    coding = Coding(coded, 0 * size, sent, encode_s / cluster.codec_speed, decode_s / cluster.codec_speed, chunks)

    far, near = cluster.nodes_per_switch if cluster.switches > 1 else 1, np.zeros(len(size), int)
    fabric, plan = Fabric(cluster, far + 1), Plan()
    arrivals = send(plan, fabric, Messages(near, near + far, size, near), coding, plan.add(0.0), one_by_one=True)
    ends = finish_times(fabric.resources(load), plan.tasks())

    times: dict[tuple[str, int, float], dict[str, float]] = {}
    for (message, case), seconds in zip(transfers, np.diff(ends[arrivals], prepend=0), strict=True):
        times.setdefault(message, {})[case.codec if case else RAW] = float(f"{seconds:.6g}")
    return [Entry(load, *message, _best(own), own) for message, own in times.items()]


def _best(times: dict[str, float]) -> str:
    best = min(times, key=times.__getitem__)
    return best if times[RAW] >= PAYS * times[best] else RAW
