"""The growing arrays that the record kernel fills, and the errors that it finds."""

from bisect import bisect_left
from pathlib import Path

import numpy as np

from hpcsift.core.arrays import Array, Ints
from hpcsift.core.compute import memory
from hpcsift.core.compute.kernel import stand_ins_work
from hpcsift.core.errors import InputError
from hpcsift.threads.measurements import MAX_COUNTERS
from hpcsift.threads.readers.paraver import ordinary, records
from hpcsift.threads.readers.paraver.folding import Folds
from hpcsift.threads.readers.paraver.header import Header
from hpcsift.threads.readers.paraver.stretches import Plan
from hpcsift.threads.readers.paraver.tokens import Tokens

# Wrapped and garbled readings are at least this large. Real ones reach it only in a trace of hours.
_IMPOSSIBLE = 2**44
# No counter, not even of a memory controller's bytes, counts faster than this.
_MOST_PER_SECOND = 1e12
_LARGE_BYTES = 32 * 2**20
# What a mark costs, with the arrays that sort it at the end.
_MARK_BYTES = 128
# The store is copied into columns, and has spare room and a ledger beside it.
_COPIES = 3
# The store is weighed at line numbers that are fixed in advance, so that what is kept does not depend on the blocks.
_BYTES_PER_LINE_BETWEEN_CHECKS = 2**15

_PROBLEMS = {
    records.MALFORMED: "this record has too few fields, a type with no value, or an impossible time.",
    records.UNDECLARED: "this record names a thread that the header does not declare.",
    records.UNSORTED: "this record is earlier than one above it. Sort the trace by time, as Paraver needs it too.",
}


