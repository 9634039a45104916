"""Which machine the user means: one of so many nodes, one whose topology was saved, or this one."""

from collections.abc import Iterator
from dataclasses import dataclass

from hpcsift.core.errors import Notice, UsageError, check_range
from hpcsift.core.files.opening import PathLike, checked
from hpcsift.core.words import listing
from hpcsift.numa.machine.nodes import Machine
from hpcsift.numa.machine.topology import Topology, here
from hpcsift.numa.measurements import PageCounts
from hpcsift.numa.plan import MAX_NODES
from hpcsift.numa.readers import topology_files

# Where neither the user, the trace nor this machine says: two sockets.
_USUAL_NODES = 2


@dataclass(frozen=True)
class Target:
    nodes: int | None
    saved: Topology | None

    @classmethod
    def of(cls, nodes: int | None, topology: PathLike | None) -> "Target":
        if nodes is not None and topology is not None:
            raise UsageError("give --nodes or --topology, not both.")
        check_range("--nodes", 1 if nodes is None else nodes, 1, MAX_NODES)
        return cls(nodes, None if topology is None else topology_files.read(checked(topology)))

    def machine(self, trace: PageCounts) -> Machine:
        if topology := self._topology(trace):
            return Machine.of(topology)
        return Machine.uniform(self.nodes or (min(trace.threads, MAX_NODES) if trace.by_node else _USUAL_NODES))

    def notices(self, trace: PageCounts) -> Iterator[Notice]:
        topology, count = self._topology(trace), self.machine(trace).nodes
        if not (self.nodes or self.saved or trace.by_node):
            whose = "as on this machine" if topology else "since this machine has one"
            yield Notice("nodes_assumed", f"{count} nodes were assumed, {whose}. Give --nodes or --topology.")
        if 1 < trace.threads < count:
            yield Notice("idle_nodes", f"the trace has {trace.threads} threads for {count} nodes, so some are idle.")
        nodes = topology.nodes if topology else ()
        if lacking := [f"node {node.id} uses node {node.memory}'s" for node in nodes if node.memory != node.id]:
            yield Notice("no_memory", f"not every node has memory: {listing(lacking)}, which counts as local to it.")
        if len({len(node.cpus) for node in nodes}) > 1:
            yield Notice("uneven_nodes", "the nodes differ in processors, but each is given as many threads.")
        for node in nodes if count > 1 and trace.cpus else ():
            if trace.cpus <= set(node.cpus):
                message = (
                    f"the program ran on node {node.id} alone. If it stays confined so, there is nothing to place."
                )
                yield Notice("confined", message)

    def _topology(self, trace: PageCounts) -> Topology | None:
        if self.saved or self.nodes or trace.by_node:
            return self.saved
        return own if len((own := here()).nodes) > 1 else None
