"""A trace laid on a machine: how often each node uses each page."""

from dataclasses import dataclass

import numpy as np

from hpcsift.core.arrays import Ints
from hpcsift.core.compute.kernel import kernel
from hpcsift.core.errors import InputError
from hpcsift.numa.machine.nodes import Machine
from hpcsift.numa.measurements import MAX_CELLS, PageCounts
from hpcsift.numa.result import PageClasses


@dataclass(frozen=True)
class Demand:
    """The threads of a node without memory count for the node whose memory they use.

    A placement is an array of `homes`: the node on which each page lives.
    """

    trace: PageCounts
    machine: Machine
    binding: str
    thread_nodes: Ints  # the node of each thread
    counts: Ints  # [page, node]

    @classmethod
    def of(cls, trace: PageCounts, machine: Machine, binding: str) -> "Demand":
        nodes = machine.nodes
        if len(trace.pages) * nodes > MAX_CELLS:
            raise InputError(f"has over {MAX_CELLS:,} pages times nodes, the limit. Raise --page-size.", trace.origin)

        threads = np.arange(trace.threads)
        keeps_its_nodes = trace.by_node and nodes >= trace.threads
        if binding == "spread" or keeps_its_nodes:
            thread_nodes = machine.homes[threads % nodes]
        else:
            thread_nodes = machine.homes[threads * nodes // trace.threads]
        return cls(trace, machine, binding, thread_nodes, _sum_by_node(trace.counts, thread_nodes, nodes))

    @property
    def pages(self) -> Ints:
        return self.trace.pages

    @property
    def nodes(self) -> int:
        return self.machine.nodes

    @property
    def total(self) -> int:
        """The number of events."""
        return int(self.counts.sum())

    @property
    def host(self) -> Ints:
        """The placement with every page on the main thread's node."""
        return np.full(len(self.pages), self.machine.homes[0], np.int64)

    @property
    def unplaced(self) -> Ints:
        """Where pages are if nobody acts. With first touch unknown, the main thread is taken to touch all."""
        if self.trace.first is None:
            return self.host
        return self.thread_nodes[self.trace.first]

    def local(self, homes: Ints) -> Ints:
        """Each page's events that are local under a placement."""
        return self.counts[np.arange(len(homes)), homes]

    def page_classes(self) -> PageClasses:
        of_best_node = self.counts.max(axis=1)
        totals = self.counts.sum(axis=1)
        exclusive = of_best_node == totals
        dominated = ~exclusive & (2 * of_best_node > totals)
        shared = ~exclusive & ~dominated
        return PageClasses(int(exclusive.sum()), int(dominated.sum()), int(shared.sum()))


@kernel
def _sum_by_node(counts: Ints, thread_nodes: Ints, nodes: int) -> Ints:
    """From [page, thread] to [page, node]. Each page keeps its total."""
    summed = np.zeros((len(counts), nodes), np.int64)
    for page in range(len(counts)):
        for thread in range(len(thread_nodes)):
            summed[page, thread_nodes[thread]] += counts[page, thread]
    return summed
