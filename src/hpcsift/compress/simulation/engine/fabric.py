"""A cluster as the simulator's numbered resources, and the routes through them. Ranks fill one node after another."""

import math

import numpy as np

from hpcsift.compress.cluster.hardware import Cluster
from hpcsift.compress.simulation.engine.event_loop import NOWHERE, Resources
from hpcsift.compress.simulation.engine.fairness import HOPS
from hpcsift.core.arrays import Floats, Ints


class Fabric:
    """Links carry bytes, and a core gives one second of work a second. Only the first `nodes` nodes are laid out."""

    def __init__(self, cluster: Cluster, nodes: int) -> None:
        self.cluster = cluster
        self._cores_in_use = min(cluster.cores, cluster.ranks_per_node)
        self._capacity = np.empty(0)
        self._rivals = np.empty(0)

        switches = math.ceil(nodes / cluster.nodes_per_switch)
        link = cluster.link_bit_per_s / 8
        uplink = cluster.uplink_bit_per_s / 8
        # A faster link carries more of the other jobs' flows, and not faster ones.
        rivals_per_speed = cluster.competing_flows / link

        # Each of these is the number of the first resource of its kind.
        self._node_out = self._add(nodes, link, link * rivals_per_speed)
        self._node_in = self._add(nodes, link, link * rivals_per_speed)
        self._switch_out = self._add(switches, uplink, uplink * rivals_per_speed)
        self._switch_in = self._add(switches, uplink, uplink * rivals_per_speed)
        self._memory = self._add(nodes, cluster.memory_bit_per_s / 8)
        self._core = self._add(nodes * self._cores_in_use, 1.0)
        self._store = self._add(1, cluster.storage_bit_per_s / 8)

    def _add(self, count: int, capacity: float, rivals: float = 0.0) -> int:
        first = len(self._capacity)
        self._capacity = np.append(self._capacity, np.full(count, capacity))
        self._rivals = np.append(self._rivals, np.full(count, rivals))
        return first

    def resources(self, load: float) -> Resources:
        return Resources(self._capacity, self._rivals, load)

    def node_of(self, rank: Ints) -> Ints:
        return rank // self.cluster.ranks_per_node

    def core(self, rank: Ints) -> Ints:
        """The route of each rank's computation, which is its core alone."""
        node, local_rank = np.divmod(rank, self.cluster.ranks_per_node)
        return _route(self._core + node * self._cores_in_use + local_rank % self._cores_in_use)

    def between(self, source: Ints, target: Ints) -> tuple[Ints, Floats]:
        """The routes from node to node, and their latencies. Within a node the route is its memory."""
        source_switch = source // self.cluster.nodes_per_switch
        target_switch = target // self.cluster.nodes_per_switch
        leaves_node = source != target
        leaves_switch = source_switch != target_switch
        route = _route(
            np.where(leaves_node, self._node_out + source, self._memory + source),
            np.where(leaves_switch, self._switch_out + source_switch, NOWHERE),
            np.where(leaves_switch, self._switch_in + target_switch, NOWHERE),
            np.where(leaves_node, self._node_in + target, NOWHERE),
        )
        latency_s = np.where(leaves_node, self.cluster.latency_s, 0.0)
        latency_s[leaves_switch] += 2 * self.cluster.switch_latency_s
        return route, latency_s

    def store(self) -> Ints:
        """It has a network of its own: the paper leaves input and output aside, and they are never compressed."""
        return _route(np.array([self._store]))


def _route(*hops: Ints) -> Ints:
    """A row for each task, filled up with NOWHERE."""
    route = np.full((len(hops[0]), HOPS), NOWHERE)
    for number, resources in enumerate(hops):
        route[:, number] = resources
    return route
