"""Splitting a candidate's times into an undisturbed body and the rounds that were delayed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.pick.estimates.blocks import MAD_TO_SIGMA, blocks, median_and_mad

# A delay lies this many standard deviations above the median, and at least this share of it.
_SIGMAS, _LEAST_SHARE = 5.0, 0.25
# Neighbouring rounds are seldom independent, so the body's error is also taken from the means of stretches.
_STRETCHES, _LEAST_PER_STRETCH = 8, 5
# Ranks wait for each other where their delays correlate by more than this. One wait shows in at most so many rounds.
_COUPLED, _MOST_ECHOES = 0.3, 4
# The share of echoes among all candidates' delays counts as this many delays of one's own.
_ECHO_PRIOR = 50


@dataclass(frozen=True)
class Split:
    body: float  # the mean of the undelayed times, on the rank where that is longest
    error: float  # the body's standard error
    freedom: int  # and its degrees of freedom
    excess: Floats  # of each round over the body: 0 where no rank was delayed, NaN where none has a time

    @property
    def rounds(self) -> int:
        return int((~np.isnan(self.excess)).sum())

    @property
    def delays(self) -> Floats:
        return self.excess[self.excess > 0]


def split(times: Sequence[Floats]) -> list[Split]:
    """A round costs its slowest rank: the others wait for it, inside the timed region or at the next barrier."""
    found: dict[int, Split] = {}
    waits = np.zeros((len(times), 4))
    for positions, block in blocks(times):
        missing = np.isnan(block)
        medians, mads = median_and_mad(np.sort(block), block.shape[2] - missing.sum(axis=2))
        sigma = MAD_TO_SIGMA * np.median(mads, axis=1, keepdims=True)
        limits = (medians + np.maximum(_SIGMAS * sigma, _LEAST_SHARE * medians))[..., None]
        calm = block <= limits
        means = block.sum(axis=2, where=calm) / calm.sum(axis=2)
        excess = np.maximum(np.where(block > limits, block, 0).max(axis=1) - means.max(axis=1, keepdims=True), 0)
        excess[missing.all(axis=1)] = np.nan
        if block.shape[1] > 1 and block.shape[2] > 2:
            waits[positions] = _waits(np.where(block > limits, block - means[..., None], 0))
        for row, (position, rank) in enumerate(zip(positions, means.argmax(axis=1), strict=True)):
            body = block[row, rank][calm[row, rank]]
            found[position] = Split(float(means[row, rank]), _error(body), max(1, len(body) - 1), excess[row])
    shares = _without_echoes(waits, np.array([len(found[at].delays) for at in range(len(times))]))
    return [replace(found[at], excess=found[at].excess * share) for at, share in enumerate(shares)]


def _waits(excess: Floats) -> Floats:
    """For each candidate: the delays of its worst rank, those of each round's worst, and the ranks' mean covariance
    and variance, over three rounds at a time.
    """
    ranks = excess.shape[1]
    nearby = excess[..., 2:] + excess[..., 1:-1] + excess[..., :-2]
    variance = nearby.var(axis=2).mean(axis=1)
    covariance = (ranks * nearby.mean(axis=1).var(axis=1) - variance) / (ranks - 1)
    return np.stack([excess.sum(axis=2).max(axis=1), excess.max(axis=1).sum(axis=1), covariance, variance], axis=1)


def _without_echoes(waits: Floats, counts: Ints) -> Floats:
    """The share of each candidate's excess that counts.

    With no barrier between rounds, ranks that wait for each other meet one delay in neighbouring rounds. Then the
    worst rank's total is the true cost, and each round's worst would count a delay several times.
    """
    waiting = _MOST_ECHOES * waits[:, 0] >= waits[:, 1]
    by_rank, by_round, covariance, variance = waits[waiting].sum(axis=0)
    if not covariance > _COUPLED * variance > 0:
        return np.ones(len(waits))
    own = waits[:, 0] / np.maximum(waits[:, 1], 1e-300)
    return np.where(waiting, (counts * own + _ECHO_PRIOR * by_rank / by_round) / (counts + _ECHO_PRIOR), 1.0)


def _error(values: Floats) -> float:
    if len(values) < 2:
        return 0.0
    variance = values.var(ddof=1) / len(values)
    if (length := len(values) // _STRETCHES) >= _LEAST_PER_STRETCH:
        stretches = values[: length * _STRETCHES].reshape(_STRETCHES, length).mean(axis=1)
        variance = max(variance, stretches.var(ddof=1) / _STRETCHES)
    return float(np.sqrt(variance))
