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
# In place of a holder: a flow that has no rate yet, and one that has ended but still stands in its links' lists.
_NEW, _GONE = -1, -2
# Levels that are equal on paper differ by rounding, which must not set off a wave through the whole network.
_TIE = 1e-12
_ABOVE, _BELOW = 1 + _TIE, 1 - _TIE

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
# Room for two lists of one link's flows.
SORTED_OUT = np.dtype([("own", "u4"), ("other", "u4"), ("rate", "f8")])


@kernel
def join(flows: Array, links: Array, members: Ints, queue: Array, number: int) -> None:
    flow = flows[number]
    flow["holder"] = _NEW
    for hop in range(flow["hops"]):
        link = links[flow["route"][hop]]
        members[link["last"]] = number
        link["last"] += 1
        _touch(queue, flow["route"][hop], 0.0)


@kernel
def leave(flows: Array, links: Array, queue: Array, number: int) -> None:
    flow = flows[number]
    flow["holder"] = _GONE
    for hop in range(flow["hops"]):
        link = links[flow["route"][hop]]
        link["used"] -= flow["rate"]
        _touch(queue, flow["route"][hop], link["level"])


@kernel
def rebalance(
    flows: Array, links: Array, members: Ints, queue: Array, events: Array, now: float, sorted_out: Array
) -> None:
    """Empty the queue. Each link's next end of a flow stands in `events`, under its number after those of the flows."""
    while least(queue) < np.inf:
        number = pop(queue)
        link = links[number]
        own, others, fresh = _sort_out(flows, members, link, number, sorted_out)
        level, used, fastest = _water_level(link, own, others, sorted_out)
        # A new flow goes to the link that fills first. Else each of its links would change its rate in turn.
        if fresh and least(queue) * _ABOVE < min(level, link["level"]):
            put(queue, number, min(level, link["level"]))
            continue
        level = link["level"] if link["level"] * _BELOW <= level <= link["level"] * _ABOVE else level
        for at in range(others if fastest > level * _ABOVE else 0):
            if sorted_out[at]["rate"] > level * _ABOVE:
                sorted_out[own]["own"] = sorted_out[at]["other"]
                used -= sorted_out[at]["rate"]
                own += 1
        next_end = _hold(flows, links, queue, number, level, now, own, sorted_out)
        # Summed afresh, so that rounding does not pile up.
        link["used"] = used + own * level if own else used
        link["fastest"], link["level"] = (level, level) if own else (fastest, np.inf)
        if next_end != key_of(events, len(flows) + number):
            put(events, len(flows) + number, next_end)


@inlined
def _touch(queue: Array, number: int, key: float) -> None:
    if key < key_of(queue, number):
        put(queue, number, key)


@inlined
def _filled_at(link: np.void, used: float, rising: int) -> float:
    """The level at which the link is full, if `rising` flows and the rivals follow it, and the others take `used`."""
    room = link["capacity"] - used
    level: float
    if rising:
        level = max((room - link["wanted"]) / rising, room / (rising + link["rivals"]), 0.0)
    elif room - link["wanted"] >= -_TIE * link["capacity"]:
        level = np.inf
    else:
        level = max(room / link["rivals"], 0.0)
    return level


@inlined
def _overflows(link: np.void) -> bool:
    return bool(link["used"] + min(link["wanted"], link["rivals"] * link["fastest"]) > link["capacity"] * _ABOVE)


@inlined
def _sort_out(flows: Array, members: Ints, link: np.void, number: int, out: Array) -> tuple[int, int, bool]:
    """List a link's own and new flows apart from those that other links hold, and drop those that are gone.

    They come in no order, so each is written to every list and counted in one: branches here would double the time.
    """
    own, others, kept, fresh = 0, 0, link["first"], False
    for at in range(link["first"], link["last"]):
        task = members[np.uint64(at)]
        holder = flows[task]["holder"]
        mine, theirs = out[np.uint64(own)], out[np.uint64(others)]
        mine["own"] = theirs["other"] = members[np.uint64(kept)] = task
        theirs["rate"] = flows[task]["rate"]
        own += (holder == number) | (holder == _NEW)
        others += (holder != number) & (holder >= 0)
        kept += holder != _GONE
        fresh |= holder == _NEW
    link["last"] = kept
    return own, others, fresh


@inlined
def _water_level(link: np.void, own: int, others: int, sorted_out: Array) -> tuple[float, float, float]:
    """Where the link fills if the others follow the level only up to their rates; and their sum and their highest.

    Its use is concave and piecewise linear in the level, so Newton's method rises to it from below, and ends.
    """
    total = fastest = 0.0
    for at in range(others):
        total += sorted_out[at]["rate"]
        fastest = max(fastest, sorted_out[at]["rate"])
    level, rising = _filled_at(link, total, own), own + others + 1
    while fastest > level * _ABOVE:
        used, above = 0.0, 0
        for at in range(others):
            rate = sorted_out[at]["rate"]
            used, above = used + rate * (rate <= level), above + (rate > level)
        if own + above >= rising:
            break
        rising = own + above
        level = _filled_at(link, used, rising)
    return level, total, fastest


@inlined
def _hold(
    flows: Array, links: Array, queue: Array, number: int, level: float, now: float, own: int, sorted_out: Array
) -> float:
    """Bring the link's own flows to its level. Returns when the first of them ends."""
    pace, next_end = 1 / level, np.inf
    for at in range(own):
        flow = flows[sorted_out[at]["own"]]
        rate = flow["rate"]
        if rate != level:
            flow["end"] = now + ((flow["end"] - now) * rate if rate else flow["end"]) * pace
            flow["rate"], flow["holder"] = level, number
            for hop in range(flow["hops"]):
                crossed = flow["route"][hop]
                if crossed == number:
                    continue
                other = links[crossed]
                other["used"] += level - rate
                other["fastest"] = max(other["fastest"], level)
                if other["level"] < np.inf:
                    _touch(queue, crossed, other["level"])
                elif level > rate and _overflows(other):
                    _touch(queue, crossed, level)
        next_end = min(next_end, flow["end"])
    return next_end
