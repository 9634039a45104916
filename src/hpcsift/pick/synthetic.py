"""Generated timings, each with the true long-run cost of its candidates."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hpcsift.core.arrays import Floats

CANDIDATES, RANKS, ROUNDS = 12, 4, 50
_TYPICAL_S = 3.8e-3
# The sizes of delays scatter by this much, log-normally, around their stated mean.
_SIZE_SCATTER = 0.25


class Planted(NamedTuple):
    times: Floats  # [candidate, rank, round]
    costs: Floats  # what a round of each candidate costs in the long run


class Regime(NamedTuple):
    """Each candidate's undisturbed time, the relative noise, and kinds of delay: each candidate's rate, and a size."""

    bodies: Floats
    noise: float
    delays: list[tuple[Floats, float]]

    @property
    def costs(self) -> Floats:
        return sum((rates * size for rates, size in self.delays), self.bodies)

    def draw(self, rng: np.random.Generator, ranks: int = RANKS, rounds: int = ROUNDS) -> Planted:
        """A delay hits a whole round, and half of the noise's variance is common to the round too."""
        shape = (len(self.bodies), 1, rounds)
        wobble = (rng.standard_normal(shape) + rng.standard_normal((len(self.bodies), ranks, rounds))) / np.sqrt(2)
        times = self.bodies[:, None, None] * np.exp(self.noise * wobble - self.noise**2 / 2)
        for rates, size in self.delays:
            sizes = size * rng.lognormal(-(_SIZE_SCATTER**2) / 2, _SIZE_SCATTER, shape)
            times += sizes * (rng.random(shape) < rates[:, None, None])
        return Planted(times, self.costs)


def _everybody(rate: float, count: int = CANDIDATES) -> Floats:
    return np.full(count, rate)


def _spread(rng: np.random.Generator) -> Floats:
    return _TYPICAL_S * (1 + rng.uniform(0, 0.15, CANDIDATES))


def ties(rng: np.random.Generator) -> Regime:
    """Ten candidates within 2% and two slow ones; 1% of the rounds are delayed by about 2 ms."""
    bodies = _TYPICAL_S * rng.permutation(np.append(1 + rng.uniform(0, 0.02, CANDIDATES - 2), [1.1, 1.3]))
    return Regime(bodies, 0.02, [(_everybody(0.01), 2e-3)])


def noisy(rng: np.random.Generator) -> Regime:
    """Candidates spread over 15%, all with 5% of delays of about 20 ms and 0.5% of 200 ms."""
    return Regime(_spread(rng), 0.08, [(_everybody(0.05), 0.02), (_everybody(0.005), 0.2)])


def one_delayed(rng: np.random.Generator) -> Regime:
    """The candidate with the fastest body loses 200 ms in 8% of its rounds."""
    bodies = _spread(rng)
    return Regime(bodies, 0.08, [(0.08 * (bodies == bodies.min()), 0.2)])


def mixed(rng: np.random.Generator) -> Regime:
    """On top of delays that all suffer, 40% of the candidates lose 200 ms in 4 to 20% of their rounds."""
    own = rng.uniform(0.04, 0.2, CANDIDATES) * (rng.random(CANDIDATES) < 0.4)
    return Regime(_spread(rng), 0.08, [(_everybody(0.05), 0.02), (own, 0.2)])


def all_delayed(rng: np.random.Generator) -> Regime:
    """Every candidate loses 200 ms in 2 to 35% of its rounds."""
    return Regime(_spread(rng), 0.08, [(rng.uniform(0.02, 0.35, CANDIDATES), 0.2)])


REGIMES: dict[str, Callable[[np.random.Generator], Regime]] = {
    "ties": ties,
    "noisy": noisy,
    "one delayed": one_delayed,
    "mixed": mixed,
    "all delayed": all_delayed,
}


def one_ahead(rng: np.random.Generator) -> Regime:
    """As `ties`, with the first candidate 10% ahead of the best of the others."""
    regime = ties(rng)
    regime.bodies[0] = 0.9 * regime.bodies[1:].min()
    return regime


def identical(count: int) -> Regime:
    return Regime(np.full(count, _TYPICAL_S), 0.02, [(_everybody(0.01, count), 2e-3)])


def jitter(rng: np.random.Generator, ranks: int = 1024, rounds: int = ROUNDS) -> Planted:
    """3.6 ms with each rank delayed 20 ms in 0.2% of its rounds, against a steady 5.5 ms. A round costs its slowest."""
    times = np.array([3.6e-3, 5.5e-3])[:, None, None] * rng.lognormal(0, 0.02, (2, ranks, rounds))
    times[0] += 0.02 * (rng.random((ranks, rounds)) < 0.002)
    return Planted(times, np.array([3.6e-3 + 0.02 * (1 - 0.998**ranks), 5.5e-3]))


def regret(estimates: Floats, costs: Floats) -> float:
    """How much slower than the best the chosen candidate really is."""
    return float(costs[np.argmin(estimates)] / costs.min() - 1)
