"""A run cut into steps that are the same in every thread, so that threads can be compared step by step.

A step holds one long burst, or a fortieth of the typical thread's total. Cuts lie midway between the places that hold
the work, so a long burst stays in its step although some threads have a few short ones more.
"""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from hpcsift.core.arrays import Floats, Ints
from hpcsift.core.compute.kernel import kernel, stand_in
from hpcsift.threads.counters import Measure
from hpcsift.threads.measurements import offsets_of, segment_of_rows
from hpcsift.threads.rule.cosines import POSITIONS
from hpcsift.threads.rule.projections import positions_by_weight
from hpcsift.threads.rule.weights import landmark_counts, landmarks

# With this many steps, the beginning of a change is known to about 1% of the run.
_MOST_STEPS = 40
# A step with less of the total than this would only add noise.
_LEAST_STEP = 0.25 / _MOST_STEPS
# Steps are put together from at most this many slots of equal length.
_MOST_SLOTS = 256
# A thread that has this share of a step on the wrong side of a cut has a whole burst there, and no noise.
_CROSSING_SHARE = 0.3
# Such a burst disturbs two steps, so a thread's own level is the median of this many more on each side.
_LEVEL_REACH = 2
# A step without work counts as this share of the typical one, so that it has a logarithm.
_EMPTY_STEP = 0.01
# This share of the threads may change during the run, and so be out of step with the others' progress.
_CHANGING_SHARE = 0.25
# Whether threads run in lockstep is decided from this many of them, in this many shuffles.
_MOST_SHUFFLED_THREADS = 12
_SHUFFLES = 300
# So many shuffles fit in the processor's cache.
_SHUFFLES_PER_BATCH = 10
# In lockstep, threads agree on when the work is done at least this many times better than shuffled ones.
_LOCKSTEP_AGREEMENT = 2
# At most this share of the shuffles may agree as well as the run does.
_LUCKY_SHARE = 0.005
# Very short threads have few orders: four with one long burst in four meet in 1 shuffle of 64, and must still pass.
_FEW_SLOTS = 8
_LUCKY_SHARE_IN_FEW_SLOTS = 0.03


class Series(NamedTuple):
    """All threads' values of a measure, with one way to say where in its thread's life each lies."""

    numerator: Floats
    denominator: Floats  # empty unless the measure is a ratio
    positions: Ints
    offsets: Ints
    by_clock: bool

    @property
    def is_exact(self) -> bool:
        """Whether the same sample lies at the same position in every thread."""
        return not self.by_clock and np.ptp(np.diff(self.offsets)) == 0

    @property
    def weights(self) -> Floats:
        """What makes a value count in its thread's total."""
        return self.denominator if len(self.denominator) else self.numerator

    def of(self, threads: Ints) -> "Series":
        """The weights of some threads, as a series of their own."""
        rows = np.concatenate([np.arange(self.offsets[thread], self.offsets[thread + 1]) for thread in threads])
        offsets = offsets_of(np.diff(self.offsets)[threads])
        return Series(self.weights[rows], np.empty(0), self.positions[rows], offsets, self.by_clock)

    def by_longest(self, count: int) -> "Series":
        """The same values, placed by the order of each thread's `count` longest samples."""
        room = landmarks(self.weights, self.offsets, count)
        return self._replace(positions=positions_by_weight(room, self.offsets), by_clock=False)


@dataclass(frozen=True)
class Steps:
    """One measure in each step of each thread."""

    measure: Measure
    sums: Floats  # [thread, step]; for a ratio, its value times the step's typical denominator
    typical: Floats  # [step]: the median thread's
    first_positions: Ints  # where each step begins in `series`
    series: Series
    has_long_bursts: bool  # a few samples hold the total, and they come at the same moments in all threads


