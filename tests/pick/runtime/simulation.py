"""Tuning on a simulated clock."""

import itertools
from typing import NamedTuple

import numpy as np

from hpcsift.pick import Tuner, synthetic

ADCL = {"search": "brute", "method": "heuristic", "samples": 50, "monitor": False}


class World:
    """Candidates that advance a clock by their next planted time, times their factor."""

    def __init__(self, times):
        self.now, self.factors, self.log = 0.0, [1.0] * len(times), []
        self._times = [itertools.cycle(own) for own in np.asarray(times).tolist()]
        self.candidates = {f"c{at:02}": lambda at=at: self._run(at) for at in range(len(times))}

    def _run(self, at):
        self.now += next(self._times[at]) * self.factors[at]
        self.log.append(at)

    def tuner(self, **options):
        return Tuner(self.candidates, clock=lambda: self.now, **options)


def call(tuner, count):
    for _ in range(count):
        tuner()
    return tuner


class Totals(NamedTuple):
    tuned: float
    best: float


def totals(regime, seed, calls=3000, **options):
    rng = np.random.default_rng(seed)
    times, costs = synthetic.REGIMES[regime](rng).draw(rng, ranks=1, rounds=calls)
    world = World(times[:, 0])
    call(world.tuner(seed=seed, **options), calls)
    return Totals(world.now, times[costs.argmin()].sum())


def calls_to_move(seed):
    """From when the best becomes three times slower to the last of its calls that follow each other."""
    rng = np.random.default_rng(seed)
    world = World(synthetic.one_ahead(rng).draw(rng, ranks=1, rounds=3000).times[:, 0])
    tuner = call(world.tuner(seed=seed), before := int(rng.integers(1000, 2000)))
    world.factors[0] = 3
    call(tuner, 600)
    slow = np.array(world.log[before:]) == 0
    return int(np.flatnonzero(slow[2:] & slow[1:-1] & slow[:-2]).max(initial=-3)) + 3


def measurements(seed, values, count, search):
    """Of a search among independent attributes, until it settles; and whether it found the best."""
    rng = np.random.default_rng(seed)
    effects, settings = (
        [rng.permutation(values) * 0.1 for _ in range(count)],
        list(itertools.product(range(values), repeat=count)),
    )
    costs = np.array([1 + sum(own[value] for own, value in zip(effects, setting, strict=True)) for setting in settings])
    world = World(1e-3 * costs[:, None] * rng.lognormal(0, 0.02, (len(costs), 60)))
    traits = {
        name: dict(zip("abcdefgh", setting, strict=False))
        for name, setting in zip(world.candidates, settings, strict=True)
    }
    tuner = world.tuner(search=search, attributes=traits)
    while not tuner.settled:
        tuner()
    return len(world.log), tuner.winner == f"c{costs.argmin():02}"
