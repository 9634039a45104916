"""The simulator: tasks wait for each other, then for their delay, and then flow through shared resources."""

from dataclasses import dataclass

import numpy as np

from hpcsift.compress.simulation.engine.fairness import FLOW, HOPS, LINK, SORTED_OUT, join, leave, rebalance
from hpcsift.compress.simulation.engine.heap import empty_heap, least, pop, put
from hpcsift.core.arrays import Array, Floats, Ints
from hpcsift.core.compute.kernel import kernel

NOWHERE = -1
# Events this close in time are one, so that a thousand equal flows end in one step and not in a thousand.
_TOGETHER = 1 + 1e-13


@dataclass(frozen=True)
class Resources:
    """Links, cores and stores. `rivals` flows of other jobs together ask for the share `load` of each."""

    capacity: Floats
    rivals: Floats
    load: float = 0.0


@dataclass(frozen=True)
class Tasks:
    """A task with no amount, or with no resource in its route, only takes its delay."""

    amount: Floats
    delay_s: Floats
    route: Ints  # [task, hop], with NOWHERE for hops that are left out
    order: Ints  # rows of (earlier, later)


def finish_times(resources: Resources, tasks: Tasks) -> Floats:
    """When each task ends; NaN for one that waits for itself."""
    count, taken = len(tasks.amount), (tasks.route != NOWHERE) & (tasks.amount > 0)[:, None]
    flows = np.zeros(count, FLOW)
    flows["end"], flows["hops"] = tasks.amount, taken.sum(axis=1)
    flows["route"][np.arange(HOPS) < flows["hops"][:, None]] = tasks.route[taken]
    links = np.zeros(len(resources.capacity), LINK)
    links["capacity"], links["level"] = resources.capacity, np.inf
    links["rivals"] = resources.rivals * (resources.load > 0)
    links["wanted"] = resources.capacity * resources.load * (resources.rivals > 0)
    crossings = np.bincount(tasks.route[taken], minlength=len(links))
    links["first"] = links["last"] = np.cumsum(crossings) - crossings
    earlier, later = tasks.order.T.astype(np.int64)
    ends = np.full(count, np.nan)
    _run(
        flows,
        links,
        np.empty(crossings.sum(), np.uint32),
        empty_heap(len(links)),
        empty_heap(count + len(links)),
        np.array(tasks.delay_s, float),
        np.bincount(later, minlength=count),
        np.append(0, np.cumsum(np.bincount(earlier, minlength=count))),
        later[np.argsort(earlier, kind="stable")],
        ends,
    )
    return ends


@kernel
def _run(
    flows: Array,
    links: Array,
    members: Ints,
    queue: Array,
    events: Array,
    delay_s: Floats,
    awaited: Ints,
    first_follower: Ints,
    followers: Ints,
    ends: Floats,
) -> None:
    """An event is the end of a task's delay or, numbered after the tasks, the next end of a flow that a link holds."""
    count = len(flows)
    ending, sorted_out = np.empty(count, np.int64), np.empty(count + 1, SORTED_OUT)
    for task in range(count):
        if not awaited[task]:
            put(events, task, delay_s[task])
    while least(events) < np.inf:
        now = least(events)
        while least(events) <= now * _TOGETHER:
            event, ended = pop(events), 0
            if event >= count:
                ended = _due(flows, links, members, event - count, now * _TOGETHER, ending)
            elif flows[event]["hops"]:
                join(flows, links, members, queue, event)
            else:
                ending[0], ended = event, 1
            for task in ending[:ended]:
                leave(flows, links, queue, task)
                ends[task] = now
                for follower in followers[first_follower[task] : first_follower[task + 1]]:
                    awaited[follower] -= 1
                    if not awaited[follower]:
                        put(events, follower, now + delay_s[follower])
        rebalance(flows, links, members, queue, events, now, sorted_out)


@kernel
def _due(flows: Array, links: Array, members: Ints, link: int, by: float, ending: Ints) -> int:
    """Fill `ending` with the link's flows that end by then, and count them."""
    count = 0
    for task in members[links[link]["first"] : links[link]["last"]]:
        if flows[task]["holder"] == link and flows[task]["end"] <= by:
            ending[count] = task
            count += 1
    return count
