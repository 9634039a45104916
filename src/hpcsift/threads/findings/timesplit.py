"""Where the run's time goes: parallel work, serial work, imbalance, and other waiting.

Totals alone mislead. A master that is busy three times as long as its workers may be so outside every parallel region,
where balancing saves nothing; and a slow rank that rotates leaves all totals equal while everybody waits. So imbalance
is summed over the stretches between synchronisations, as the busiest thread's time less the mean.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.threads.measurements import Marks, Run, Seconds, Timeline, rows_of, segment_sums
from hpcsift.threads.result import TimeSplit

# The first collectives that a cut may have taken from one rank and not from another.
MOST_LOST = 3


class _Unit(NamedTuple):
    """The seconds of a team, or of a thread that is in no team."""

    by_stretch: Floats  # how long it takes in each stretch between collectives
    serial: float
    work: float


def busy_seconds(run: Run) -> Floats | None:
    """How long each thread was busy, if the run has times."""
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
    serial_share = seconds.serial / seconds.units / timeline.elapsed_s
    parallel_share = seconds.work / seconds.units / timeline.elapsed_s
    imbalance_share = max(0.0, seconds.slowest / timeline.elapsed_s - serial_share - parallel_share)
    waiting_share = max(0.0, 1 - serial_share - parallel_share - imbalance_share)
    return TimeSplit(timeline.elapsed_s, serial_share, imbalance_share, waiting_share, parallel_share)


def lost_at_start(times: Floats, fewest: Floats) -> int:
    """How many of a rank's first collectives the rank with the fewest lacks: the shift that fits their times best."""

    def mismatch(lost: int) -> float:
        return float(np.abs(times[lost : lost + len(fewest)] - fewest).sum())

    most_lost = min(len(times) - len(fewest), MOST_LOST)
    return min(range(most_lost + 1), key=mismatch)


def _seconds(timeline: Timeline) -> Seconds:
    tasks, first_threads = np.unique(timeline.task, return_index=True)
    thread_offsets = [*first_threads, len(timeline.task)]
    barriers_by_task = _barriers(timeline.collectives, tasks)
    slowest = np.zeros(len(barriers_by_task[0]) + 1)
    units = 0
    serial = 0.0
    work = 0.0
    for index, task in enumerate(tasks):
        threads = range(thread_offsets[index], thread_offsets[index + 1])
        for unit in _units_of_task(timeline, task, threads, barriers_by_task[index]):
            slowest = np.maximum(slowest, unit.by_stretch)
            units += 1
            serial += unit.serial
            work += unit.work
    return Seconds(units, serial, work, float(slowest.sum()))


def _units_of_task(timeline: Timeline, task: int, threads: range, barriers: Floats) -> Iterator[_Unit]:
    region_opens = _times_of(timeline.region_opens, task)
    region_closes = _times_of(timeline.region_closes, task)
    opens, closes = _outermost(region_opens, region_closes, timeline.elapsed_s)
    stretch_edges = np.concatenate([[0.0], barriers, [timeline.elapsed_s]])
    if len(threads) > 1 and len(opens):
        yield _team(timeline, threads, opens, closes, stretch_edges)
        return
    # Without a team, each thread waits for the others only where the ranks do.
    for thread in threads:
        busy = np.diff(_busy_until(timeline, thread, stretch_edges))
        yield _Unit(busy, serial=0.0, work=float(busy.sum()))


def _team(timeline: Timeline, threads: range, opens: Floats, closes: Floats, stretch_edges: Floats) -> _Unit:
    """A team takes as long as its busiest thread in each parallel region, and as its master between them."""

    def busy_in_regions(thread: int) -> Floats:
        return _busy_until(timeline, thread, closes) - _busy_until(timeline, thread, opens)

    longest = np.zeros(len(opens))
    mean = np.zeros(len(opens))
    for thread in threads:
        busy = busy_in_regions(thread)
        longest = np.maximum(longest, busy)
        mean += busy / len(threads)

    master = threads[0]
    stretch_count = len(stretch_edges) - 1
    stretch_of_region = np.searchsorted(stretch_edges[1:-1], closes, side="right")
    master_busy = np.diff(_busy_until(timeline, master, stretch_edges))
    master_in_regions = np.bincount(stretch_of_region, busy_in_regions(master), stretch_count)
    serial = master_busy - master_in_regions
    in_regions = np.bincount(stretch_of_region, longest, stretch_count)
    return _Unit(serial + in_regions, serial=float(serial.sum()), work=float(mean.sum()))


def _times_of(marks: Marks, task: int) -> Floats:
    start = np.searchsorted(marks.task, task, side="left")
    stop = np.searchsorted(marks.task, task, side="right")
    return marks.time_s[start:stop]


def _barriers(collectives: Marks, tasks: Ints) -> list[Floats]:
    """For each task, when it enters each collective over all ranks."""
    entries = [_times_of(collectives, task) for task in tasks]
    fewest = min(entries, key=len)
    if all(len(times) == len(fewest) for times in entries):
        return entries
    # A trace that was cut has lost some ranks' first or last collectives. Keep those that are nearest in time.
    aligned = []
    for times in entries:
        lost = lost_at_start(times, fewest)
        aligned.append(times[lost : lost + len(fewest)])
    return aligned


def _outermost(opens: Floats, closes: Floats, elapsed_s: float) -> tuple[Floats, Floats]:
    """The regions that lie in no other. One that a cut left open at either end runs to that end of the trace."""
    times = np.concatenate([closes, opens])
    depth_changes = np.repeat([-1, 1], [len(closes), len(opens)])
    order = np.argsort(times, kind="stable")
    times = times[order]
    depth = np.cumsum(depth_changes[order])
    # A region of no length seems to close before it opens, so only the depth after each moment tells of a cut.
    ends_its_moment = np.diff(times, append=np.inf) > 0
    outside_depth = depth[ends_its_moment].min(initial=0)
    starts_inside = outside_depth < 0

    moments = np.concatenate([[0.0], times, [elapsed_s]])
    inside_after = np.concatenate([[starts_inside], depth > outside_depth, [False]])
    inside_before = np.concatenate([[False], inside_after[:-1]])
    return moments[inside_after & ~inside_before], moments[inside_before & ~inside_after]


def _busy_until(timeline: Timeline, thread: int, moments: Floats) -> Floats:
    """How long the thread has been busy at each moment."""
    rows = rows_of(timeline.offsets, thread)
    begin = timeline.begin_s[rows]
    end = timeline.end_s[rows]
    if not len(begin):
        return np.zeros(len(moments))
    durations = end - begin
    latest_burst = np.maximum(np.searchsorted(begin, moments) - 1, 0)
    still_to_come = np.clip(end[latest_burst] - moments, 0, durations[latest_burst])
    busy: Floats = np.cumsum(durations)[latest_burst] - still_to_come
    return busy
