"""Max-min fair rates, kept up to date as flows come and go.

Rates are max-min fair when every flow is held by a full link on which no flow is faster. So each flow remembers its
holder, and each link the level of the flows that it holds. An event queues the links of one flow. A queued link finds
its level anew, and if a rate changes, it queues those other links of that flow that hold any or are now too full. The
lowest level goes first, as it depends on no higher one. Links that the change does not reach are never looked at.
"""

import numpy as np

from hpcsift.compress.simulation.engine.heap import key_of, least, pop, put
from hpcsift.core.arrays import Array, Ints
from hpcsift.core.compute.kernel import inlined, kernel

# A node's link, its switch's link to the core, and the same two on the way down.
HOPS = 4
# In place of the holder of a flow that has no rate yet.
_NEW = -1
# In place of the holder of a flow that has ended, but still stands among its links' members.
_GONE = -2
# Levels that are equal on paper differ by rounding, which must not set off a wave through the whole network.
_TIE = 1e-12
_ABOVE = 1 + _TIE
_BELOW = 1 - _TIE

FLOW = np.dtype(
    [
        ("rate", "f8"),
        ("end", "f8"),  # at this rate; until it has one, its amount
        ("holder", "i4"),
        ("hops", "i4"),
        ("route", "u4", (HOPS,)),
    ],
    align=True,
)
LINK = np.dtype(
    [
        ("capacity", "f8"),
        ("rivals", "f8"),  # other jobs' flows, which cross this link only
        ("wanted", "f8"),  # by the rivals together
        ("used", "f8"),
        ("fastest", "f8"),  # no flow on it is faster
        ("level", "f8"),  # of the flows that it holds; infinite if there are none
        ("first", "i8"),  # its flows are members[first:last]
        ("last", "i8"),
    ],
    align=True,
)
# Room for two lists of one link's flows: those that it holds, and those that other links hold, with their rates.
LISTS = np.dtype([("own", "u4"), ("other", "u4"), ("other_rate", "f8")])


@kernel
def join(flows: Array, links: Array, members: Ints, queue: Array, flow_number: int) -> None:
    """Start a flow. It has no rate until `rebalance` has run, which will look at its links before any other."""
    flow = flows[flow_number]
    flow["holder"] = _NEW
    for hop in range(flow["hops"]):
        link_number = flow["route"][hop]
        link = links[link_number]
        members[link["last"]] = flow_number
        link["last"] += 1
        _enqueue(queue, link_number, 0.0)


@kernel
def leave(flows: Array, links: Array, queue: Array, flow_number: int) -> None:
    """End a flow. Only those of its links that hold flows can hand on its rate, so only they are queued."""
    flow = flows[flow_number]
    flow["holder"] = _GONE
    for hop in range(flow["hops"]):
        link_number = flow["route"][hop]
        link = links[link_number]
        link["used"] -= flow["rate"]
        _enqueue(queue, link_number, link["level"])


@kernel
def rebalance(flows: Array, links: Array, members: Ints, queue: Array, events: Array, now: float, lists: Array) -> None:
    """Empty the queue, after which all rates are max-min fair again.

    The next end of a flow that a link holds then stands in `events`, under the link's number after those of the flows.
    """
    while least(queue) < np.inf:
        link_number = pop(queue)
        link = links[link_number]
        own_count, other_count, has_new = _list_flows(flows, members, link, link_number, lists)
        level, others_use, fastest_other = _water_level(link, own_count, other_count, lists)

        # A new flow goes to the link that fills first. Else each of its links would change its rate in turn.
        fills_at = min(level, link["level"])
        if has_new and least(queue) * _ABOVE < fills_at:
            put(queue, link_number, fills_at)
            continue
        if link["level"] * _BELOW <= level <= link["level"] * _ABOVE:
            level = link["level"]

        # The link takes over those flows of other links that are faster than its level.
        if fastest_other > level * _ABOVE:
            for row in range(other_count):
                if lists[row]["other_rate"] > level * _ABOVE:
                    lists[own_count]["own"] = lists[row]["other"]
                    others_use -= lists[row]["other_rate"]
                    own_count += 1
        next_end = _hold(flows, links, queue, link_number, level, now, own_count, lists)

        # Its use is summed afresh, so that rounding does not pile up.
        if own_count > 0:
            link["used"] = others_use + own_count * level
            link["fastest"] = level
            link["level"] = level
        else:
            link["used"] = others_use
            link["fastest"] = fastest_other
            link["level"] = np.inf
        event = len(flows) + link_number
        if next_end != key_of(events, event):
            put(events, event, next_end)


