"""The plans of a whole job, which rank 0 makes: the winner of an earlier job, then one search after another."""

import math
from collections.abc import Callable
from pathlib import Path

from hpcsift.pick.runtime import history
from hpcsift.pick.runtime.searches import Search
from hpcsift.pick.runtime.watching import Plans, Standing, hold

# A race between near ties may never settle, so after this many calls its leader is stored as well.
_CALLS_BEFORE_STORING = 200


def plans(strategy: Callable[[Search], Plans], search: Search, history_path: Path | None, key: history.Key) -> Plans:
    """Plans without end. The candidates are numbered in the order of `key.candidates`."""
    standing = search.standing
    stored_winner = None
    entry = history.recall(history_path, key) if history_path else None
    if entry:
        _adopt(entry, standing)
        stored_winner = standing.winner
        yield from hold(search.book, standing, watching=search.monitor)
    while True:
        standing.settled = False
        for plan in strategy(search):
            winner = standing.winner
            if history_path and winner is not None and winner != stored_winner and _is_worth_storing(search):
                history.remember(history_path, _entry(key, winner, standing))
                stored_winner = winner
            yield plan


def _is_worth_storing(search: Search) -> bool:
    return search.standing.settled or search.book.calls > _CALLS_BEFORE_STORING


def _adopt(entry: history.Entry, standing: Standing) -> None:
    names = entry.key.candidates
    winner = names.index(entry.winner)
    standing.costs = [entry.costs_s.get(name, math.inf) for name in names]
    standing.winner = winner
    standing.settled = True
    standing.usual_s[winner] = entry.costs_s[entry.winner]


def _entry(key: history.Key, winner: int, standing: Standing) -> history.Entry:
    costs = zip(key.candidates, standing.costs, strict=True)
    known_costs = {name: cost for name, cost in costs if cost < math.inf}
    return history.Entry(key, key.candidates[winner], known_costs)
