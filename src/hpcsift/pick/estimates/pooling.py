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

# The shapes of the Gamma prior, from "each candidate has a rate of its own" to "all have the same".
_SHAPES = np.array([0.2, 2.0, 20.0, 1e4])
# The prior weight of each shape. Most delays are the machine's, and hit all candidates alike.
_SHAPE_PRIOR = np.array([0.1, 0.1, 0.2, 0.6])
# On a loaded machine a round that is twice as long is hit twice as often. This is the prior chance that it is so.
_BY_LENGTH_PRIOR = 0.1
# Delays whose sizes are within this factor are taken to have one cause.
_BIN_FACTOR = 3.0
# Candidates whose bodies differ by more than this factor say little about each other's delays.
_TIER_FACTOR = 4.0
# A candidate's delays have the pooled size of their bin, but for what lies beyond this many standard errors.
_SIZE_ERRORS = 3.0


@dataclass(frozen=True)
class _Bin:
    """The delays of about one size. The first three arrays have an entry for each candidate."""

    counts: Ints
    sizes: Floats  # the expected size of one delay
    pooled_counts: Floats  # the counts that the pooled rate would give
    shape_weights: Floats  # the posterior of _SHAPES
    log_evidence: float

    def mean_counts(self) -> Floats:
        """The posterior mean of each candidate's expected count: its own, shrunk to the pooled one."""
        shapes = _SHAPES[:, None]
        by_shape = (shapes + self.counts) / (shapes / self.pooled_counts + 1)
        means: Floats = self.shape_weights @ by_shape
        return means

    def draw_counts(self, rng: np.random.Generator, draws: int) -> Floats:
        """Expected counts from the posterior, as [draw, candidate]. The pooled rate is uncertain too."""
        total = self.counts.sum()
        shapes = rng.choice(_SHAPES, (draws, 1), p=self.shape_weights)
        pooled_counts = self.pooled_counts * rng.gamma(total, 1 / total, (draws, 1))
        counts: Floats = rng.gamma(shapes + self.counts) / (shapes / pooled_counts + 1)
        return counts


@dataclass(frozen=True)
class _Tier:
    """Candidates of similar speed, whose delays are pooled. Delays come either by the round or by its length."""

    members: Ints
    rounds: Floats  # of each member
    chances: Floats  # the posterior of the two hypotheses
    bins: list[list[_Bin]]  # under each hypothesis


class Posterior:
    """What the times say about the long-run cost of each candidate."""

    def __init__(self, splits: Sequence[Split]) -> None:
        self.splits = splits
        self.bodies = np.array([parts.body for parts in splits])
        self._tiers = [_pool(members, splits) for members in _tier_members(self.bodies)]

    def costs(self) -> Floats:
        """The posterior mean: the body, plus each bin's rate times its size."""
        costs = self.bodies.copy()
        for tier in self._tiers:
            for chance, bins in zip(tier.chances, tier.bins, strict=True):
                for size_bin in bins:
                    costs[tier.members] += chance * size_bin.mean_counts() * size_bin.sizes / tier.rounds
        return costs

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """Costs that the times allow, as [draw, candidate]."""
        costs = self._draw_bodies(rng, count)
        for tier in self._tiers:
            hypotheses = rng.choice(len(tier.bins), count, p=tier.chances)
            for hypothesis, bins in enumerate(tier.bins):
                draws = np.flatnonzero(hypotheses == hypothesis)
                for size_bin in bins:
                    counts = size_bin.draw_counts(rng, len(draws))
                    costs[np.ix_(draws, tier.members)] += counts * size_bin.sizes / tier.rounds
        return costs

    def _draw_bodies(self, rng: np.random.Generator, count: int) -> Floats:
        # With no error at all, candidates whose times are equal would not share the chance of being best.
        errors = np.array([max(parts.error, 1e-9 * parts.body, 1e-18) for parts in self.splits])
        degrees_of_freedom = [parts.freedom for parts in self.splits]
        bodies: Floats = self.bodies + errors * rng.standard_t(degrees_of_freedom, (count, len(errors)))
        return bodies


