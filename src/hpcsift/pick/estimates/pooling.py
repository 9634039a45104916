"""The default method. Delays are pooled, so that one which all candidates suffer cancels and one's own counts.

Delays are binned by size. In each bin a candidate's rate has a Gamma prior around the pooled rate, whose shape says how
alike the candidates are; the counts decide among the shapes. Only numpy is used, so that this can run inside a program.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.pick.estimates.delays import Split

# From "each candidate has a rate of its own" to "all have the same", with the prior weight of each.
_SHAPES = np.array([0.2, 2.0, 20.0, 1e4])
_SHAPE_PRIOR = np.array([0.1, 0.1, 0.2, 0.6])
# On a loaded machine a round that is twice as long is hit twice as often. The prior chance that this is so:
_BY_LENGTH_PRIOR = 0.1
_BIN_FACTOR = 3.0
# Candidates whose bodies differ by more than this factor say little about each other's delays.
_TIER_FACTOR = 4.0
# A candidate's delays have the pooled size of their bin, but for what lies beyond this many standard errors.
_SIZE_ERRORS = 3.0


@dataclass(frozen=True)
class _Bin:
    counts: Ints  # of each candidate's delays
    sizes: Floats  # their expected size
    expected: Floats  # the counts that the pooled rate would give
    weights: Floats  # the posterior of the shapes
    log_evidence: float


@dataclass(frozen=True)
class _Tier:
    members: Ints
    rounds: Floats
    chances: Floats  # of the two hypotheses: delays come by the round, or by its length
    bins: tuple[list[_Bin], ...]  # under each


class Posterior:
    """What the times say about the long-run cost of each candidate."""

    def __init__(self, splits: Sequence[Split]) -> None:
        self.splits = splits
        self.bodies = np.array([one.body for one in splits])
        self._tiers = [_pooled(members, [splits[at] for at in members]) for members in _tiers(self.bodies)]

    def costs(self) -> Floats:
        costs = self.bodies.copy()
        for tier in self._tiers:
            for chance, bins in zip(tier.chances, tier.bins, strict=True):
                for one in bins:
                    counts = one.weights @ ((_SHAPES[:, None] + one.counts) / (_SHAPES[:, None] / one.expected + 1))
                    costs[tier.members] += chance * counts * one.sizes / tier.rounds
        return costs

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """Costs that the times allow, as [draw, candidate]."""
        # With no error at all, candidates whose times are equal would not share the chance of being best.
        errors = np.array([max(one.error, 1e-9 * one.body, 1e-18) for one in self.splits])
        draws: Floats = self.bodies + errors * rng.standard_t(
            [one.freedom for one in self.splits], (count, len(errors))
        )
        for tier in self._tiers:
            hypotheses = rng.choice(len(tier.bins), count, p=tier.chances)
            for hypothesis, bins in enumerate(tier.bins):
                rows = np.flatnonzero(hypotheses == hypothesis)
                for one in bins:
                    draws[np.ix_(rows, tier.members)] += _draw_counts(one, rng, len(rows)) * one.sizes / tier.rounds
        return draws


def _tiers(bodies: Floats) -> Iterator[Ints]:
    order = np.argsort(bodies, kind="stable")
    while len(order):
        end = np.searchsorted(bodies[order], _TIER_FACTOR * bodies[order[0]], side="right")
        yield order[:end]
        order = order[end:]


def _pooled(members: Ints, splits: Sequence[Split]) -> _Tier:
    rounds = np.array([one.rounds for one in splits], float)
    delays = [one.delays for one in splits]
    sizes = np.concatenate(delays)
    owners = np.repeat(np.arange(len(splits)), [len(own) for own in delays])
    bodies = np.maximum([one.body for one in splits], 1e-12)
    levels = np.floor(np.log(sizes / np.median(bodies)) / math.log(_BIN_FACTOR))
    bins = tuple(
        [_bin(owners[levels == level], sizes[levels == level], exposure) for level in np.unique(levels)]
        for exposure in (rounds, rounds * bodies)
    )
    evidence = np.array([sum(one.log_evidence for one in hypothesis) for hypothesis in bins])
    chances, _ = _normalised(evidence + np.log([1 - _BY_LENGTH_PRIOR, _BY_LENGTH_PRIOR]))
    return _Tier(members, rounds, chances, bins)


def _bin(owners: Ints, sizes: Floats, exposure: Floats) -> _Bin:
    counts = np.bincount(owners, minlength=len(exposure))
    expected = len(sizes) * exposure / exposure.sum()
    # The negative binomial, less the factorials, which are the same for every shape.
    shapes = _SHAPES[:, None]
    rising = np.log(shapes + np.arange(counts.max())).cumsum(axis=1)[:, counts[counts > 0] - 1].sum(axis=1)
    rest = counts * np.log(expected / (shapes + expected)) - shapes * np.log1p(expected / shapes)
    weights, log_evidence = _normalised(np.log(_SHAPE_PRIOR) + rising + rest.sum(axis=1))
    gaps = np.bincount(owners, sizes - sizes.mean(), len(exposure)) / np.maximum(counts, 1)
    luck = _SIZE_ERRORS * sizes.std() / np.sqrt(np.maximum(counts, 1))
    own = sizes.mean() + gaps - np.clip(gaps, -luck, luck)
    return _Bin(counts, own, expected, weights, log_evidence)


def _draw_counts(one: _Bin, rng: np.random.Generator, count: int) -> Floats:
    shapes = rng.choice(_SHAPES, (count, 1), p=one.weights)
    pooled = one.expected * rng.gamma(one.counts.sum(), 1 / one.counts.sum(), (count, 1))
    counts: Floats = rng.gamma(shapes + one.counts) / (shapes / pooled + 1)
    return counts


def _normalised(logs: Floats) -> tuple[Floats, float]:
    total = float(np.logaddexp.reduce(logs))
    shares = np.exp(logs - total)
    return shares / shares.sum(), total
