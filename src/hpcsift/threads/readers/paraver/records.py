"""The kernel that turns records into samples.

A burst is an interval in state 1, and owns the readings with begin < t <= end. A trace is sorted by time, but the
state that starts at t may stand before the event at t, so a reading belongs to one of its thread's last two bursts.
"""

from typing import NamedTuple

import numpy as np

from hpcsift.core.arrays import Array, Floats, Ints
from hpcsift.core.compute.kernel import inlined, kernel

RUNNING = 1
SET_CHANGE = 41999999
COLLECTIVE = 50000002
COMMUNICATOR = 50100004
PARALLEL_REGION = 60000001
REGION_LINE = 60000118
CALLER_LINE = 80000001

# Why `absorb` stopped.
DONE, NEW_COUNTER, MALFORMED, UNDECLARED, UNSORTED = range(5)
# Columns of Store.bursts, .readings, .marks and .threads; entries of Store.used.
THREAD, SITE, BEGIN, END = range(4)
MARK_TYPE, MARK_TIME, MARK_VALUE = 1, 2, 3
LATEST, PREVIOUS, READ_AT, REGION = range(4)
BURSTS, READINGS, MARKS, COUNTERS, READINGS_SEEN = range(5)
# Slots of the hash table from event type to column; a power of two, well above the limit on counters.
SLOTS = 4096


class Store(NamedTuple):
    bursts: Ints
    readings: Ints  # rows only when the samples are readings
    values: Floats  # a row for each sample, a column for each counter
    marks: Ints
    threads: Ints
    used: Ints
    slot_type: Ints
    slot_column: Ints
    impossible: Ints  # values dropped from each column


@inlined
def is_counter(event_type: int) -> bool:
    """Types 42, 44, 46 and 48 million and up. The odd millions between them are their absolute twins."""
    return 42_000_000 <= event_type < 49_000_000 and np.uint32(event_type) // np.uint32(1_000_000) % 2 == 0


@inlined
def slot_of(slot_type: Ints, event_type: int) -> int:
    """Where the type is in the hash table, or the free slot where it would go."""
    slot = event_type & (SLOTS - 1)
    while slot_type[slot] != event_type and slot_type[slot] != 0:
        slot = (slot + 1) & (SLOTS - 1)
    return slot


@kernel
def absorb(
    store: Store,
    fields: Array,
    starts: Ints,
    first_record: int,
    first_task: Ints,
    first_thread: Ints,
    as_readings: bool,
    ceiling: int,
) -> tuple[int, int, int]:
    """Add records to the store, which must have room. Returns why it stopped, at which record, and a new type.

    `fields` is signed, so a value of 2**63 or more is negative. A record is taken whole or not at all.
    """
    bursts, readings, values, marks, threads, used, slot_type, slot_column, impossible = store
    for record in range(first_record, len(starts) - 1):
        at, stop = starts[record], starts[record + 1]
        if stop - at < 8 or (stop - at) % 2 or fields[at + 5] < 0:
            return MALFORMED, record, 0
        application, task, thread, time = fields[at + 2] - 1, fields[at + 3] - 1, fields[at + 4] - 1, fields[at + 5]
        if not 0 <= application < len(first_task) - 1:
            return UNDECLARED, record, 0
        if not 0 <= task < first_task[application + 1] - first_task[application]:
            return UNDECLARED, record, 0
        task += first_task[application]
        if not 0 <= thread < first_thread[task + 1] - first_thread[task]:
            return UNDECLARED, record, 0
        thread += first_thread[task]
        latest = threads[thread, LATEST]

        if fields[at] == 1:
            if fields[at + 7] == RUNNING and fields[at + 6] > time:
                if time < threads[thread, READ_AT] or (latest >= 0 and time < bursts[latest, BEGIN]):
                    return UNSORTED, record, 0
                row = used[BURSTS]
                used[BURSTS] += 1
                bursts[row, THREAD], bursts[row, SITE] = thread, 0
                bursts[row, BEGIN], bursts[row, END] = time, fields[at + 6]
                threads[thread, PREVIOUS], threads[thread, LATEST] = latest, row
                for column in range(0 if as_readings else values.shape[1]):
                    values[row, column] = np.nan
            continue

        burst = latest
        if burst >= 0 and time <= bursts[burst, BEGIN]:
            burst = threads[thread, PREVIOUS]
            if burst >= 0 and time <= bursts[burst, BEGIN]:
                return UNSORTED, record, 0
        if burst >= 0 and time > bursts[burst, END]:
            burst = -1
        site, communicator, has_readings = threads[thread, REGION], -1, False
        for pair in range(at + 6, stop, 2):
            event_type = fields[pair]
            if is_counter(event_type):
                has_readings = True
                if slot_type[slot_of(slot_type, event_type)] == 0:
                    return NEW_COUNTER, record, event_type
            elif event_type == CALLER_LINE and fields[pair + 1] > 0:
                site = 2 * fields[pair + 1]
            elif event_type == COMMUNICATOR:
                communicator = fields[pair + 1]
        if burst >= 0 and site:
            bursts[burst, SITE] = site

        row = -1 if as_readings else burst
        switched = False
        for pair in range(at + 6, stop, 2):
            event_type, value = fields[pair], fields[pair + 1]
            if is_counter(event_type):
                column = slot_column[slot_of(slot_type, event_type)]
                if not 0 <= value < ceiling:
                    impossible[column] += 1
                    continue
                if switched and value == 0:
                    continue
                if as_readings and (row < 0 or not np.isnan(values[row, column])):
                    row = used[READINGS]
                    used[READINGS] += 1
                    readings[row, THREAD], readings[row, SITE] = thread, site
                    for other in range(values.shape[1]):
                        values[row, other] = np.nan
                if row >= 0:
                    values[row, column] = value if np.isnan(values[row, column]) else values[row, column] + value
            elif event_type == SET_CHANGE:
                # The zeros that announce a later set are markers; those of the first are true counts since the start.
                switched = threads[thread, READ_AT] >= 0 or (pair > at + 6 and is_counter(fields[pair - 2]))
            elif event_type == REGION_LINE:
                threads[thread, REGION] = 2 * value + 1 if value > 0 else 0
            elif event_type == PARALLEL_REGION or (event_type == COLLECTIVE and value != 0):
                mark = used[MARKS]
                used[MARKS] += 1
                marks[mark, THREAD], marks[mark, MARK_TYPE], marks[mark, MARK_TIME] = thread, event_type, time
                marks[mark, MARK_VALUE] = value if event_type == PARALLEL_REGION else communicator
        if has_readings:
            used[READINGS_SEEN] += 1
            threads[thread, READ_AT] = max(time, threads[thread, READ_AT])
    return DONE, len(starts) - 1, 0


@kernel
def by_thread(thread: Ints, offsets: Ints, rows: Array, columns: Array) -> None:
    """Copy rows in file order into columns in which each thread's samples are together."""
    free = offsets[:-1].copy()
    for row in range(len(thread)):
        place = free[thread[row]]
        free[thread[row]] += 1
        for column in range(len(columns)):
            columns[column, place] = rows[row, column]
