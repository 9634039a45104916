"""The three searches. Each yields plans, and finds their times in the logbook when it is resumed.

A search that returns has met a change, and is started again.
"""

import math
from collections import Counter
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hpcsift.core.arrays import Floats
from hpcsift.pick.estimates.delays import Split, split
from hpcsift.pick.estimates.methods import Parameters, estimates
from hpcsift.pick.estimates.pooling import Posterior
from hpcsift.pick.runtime.logbook import Logbook, Plan
from hpcsift.pick.runtime.watching import LEAST_COST_S, PLAN_CALLS, Plans, Standing, calls_per_plan, has_slowed, hold

# A race starts from the fewest times that show a spread.
_FIRST_SAMPLES = 2
# Draws from the posterior for one decision. They give each candidate's chance to a few percent.
_DRAWS = 200
# A race decides again when its calls have grown by this share, since fewer would hardly change the decision.
_GROWTH = 0.15
# It spends at most this share of the time on deciding.
_DECIDING_SHARE = 0.02
# It has settled when the leader is expected to lose less than this share against the best.
_SETTLED_LOSS = 0.002
# The weight of a candidate's own delays beside the pooled ones. In a program a delay is paid as soon as it is risked.
_OWN_DELAYS_WEIGHT = 0.3
# The degrees of freedom that a candidate gains by sharing the typical candidate's noise.
_SHARED_FREEDOM = 8
# One comparison may be won by chance, so an attribute's value must win two.
_WINS_TO_FIX = 2


@dataclass(frozen=True)
class Search:
    """The options and the state that every search has, and the steps that they share."""

    book: Logbook
    standing: Standing
    rng: np.random.Generator
    clock: Callable[[], float]
    samples: int
    method: str
    attributes: Sequence[Mapping[str, Hashable]]
    monitor: bool

    def measure(self, candidates: Sequence[int], samples: int) -> Plans:
        """Call the candidates in shuffled rounds, until each has so many fresh times."""
        calls_needed = {}
        for candidate in candidates:
            calls_needed[candidate] = samples - self.book.fresh[candidate]
            if not self.book.counts[candidate]:
                calls_needed[candidate] += 1  # the warm-up
        plan = []
        for rounds_done in range(max(calls_needed.values())):
            in_round = [candidate for candidate in candidates if calls_needed[candidate] > rounds_done]
            for index in self.rng.permutation(len(in_round)):
                plan.append((in_round[index], 1))
        if plan:
            yield plan

    def best(self, candidates: Sequence[int]) -> int:
        """The cheapest of these by the method. Their costs are entered in the standing."""
        times = [self.book.latest(candidate) for candidate in candidates]
        costs = estimates(times, [self.method], Parameters())[self.method]
        for candidate, cost in zip(candidates, costs.tolist(), strict=True):
            self.standing.costs[candidate] = cost
        return candidates[int(costs.argmin())]

    def settle(self, candidates: Sequence[int]) -> Plans:
        """Measure these, decide once, and stay with the winner."""
        yield from self.measure(candidates, self.samples)
        self.standing.winner = self.best(candidates)
        self.standing.settled = True
        yield from hold(self.book, self.standing, watching=self.monitor)


def brute(search: Search) -> Plans:
    """ADCL's search: every candidate equally often, then one decision."""
    yield from search.settle(range(search.book.candidates))


def attributes(search: Search) -> Plans:
    """Fix an attribute once one value has won two comparisons in which all else is equal, and drop the rest."""

    def unmeasured(rivals: list[int]) -> int:
        return sum(search.book.fresh[candidate] < search.samples for candidate in rivals)

    remaining = list(range(search.book.candidates))
    for attribute in search.attributes[0]:
        value_of = [values[attribute] for values in search.attributes]
        comparisons = _differing_only_in(attribute, remaining, search.attributes)
        wins = Counter[Hashable]()
        while comparisons:
            rivals = min(comparisons, key=unmeasured)
            comparisons.remove(rivals)
            yield from search.measure(rivals, search.samples)
            best_value = value_of[search.best(rivals)]
            wins[best_value] += 1
            if wins[best_value] == _WINS_TO_FIX:
                # A value that was not among the rivals has not lost.
                beaten = {value_of[candidate] for candidate in rivals} - {best_value}
                remaining = [candidate for candidate in remaining if value_of[candidate] not in beaten]
                break
    yield from search.settle(remaining)