def steps_of(measure: Measure, candidates: list[Series], probed: Ints) -> Steps:
    """Cut the run into steps, by whichever of the `candidates` lines the threads up best."""
    series, slots = _best_line_up(candidates, probed)
    is_concentrated = _is_concentrated(slots, np.median(np.diff(series.offsets)))
    has_long_bursts = is_concentrated and _in_lockstep(slots)
    # Counting only the long samples lines up even those that come at random, so it cannot show lockstep.
    if not candidates[0].by_clock and not series.is_exact and (has_long_bursts or not is_concentrated):
        series, slots = _by_landmarks(series, slots, probed)

    slot_count = slots.shape[1]
    if slot_count <= _MOST_STEPS and not has_long_bursts:
        first_slots: Ints = np.arange(slot_count)
    else:
        first_slots = _first_slots(np.median(_progress(slots), axis=0))
    if has_long_bursts and not series.is_exact:
        first_slots = _without_crossed_cuts(first_slots, slots)
    step_of_position = np.searchsorted(first_slots, _slot_of_position(slot_count), side="right") - 1

    everyone = np.arange(len(series.offsets) - 1)
    sums = _binned(series.numerator, series.positions, series.offsets, everyone, step_of_position)
    if measure.is_ratio:
        denominators = _binned(series.denominator, series.positions, series.offsets, everyone, step_of_position)
        ratios = np.divide(sums, denominators, out=np.zeros_like(sums), where=denominators > 0)
        sums = ratios * np.median(denominators[probed], axis=0)
    first_positions = np.searchsorted(step_of_position, np.arange(len(first_slots)))
    return Steps(measure, sums, np.median(sums[probed], axis=0), first_positions, series, has_long_bursts)


def log_levels(sums: Floats, reference: Floats) -> Floats:
    """The log ratio to the reference in each step."""
    levels: Floats = np.log(np.maximum(sums / reference, _EMPTY_STEP))
    return levels


def _best_line_up(candidates: list[Series], probed: Ints) -> tuple[Series, Floats]:
    """The series in which the threads' progress agrees best, and its sums in slots."""
    slots_of_each = [_slot_sums(series, probed) for series in candidates]
    best = int(np.argmin([_misfit(_progress(slots)) for slots in slots_of_each]))
    return candidates[best], slots_of_each[best]


def _by_landmarks(series: Series, slots: Floats, probed: Ints) -> tuple[Series, Floats]:
    """The line-up in which the threads' work coincides best: the given one, or one that counts only longer samples."""
    some = series.of(probed)
    best_count = None
    for count in landmark_counts(some.weights, some.offsets):
        candidate = _slot_sums(some.by_longest(count), np.arange(len(probed)))
        if _overlap(candidate) > _overlap(slots):
            best_count = count
            slots = candidate
    if best_count is None:
        return series, slots
    return series.by_longest(best_count), slots


def _overlap(slots: Floats) -> float:
    """Bhattacharyya's coefficient with the other threads, which a change in a thread's level hardly lowers.

    The worst thread counts as much as the mean of all, since it may be the one that changes.
    """
    roots = np.sqrt(np.diff(_progress(slots), prepend=0))
    coefficients = roots @ roots.mean(axis=0)
    return float(coefficients.mean() + coefficients.min())


def _slot_sums(series: Series, threads: Ints) -> Floats:
    """[thread, slot]. Short threads that are placed by order have a slot for each sample."""
    slot_count = _MOST_SLOTS
    if not series.by_clock:
        slot_count = min(slot_count, int(np.median(np.diff(series.offsets))))
    return _binned(series.weights, series.positions, series.offsets, threads, _slot_of_position(slot_count))


def _slot_of_position(slot_count: int) -> Ints:
    return np.arange(POSITIONS) * slot_count // POSITIONS


def _progress(slots: Floats) -> Floats:
    """The share of its total that a thread has reached at the end of each slot."""
    running = np.cumsum(slots, axis=-1)
    progress: Floats = running / np.maximum(running[..., -1:], np.finfo(float).tiny)
    return progress


