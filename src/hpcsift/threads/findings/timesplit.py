"""Where the run's time goes: parallel work, serial work, imbalance, and other waiting.

Totals alone mislead. A master that is busy three times as long as its workers may be so outside every parallel region,
where balancing saves nothing; and a slow rank that rotates leaves all totals equal while everybody waits. So imbalance
is summed over the stretches between synchronisations, as the busiest thread's time less the mean.
"""

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.threads.measurements import Marks, Run, Seconds, Timeline, segment_sums
from hpcsift.threads.result import TimeSplit

# The first collectives that a cut may have taken from one rank and not from another.
MOST_LOST = 3


def busy_seconds(run: Run) -> Floats | None:
    if run.timeline is None:
        return None
    if run.whole is not None:
        return run.whole.busy_s
    return segment_sums(run.timeline.end_s - run.timeline.begin_s, run.timeline.offsets)


def split_time(run: Run) -> TimeSplit:
    timeline = run.timeline
    if timeline is None or not len(timeline.begin_s) or timeline.elapsed_s <= 0:
        return TimeSplit()
    seconds = _seconds(timeline) if run.whole is None else run.whole.seconds(run.whole.threads)
    if seconds is None:
        return TimeSplit()
    serial_share, work_share = (part / seconds.units / timeline.elapsed_s for part in (seconds.serial, seconds.work))
    imbalance_share = max(0.0, seconds.slowest / timeline.elapsed_s - serial_share - work_share)
    waiting_share = max(0.0, 1 - serial_share - work_share - imbalance_share)
    return TimeSplit(timeline.elapsed_s, serial_share, imbalance_share, waiting_share, work_share)


def _seconds(timeline: Timeline) -> Seconds:
    tasks, first = np.unique(timeline.task, return_index=True)
    barriers = _barriers(timeline.collectives, tasks)
    stretches = len(barriers[0]) + 1
    slowest, units, serial, work = np.zeros(stretches), 0, 0.0, 0.0
    for task, start, stop, barrier in zip(tasks, first, [*first[1:], len(timeline.task)], barriers, strict=True):
        opens, closes = _outermost(_of(timeline.region_opens, task), _of(timeline.region_closes, task), timeline)
        edges = np.concatenate([[0.0], barrier, [timeline.elapsed_s]])
        if stop - start == 1 or not len(opens):
            # Without a team, each thread waits for the others only where the ranks do.
            for thread in range(start, stop):
                busy = np.diff(_busy_until(timeline, thread, edges))
                slowest, units, work = np.maximum(slowest, busy), units + 1, work + busy.sum()
            continue
        longest, mean, inside = np.zeros(len(opens)), np.zeros(len(opens)), np.zeros(len(opens))
        for thread in range(start, stop):
            busy = _busy_until(timeline, thread, closes) - _busy_until(timeline, thread, opens)
            longest, mean = np.maximum(longest, busy), mean + busy / (stop - start)
            inside = busy if thread == start else inside
        stretch = np.searchsorted(barrier, closes, side="right")
        alone = np.diff(_busy_until(timeline, start, edges)) - np.bincount(stretch, inside, stretches)
        slowest = np.maximum(slowest, alone + np.bincount(stretch, longest, stretches))
        units, serial, work = units + 1, serial + alone.sum(), work + mean.sum()
    return Seconds(units, float(serial), float(work), float(slowest.sum()))


def _of(marks: Marks, task: int) -> Floats:
    return marks.time_s[np.searchsorted(marks.task, task) : np.searchsorted(marks.task, task, side="right")]


def _barriers(collectives: Marks, tasks: Ints) -> list[Floats]:
    """For each task, when it enters each collective over all ranks."""
    entries = [_of(collectives, task) for task in tasks]
    fewest = min(entries, key=len)
    if all(len(times) == len(fewest) for times in entries):
        return entries
    # A trace that was cut has lost some ranks' first or last collectives. Keep those that are nearest in time.
    skipped = [lost_at_start(times, fewest) for times in entries]
    return [times[skip : skip + len(fewest)] for times, skip in zip(entries, skipped, strict=True)]


def lost_at_start(times: Floats, fewest: Floats) -> int:
    """How many of a rank's first collectives the rank with the fewest lacks."""
    choices = range(min(len(times) - len(fewest), MOST_LOST) + 1)
    return min(choices, key=lambda lost: np.abs(times[lost : lost + len(fewest)] - fewest).sum())


def _outermost(opens: Floats, closes: Floats, timeline: Timeline) -> tuple[Floats, Floats]:
    """The regions that lie in no other. One that a cut left open at either end runs to that end of the trace."""
    times = np.concatenate([closes, opens])
    order = np.argsort(times, kind="stable")
    times, depth = times[order], np.cumsum(np.repeat([-1, 1], [len(closes), len(opens)])[order])
    # A region of no length seems to close before it opens, so only the depth after each moment tells of a cut.
    outside = depth[np.diff(times, append=np.inf) > 0].min(initial=0)
    inside = np.concatenate([[False, outside < 0], depth > outside, [False]])
    moments = np.concatenate([[0.0], times, [timeline.elapsed_s]])
    return moments[inside[1:] & ~inside[:-1]], moments[inside[:-1] & ~inside[1:]]


def _busy_until(timeline: Timeline, thread: int, moments: Floats) -> Floats:
    """How long the thread has been busy at each moment."""
    rows = slice(timeline.offsets[thread], timeline.offsets[thread + 1])
    begin, end = timeline.begin_s[rows], timeline.end_s[rows]
    if not len(begin):
        return np.zeros(len(moments))
    latest = np.maximum(np.searchsorted(begin, moments) - 1, 0)
    busy: Floats = np.cumsum(end - begin)[latest] - np.clip(end[latest] - moments, 0, (end - begin)[latest])
    return busy
