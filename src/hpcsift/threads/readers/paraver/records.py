"""The kernel that turns records into samples.

A burst is an interval in state 1, and owns the readings with begin < t <= end. A trace is sorted by time, but the
state that starts at t may stand before the event at t, so a reading belongs to one of its thread's last two bursts.
"""

from typing import Any, NamedTuple

import numpy as np

from hpcsift.core.arrays import Array, Floats, Ints
from hpcsift.core.compute.bits import prefetch
from hpcsift.core.compute.kernel import inlined, interpretable, kernel, stand_in
from hpcsift.threads.measurements import offsets_of

RUNNING = 1
SET_CHANGE = 41999999
COLLECTIVE = 50000002
COMMUNICATOR = 50100004
PARALLEL_REGION = 60000001
REGION_LINE = 60000118
CALLER_LINE = 80000001
# Extrae's events of CUDA, HIP and OpenCL lie between these.
GPU_EVENTS_START = 63000000
GPU_EVENTS_STOP = 65000000
# Where streams have hosts, the first column of the values is the ticks of their kernels.
GPU_COLUMN = 0

# Why `absorb` stopped.
DONE, NEW_COUNTER, MALFORMED, UNDECLARED, UNSORTED = range(5)
# Columns of Store.bursts, .readings, .marks and .threads; entries of Store.used.
THREAD, SITE, BEGIN, END = range(4)
MARK_TYPE, MARK_TIME, MARK_VALUE, MARK_AFTER = 1, 2, 3, 4  # the last is the number of bursts before it
LATEST, PREVIOUS, READ_AT, REGION = range(4)
HOST = 4  # of a GPU stream, the thread whose samples get its kernels; else -1
LOST = 5  # the records of its samples that held an impossible value
BURSTS, READINGS, MARKS, COUNTERS, READINGS_SEEN, GPU_EVENTS, STREAMS = range(7)
# Slots of the hash table from event type to column; a power of two, well above the limit on counters.
SLOTS = 4096
# Rows that are on their way from memory while one is copied.
_AHEAD = 24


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


def are_counters(event_types: Any) -> Any:
    """Types 42, 44, 46 and 48 million and up. The odd millions between them are their absolute twins."""
    in_even_million = np.uint32(event_types) // np.uint32(1_000_000) & 1 == 0
    return (event_types >= 42_000_000) & (event_types < 49_000_000) & in_even_million


def enter_barriers(calls: Any) -> Any:
    """Whether these values of COLLECTIVE start a call in which a rank may wait for all others.

    The values are those of Extrae's MPI_EventEncoding.h, where 0 ends a call.
    """
    is_blocking = ((calls < 154) | (calls > 167)) & (calls != 169) & (calls != 171) & (calls != 215)
    is_beyond_neighbours = (calls < 174) | (calls > 183)
    return (calls != 0) & is_blocking & is_beyond_neighbours


# The same for one number, in a kernel.
is_counter = inlined(are_counters)
enters_barrier = inlined(enter_barriers)