def _tier_members(bodies: Floats) -> Iterator[Ints]:
    """Each tier starts with the fastest candidate that is in none yet."""
    remaining = np.argsort(bodies, kind="stable")
    while len(remaining):
        slowest_body = _TIER_FACTOR * bodies[remaining[0]]
        size = np.searchsorted(bodies[remaining], slowest_body, side="right")
        yield remaining[:size]
        remaining = remaining[size:]


def _pool(members: Ints, all_splits: Sequence[Split]) -> _Tier:
    splits = [all_splits[member] for member in members]
    rounds = np.array([parts.rounds for parts in splits], float)
    bodies = np.maximum([parts.body for parts in splits], 1e-12)
    delays_by_member = [parts.delays for parts in splits]
    sizes = np.concatenate(delays_by_member)
    owners = np.repeat(np.arange(len(splits)), [len(delays) for delays in delays_by_member])
    bin_numbers = np.floor(np.log(sizes / np.median(bodies)) / math.log(_BIN_FACTOR))

    bins_by_hypothesis = []
    log_evidence = []
    for exposure in (rounds, rounds * bodies):
        bins = []
        for number in np.unique(bin_numbers):
            in_bin = bin_numbers == number
            bins.append(_fit_bin(owners[in_bin], sizes[in_bin], exposure))
        bins_by_hypothesis.append(bins)
        log_evidence.append(sum(size_bin.log_evidence for size_bin in bins))
    log_prior = np.log([1 - _BY_LENGTH_PRIOR, _BY_LENGTH_PRIOR])
    chances, _ = _normalised(np.array(log_evidence) + log_prior)
    return _Tier(members, rounds, chances, bins_by_hypothesis)


def _fit_bin(owners: Ints, sizes: Floats, exposure: Floats) -> _Bin:
    """From each delay's candidate and size, and each candidate's exposure: its rounds, or their total length."""
    counts = np.bincount(owners, minlength=len(exposure))
    pooled_counts = len(sizes) * exposure / exposure.sum()

    # The log-likelihood of each shape is that of the negative binomial, less the factorials, which all shapes share.
    shapes = _SHAPES[:, None]
    log_rising_factorials = np.log(shapes + np.arange(counts.max())).cumsum(axis=1)
    log_coefficients = log_rising_factorials[:, counts[counts > 0] - 1].sum(axis=1)
    log_successes = counts * np.log(pooled_counts / (shapes + pooled_counts))
    log_failures = shapes * np.log1p(pooled_counts / shapes)
    log_powers = (log_successes - log_failures).sum(axis=1)
    shape_weights, log_evidence = _normalised(np.log(_SHAPE_PRIOR) + log_coefficients + log_powers)
    return _Bin(counts, _expected_sizes(owners, sizes, counts), pooled_counts, shape_weights, log_evidence)


def _expected_sizes(owners: Ints, sizes: Floats, counts: Ints) -> Floats:
    """The bin's mean size, plus as much of each candidate's own deviation from it as chance does not explain."""
    pooled_size = sizes.mean()
    nonzero_counts = np.maximum(counts, 1)
    deviations = np.bincount(owners, sizes - pooled_size, len(counts)) / nonzero_counts
    by_chance = _SIZE_ERRORS * sizes.std() / np.sqrt(nonzero_counts)
    expected: Floats = pooled_size + deviations - np.clip(deviations, -by_chance, by_chance)
    return expected


def _normalised(log_weights: Floats) -> tuple[Floats, float]:
    """The weights as shares, and the logarithm of their sum."""
    log_total = float(np.logaddexp.reduce(log_weights))
    shares = np.exp(log_weights - log_total)
    return shares / shares.sum(), log_total
