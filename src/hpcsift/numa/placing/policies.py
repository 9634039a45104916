"""Ways of placing pages that need no rules."""

import numpy as np

from hpcsift.core.arrays import Ints
from hpcsift.numa.placing.balancing import balanced
from hpcsift.numa.placing.demand import Demand


def placements(demand: Demand) -> dict[str, Ints]:
    """Each page's node under each policy that the trace allows."""
    memories = demand.machine.memories
    busiest_node = demand.counts.sum(axis=0).argmax()

    homes = {"host": demand.host, "best_node": np.full(len(demand.pages), busiest_node)}
    if demand.trace.first is not None:
        homes["first_touch"] = demand.unplaced
    if demand.trace.next is not None:
        homes["next_touch"] = demand.thread_nodes[demand.trace.next]
    homes["interleave"] = memories[demand.pages % len(memories)]
    homes["balanced"] = _where_seen(demand, balanced(demand.counts, memories))
    homes["best_page"] = best_page(demand)
    return homes


def best_page(demand: Demand) -> Ints:
    """Each page on the node that uses it most. No placement leaves fewer events remote."""
    return _where_seen(demand, demand.counts.argmax(axis=1))


def _where_seen(demand: Demand, homes: Ints) -> Ints:
    """Half of a sampled trace has pages without events. Those stay where they would be."""
    seen = demand.counts.any(axis=1)
    return np.where(seen, homes, demand.unplaced)
