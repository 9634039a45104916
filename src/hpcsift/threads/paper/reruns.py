"""The publication's threshold: a thread in another run of the same program shows how far apart equals can be."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from hpcsift.core.arrays import Floats
from hpcsift.core.errors import InputError
from hpcsift.threads.counters import Threads, select
from hpcsift.threads.distance.metric import NO_DISTANCE, Metric
from hpcsift.threads.measurements import Run
from hpcsift.threads.result import Threshold

# A program whose threads are this far from themselves cannot be judged: other programs are hardly further.
_VOLATILE = 0.7
# The publication tells its patterns apart by eye. Here the distances within a run are shifted if this share of them,
# and more than chance, lies above all those between runs.
_SHIFTED_SHARE = 0.1
# They have a tail if the largest exceeds those between runs by this factor.
_TAIL_FACTOR = 1.5
# A step in the sorted distances is a gap from this share of the largest distance on.
_LEAST_GAP = 0.05
# The distances to another program are only drawn for scale, and this many show their range.
_OTHER_PROGRAM_PAIRS = 256


@dataclass(frozen=True)
class BetweenRuns:
    """How far each thread is from itself in other runs."""

    distances: Floats  # for every pair of runs, and each thread that all runs have
    matched_by_order: bool = False  # the runs have no thread name in common
    missing: Sequence[str] = ()  # the threads that some rerun lacks
    identical: Sequence[tuple[str, str]] = ()  # the origins of two runs in which no thread differs


def compare_reruns(threads: Threads, reruns: Sequence[Run], metric: Metric) -> BetweenRuns:
    """Match the threads of all runs by name, or else in order, and measure each against itself."""
    if not reruns:
        return BetweenRuns(np.empty(0))
    others = [_in_same_measures(rerun, threads) for rerun in reruns]
    common = set(threads.names)
    for other in others:
        common &= set(other.names)

    if common:
        names = [name for name in threads.names if name in common]
        missing = [name for name in threads.names if name not in common]
        matched = [_named(run, names) for run in (threads, *others)]
    elif all(len(other.rows) == len(threads.run.threads) for other in others):
        # Ids from the operating system change from run to run, and their order does not.
        missing = []
        matched = [threads, *(other[threads.rows] for other in others)]
    else:
        raise InputError(f"has none of the threads of {threads.run.origin}, so it is no rerun.", reruns[0].origin)

    distances = []
    identical = []
    for first, second in combinations(matched, 2):
        to_itself = metric.paired(first, second)
        distances.append(to_itself)
        if to_itself.max() <= NO_DISTANCE:
            identical.append((first.run.origin, second.run.origin))
    return BetweenRuns(np.concatenate(distances), not common, missing, identical)


def distances_to_other(threads: Threads, other: Run | None, metric: Metric, rng: np.random.Generator) -> Floats:
    """Distances from random threads to random threads of another program, if there is one."""
    if other is None:
        return np.empty(0)
    theirs = _in_same_measures(other, threads)
    our_draw = rng.integers(len(threads.rows), size=_OTHER_PROGRAM_PAIRS)
    their_draw = rng.integers(len(theirs.rows), size=_OTHER_PROGRAM_PAIRS)
    return metric.paired(threads[our_draw], theirs[their_draw])


def rerun_threshold(within: Floats, between: Floats) -> Threshold:
    """The threshold from the distances within the run and those between runs.

    If the two are alike, it leaves one cluster. Otherwise it lies in the lowest gap above all distances between runs,
    or at the largest of those if there is no gap.
    """
    largest_between = float(between.max())
    largest_within = float(within.max(initial=0))
    volatile = largest_between >= _VOLATILE
    beyond = np.sort(within[within > largest_between])
    # One more draw exceeds n others by chance once in n + 1 times, and three times that is allowed.
    share_by_chance = 3 / (len(between) + 1)
    if len(beyond) > max(_SHIFTED_SHARE, share_by_chance) * len(within):
        pattern = "shifted"
    elif largest_within > _TAIL_FACTOR * largest_between:
        pattern = "tail"
    else:
        return Threshold("rerun", max(largest_between, largest_within), "alike", at_gap=False, volatile=volatile)

    steps = np.append(largest_between, beyond)
    gaps = np.flatnonzero(np.diff(steps) >= _LEAST_GAP * largest_within)
    if not len(gaps):
        return Threshold("rerun", largest_between, pattern, at_gap=False, volatile=volatile)
    middle_of_gap = float(steps[gaps[0]] + steps[gaps[0] + 1]) / 2
    return Threshold("rerun", middle_of_gap, pattern, at_gap=True, volatile=volatile)


def _in_same_measures(other: Run, threads: Threads) -> Threads:
    """All threads of another run that have the measures of `threads`."""
    return select(other, [measure.name for measure in threads.measures])


def _named(threads: Threads, names: list[str]) -> Threads:
    """The threads with these names, in this order."""
    index_of = {name: index for index, name in enumerate(threads.names)}
    return threads[np.array([index_of[name] for name in names])]
