"""Ways of placing pages, and how many events each leaves remote."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from hpcsift.core.arrays import Ints
from hpcsift.core.errors import InputError
from hpcsift.numa.counts import MAX_CELLS, PageCounts
from hpcsift.numa.result import PageClasses, Score

BINDINGS = ("close", "spread")


@dataclass(frozen=True)
class Demand:
    """A trace on a machine."""

    pages: Ints
    counts: Ints  # [page, node]
    first: Ints | None  # each page's node by first touch

    @property
    def nodes(self) -> int:
        return int(self.counts.shape[1])

    @property
    def unplaced(self) -> Ints:
        """Where pages are if nobody acts. With first touch unknown, the main thread is taken to touch all."""
        return np.zeros(len(self.pages), np.int64) if self.first is None else self.first

    def local(self, homes: Ints) -> Ints:
        return self.counts[np.arange(len(homes)), homes]


def nodes_here() -> int:
    """Of this machine, those with processors."""
    return sum(bool(path.read_text().strip()) for path in Path("/sys/devices/system/node").glob("node*/cpulist"))


def demand(trace: PageCounts, nodes: int, binding: str) -> Demand:
    if len(trace.pages) * nodes > MAX_CELLS:
        raise InputError(f"has over {MAX_CELLS:,} pages times nodes, the limit. Raise --page-size.", trace.origin)
    threads = np.arange(trace.threads)
    spread = binding == "spread" or (trace.by_node and nodes >= trace.threads)
    node_of = threads % nodes if spread else threads * nodes // trace.threads
    counts = np.zeros((len(trace.pages), nodes), np.int64)
    for node in np.unique(node_of):
        counts[:, node] = trace.counts[:, node_of == node].sum(axis=1)
    return Demand(trace.pages, counts, None if trace.first is None else node_of[trace.first])


def placements(need: Demand) -> dict[str, Ints]:
    """Each page's node under each policy that needs no learning."""
    everywhere = np.zeros(len(need.pages), np.int64)
    return {
        "host": everywhere,
        "best_node": everywhere + need.counts.sum(axis=0).argmax(),
        **({} if need.first is None else {"first_touch": need.first}),
        "interleave": need.pages % need.nodes,
        "best_page": need.counts.argmax(axis=1),
    }


def traffic(need: Demand, homes: Ints) -> Ints:
    """Events as [node of the thread, node of the page]."""
    served = np.zeros((need.nodes, need.nodes), np.int64)
    np.add.at(served, homes, need.counts)
    return served.T


def score(need: Demand, homes: Ints) -> Score:
    totals = need.counts.sum(axis=1)
    events, load = int(totals.sum()), np.bincount(homes, totals, need.nodes)
    remote = events - int(need.local(homes).sum())
    return Score(remote, remote / events, float(load.max() / load.mean()))


def classes(need: Demand) -> Ints:
    """For each page: 0 if one node uses it, 1 if one has over half of its events, else 2."""
    top, totals = need.counts.max(axis=1), need.counts.sum(axis=1)
    return np.where(top == totals, 0, np.where(2 * top > totals, 1, 2))


def class_counts(need: Demand) -> PageClasses:
    return PageClasses(*np.bincount(classes(need), minlength=3).tolist())
