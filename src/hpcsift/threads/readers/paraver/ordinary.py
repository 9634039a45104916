"""What the kernel in records.py does, in numpy, for traces that are too small to wait for numba.

It takes only ordinary records: those of bursts without GPU streams, in order, and with nothing to warn of or to refuse.
All others are left to the kernel.
"""

from dataclasses import dataclass

import numpy as np

from hpcsift.core.arrays import Bools, Ints
from hpcsift.threads.measurements import offsets_of, segment_of_rows
from hpcsift.threads.readers.paraver import records
from hpcsift.threads.readers.paraver.header import Header
from hpcsift.threads.readers.paraver.records import BEGIN, END, LATEST, PREVIOUS, READ_AT, REGION, SITE, Store

# The fields of a record. From the seventh on, an event record has pairs of a type and a value.
_KIND, _CPU, _APPLICATION, _TASK, _THREAD, _TIME, _STATE_END, _STATE = range(8)
_FIRST_PAIR = 6


@dataclass(frozen=True)
class Block:
    """State and event records, and the events in them."""

    thread: Ints
    time: Ints
    end: Ints
    is_burst: Bools
    is_event: Bools
    by_thread: Ints  # the order in which each thread's records are together
    # These have an entry for each event.
    record: Ints
    types: Ints
    values: Ints
    is_reading: Bools

    def new_counters(self, known: list[int]) -> list[int]:
        """In the order of their first readings."""
        types = self.types[self.is_reading]
        return list(dict.fromkeys(types[~np.isin(types, known)].tolist()))

    def before(self, changes: Bools, values: Ints, initial: Ints) -> Ints:
        """A state of each record's thread before that record. Those that `changes` marks set it to their `values`."""
        order = self.by_thread
        last_change = np.maximum.accumulate(np.where(changes[order], np.arange(len(order)), -1))
        earlier = np.full(len(order), -1)
        earlier[order[1:]] = np.where(last_change >= 0, order[last_change], -1)[:-1]
        was_changed = (earlier >= 0) & (self.thread[earlier] == self.thread)
        return np.where(was_changed, values[earlier], initial[self.thread])

    def last_value(self, chosen: Bools, default: int) -> Ints:
        """For each record, the value of the last of its chosen events."""
        values = np.full(len(self.thread), default)
        events = np.flatnonzero(chosen)
        values[self.record[events]] = self.values[events]
        return values