@inlined
def _enqueue(queue: Array, link_number: int, level: float) -> None:
    """A link that is queued already keeps the lower of its two levels. An infinite level queues nothing."""
    if level < key_of(queue, link_number):
        put(queue, link_number, level)


@inlined
def _filled_at(link: np.void, used: float, rising_count: int) -> float:
    """The level at which the link is full, if so many flows and the rivals follow it, and the others take `used`."""
    room = link["capacity"] - used
    level: float
    if rising_count > 0:
        rivals_satisfied = (room - link["wanted"]) / rising_count
        rivals_at_level = room / (rising_count + link["rivals"])
        level = max(rivals_satisfied, rivals_at_level, 0.0)
    elif room - link["wanted"] >= -_TIE * link["capacity"]:
        level = np.inf
    else:
        level = max(room / link["rivals"], 0.0)
    return level


@inlined
def _overflows(link: np.void) -> bool:
    """Whether the link is too full, if its rivals are no slower than its fastest flow or else get all they want."""
    rivals_use = min(link["wanted"], link["rivals"] * link["fastest"])
    return bool(link["used"] + rivals_use > link["capacity"] * _ABOVE)


@inlined
def _list_flows(flows: Array, members: Ints, link: np.void, link_number: int, lists: Array) -> tuple[int, int, bool]:
    """List a link's own and new flows apart from those that other links hold, and drop those that are gone.

    Returns the lengths of the two lists, and whether any flow is new. The flows come in no order, so each is written to
    every list and counted in one: branches here would double the time. Unsigned indices need no test for their sign.
    """
    own_count = 0
    other_count = 0
    kept_end = link["first"]
    has_new = False
    for place in range(link["first"], link["last"]):
        flow_number = members[np.uint64(place)]
        holder = flows[flow_number]["holder"]
        lists[np.uint64(own_count)]["own"] = flow_number
        lists[np.uint64(other_count)]["other"] = flow_number
        members[np.uint64(kept_end)] = flow_number
        lists[np.uint64(other_count)]["other_rate"] = flows[flow_number]["rate"]
        own_count += (holder == link_number) | (holder == _NEW)
        other_count += (holder != link_number) & (holder >= 0)
        kept_end += holder != _GONE
        has_new |= holder == _NEW
    link["last"] = kept_end
    return own_count, other_count, has_new


@inlined
def _water_level(link: np.void, own_count: int, other_count: int, lists: Array) -> tuple[float, float, float]:
    """Where the link fills if the others follow the level only up to their rates; and their sum and their highest.

    Its use is concave and piecewise linear in the level, so Newton's method rises to it from below, and ends.
    """
    others_use = 0.0
    fastest_other = 0.0
    for row in range(other_count):
        others_use += lists[row]["other_rate"]
        fastest_other = max(fastest_other, lists[row]["other_rate"])

    level = _filled_at(link, others_use, own_count)
    rising_count = own_count + other_count + 1
    while fastest_other > level * _ABOVE:
        slower_use = 0.0
        faster_count = 0
        for row in range(other_count):
            # The rates come in no order, so the processor could not predict a branch here.
            rate = lists[row]["other_rate"]
            slower_use += rate * (rate <= level)
            faster_count += rate > level
        if own_count + faster_count >= rising_count:
            break
        rising_count = own_count + faster_count
        level = _filled_at(link, slower_use, rising_count)
    return level, others_use, fastest_other


@inlined
def _hold(
    flows: Array, links: Array, queue: Array, link_number: int, level: float, now: float, own_count: int, lists: Array
) -> float:
    """Bring the link's own flows to its level, and queue the other links that this may upset.

    Returns when the first of those flows ends.
    """
    s_per_amount = 1 / level
    next_end = np.inf
    for row in range(own_count):
        flow = flows[lists[row]["own"]]
        old_rate = flow["rate"]
        if old_rate != level:
            amount_left = (flow["end"] - now) * old_rate if old_rate else flow["end"]
            flow["end"] = now + amount_left * s_per_amount
            flow["rate"] = level
            flow["holder"] = link_number
            for hop in range(flow["hops"]):
                crossed_number = flow["route"][hop]
                if crossed_number == link_number:
                    continue
                crossed = links[crossed_number]
                crossed["used"] += level - old_rate
                crossed["fastest"] = max(crossed["fastest"], level)
                if crossed["level"] < np.inf:
                    _enqueue(queue, crossed_number, crossed["level"])
                elif level > old_rate and _overflows(crossed):
                    _enqueue(queue, crossed_number, level)
        next_end = min(next_end, flow["end"])
    return next_end
