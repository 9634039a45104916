"""Threads that change during the run, while the others do not.

The other views take such a change for the thread's own noise. Here each step of a thread is divided by the typical
thread's, which takes out all that the program does in every thread. A change is then a shift in level over a stretch of
steps, and its noise is what is left once the shift is fitted.
"""

import math
from typing import NamedTuple

import numpy as np

from hpcsift.core.arrays import Bools, Floats, Ints
from hpcsift.core.compute.kernel import interpretable, kernel
from hpcsift.threads.rule.bands import NoiseBand, critical_value
from hpcsift.threads.rule.gaps import widest_gap
from hpcsift.threads.rule.peers import range_by_chance
from hpcsift.threads.rule.profiles import Profile
from hpcsift.threads.rule.steps import Steps, log_levels

VIEW = "change"
# A stretch, and the rest of the run, have at least this many steps. Fewer would be a single event.
_SHORTEST_STRETCH = 3
_SHORTEST_STRETCH_OF_LONG_BURSTS = 2
# The share of runs in which stray steps may happen to lie together, and pass for a change.
_FALSE_ALARM_RATE = 0.01
# With fewer steps than this, too few are left to show the noise once a shift is fitted.
_FEWEST_STEPS = 8
# Overlapping stretches agree so well that all of them amount to about this many independent tests for each step.
_TESTS_PER_STEP = 4
# Threads that change at other moments get a view of their own, up to this many for a measure.
_MOST_STRETCHES = 4
# With this many threads, their scatter shows how far drift can shift a thread.
_ENOUGH_PEERS = 12
# A thread with this many times more or fewer samples than is typical does not go through the same steps.
_MOST_SAMPLE_RATIO = 2
# A thread that lost more of its values than this may seem to change where they are missing.
_MOST_LOSS_ERROR = 0.005
# Steps that agree more closely with their neighbours than this are a smooth curve, and no noise.
_MOST_CORRELATION = 0.8


class _Least(NamedTuple):
    """The smallest change that counts, as log ratios."""

    in_stretch: float  # beyond the tolerance
    in_total: float


# A machine's speed wanders more than a program's work does.
_OF_WORK = _Least(in_stretch=np.log(1.1), in_total=np.log(1.02))
_OF_OTHERS = _Least(in_stretch=np.log(1.25), in_total=np.log(1.08))


class _Noise(NamedTuple):
    typical: float  # the standard deviation of a step's level, in the median thread
    critical: float  # in standard errors
    level: float  # the chance of a false alarm that one test may have


class Stretch(NamedTuple):
    first: int
    stop: int


def change_bands(
    steps: Steps, total: Profile, loss_errors: Floats, probed: Ints, measure_count: int
) -> list[NoiseBand]:
    """A view for each stretch in which some threads change: how much more each has inside it than outside."""
    step_count = len(steps.typical)
    if step_count < _FEWEST_STEPS or not steps.typical.all():
        return []
    comparable = _comparable(steps, total) & (loss_errors < _MOST_LOSS_ERROR)
    peers = probed[comparable[probed]]
    if len(peers) < 2:
        return []
    levels = log_levels(steps.sums, steps.typical)
    levels[~comparable] = 0
    stretches, scores, deviations, correlations = fit_shifts(levels, shortest_stretch(steps))
    tests = _TESTS_PER_STEP * step_count * measure_count
    critical = critical_value(tests, len(levels), step_count - 2) * _correlation_factor(correlations[peers], step_count)
    noise = _Noise(float(np.median(deviations[peers])), critical, _FALSE_ALARM_RATE / (tests * len(levels)))

    # A change that leaves the total as it is, as where the slowest thread rotates, sets no thread apart.
    least = _OF_WORK if total.measure.nature == "work" else _OF_OTHERS
    log_totals = total.table[:, 0]
    waiting = comparable & (np.abs(log_totals - np.median(log_totals[peers])) >= least.in_total / 2)
    strengths = scores / np.maximum(deviations, max(noise.typical, 1e-9))
    bands = []
    for _ in range(_MOST_STRETCHES):
        if not waiting.any():
            break
        strongest = int(np.argmax(np.where(waiting, strengths, -1)))
        shifts, bounds = _shifts(levels, Stretch(*stretches[strongest]), noise, comparable)
        changed = np.abs(shifts) > bounds
        waiting[strongest] = False
        half_width = np.where(changed, np.maximum(bounds / 2, least.in_stretch / 2), least.in_stretch / 2)
        band = NoiseBand(total.with_values(VIEW, np.where(changed, shifts, 0), half_width), half_width)
        gap = widest_gap(band, np.arange(len(levels)))
        if gap.significant and abs(log_totals[gap.upper_thread] - log_totals[gap.lower_thread]) >= least.in_total:
            bands.append(band)
        waiting &= ~changed
    return bands


def shortest_stretch(steps: Steps) -> int:
    return _SHORTEST_STRETCH_OF_LONG_BURSTS if steps.has_long_bursts else _SHORTEST_STRETCH


