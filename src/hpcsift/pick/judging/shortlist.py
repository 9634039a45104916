"""Which candidates may be the best?"""

from dataclasses import dataclass

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.pick.estimates.pooling import Posterior

COVERAGE = 0.95
# Either of two equal candidates can get ahead by luck, so a name stands alone only at half the risk, with a margin.
SOLE_WINNER = 0.98
_DRAWS, _LEAST_DRAWS, _MOST_CELLS = 4000, 200, 2**24


@dataclass(frozen=True)
class Odds:
    chances: Floats  # of being the best
    low: Floats  # the ends of a 95% interval of the cost
    high: Floats


def odds(posterior: Posterior, rng: np.random.Generator) -> Odds:
    candidates = len(posterior.bodies)
    draws = posterior.draw(rng, min(_DRAWS, max(_LEAST_DRAWS, _MOST_CELLS // candidates)))
    low, high = np.maximum(np.quantile(draws, [0.025, 0.975], axis=0), 0)
    return Odds(np.bincount(draws.argmin(axis=1), minlength=candidates) / len(draws), low, high)


def shortlist(chances: Floats, estimates: Floats) -> Ints:
    """The smallest set with the best estimate in it that is likely enough to hold the best, by rising estimate."""
    first = int(np.argmin(estimates))
    order = np.lexsort((estimates, -chances, np.arange(len(chances)) != first))
    size = 1 if chances[first] >= SOLE_WINNER else max(2, np.searchsorted(chances[order].cumsum(), COVERAGE) + 1)
    chosen: Ints = np.sort(order[:size])
    return chosen[np.argsort(estimates[chosen], kind="stable")]
