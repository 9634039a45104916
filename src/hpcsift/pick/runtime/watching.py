"""Staying with a choice, while watching for a reason to choose again."""

import math
from collections.abc import Generator, Sequence
from dataclasses import dataclass, field

import numpy as np

from hpcsift.pick.runtime.logbook import Logbook, Plan

# Ranks compare notes after this many calls, or after more if those are over so soon that comparing would show.
STRETCH, _LONGEST_STRETCH, _LEAST_STRETCH_S = 48, 4096, 3e-3
# A candidate has changed if the median of its latest calls is off by this factor.
CHANGE, _RECENT = 1.5, 15
# Of the time, the share that may go to trying the others again.
_EXPLORING = 0.002


@dataclass
class Standing:
    """What a search believes. Costs are in seconds, and infinite where unknown."""

    costs: list[float]
    winner: int | None = None
    settled: bool = False
    usual: dict[int, float] = field(default_factory=dict)  # the median time of those that are watched
    credit: float = 0.0  # seconds that exploring may still lose
    probed: int = 0


def stretch(cost: float) -> int:
    return int(min(_LONGEST_STRETCH, max(STRETCH, _LEAST_STRETCH_S / max(cost, 1e-9))))


def recent(book: Logbook, candidate: int) -> float:
    times = sorted(book.latest(candidate, _RECENT).max(axis=0).tolist())
    return float(times[len(times) // 2])


def has_slowed(book: Logbook, standing: Standing, candidate: int) -> bool:
    """Against its first `_RECENT` fresh calls. If so, the times of all that might now be faster are out of date."""
    if book.fresh[candidate] < _RECENT:
        return False
    now = recent(book, candidate)
    if now <= CHANGE * standing.usual.setdefault(candidate, now):
        return False
    for other, cost in enumerate(standing.costs):
        if other == candidate or cost < now or math.isinf(cost):
            forget(book, standing, other)
    return True


def forget(book: Logbook, standing: Standing, candidate: int) -> None:
    book.fresh[candidate] = 0
    standing.usual.pop(candidate, None)


def hold(
    book: Logbook, standing: Standing, calls: float = math.inf, watching: bool = True
) -> Generator[Plan, None, None]:
    """Call the winner for about so many calls, or until it or another changes."""
    winner, until = standing.winner or 0, book.calls + calls
    while book.calls < until:
        before, probe = book.seconds, _probe(standing, winner) if watching else None
        yield [(winner, stretch(standing.costs[winner])), *([] if probe is None else [(probe, 2)])]
        standing.credit += _EXPLORING * (book.seconds - before)
        if watching and has_slowed(book, standing, winner):
            return
        if probe is not None and book.fresh[probe]:
            tried = float(book.latest(probe, 2).max())
            if CHANGE * tried < standing.costs[probe] and tried < recent(book, winner) and _is_new(book, probe, tried):
                forget(book, standing, probe)
                return


def _is_new(book: Logbook, candidate: int, tried: float) -> bool:
    """One that lost by its delays was always fast between them."""
    earlier = book.latest(candidate)[:, :-2]
    return not earlier.size or CHANGE * tried < float(np.median(earlier.max(axis=0)))


def _probe(standing: Standing, winner: int) -> int | None:
    """The others take turns, each when the credit covers what two of its calls are expected to lose."""
    costs: Sequence[float] = standing.costs
    turn = next(
        (
            at
            for step in range(1, len(costs) + 1)
            if (at := (standing.probed + step) % len(costs)) != winner and math.isfinite(costs[at])
        ),
        None,
    )
    if turn is None or standing.credit < (loss := 2 * max(costs[turn] - costs[winner], 0.05 * costs[winner])):
        return None
    standing.credit, standing.probed = standing.credit - loss, turn
    return turn