class Collector:
    """Past `memory` bytes, the store is folded to half of that. With a plan it only takes the time.

    `hosts` has the host thread of each GPU stream, and -1 for other threads.
    """

    def __init__(
        self, header: Header, path: Path, as_readings: bool, memory: float, plan: Plan | None, hosts: Ints
    ) -> None:
        self.header = header
        self.as_readings = as_readings
        self.types: list[int] = []
        self.communicators: dict[int, int] = {}
        self.folds: Folds | None = None
        self._path, self._plan = path, plan
        self._memory = self._allowed = memory
        self._check_at = self._check_every = max(64, int(memory // _BYTES_PER_LINE_BETWEEN_CHECKS))
        self._line = 1
        self._ceiling = int(min(2.0**62, max(_IMPOSSIBLE, header.end * header.tick_s * _MOST_PER_SECOND)))
        self.store = records.Store(
            bursts=np.empty((0, 4), np.int64),
            readings=np.empty((0, 3), np.int64),
            values=np.empty((0, 0)),
            marks=np.empty((0, 5), np.int64),
            threads=np.tile(np.array([-1, -1, -1, 0, -1, 0]), (header.first_thread[-1], 1)),
            used=np.zeros(7, np.int64),
            slot_type=np.zeros(records.SLOTS, np.int64),
            slot_column=np.zeros(records.SLOTS, np.int64),
            impossible=np.zeros(MAX_COUNTERS, np.int64),
        )
        self.store.threads[:, records.HOST] = hosts
        self.store.used[records.STREAMS] = np.count_nonzero(hosts >= 0)
        if self.store.used[records.STREAMS]:
            self.types.append(records.GPU_EVENTS_START)
            self.store = self.store._replace(values=np.empty((0, 1)))

    @property
    def sample_count(self) -> int:
        return int(self.store.used[records.READINGS if self.as_readings else records.BURSTS])

    @property
    def burst_count(self) -> int:
        """Kept or not."""
        return int(self.store.used[records.BURSTS]) + (self.folds.dropped_bursts if self.folds else 0)

    def add(self, tokens: Tokens) -> None:
        self._make_room(len(tokens.lines), int(tokens.starts[-1]) // 2)
        record = 0
        while self._check_at < self._line + tokens.line_count:
            record = self._absorb(tokens, record, bisect_left(tokens.lines, self._check_at - self._line))
            self._check_at += self._check_every
            what = f"the samples of {len(self.store.threads):,} threads and {len(self.types)} counters"
            memory.check(_COPIES * self._bytes_held(), what, self._path)
            if self._bytes_held() > self._allowed:
                self._fold(last=False)
        self._absorb(tokens, record, len(tokens.lines))
        if tokens.bad_line >= 0:
            problem = "this is not a Paraver record, which is whole numbers between colons."
            raise InputError(problem, self._path, self._line + tokens.bad_line)
        self._line += tokens.line_count

    def expect(self, growth: float) -> None:
        """Make room for so many times the bursts so far. Growing by steps would copy them to fresh pages each time."""
        if self.as_readings or memory.cap():
            return
        store = self.store
        used = int(store.used[records.BURSTS])
        more = int(min(growth * used, self._memory / (8 * (4 + len(self.types)))))
        self.store = store._replace(
            bursts=_with_room(store.bursts, used, more, spare=1), values=_with_room(store.values, used, more, spare=1)
        )

    def finish(self) -> None:
        if self.folds or self._plan:
            self._fold(last=True)
            for rows, used in (
                (self.store.bursts, self.store.used[records.BURSTS]),
                (self.store.readings, self.store.used[records.READINGS]),
                (self.store.marks, 0),
                (self.store.values, self.sample_count),
            ):
                rows.resize((used, rows.shape[1]), refcheck=False)

    def _absorb(self, tokens: Tokens, record: int, stop: int) -> int:
        if stand_ins_work() and self._absorb_ordinary(tokens, record, stop):
            return stop
        while True:
            status, record, event_type = records.absorb(
                self.store,
                tokens.fields.view(np.int64),
                tokens.starts[: stop + 1],
                record,
                self.header.first_task,
                self.header.first_thread,
                self.as_readings,
                self._ceiling,
            )
            if status == records.DONE:
                return stop
            line = self._line + int(tokens.lines[record])
            if status != records.NEW_COUNTER:
                raise InputError(_PROBLEMS[status], self._path, line)
            if len(self.types) == MAX_COUNTERS:
                raise InputError(f"the trace has more than {MAX_COUNTERS} counters, the limit.", self._path, line)
            self._add_counter(event_type)

    def _absorb_ordinary(self, tokens: Tokens, record: int, stop: int) -> bool:
        """Without kernels. False if these records need them, and then none has been added."""
        if self.as_readings or self.store.used[records.STREAMS]:
            return False
        starts = tokens.starts[record : stop + 1]
        block = ordinary.parse(tokens.fields.view(np.int64), starts, self.header, self._ceiling)
        if block is None:
            return False
        new_counters = block.new_counters(self.types)
        if len(self.types) + len(new_counters) > MAX_COUNTERS:
            return False
        for event_type in new_counters:
            self._add_counter(event_type)
        return ordinary.absorb(self.store, block, self.types)

    def _bytes_held(self) -> int:
        used = self.store.used.tolist()
        bursts, readings, marks = used[records.BURSTS], used[records.READINGS], used[records.MARKS]
        return int(8 * (4 * bursts + 3 * readings + self.sample_count * len(self.types)) + _MARK_BYTES * marks)

    def _fold(self, last: bool) -> None:
        self.folds = self.folds or Folds(self.store, self.header, self.communicators, self._plan)
        self.folds.fold(self.store, self.as_readings, int(self._memory / 2 / (8 * (4 + len(self.types)))), last)
        self._allowed = self._bytes_held() + self._memory / 4

    @property
    def next_line(self) -> int:
        return self._line

    def _make_room(self, record_count: int, pair_count: int) -> None:
        store = self.store
        self.store = store._replace(
            bursts=_with_room(store.bursts, store.used[records.BURSTS], record_count),
            marks=_with_room(store.marks, store.used[records.MARKS], pair_count),
            readings=_with_room(store.readings, store.used[records.READINGS], pair_count * self.as_readings),
            values=_with_room(store.values, self.sample_count, pair_count if self.as_readings else record_count),
        )

    def _add_counter(self, event_type: int) -> None:
        slot = records.slot_of(self.store.slot_type, event_type)
        self.store.slot_type[slot], self.store.slot_column[slot] = event_type, len(self.types)
        self.types.append(event_type)
        values = np.empty((len(self.store.values), len(self.types)))
        values[: self.sample_count, :-1] = self.store.values[: self.sample_count]
        values[: self.sample_count, -1] = np.nan
        self.store = self.store._replace(values=values)


def _with_room(rows: Array, used: int, more: int, spare: int = 4) -> Array:
    """A new array comes on huge pages, which is faster. A large one grows in place, so the peak stays near its size."""
    if (count := used + more) <= len(rows):
        return rows
    if rows.nbytes > _LARGE_BYTES:
        rows.resize((count + count // 8, rows.shape[1]), refcheck=False)
        return rows
    grown = np.empty((spare * count, rows.shape[1]), rows.dtype)
    grown[:used] = rows[:used]
    return grown