def _comparable(steps: Steps, total: Profile) -> Bools:
    """The threads that have about as many samples as the others, and whose counter never stopped."""
    ratios = total.counts / np.median(total.counts)
    comparable: Bools = (ratios <= _MOST_SAMPLE_RATIO) & (ratios >= 1 / _MOST_SAMPLE_RATIO)
    if total.measure.nature != "work":
        comparable &= steps.sums.all(axis=1)
    return comparable


def _correlation_factor(correlations: Floats, step_count: int) -> float:
    """Widens the bands where neighbouring steps agree. It is the square of the usual factor, for the sake of drift."""
    standard_error = 1 / np.sqrt(step_count * len(correlations))
    correlation = np.clip(np.median(correlations) - standard_error, 0, _MOST_CORRELATION)
    return float((1 + correlation) / (1 - correlation))


def _shifts(levels: Floats, stretch: Stretch, noise: _Noise, comparable: Bools) -> tuple[Floats, Floats]:
    """Each thread's mean level inside a stretch less that outside, and how large chance may make it.

    Each side has its own variance, as in Welch's test, so two long bursts close together make no change.
    """
    is_inside = np.zeros(levels.shape[1], bool)
    is_inside[stretch.first : stretch.stop] = True
    inside = levels[:, is_inside]
    outside = levels[:, ~is_inside]
    shifts = inside.mean(axis=1) - outside.mean(axis=1)
    variance = np.zeros(len(levels))
    for side in (inside, outside):
        variance += np.maximum(side.var(axis=1, ddof=1), noise.typical**2) / side.shape[1]
    bounds = noise.critical * np.sqrt(variance)
    if comparable.sum() >= _ENOUGH_PEERS:
        bounds = np.maximum(bounds, range_by_chance(shifts[comparable]) / 2)
    bounds[_chance_of_run(inside, outside) > noise.level] = np.inf
    return shifts, bounds


def _chance_of_run(inside: Floats, outside: Floats) -> Floats:
    """A bound on the chance that so many steps inside lie beyond the midpoint, if they did so as often as outside.

    It assumes no distribution, so it holds for heavy tails, whose long bursts now and then come in a row.
    """
    inside_level = inside.mean(axis=1, keepdims=True)
    outside_level = outside.mean(axis=1, keepdims=True)
    midpoint = (inside_level + outside_level) / 2
    direction = np.sign(inside_level - outside_level)
    beyond_inside = ((inside - midpoint) * direction > 0).sum(axis=1)
    beyond_outside = ((outside - midpoint) * direction > 0).sum(axis=1)
    # Where a step outside comes halfway to the midpoint, it is luck that none passed it.
    comes_near = ((outside - (midpoint + outside_level) / 2) * direction > 0).any(axis=1)
    share_outside = (beyond_outside + comes_near) / outside.shape[1]
    step_count = inside.shape[1]
    ways = np.array([math.comb(step_count, beyond) for beyond in range(step_count + 1)])
    chance: Floats = ways[beyond_inside] * share_outside**beyond_inside
    return chance


@interpretable
@kernel
def fit_shifts(levels: Floats, shortest: int) -> tuple[Ints, Floats, Floats, Floats]:
    """For each row, the stretch whose level differs most from the rest, by least squares.

    Returns the stretches, the root of the sum of squares that each explains, and the standard deviation of the
    residuals with the correlation of neighbouring ones. A stretch from the first step on is given as its complement.
    """
    row_count, step_count = levels.shape
    stretches = np.zeros((row_count, 2), np.int64)
    scores = np.zeros(row_count)
    deviations = np.zeros(row_count)
    correlations = np.zeros(row_count)
    running = np.zeros(step_count + 1)
    residuals = np.zeros(step_count)
    for row in range(row_count):
        total = 0.0
        for step in range(step_count):
            total += levels[row, step]
        for step in range(step_count):
            residuals[step] = levels[row, step] - total / step_count
            running[step + 1] = running[step] + residuals[step]
        first, stop, explained = _best_stretch(running, shortest)
        inside = running[stop] - running[first]
        outside_level = -inside / (step_count - (stop - first))
        squares = 0.0
        products = 0.0
        previous = 0.0
        for step in range(step_count):
            residual = residuals[step] - outside_level
            if first <= step < stop:
                residual -= inside / (stop - first) - outside_level
            squares += residual * residual
            products += residual * previous
            previous = residual
        stretches[row, 0] = first
        stretches[row, 1] = stop
        scores[row] = np.sqrt(explained)
        deviations[row] = np.sqrt(squares / (step_count - 2))
        correlations[row] = products / max(squares, 1e-300)
    return stretches, scores, deviations, correlations


@kernel
def _best_stretch(running: Floats, shortest: int) -> tuple[int, int, float]:
    """From the running sums of centred values: the stretch that explains most, and its sum of squares."""
    step_count = len(running) - 1
    best_first = 0
    best_stop = 0
    most_explained = -1.0
    for length in range(shortest, step_count - shortest + 1):
        weight = step_count / (length * (step_count - length))
        for first in range(1, step_count - length + 1):
            inside = running[first + length] - running[first]
            explained = weight * (inside * inside)
            if explained > most_explained:
                best_first = first
                best_stop = first + length
                most_explained = explained
    return best_first, best_stop, most_explained
