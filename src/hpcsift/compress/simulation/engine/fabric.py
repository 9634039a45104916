"""A cluster as the simulator's numbered resources, and the routes through them. Ranks fill one node after another."""

import numpy as np

from hpcsift.compress.cluster.hardware import Cluster
from hpcsift.compress.simulation.engine.events import NOWHERE, Resources
from hpcsift.compress.simulation.engine.fairness import HOPS
from hpcsift.core.arrays import Floats, Ints


class Fabric:
    """Links carry bytes, and a core gives one second of work a second. Only the first `nodes` nodes are laid out."""

    def __init__(self, cluster: Cluster, nodes: int) -> None:
        self.cluster = cluster
        switches = -(-nodes // cluster.nodes_per_switch)
        link, uplink = cluster.link_bit_per_s / 8, cluster.uplink_bit_per_s / 8
        # A faster link carries more of the other jobs' flows, and not faster ones.
        rivals_per_speed = cluster.competing_flows / link
        self._cores = min(cluster.cores, cluster.ranks_per_node)
        kinds = {
            "node out": (nodes, link, rivals_per_speed),
            "node in": (nodes, link, rivals_per_speed),
            "switch out": (switches, uplink, rivals_per_speed),
            "switch in": (switches, uplink, rivals_per_speed),
            "memory": (nodes, cluster.memory_bit_per_s / 8, 0.0),
            "core": (nodes * self._cores, 1.0, 0.0),
            "store": (1, cluster.storage_bit_per_s / 8, 0.0),
        }
        counts, capacities, rivalry = (np.array(column) for column in zip(*kinds.values(), strict=True))
        self._first = dict(zip(kinds, np.cumsum(counts) - counts, strict=True))
        self._capacity, self._rivals = np.repeat(capacities, counts), np.repeat(capacities * rivalry, counts)

    def resources(self, load: float) -> Resources:
        return Resources(self._capacity, self._rivals, load)

    def node_of(self, rank: Ints) -> Ints:
        return rank // self.cluster.ranks_per_node

    def core(self, rank: Ints) -> Ints:
        node, place = np.divmod(rank, self.cluster.ranks_per_node)
        return _route(self._first["core"] + node * self._cores + place % self._cores)

    def between(self, source: Ints, target: Ints) -> tuple[Ints, Floats]:
        """The routes from node to node, and their latencies."""
        first, cluster = self._first, self.cluster
        leaving, entering = source // cluster.nodes_per_switch, target // cluster.nodes_per_switch
        apart, far = source != target, leaving != entering
        route = _route(
            np.where(apart, first["node out"], first["memory"]) + source,
            np.where(far, first["switch out"] + leaving, NOWHERE),
            np.where(far, first["switch in"] + entering, NOWHERE),
            np.where(apart, first["node in"] + target, NOWHERE),
        )
        return route, apart * cluster.latency_s + far * 2 * cluster.switch_latency_s

    def store(self) -> Ints:
        """It has a network of its own: the paper leaves input and output aside, and they are never compressed."""
        return _route(np.array([self._first["store"]]))


def _route(*hops: Ints) -> Ints:
    return np.stack([*hops, *[np.full(len(hops[0]), NOWHERE)] * (HOPS - len(hops))], axis=1)
