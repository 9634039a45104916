"""The machine that a trace is laid on. Its nodes count from 0 through those that have processors."""

from dataclasses import dataclass

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.numa.machine.topology import Topology


@dataclass(frozen=True)
class Machine:
    ids: tuple[int, ...]  # as Linux numbers each node's memory
    homes: Ints  # for each node, the first node that uses the same memory: itself, unless it has none
    farness: Floats  # [node, node]: 0 for its own memory, 1 for the nearest other, and more in proportion

    @classmethod
    def uniform(cls, nodes: int) -> "Machine":
        return cls(tuple(range(nodes)), np.arange(nodes), 1 - np.eye(nodes))

    @classmethod
    def of(cls, topology: Topology) -> "Machine":
        nodes = topology.nodes
        ids = tuple(node.memory for node in nodes)
        owners = {node.id: index for index, node in enumerate(nodes)}
        homes = np.array([owners.get(memory, ids.index(memory)) for memory in ids])
        remote = homes[:, None] != homes
        distances = np.array([[topology.distances.get((one.id, memory), 0) for memory in ids] for one in nodes], float)
        beyond = distances - distances.diagonal()[:, None]
        own = remote & (homes == np.arange(len(nodes)))[:, None]
        known = own.any() and beyond[own].min() > 0
        return cls(ids, homes, remote * (np.maximum(beyond / beyond[own].min(), 1) if known else 1.0))

    @property
    def nodes(self) -> int:
        return len(self.ids)

    @property
    def memories(self) -> Ints:
        """The nodes on which a page can live."""
        return np.unique(self.homes)
