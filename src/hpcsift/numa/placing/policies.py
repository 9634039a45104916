"""Ways of placing pages that need no rules."""

from dataclasses import dataclass

import numpy as np

from hpcsift.core.arrays import Ints
from hpcsift.core.compute.kernel import kernel
from hpcsift.core.errors import InputError
from hpcsift.numa.machine.nodes import Machine
from hpcsift.numa.measurements import MAX_CELLS, PageCounts
from hpcsift.numa.placing.balancing import balanced
from hpcsift.numa.result import PageClasses


@dataclass(frozen=True)
class Demand:
    """A trace on a machine. The threads of a node without memory count for the node whose memory they use."""

    trace: PageCounts
    machine: Machine
    node_of: Ints  # each thread's
    counts: Ints  # [page, node]

    @property
    def pages(self) -> Ints:
        return self.trace.pages

    @property
    def nodes(self) -> int:
        return self.machine.nodes

    @property
    def host(self) -> Ints:
        return np.full(len(self.pages), self.machine.homes[0], np.int64)

    @property
    def unplaced(self) -> Ints:
        """Where pages are if nobody acts. With first touch unknown, the main thread is taken to touch all."""
        return self.host if self.trace.first is None else self.node_of[self.trace.first]

    def local(self, homes: Ints) -> Ints:
        return self.counts[np.arange(len(homes)), homes]


def demand(trace: PageCounts, machine: Machine | int, binding: str) -> Demand:
    machine = Machine.uniform(machine) if isinstance(machine, int) else machine
    if len(trace.pages) * machine.nodes > MAX_CELLS:
        raise InputError(f"has over {MAX_CELLS:,} pages times nodes, the limit. Raise --page-size.", trace.origin)
    threads, nodes = np.arange(trace.threads), machine.nodes
    spread = binding == "spread" or (trace.by_node and nodes >= trace.threads)
    node_of = machine.homes[threads % nodes if spread else threads * nodes // trace.threads]
    return Demand(trace, machine, node_of, _by_node(trace.counts, node_of, nodes))


@kernel
def _by_node(counts: Ints, node_of: Ints, nodes: int) -> Ints:
    summed = np.zeros((len(counts), nodes), np.int64)
    for page in range(len(counts)):
        for thread in range(len(node_of)):
            summed[page, node_of[thread]] += counts[page, thread]
    return summed


def placements(need: Demand) -> dict[str, Ints]:
    """Each page's node under each policy. One that goes by the counts leaves a page without any where it would be."""
    trace, memories, seen = need.trace, need.machine.memories, need.counts.any(axis=1)
    return {
        "host": need.host,
        "best_node": np.full(len(need.pages), need.counts.sum(axis=0).argmax()),
        **({} if trace.first is None else {"first_touch": need.unplaced}),
        **({} if trace.next is None else {"next_touch": need.node_of[trace.next]}),
        "interleave": memories[need.pages % len(memories)],
        "balanced": np.where(seen, balanced(need.counts, memories), need.unplaced),
        **best_page(need),
    }


def best_page(need: Demand) -> dict[str, Ints]:
    return {"best_page": np.where(need.counts.any(axis=1), need.counts.argmax(axis=1), need.unplaced)}


def classes(need: Demand) -> Ints:
    """For each page: 0 if one node uses it, 1 if one has over half of its events, else 2."""
    top, totals = need.counts.max(axis=1), need.counts.sum(axis=1)
    return np.where(top == totals, 0, np.where(2 * top > totals, 1, 2))


def class_counts(need: Demand) -> PageClasses:
    return PageClasses(*np.bincount(classes(need), minlength=3).tolist())
