"""The three searches. Each yields plans, and finds their times in the logbook when it is resumed.

A search that returns has met a change, and is started again.
"""

import math
from collections import Counter
from collections.abc import Callable, Generator, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hpcsift.core.arrays import Floats
from hpcsift.pick.estimates.delays import Split, split
from hpcsift.pick.estimates.methods import Parameters, estimates
from hpcsift.pick.estimates.pooling import Posterior
from hpcsift.pick.runtime.logbook import Logbook, Plan
from hpcsift.pick.runtime.watching import STRETCH, Standing, has_slowed, hold, stretch

Plans = Generator[Plan, None, None]

_FIRST_SAMPLES, _DRAWS = 2, 200
# A race decides again when the calls have grown by the first share, and spends at most the second on deciding.
_GROWTH, _DECIDING = 0.15, 0.02
# It has settled when the leader is expected to lose less than this share against the best.
_SETTLED_LOSS = 0.002
# The weight of a candidate's own delays beside the pooled ones. In a program a delay is paid as soon as it is risked.
_WARINESS = 0.3
_WINS_TO_FIX = 2


@dataclass(frozen=True)
class Search:
    book: Logbook
    standing: Standing
    rng: np.random.Generator
    clock: Callable[[], float]
    samples: int
    method: str
    attributes: Sequence[Mapping[str, Hashable]]
    monitor: bool

    def measure(self, candidates: Sequence[int], samples: int) -> Plans:
        """In shuffled rounds, until each has so many fresh times."""
        book = self.book
        lacking = {one: samples - book.fresh[one] + (not book.counts[one]) for one in candidates}
        rounds = [[one for one in candidates if lacking[one] > done] for done in range(max(lacking.values()))]
        if rounds:
            yield [(own[at], 1) for own in rounds for at in self.rng.permutation(len(own))]

    def best(self, candidates: Sequence[int]) -> int:
        costs = estimates([self.book.latest(one) for one in candidates], [self.method], Parameters())[self.method]
        for one, cost in zip(candidates, costs.tolist(), strict=True):
            self.standing.costs[one] = cost
        return candidates[int(costs.argmin())]

    def settle(self, candidates: Sequence[int]) -> Plans:
        yield from self.measure(candidates, self.samples)
        self.standing.winner, self.standing.settled = self.best(candidates), True
        yield from hold(self.book, self.standing, watching=self.monitor)


def brute(search: Search) -> Plans:
    """ADCL's: every candidate equally often, then one decision."""
    yield from search.settle(range(search.book.candidates))


def attributes(search: Search) -> Plans:
    """Fix an attribute once one value has won two comparisons in which all else is equal, and drop the rest."""
    alive, traits = list(range(search.book.candidates)), search.attributes
    for name in traits[0]:
        contests: dict[tuple[Hashable, ...], list[int]] = {}
        for one in alive:
            contests.setdefault(tuple(traits[one][other] for other in traits[0] if other != name), []).append(one)
        waiting, wins = [rivals for rivals in contests.values() if len(rivals) > 1], Counter[Hashable]()
        while waiting:
            rivals = min(waiting, key=lambda rivals: sum(search.book.fresh[one] < search.samples for one in rivals))
            waiting.remove(rivals)
            yield from search.measure(rivals, search.samples)
            wins[value := traits[search.best(rivals)][name]] += 1
            if wins[value] == _WINS_TO_FIX:
                # A value that these comparisons did not hold has not lost.
                beaten = {traits[one][name] for one in rivals} - {value}
                alive = [one for one in alive if traits[one][name] not in beaten]
                break
    yield from search.settle(alive)


def race(search: Search) -> Plans:
    """Each candidate gets calls in proportion to its chance of being the best, so losers stop and may return."""
    book, standing = search.book, search.standing
    known: dict[int, tuple[int, Split]] = {}
    began = book.calls
    while True:
        yield from search.measure(range(book.candidates), _FIRST_SAMPLES)
        started = search.clock()
        stale = [one for one in range(book.candidates) if known.get(one, (0,))[0] != book.counts[one]]
        known |= {
            one: (book.counts[one], own)
            for one, own in zip(stale, split([book.latest(one) for one in stale]), strict=True)
        }
        chances = _decide(search, [known[one][1] for one in range(book.candidates)])
        cost = max(standing.costs[standing.winner or 0], 1e-9)
        due = book.calls + (search.clock() - started) / _DECIDING / cost
        calls = max(_GROWTH * (book.calls - began), due - book.calls)
        if standing.settled:
            yield from hold(book, standing, max(calls, STRETCH) if search.monitor else math.inf, search.monitor)
            continue
        while True:
            plan = _shared_out(search, chances, int(min(max(calls, book.candidates), 3 * stretch(cost))))
            yield plan
            if any(has_slowed(book, standing, one) for one, _ in plan):
                return
            if book.calls >= due:
                break


def _shared_out(search: Search, chances: Floats, calls: int) -> Plan:
    """Nobody gets many more calls than it has had, as its delays may not have shown yet."""
    shares = search.rng.multinomial(calls, chances).tolist()
    order = search.rng.permutation(len(shares)).tolist()
    return [(one, min(shares[one], search.book.fresh[one] // 3 + 2)) for one in order if shares[one]]


def _decide(search: Search, splits: Sequence[Split]) -> Floats:
    """Set the standing, and give each candidate's chance."""
    # A few times say little of their own noise, so each also has that of the typical candidate.
    noise = float(np.median([one.error * math.sqrt(one.freedom + 1) / max(one.body, 1e-12) for one in splits]))
    posterior = Posterior(
        [
            replace(one, error=max(one.error, noise * one.body / math.sqrt(one.freedom + 1)), freedom=one.freedom + 8)
            for one in splits
        ]
    )
    pooled = posterior.costs()
    wary = _WARINESS * np.maximum([one.body + one.excess.mean() for one in splits] - pooled, 0)
    draws, costs = posterior.draw(search.rng, _DRAWS) + wary, pooled + wary
    standing, winner = search.standing, int(costs.argmin())
    standing.costs, standing.winner = costs.tolist(), winner
    tested = search.book.fresh[winner] >= STRETCH / 2
    standing.settled = bool(tested and (draws[:, winner] - draws.min(axis=1)).mean() <= _SETTLED_LOSS * costs[winner])
    return np.bincount(draws.argmin(axis=1), minlength=len(splits)) / _DRAWS


SEARCHES: dict[str, Callable[[Search], Plans]] = {"race": race, "brute": brute, "attributes": attributes}
