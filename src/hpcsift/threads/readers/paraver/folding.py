"""Making room in a store that has grown too large, and keeping what must stay exact."""

from collections.abc import Mapping

import numpy as np

from hpcsift.core.arrays import Array, Bools, Floats, Ints
from hpcsift.threads.readers.paraver import records, thinning
from hpcsift.threads.readers.paraver.header import Header
from hpcsift.threads.readers.paraver.records import Store
from hpcsift.threads.readers.paraver.stretches import Plan, Stretches

# Marks are sifted in parts, which keeps the temporary arrays small.
_MARKS_AT_ONCE = 2**18


def marks_that_count(marks: Ints, header: Header, communicators: Mapping[int, int]) -> Bools:
    """Those of a master's parallel regions, and of collectives over all ranks."""
    task = header.task_of_thread[marks[:, records.THREAD]]
    kind, value = marks[:, records.MARK_TYPE], marks[:, records.MARK_VALUE]
    names = np.array([*sorted(communicators), 2**63 - 1])
    which = np.searchsorted(names, value)
    members = np.where(
        names[which] == value, np.array([communicators.get(name, -1) for name in names.tolist()])[which], -1
    )
    ranks = np.repeat(np.diff(header.first_task), np.diff(header.first_task))[task]
    by_master = marks[:, records.THREAD] == header.first_thread[task]
    counting: Bools = np.where(kind == records.COLLECTIVE, (members == ranks) | (members < 0), by_master)
    return counting


class Folds:
    """With a plan, only the time is wanted, and no sample is kept."""

    def __init__(self, store: Store, header: Header, communicators: Mapping[int, int], plan: Plan | None) -> None:
        self.ledger = None if plan else thinning.new_ledger(header, store.values.shape[1])
        self.dropped_bursts = 0
        self._header, self._communicators = header, communicators
        self._keys: Array = np.empty(0, np.float32)
        self._bursts_timed = 0
        if plan is None:
            trial = Stretches(header)
            self._time(trial, store)
            plan = trial.plan_for(store.threads[:, records.READ_AT] >= 0, finished=False)
        self.stretches = Stretches(header, plan)

    def fold(self, store: Store, as_readings: bool, most_samples: int, last: bool) -> None:
        used = store.used
        bursts = int(used[records.BURSTS])
        self._time(self.stretches, store)
        used[records.MARKS] = 0
        if self.ledger is None:
            used[records.BURSTS] = _keep_open_bursts(store, store.values)
        elif as_readings:
            used[records.BURSTS] = _keep_open_bursts(store, store.values[:0, :0].copy())
            used[records.READINGS] = self._thin(store.readings[: used[records.READINGS]], store, most_samples, True)
        else:
            used[records.BURSTS] = self._thin(store.bursts[:bursts], store, most_samples, last)
        self._bursts_timed = int(used[records.BURSTS])
        self.dropped_bursts += bursts - self._bursts_timed

    def _time(self, stretches: Stretches, store: Store) -> None:
        marks, first = store.marks[: store.used[records.MARKS]], self._bursts_timed
        for start in range(0, len(marks), _MARKS_AT_ONCE):
            part = marks[start : start + _MARKS_AT_ONCE]
            stop = int(part[-1, records.MARK_AFTER])
            stretches.add(store.bursts[:stop], first, part[marks_that_count(part, self._header, self._communicators)])
            first = stop
        stretches.add(store.bursts[: store.used[records.BURSTS]], first, marks[:0])

    def _thin(self, rows: Ints, store: Store, most_samples: int, closing: bool) -> int:
        assert self.ledger is not None
        self.ledger = ledger = self.ledger.with_counters(store.values.shape[1])
        keys = np.concatenate([self._keys, np.full(len(rows) - len(self._keys), thinning.OPEN, np.float32)])
        thinning.enter(ledger, rows, store.values, keys, store.threads, closing, self._header.end)
        bounds = thinning.quota_of(ledger.samples, most_samples) / np.maximum(ledger.samples, 1)
        self._keys = keys[: thinning.compact(rows, store.values, keys, bounds, store.threads)].copy()
        return len(self._keys)


def _keep_open_bursts(store: Store, values: Floats) -> int:
    keys = np.ones(store.used[records.BURSTS], np.float32)
    rows = store.threads[:, [records.LATEST, records.PREVIOUS]]
    keys[rows[rows >= 0]] = thinning.OPEN
    return thinning.compact(store.bursts, values, keys, np.zeros(len(store.threads)), store.threads)
