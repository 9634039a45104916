"""The publication's threshold: a thread in another run of the same program shows how far apart equals can be."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np

from hpcsift.core.arrays import Floats
from hpcsift.core.errors import InputError, Notice
from hpcsift.core.words import listing
from hpcsift.threads.counters import choose
from hpcsift.threads.distance.pairs import Metric, Threads
from hpcsift.threads.measurements import Run
from hpcsift.threads.result import Threshold

# A program whose threads are this far from themselves cannot be judged: other programs are hardly further.
VOLATILE = 0.7
# The publication tells its patterns apart by eye. Here distances are shifted if this share, and more than chance, lies
# above all those between runs; they have a tail if the largest exceeds those by this factor.
_SHIFTED_SHARE, _TAIL_FACTOR = 0.1, 1.5
# Of the largest distance.
_LEAST_GAP = 0.05
_STRANGERS = 256
# Equal samples have a Hellinger distance of up to the root of the rounding error.
NO_DISTANCE = 1e-7


def seen_alike(other: Run, like: Threads) -> Threads:
    """All threads of another run that have the same measures."""
    kept, measures, _ = choose(other, [measure.name for measure in like.measures])
    return Threads(kept, measures, np.arange(len(kept.threads)))


def between_runs(threads: Threads, reruns: Sequence[Run], metric: Metric) -> tuple[Floats, list[Notice]]:
    """The distance of each thread from itself, for every pair of runs."""
    names = [threads.run.threads[row] for row in threads.rows.tolist()]
    others = [seen_alike(rerun, threads) for rerun in reruns]
    places = [{name: row for row, name in enumerate(other.run.threads)} for other in others]
    common = [at for at, name in enumerate(names) if all(name in own for own in places)]
    notices = []
    if not common and all(len(own) == len(threads.run.threads) for own in places):
        # Ids from the operating system change from run to run, and their order does not.
        places = [{name: row for row, name in enumerate(threads.run.threads)}] * len(others)
        common = list(range(len(names)))
        notices.append(Notice("matched_by_order", "the runs' threads have other names, and were matched in order."))
    if not common:
        raise InputError(f"has none of the threads of {threads.run.origin}, so it is no rerun.", reruns[0].origin)
    if missing := [names[at] for at in sorted(set(range(len(names))) - set(common))]:
        notices.append(Notice("not_in_rerun", f"a rerun lacks {listing(missing)}, so the others set the threshold."))
    matched = [other[np.array([own[names[at]] for at in common])] for other, own in zip(others, places, strict=True)]
    between = []
    for first, second in combinations([threads[np.array(common)], *matched], 2):
        between.append(metric.paired(first, second))
        if between[-1].max() <= NO_DISTANCE:
            message = f"the rerun {second.run.origin} is identical to {first.run.origin}, so it shows no noise."
            notices.append(Notice("identical_rerun", message))
    return np.concatenate(between), notices


def against_other(threads: Threads, other: Run, metric: Metric, rng: np.random.Generator) -> Floats:
    """Distances from random threads to random ones of another program."""
    theirs = seen_alike(other, threads)
    return metric.paired(*(side[rng.integers(len(side.rows), size=_STRANGERS)] for side in (threads, theirs)))


def threshold(within: Floats, between: Floats) -> Threshold:
    """No clusters if distances within the run are like those between runs; else the lowest gap above those; else
    their maximum.
    """
    ceiling, largest = float(between.max()), float(within.max(initial=0))
    shifted = (within > ceiling).sum() > max(_SHIFTED_SHARE, 3 / (len(between) + 1)) * len(within)
    if not shifted and largest <= _TAIL_FACTOR * ceiling:
        return Threshold("rerun", max(ceiling, largest), "alike", False, ceiling >= VOLATILE)
    steps = np.append(ceiling, np.sort(within[within > ceiling]))
    gaps = np.flatnonzero(np.diff(steps) >= _LEAST_GAP * largest)
    value = float(steps[gaps[0] : gaps[0] + 2].mean()) if len(gaps) else ceiling
    return Threshold("rerun", value, "shifted" if shifted else "tail", bool(len(gaps)), ceiling >= VOLATILE)