def _differing_only_in(
    attribute: str, candidates: list[int], values: Sequence[Mapping[str, Hashable]]
) -> list[list[int]]:
    """The groups of two or more candidates that agree in all other attributes."""
    others = [name for name in values[0] if name != attribute]
    groups: dict[tuple[Hashable, ...], list[int]] = {}
    for candidate in candidates:
        other_values = tuple(values[candidate][name] for name in others)
        groups.setdefault(other_values, []).append(candidate)
    return [group for group in groups.values() if len(group) > 1]


def race(search: Search) -> Plans:
    """Each candidate gets calls in proportion to its chance of being the best, so losers stop and may return."""
    book = search.book
    standing = search.standing
    splits = _Splits(book)
    first_call = book.calls
    while True:
        yield from search.measure(range(book.candidates), _FIRST_SAMPLES)

        started = search.clock()
        chances = _decide(search, splits.current())
        deciding_s = search.clock() - started

        cost_s = max(standing.costs[standing.winner or 0], LEAST_COST_S)
        next_decision = book.calls + deciding_s / _DECIDING_SHARE / cost_s
        calls = max(_GROWTH * (book.calls - first_call), next_decision - book.calls)
        if standing.settled:
            held_calls = max(calls, PLAN_CALLS) if search.monitor else math.inf
            yield from hold(book, standing, held_calls, search.monitor)
            continue

        plan_calls = int(min(max(calls, book.candidates), 3 * calls_per_plan(cost_s)))
        while True:
            plan = _shared_out(search, chances, plan_calls)
            yield plan
            if any(has_slowed(book, standing, candidate) for candidate, _ in plan):
                return
            if book.calls >= next_decision:
                break


class _Splits:
    """Each candidate's times, split into ordinary ones and delays. They are split anew only after new calls."""

    def __init__(self, book: Logbook) -> None:
        self._book = book
        self._splits: dict[int, Split] = {}
        self._counts = [0] * book.candidates

    def current(self) -> list[Split]:
        book = self._book
        everyone = range(book.candidates)
        outdated = [candidate for candidate in everyone if self._counts[candidate] != book.counts[candidate]]
        times = [book.latest(candidate) for candidate in outdated]
        self._splits.update(zip(outdated, split(times), strict=True))
        self._counts = book.counts.copy()
        return [self._splits[candidate] for candidate in everyone]


def _shared_out(search: Search, chances: Floats, calls: int) -> Plan:
    """A plan of at most so many calls, drawn by the candidates' chances and in a random order."""
    drawn = search.rng.multinomial(calls, chances).tolist()
    plan = []
    for candidate in search.rng.permutation(len(drawn)).tolist():
        if drawn[candidate]:
            # Nobody gets many more calls than it has had, as its delays may not have shown yet.
            allowed = search.book.fresh[candidate] // 3 + 2
            plan.append((candidate, min(drawn[candidate], allowed)))
    return plan


def _decide(search: Search, splits: Sequence[Split]) -> Floats:
    """Set the standing, and give each candidate's chance of being the best."""
    posterior = Posterior(_with_shared_noise(splits))
    pooled_costs = posterior.costs()
    own_costs = [times.body + times.excess.mean() for times in splits]
    penalty = _OWN_DELAYS_WEIGHT * np.maximum(own_costs - pooled_costs, 0)
    costs = pooled_costs + penalty
    draws = posterior.draw(search.rng, _DRAWS) + penalty

    winner = int(costs.argmin())
    standing = search.standing
    standing.costs = costs.tolist()
    standing.winner = winner
    standing.settled = False
    if search.book.fresh[winner] >= PLAN_CALLS / 2:
        expected_loss = (draws[:, winner] - draws.min(axis=1)).mean()
        standing.settled = bool(expected_loss <= _SETTLED_LOSS * costs[winner])
    return np.bincount(draws.argmin(axis=1), minlength=len(splits)) / _DRAWS


def _with_shared_noise(splits: Sequence[Split]) -> list[Split]:
    """A few times say little of their own noise, so each candidate has at least that of the typical one."""
    relative_noise = [times.error * math.sqrt(times.freedom + 1) / max(times.body, 1e-12) for times in splits]
    typical_noise = float(np.median(relative_noise))
    widened = []
    for times in splits:
        typical_error = typical_noise * times.body / math.sqrt(times.freedom + 1)
        widened.append(replace(times, error=max(times.error, typical_error), freedom=times.freedom + _SHARED_FREEDOM))
    return widened


SEARCHES: dict[str, Callable[[Search], Plans]] = {"race": race, "brute": brute, "attributes": attributes}