@interpretable
@kernel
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
        at, stop = np.uint32(starts[record]), np.uint32(starts[record + 1])
        if fields[at] > 2:
            continue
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
                if not used[STREAMS]:
                    continue
                # A kernel counts in its host's latest burst, or as a reading of its own.
                host = threads[thread, HOST]
                if host < 0:
                    if not as_readings:
                        values[row, GPU_COLUMN] = 0
                elif as_readings:
                    row = used[READINGS]
                    used[READINGS] += 1
                    readings[row, THREAD], readings[row, SITE], readings[row, BEGIN] = host, 0, time
                    for column in range(values.shape[1]):
                        values[row, column] = np.nan
                    values[row, GPU_COLUMN] = fields[at + 6] - time
                elif threads[host, LATEST] >= 0:
                    values[threads[host, LATEST], GPU_COLUMN] += fields[at + 6] - time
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
            event_type, value = fields[np.uint64(pair)], fields[np.uint64(pair + 1)]
            if slot_type[np.uint64(event_type & (SLOTS - 1))] == event_type != 0:
                has_readings = True
            elif is_counter(event_type):
                has_readings = True
                if slot_type[slot_of(slot_type, event_type)] == 0:
                    return NEW_COUNTER, record, event_type
            elif event_type == CALLER_LINE and value > 0:
                site = 2 * value
            elif event_type == COMMUNICATOR:
                communicator = value
            elif GPU_EVENTS_START <= event_type < GPU_EVENTS_STOP:
                used[GPU_EVENTS] = True
        if burst >= 0 and site:
            bursts[burst, SITE] = site

        row = -1 if as_readings else burst
        switched = lost = False
        for pair in range(at + 6, stop, 2):
            event_type, value = fields[np.uint64(pair)], fields[np.uint64(pair + 1)]
            slot = np.uint64(event_type & (SLOTS - 1))
            is_in_its_slot = slot_type[slot] == event_type != 0
            if is_in_its_slot or is_counter(event_type):
                if not is_in_its_slot:
                    slot = np.uint64(slot_of(slot_type, event_type))
                counter = np.uint64(slot_column[slot])
                if not 0 <= value < ceiling:
                    impossible[counter] += 1
                    lost = as_readings or burst >= 0
                    continue
                if (switched and value == 0) or (row < 0 and not as_readings):
                    continue
                if as_readings and (row < 0 or not np.isnan(values[row, counter])):
                    row = used[READINGS]
                    used[READINGS] += 1
                    readings[row, THREAD], readings[row, SITE], readings[row, BEGIN] = thread, site, time
                    for other in range(values.shape[1]):
                        values[row, other] = np.nan
                held = values[np.uint64(row), counter]
                values[np.uint64(row), counter] = value if np.isnan(held) else held + value
            elif event_type == SET_CHANGE:
                # The zeros that announce a later set are markers; those of the first are true counts since the start.
                switched = bool(threads[thread, READ_AT] >= 0) or (bool(pair > at + 6) and is_counter(fields[pair - 2]))
            elif event_type == REGION_LINE:
                threads[thread, REGION] = 2 * value + 1 if value > 0 else 0
            elif event_type == PARALLEL_REGION or (event_type == COLLECTIVE and enters_barrier(value)):
                mark = used[MARKS]
                used[MARKS] += 1
                marks[mark, THREAD], marks[mark, MARK_TYPE], marks[mark, MARK_TIME] = thread, event_type, time
                marks[mark, MARK_VALUE] = value if event_type == PARALLEL_REGION else communicator
                marks[mark, MARK_AFTER] = used[BURSTS]
        if lost:
            threads[thread, LOST] += 1
        if has_readings:
            used[READINGS_SEEN] += 1
            threads[thread, READ_AT] = max(time, threads[thread, READ_AT])
    return DONE, len(starts) - 1, 0


def _by_thread_in_numpy(rows: Ints, threads: int) -> tuple[Ints, Ints]:
    return np.argsort(rows[:, THREAD], kind="stable"), offsets_of(np.bincount(rows[:, THREAD], minlength=threads))


@stand_in(_by_thread_in_numpy)
@kernel
def by_thread(rows: Ints, threads: int) -> tuple[Ints, Ints]:
    """The order in which each thread's rows are together, and where each thread starts in it."""
    offsets, order = np.zeros(threads + 2, np.int64), np.empty(len(rows), np.int64)
    for row in range(len(rows)):
        offsets[rows[row, THREAD] + 2] += 1
    offsets = np.cumsum(offsets)
    for row in range(len(rows)):
        order[offsets[rows[row, THREAD] + 1]] = row
        offsets[rows[row, THREAD] + 1] += 1
    return order, offsets[:-1]


def _gather_in_numpy(rows: Array, order: Ints, start: int, stop: int, columns: Array) -> None:
    columns[:, start:stop] = rows[order[start:stop]].T


@stand_in(_gather_in_numpy)
@kernel
def gather(rows: Array, order: Ints, start: int, stop: int, columns: Array) -> None:
    """Copy a stretch of the rows, in that order, into columns."""
    for place in range(np.uint64(start), np.uint64(stop)):
        row = np.uint64(order[place])
        prefetch(rows, order[min(int(np.int64(place)) + _AHEAD, stop - 1)] * (rows.strides[0] // rows.itemsize))
        for column in range(len(columns)):
            columns[column, place] = rows[row, column]
