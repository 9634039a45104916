"""Staying with a choice, while watching for a reason to choose again."""

import math
from collections.abc import Generator
from dataclasses import dataclass, field

import numpy as np

from hpcsift.pick.runtime.logbook import Logbook, Plan

# A search yields plans, and finds their times in the logbook when it is resumed.
Plans = Generator[Plan, None, None]

# Ranks exchange their times after this many calls, which is soon enough to notice a change.
PLAN_CALLS = 48
# A plan of quick calls lasts at least this long, so that the exchange does not show beside it.
_SHORTEST_PLAN_S = 3e-3
# A plan's times are held in a list until its end, so their number has a bound.
_MOST_PLAN_CALLS = 4096
# A cost is taken to be at least this where it divides, since a coarse clock may give 0.
LEAST_COST_S = 1e-9
# A candidate has changed if its median is off by this factor, which ordinary noise does not reach.
_CHANGE = 1.5
# That median is of this many calls, so that a few delays do not move it.
_RECENT_CALLS = 15
# The share of the time that may be lost by trying the losers again.
_EXPLORING_SHARE = 0.002
# A loser is tried twice and judged by the slower call, since one quick call may be chance.
_RETRY_CALLS = 2
# A retry is charged at least this share of the winner's cost, so that a near tie is not retried in every plan.
_LEAST_LOSS_SHARE = 0.05


@dataclass
class Standing:
    """What a search believes. Costs are in seconds, and infinite where unknown."""

    costs: list[float]
    winner: int | None = None
    settled: bool = False
    # The median time of each candidate that is watched.
    usual_s: dict[int, float] = field(default_factory=dict)
    # The time that retries may still lose.
    credit_s: float = 0.0
    last_retried: int = 0


def calls_per_plan(cost_s: float) -> int:
    to_last_long_enough = _SHORTEST_PLAN_S / max(cost_s, LEAST_COST_S)
    return int(min(_MOST_PLAN_CALLS, max(PLAN_CALLS, to_last_long_enough)))


def hold(book: Logbook, standing: Standing, calls: float = math.inf, watching: bool = True) -> Plans:
    """Call the winner for about so many calls, or until it slows down or a loser speeds up."""
    winner = standing.winner or 0
    last_call = book.calls + calls
    while book.calls < last_call:
        plan = [(winner, calls_per_plan(standing.costs[winner]))]
        loser = _loser_to_retry(standing, winner) if watching else None
        if loser is not None:
            plan.append((loser, _RETRY_CALLS))
        seconds_before = book.seconds
        yield plan
        standing.credit_s += _EXPLORING_SHARE * (book.seconds - seconds_before)
        if watching and has_slowed(book, standing, winner):
            return
        if loser is not None and _has_overtaken(book, standing, loser, winner):
            _forget(book, standing, loser)
            return


def has_slowed(book: Logbook, standing: Standing, candidate: int) -> bool:
    """Whether its recent median is well above the first that was seen.

    If so, its times are forgotten, and so are those of all candidates that might now be faster.
    """
    if book.fresh[candidate] < _RECENT_CALLS:
        return False
    recent_s = _recent_median(book, candidate)
    usual_s = standing.usual_s.setdefault(candidate, recent_s)
    if recent_s <= _CHANGE * usual_s:
        return False
    for other, cost_s in enumerate(standing.costs):
        if other == candidate or cost_s < recent_s or math.isinf(cost_s):
            _forget(book, standing, other)
    return True


def _recent_median(book: Logbook, candidate: int) -> float:
    """A call takes as long as it does on its slowest rank."""
    slowest = book.latest(candidate, _RECENT_CALLS).max(axis=0)
    times: list[float] = sorted(slowest.tolist())
    return times[len(times) // 2]


def _forget(book: Logbook, standing: Standing, candidate: int) -> None:
    book.fresh[candidate] = 0
    standing.usual_s.pop(candidate, None)


def _has_overtaken(book: Logbook, standing: Standing, loser: int, winner: int) -> bool:
    """Whether the loser's retry was faster than the winner, and much faster than the loser used to be."""
    if not book.fresh[loser]:
        return False
    retry_s = float(book.latest(loser, _RETRY_CALLS).max())
    if _CHANGE * retry_s >= standing.costs[loser] or retry_s >= _recent_median(book, winner):
        return False
    # A candidate that lost by its occasional delays was always this fast between them.
    earlier = book.latest(loser)[:, :-_RETRY_CALLS]
    if not earlier.size:
        return True
    return _CHANGE * retry_s < float(np.median(earlier.max(axis=0)))


def _loser_to_retry(standing: Standing, winner: int) -> int | None:
    """The losers take turns, each when the credit covers what its retry is expected to lose."""
    loser = _next_in_turn(standing, winner)
    if loser is None:
        return None
    winner_s = standing.costs[winner]
    loss_s = _RETRY_CALLS * max(standing.costs[loser] - winner_s, _LEAST_LOSS_SHARE * winner_s)
    if standing.credit_s < loss_s:
        return None
    standing.credit_s -= loss_s
    standing.last_retried = loser
    return loser


def _next_in_turn(standing: Standing, winner: int) -> int | None:
    count = len(standing.costs)
    for step in range(1, count + 1):
        candidate = (standing.last_retried + step) % count
        if candidate != winner and math.isfinite(standing.costs[candidate]):
            return candidate
    return None
