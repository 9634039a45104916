"""Splitting a candidate's times into an undisturbed body and the rounds that were delayed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.pick.estimates.blocks import MAD_TO_SIGMA, blocks, median_and_mad

# A delayed time lies this many robust standard deviations above the median, which normal noise all but never does.
_DELAY_SIGMAS = 5.0
# It also lies this share above the median, so that very steady times do not turn every small wobble into a delay.
_LEAST_DELAY_SHARE = 0.25

# Neighbouring rounds are seldom independent, so the body's error is also taken from the means of this many batches.
_BATCHES = 8
# Shorter batches would not span the correlation.
_LEAST_BATCH_SIZE = 5

# Ranks wait for each other where their delays correlate by more than this.
_LEAST_CORRELATION = 0.3
# One delay that ranks pass on to each other shows in at most this many rounds.
_MOST_ECHOES = 4
# The share of echoes among all candidates' delays counts as much as this many delays of a candidate's own.
_ECHO_PRIOR = 50

# The columns of the statistics from which echoes are told.
_WORST_RANK_TOTAL = 0  # the summed delays of the rank that has the most
_ROUND_TOTAL = 1  # the summed delays of each round's worst rank
_COVARIANCE = 2  # the mean covariance of two ranks' delays
_VARIANCE = 3  # the mean variance of one rank's delays
_STATISTICS = 4


@dataclass(frozen=True)
class Split:
    """One candidate's times, as body and delays.

    Attributes:
        body: The mean of the undelayed times, on the rank where that is longest.
        error: The body's standard error.
        freedom: The degrees of freedom of that error.
        excess: Each round's time over the body. It is 0 where no rank was delayed, and NaN where none has a time.
    """

    body: float
    error: float
    freedom: int
    excess: Floats

    @property
    def rounds(self) -> int:
        return int((~np.isnan(self.excess)).sum())

    @property
    def delays(self) -> Floats:
        return self.excess[self.excess > 0]


def split(times: Sequence[Floats]) -> list[Split]:
    """Split each candidate's times, which are [rank, round]."""
    by_position: dict[int, Split] = {}
    echo_statistics = np.zeros((len(times), _STATISTICS))
    for positions, block in blocks(times):
        block_splits, block_statistics = _split_block(block)
        by_position.update(zip(positions, block_splits, strict=True))
        echo_statistics[positions] = block_statistics
    splits = [by_position[position] for position in range(len(times))]

    delay_counts = np.array([len(parts.delays) for parts in splits])
    shares = _shares_without_echoes(echo_statistics, delay_counts)
    return [replace(parts, excess=parts.excess * share) for parts, share in zip(splits, shares, strict=True)]


def _split_block(block: Floats) -> tuple[list[Split], Floats]:
    """The splits and echo statistics of times [candidate, rank, round].

    A round costs its slowest rank: the others wait for it, inside the timed region or at the next barrier.
    """
    candidates, ranks, rounds = block.shape
    is_missing = np.isnan(block)
    limits = _delay_limits(block, rounds - is_missing.sum(axis=2))
    # A missing time is neither of these.
    is_undelayed = block <= limits
    is_delayed = block > limits

    rank_bodies = block.sum(axis=2, where=is_undelayed) / is_undelayed.sum(axis=2)
    longest_delayed = np.where(is_delayed, block, 0).max(axis=1)
    excess = np.maximum(longest_delayed - rank_bodies.max(axis=1, keepdims=True), 0)
    excess[is_missing.all(axis=1)] = np.nan

    splits = []
    for candidate, slowest_rank in enumerate(rank_bodies.argmax(axis=1)):
        body_times = block[candidate, slowest_rank][is_undelayed[candidate, slowest_rank]]
        body = float(rank_bodies[candidate, slowest_rank])
        freedom = max(1, len(body_times) - 1)
        splits.append(Split(body, _standard_error(body_times), freedom, excess[candidate]))

    if ranks < 2 or rounds < 3:
        return splits, np.zeros((candidates, _STATISTICS))
    rank_excess = np.where(is_delayed, block - rank_bodies[..., None], 0)
    return splits, _echo_statistics(rank_excess)


def _delay_limits(block: Floats, sizes: Ints) -> Floats:
    """The longest time of each rank that is no delay, as [candidate, rank, 1]. The ranks share one scale of noise."""
    medians, mads = median_and_mad(np.sort(block), sizes)
    sigma = MAD_TO_SIGMA * np.median(mads, axis=1, keepdims=True)
    limits: Floats = medians + np.maximum(_DELAY_SIGMAS * sigma, _LEAST_DELAY_SHARE * medians)
    return limits[..., None]


def _standard_error(values: Floats) -> float:
    """Of the mean: the larger of the usual estimate and that from batch means."""
    if len(values) < 2:
        return 0.0
    variance = values.var(ddof=1) / len(values)
    batch_size = len(values) // _BATCHES
    if batch_size >= _LEAST_BATCH_SIZE:
        batches = values[: batch_size * _BATCHES].reshape(_BATCHES, batch_size)
        variance = max(variance, batches.mean(axis=1).var(ddof=1) / _BATCHES)
    return float(np.sqrt(variance))


def _echo_statistics(excess: Floats) -> Floats:
    """A row for each candidate of `excess`, which is [candidate, rank, round]."""
    candidates, ranks, _ = excess.shape
    # An echo comes a round or two late, so ranks are compared over three rounds at a time.
    windows = excess[..., 2:] + excess[..., 1:-1] + excess[..., :-2]
    variance = windows.var(axis=2).mean(axis=1)
    variance_of_mean = windows.mean(axis=1).var(axis=1)

    statistics = np.empty((candidates, _STATISTICS))
    statistics[:, _WORST_RANK_TOTAL] = excess.sum(axis=2).max(axis=1)
    statistics[:, _ROUND_TOTAL] = excess.max(axis=1).sum(axis=1)
    statistics[:, _COVARIANCE] = (ranks * variance_of_mean - variance) / (ranks - 1)
    statistics[:, _VARIANCE] = variance
    return statistics


def _shares_without_echoes(statistics: Floats, delay_counts: Ints) -> Floats:
    """The share of each candidate's excess that counts.

    With no barrier between rounds, ranks that wait for each other meet one delay in neighbouring rounds. Then the
    worst rank's total is the true cost, and each round's worst would count a delay several times.
    """
    worst_rank_totals = statistics[:, _WORST_RANK_TOTAL]
    round_totals = statistics[:, _ROUND_TOTAL]
    may_echo = _MOST_ECHOES * worst_rank_totals >= round_totals
    pooled = statistics[may_echo].sum(axis=0)
    ranks_wait = pooled[_COVARIANCE] > _LEAST_CORRELATION * pooled[_VARIANCE] > 0
    if not ranks_wait:
        return np.ones(len(statistics))

    own_shares = worst_rank_totals / np.maximum(round_totals, 1e-300)
    prior = _ECHO_PRIOR * pooled[_WORST_RANK_TOTAL] / pooled[_ROUND_TOTAL]
    shrunk_shares = (delay_counts * own_shares + prior) / (delay_counts + _ECHO_PRIOR)
    return np.where(may_echo, shrunk_shares, 1.0)