def _misfit(progress: Floats) -> Floats:
    """How far the threads' progress is from their median. Axes before the last two hold separate trials."""
    thread_count = progress.shape[-2]
    # For so few values, sorting is several times as fast as numpy's median.
    ranked = np.sort(progress, axis=-2)
    median = (ranked[..., [(thread_count - 1) // 2], :] + ranked[..., [thread_count // 2], :]) / 2
    deviations = np.abs(progress - median).mean(axis=-1)
    kept = thread_count - int(thread_count * _CHANGING_SHARE)
    misfit: Floats = np.sort(deviations)[..., :kept].mean(axis=-1)
    return misfit


def _is_concentrated(slots: Floats, sample_count: float) -> bool:
    """Whether the typical thread's total lies in under half of its samples, and in too few to fill every step."""
    shares = np.diff(_progress(slots), prepend=0)
    concentration = np.median((shares**2).sum(axis=1))
    return bool(concentration * min(sample_count / 2, _MOST_STEPS) > 0.95)


def _in_lockstep(slots: Floats) -> bool:
    """Whether threads do their work at the same moments, by a permutation test."""
    some = slots[:: 1 + (len(slots) - 1) // _MOST_SHUFFLED_THREADS]
    misfit = _misfit(_progress(some))
    by_chance = np.concatenate([_misfit(_progress(some.take(cells))) for cells in _shuffles(*some.shape)])
    # Shuffles that bring the long bursts together again differ from the run only in the short ones.
    lucky = np.mean(by_chance <= misfit + 0.01 * by_chance.mean())
    most_lucky = _LUCKY_SHARE_IN_FEW_SLOTS if slots.shape[1] <= _FEW_SLOTS else _LUCKY_SHARE
    return bool(misfit * _LOCKSTEP_AGREEMENT < by_chance.mean() and lucky <= most_lucky)


@functools.lru_cache(maxsize=4)
def _shuffles(thread_count: int, slot_count: int) -> list[Ints]:
    """[shuffle, thread, slot]: which cell of the table comes there, in batches."""
    cells = np.arange(thread_count * slot_count).reshape(thread_count, slot_count)
    # The shuffles only stand for a distribution, so no seed of the user's has a say in them.
    rng = np.random.default_rng(0)
    batch = np.tile(cells, (_SHUFFLES_PER_BATCH, 1, 1))
    return [rng.permuted(batch, axis=-1).astype(np.int16) for _ in range(_SHUFFLES // _SHUFFLES_PER_BATCH)]


def _first_slots(progress: Floats) -> Ints:
    """The slot at which each step begins: midway between those in which `progress` passes the next fortieth."""
    levels = (np.arange(_MOST_STEPS) + 0.5) / _MOST_STEPS
    centres = np.unique(np.minimum(np.searchsorted(progress, levels), len(progress) - 1))
    cuts = (centres[:-1] + centres[1:] + 1) // 2
    # Between two long bursts, a few short ones may pass a fortieth. They join the step before them.
    shares = np.diff(np.append(progress[cuts - 1], progress[-1]))
    return np.append(0, cuts[shares >= _LEAST_STEP])


def _without_crossed_cuts(first_slots: Ints, slots: Floats) -> Ints:
    """Join two steps where a long burst lies in one of them in some threads, and in the other in the rest."""
    shares = np.diff(_progress(slots), prepend=0)
    while len(first_slots) > 1:
        in_steps = np.add.reduceat(shares, first_slots, axis=1)
        typical = np.median(in_steps, axis=0)
        excess = in_steps - typical * _local_levels(in_steps, typical)
        before = excess[:, :-1]
        after = excess[:, 1:]
        # What a thread lacks on one side of a cut and has to spare on the other.
        crossing = np.where(before * after < 0, np.minimum(np.abs(before), np.abs(after)), 0).max(axis=0)
        smaller_step = np.minimum(typical[:-1], typical[1:])
        is_crossed = crossing >= _CROSSING_SHARE * smaller_step
        if not is_crossed.any():
            break
        worst = np.argmax(np.where(is_crossed, crossing, -1))
        first_slots = np.delete(first_slots, worst + 1)
    return first_slots


def _local_levels(shares: Floats, typical: Floats) -> Floats:
    """A running median of the ratio to the typical share. It follows a lasting change, and passes over one burst."""
    ratios = np.divide(shares, typical, out=np.ones_like(shares), where=typical > 0)
    padded = np.pad(ratios, [(0, 0), (_LEVEL_REACH, _LEVEL_REACH)], constant_values=1)
    levels: Floats = np.median(sliding_window_view(padded, 2 * _LEVEL_REACH + 1, axis=1), axis=-1)
    return levels


def _binned_in_numpy(values: Floats, positions: Ints, offsets: Ints, threads: Ints, bin_of_position: Ints) -> Floats:
    shape = (len(offsets) - 1, bin_of_position[-1] + 1)
    cells = segment_of_rows(offsets) * shape[1] + bin_of_position[positions]
    sums: Floats = np.bincount(cells, values, shape[0] * shape[1]).reshape(shape)[threads]
    return sums


@stand_in(_binned_in_numpy)
@kernel
def _binned(values: Floats, positions: Ints, offsets: Ints, threads: Ints, bin_of_position: Ints) -> Floats:
    """The sum of the values in each bin, for each of `threads`."""
    sums = np.zeros((len(threads), bin_of_position[-1] + 1))
    for index, thread in enumerate(threads):
        for row in range(offsets[thread], offsets[thread + 1]):
            sums[index, bin_of_position[positions[row]]] += values[row]
    return sums
