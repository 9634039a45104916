"""The latest times of each candidate."""

from collections.abc import Sequence

import numpy as np

from hpcsift.core.arrays import Floats, Ints

# Runs of calls, each a candidate and a count.
Plan = Sequence[tuple[int, int]]
# Older times are dropped, so that memory does not grow with the length of a job.
KEPT_CALLS = 2000
# A table grows by at least this many calls, so that the first few do not each copy it.
_LEAST_GROWTH = 16


class Logbook:
    """A candidate's very first call is a warm-up, and is not kept."""

    def __init__(self, candidates: int, rows: int) -> None:
        self.candidates = candidates
        self.calls = 0
        self.seconds = 0.0
        # For each candidate: all its calls, and those of the kept ones that still describe it.
        self.counts = [0] * candidates
        self.fresh = [0] * candidates
        # Each table has a column for each call, a row of times for each rank, and a last row of the calls' numbers.
        self._tables: list[Floats] = [np.empty((rows + 1, 0))] * candidates
        self._used_columns = [0] * candidates

    def note(self, plan: Plan, times: Floats) -> None:
        """Enter the times of a plan's calls. They are [row, call], and may end before the plan does."""
        start = 0
        for candidate, planned in plan:
            end = min(start + planned, times.shape[1])
            after_warm_up = start if self.counts[candidate] else start + 1
            first_kept = max(after_warm_up, end - KEPT_CALLS)
            if first_kept < end:
                self._append(candidate, times[:, first_kept:end], self.calls + first_kept)
            self.counts[candidate] += end - start
            start = end
        self.calls += start
        self.seconds += float(times[0].sum())

    def latest(self, candidate: int, count: int | None = None) -> Floats:
        """The candidate's last `count` fresh times, or all of them, as [row, call]."""
        end = self._used_columns[candidate]
        fresh = self.fresh[candidate]
        start = end - min(fresh, count or fresh)
        return self._tables[candidate][:-1, start:end]

    def everything(self, candidate: int) -> tuple[Floats, Ints]:
        """The kept times, fresh or not, and each call's number."""
        kept = self._kept(candidate)
        return kept[:-1], kept[-1].astype(np.int64)

    def _kept(self, candidate: int) -> Floats:
        end = self._used_columns[candidate]
        return self._tables[candidate][:, max(0, end - KEPT_CALLS) : end]

    def _append(self, candidate: int, times: Floats, first_number: int) -> None:
        count = times.shape[1]
        table = self._tables[candidate]
        start = self._used_columns[candidate]
        if start + count > table.shape[1]:
            # The oldest times are dropped and the table at least doubles, so that copying stays rare.
            kept = self._kept(candidate)
            rows, start = kept.shape
            room = np.empty((rows, max(start, count, _LEAST_GROWTH)))
            table = self._tables[candidate] = np.hstack([kept, room])
        end = start + count
        table[:-1, start:end] = times
        table[-1, start:end] = np.arange(first_number, first_number + count)
        self._used_columns[candidate] = end
        self.fresh[candidate] = min(self.fresh[candidate] + count, KEPT_CALLS)
