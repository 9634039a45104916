"""Which candidates may be the best?"""

from dataclasses import dataclass

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.pick.estimates.pooling import Posterior

# The chance that the shortlist holds the best candidate.
_COVERAGE = 0.95
# Either of two equal candidates can get ahead by luck, so a name stands alone only at half the risk, with a margin.
_SOLE_WINNER_CHANCE = 0.98
# These give a chance near 95% to within a third of a percent.
_USUAL_DRAWS = 4000
# Draws x candidates: 128 MiB. Groups of over 4,000 candidates get fewer draws.
_MOST_CELLS = 2**24
# Fewer would leave under five draws beyond each end of an interval.
_LEAST_DRAWS = 200


@dataclass(frozen=True)
class Odds:
    """For each candidate, its chance of being the best, and the ends of a 95% interval of its cost."""

    chances: Floats
    low: Floats
    high: Floats


def odds(posterior: Posterior, rng: np.random.Generator) -> Odds:
    candidates = len(posterior.bodies)
    draws = min(_USUAL_DRAWS, max(_LEAST_DRAWS, _MOST_CELLS // candidates))
    costs = posterior.draw(rng, draws)
    wins = np.bincount(costs.argmin(axis=1), minlength=candidates)
    low, high = np.maximum(np.quantile(costs, [0.025, 0.975], axis=0), 0)
    return Odds(wins / draws, low, high)


def shortlist(chances: Floats, estimates: Floats) -> Ints:
    """The smallest set with the best estimate in it that is likely enough to hold the best, by rising estimate."""
    leader = int(np.argmin(estimates))
    if chances[leader] >= _SOLE_WINNER_CHANCE:
        return np.array([leader])
    # The leader comes first, then the others by their chance, and among equal chances by their estimate.
    is_follower = np.arange(len(chances)) != leader
    order = np.lexsort((estimates, -chances, is_follower))
    needed = int(np.searchsorted(chances[order].cumsum(), _COVERAGE)) + 1
    members: Ints = np.sort(order[: max(2, needed)])
    return members[np.argsort(estimates[members], kind="stable")]
