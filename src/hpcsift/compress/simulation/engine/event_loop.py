"""The simulator: tasks wait for each other, then for their delay, and then flow through shared resources."""

from dataclasses import dataclass

import numpy as np

from hpcsift.compress.simulation.engine.fairness import FLOW, HOPS, LINK, LISTS, join, leave, rebalance
from hpcsift.compress.simulation.engine.heap import empty_heap, least, pop, put
from hpcsift.core.arrays import Array, Bools, Floats, Ints
from hpcsift.core.compute.kernel import kernel

# In a route, a hop that is left out.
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
    task_count = len(tasks.amount)
    link_count = len(resources.capacity)
    is_crossed = (tasks.route != NOWHERE) & (tasks.amount > 0)[:, None]
    flows_per_link = np.bincount(tasks.route[is_crossed], minlength=link_count)

    earlier, later = tasks.order.T.astype(np.int64)
    followers_per_task = np.bincount(earlier, minlength=task_count)
    ends = np.full(task_count, np.nan)
    _run(
        flows=_flows(tasks, is_crossed),
        links=_links(resources, flows_per_link),
        members=np.empty(flows_per_link.sum(), np.uint32),
        queue=empty_heap(link_count),
        events=empty_heap(task_count + link_count),
        delay_s=np.array(tasks.delay_s, float),
        awaited=np.bincount(later, minlength=task_count),
        first_follower=np.append(0, np.cumsum(followers_per_task)),
        followers=later[np.argsort(earlier, kind="stable")],
        ends=ends,
    )
    return ends


def _flows(tasks: Tasks, is_crossed: Bools) -> Array:
    """A flow for each task, with the hops that it really takes at the start of its route."""
    flows = np.zeros(len(tasks.amount), FLOW)
    flows["end"] = tasks.amount
    flows["hops"] = is_crossed.sum(axis=1)
    is_leading = np.arange(HOPS) < flows["hops"][:, None]
    flows["route"][is_leading] = tasks.route[is_crossed]
    return flows


def _links(resources: Resources, flows_per_link: Ints) -> Array:
    """An idle link for each resource, with room among the members for every flow that will ever cross it."""
    links = np.zeros(len(resources.capacity), LINK)
    links["capacity"] = resources.capacity
    links["level"] = np.inf
    if resources.load > 0:
        links["rivals"] = resources.rivals
        links["wanted"] = np.where(resources.rivals > 0, resources.capacity * resources.load, 0.0)
    links["first"] = np.cumsum(flows_per_link) - flows_per_link
    links["last"] = links["first"]
    return links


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
    """Go from event to event, and fill `ends`. Between two events all rates are constant and max-min fair.

    An event is the end of a task's delay or, numbered after the tasks, the next end of a flow that a link holds.
    `awaited` counts the tasks that each still waits for. Those that wait for a task stand in `followers`, from its
    `first_follower` on.
    """
    task_count = len(flows)
    ending = np.empty(task_count, np.int64)
    lists = np.empty(task_count + 1, LISTS)
    for task in range(task_count):
        if awaited[task] == 0:
            put(events, task, delay_s[task])

    while least(events) < np.inf:
        now = least(events)
        while least(events) <= now * _TOGETHER:
            event = pop(events)
            ending_count = 0
            if event >= task_count:
                ending_count = _list_ending(flows, links, members, event - task_count, now * _TOGETHER, ending)
            elif flows[event]["hops"] > 0:
                join(flows, links, members, queue, event)
            else:
                # A task that has nothing to flow through ends with its delay.
                ending[0] = event
                ending_count = 1

            for task in ending[:ending_count]:
                leave(flows, links, queue, task)
                ends[task] = now
                for follower in followers[first_follower[task] : first_follower[task + 1]]:
                    awaited[follower] -= 1
                    if awaited[follower] == 0:
                        put(events, follower, now + delay_s[follower])
        rebalance(flows, links, members, queue, events, now, lists)


@kernel
def _list_ending(flows: Array, links: Array, members: Ints, link: int, deadline: float, ending: Ints) -> int:
    """Fill `ending` with the flows that the link holds and that end by the deadline, and count them."""
    count = 0
    for task in members[links[link]["first"] : links[link]["last"]]:
        if flows[task]["holder"] == link and flows[task]["end"] <= deadline:
            ending[count] = task
            count += 1
    return count