def parse(fields: Ints, starts: Ints, header: Header, ceiling: int) -> Block | None:
    """None if a record is malformed, names an undeclared thread, or holds an impossible value."""
    is_wanted = fields[starts[:-1]] <= 2
    lengths = np.diff(starts)[is_wanted]
    starts = starts[:-1][is_wanted].astype(np.intp)
    if (lengths < 8).any() or (lengths % 2).any():
        return None
    task = _member(fields[starts + _APPLICATION] - 1, fields[starts + _TASK] - 1, header.first_task)
    thread = None if task is None else _member(task, fields[starts + _THREAD] - 1, header.first_thread)
    time = fields[starts + _TIME]
    if thread is None or (time < 0).any():
        return None
    end = fields[starts + _STATE_END]
    is_event = fields[starts + _KIND] == 2
    is_burst = ~is_event & (fields[starts + _STATE] == records.RUNNING) & (end > time)

    first_event = offsets_of(np.where(is_event, (lengths - _FIRST_PAIR) // 2, 0))
    record = segment_of_rows(first_event)
    places = (starts + _FIRST_PAIR - 2 * first_event[:-1])[record] + np.arange(0, 2 * len(record), 2)
    types = fields[places]
    values = fields[1:][places]
    is_reading = records.are_counters(types)
    if (is_reading & ((values < 0) | (values >= ceiling))).any():
        return None
    by_thread = np.argsort(thread, kind="stable")
    return Block(thread, time, end, is_burst, is_event, by_thread, record, types, values, is_reading)


def _member(group: Ints, index: Ints, first_members: Ints) -> Ints | None:
    """The number among all of each group's member with that index, or None if there is no such group or member."""
    if not ((group >= 0) & (group < len(first_members) - 1)).all():
        return None
    if not ((index >= 0) & (index < np.diff(first_members)[group])).all():
        return None
    return first_members[group] + index


def absorb(store: Store, block: Block, counters: list[int]) -> bool:
    """Add the records to the store, which has room and a column for each counter. False if they are out of order."""
    bursts, threads, used = store.bursts, store.threads, store.used
    time, is_burst = block.time, block.is_burst
    # These rows count only once `used` does.
    row = used[records.BURSTS] + np.cumsum(is_burst) - 1
    bursts[row[is_burst]] = np.column_stack([block.thread, np.zeros_like(time), time, block.end])[is_burst]

    has_readings = block.last_value(block.is_reading, -1) >= 0
    read_at = block.before(has_readings, time, threads[:, READ_AT])
    latest = block.before(is_burst, row, threads[:, LATEST])
    previous = block.before(is_burst, latest, threads[:, PREVIOUS])
    latest_begin = np.where(latest >= 0, bursts[latest, BEGIN], -1)
    owner = np.where(time <= latest_begin, previous, latest)
    has_owner = block.is_event & (owner >= 0)
    is_early = (is_burst | has_readings) & (time < read_at)
    is_early |= is_burst & (time < latest_begin)
    is_early |= has_owner & (time <= bursts[owner, BEGIN])
    if is_early.any():
        return False
    owner = np.where(has_owner & (time <= bursts[owner, END]), owner, -1)

    store.values[row[is_burst]] = np.nan
    _add_readings(store, block, owner, read_at, counters)
    _add_sites(store, block, owner)
    _add_marks(store, block, row + 1)
    threads[block.thread[is_burst], LATEST] = row[is_burst]
    threads[block.thread[is_burst], PREVIOUS] = latest[is_burst]
    threads[block.thread[has_readings], READ_AT] = time[has_readings]
    is_of_gpu = (block.types >= records.GPU_EVENTS_START) & (block.types < records.GPU_EVENTS_STOP)
    used[records.GPU_EVENTS] |= is_of_gpu.any()
    used[records.READINGS_SEEN] += np.count_nonzero(has_readings)
    used[records.BURSTS] += np.count_nonzero(is_burst)
    return True


def _add_readings(store: Store, block: Block, owner: Ints, read_at: Ints, counters: list[int]) -> None:
    counts = block.is_reading & (owner >= 0)[block.record]
    counts[_markers(block, read_at)] = False
    events = np.flatnonzero(counts)
    by_type = np.argsort(counters)
    columns = by_type[np.searchsorted(counters, block.types[events], sorter=by_type)]
    cells = owner[block.record[events]] * len(counters) + columns
    values = store.values.reshape(-1)
    values[cells[np.isnan(values[cells])]] = 0
    np.add.at(values, cells, block.values[events].astype(float))


def _markers(block: Block, read_at: Ints) -> Ints:
    """The zeros that follow a change to a later set of counters in their record."""
    changes = np.flatnonzero(block.types == records.SET_CHANGE)
    if not len(changes):
        return changes
    zeros = np.flatnonzero(block.values == 0)
    zeros = zeros[zeros > changes[0]]
    change = changes[np.searchsorted(changes, zeros) - 1]
    record = block.record[zeros]
    follows_a_reading = (change > 0) & (block.record[change - 1] == record) & block.is_reading[change - 1]
    markers: Ints = zeros[(block.record[change] == record) & ((read_at[record] >= 0) | follows_a_reading)]
    return markers


def _add_sites(store: Store, block: Block, owner: Ints) -> None:
    is_region_line = block.types == records.REGION_LINE
    sets_region = np.zeros(len(owner), bool)
    sets_region[block.record[is_region_line]] = True
    region_line = block.last_value(is_region_line, 0)
    region = np.where(region_line > 0, 2 * region_line + 1, 0)
    caller_line = block.last_value((block.types == records.CALLER_LINE) & (block.values > 0), 0)
    site = np.where(caller_line > 0, 2 * caller_line, block.before(sets_region, region, store.threads[:, REGION]))
    is_placed = (owner >= 0) & (site != 0)
    store.bursts[owner[is_placed], SITE] = site[is_placed]
    store.threads[block.thread[sets_region], REGION] = region[sets_region]


def _add_marks(store: Store, block: Block, bursts_so_far: Ints) -> None:
    events = np.flatnonzero((block.types == records.PARALLEL_REGION) | (block.types == records.COLLECTIVE))
    events = events[(block.types[events] == records.PARALLEL_REGION) | records.enter_barriers(block.values[events])]
    record = block.record[events]
    types = block.types[events]
    communicator = block.last_value(block.types == records.COMMUNICATOR, -1)
    values = np.where(types == records.PARALLEL_REGION, block.values[events], communicator[record])
    marks = np.column_stack([block.thread[record], types, block.time[record], values, bursts_so_far[record]])
    first = store.used[records.MARKS]
    store.marks[first : first + len(marks)] = marks
    store.used[records.MARKS] += len(marks)
