"""The latest times of each candidate."""

from collections.abc import Sequence

import numpy as np

from hpcsift.core.arrays import Floats, Ints

# Runs of calls, each a candidate and a count.
Plan = Sequence[tuple[int, int]]
KEPT_CALLS = 2000


class Logbook:
    """A candidate's very first call is a warm-up, and is not kept."""

    def __init__(self, candidates: int, rows: int) -> None:
        self.candidates = candidates
        self.calls = 0
        self.seconds = 0.0
        self.counts = [0] * candidates  # of all calls
        self.fresh = [0] * candidates  # of the kept calls that still describe the candidate
        # A row for each rank, and then one of the calls' numbers.
        self._kept: list[Floats] = [np.empty((rows + 1, 0))] * candidates
        self._used = [0] * candidates

    def note(self, plan: Plan, times: Floats) -> None:
        """`times` are [row, call], and may end before the plan does."""
        start = 0
        for candidate, planned in plan:
            end = min(start + planned, times.shape[1])
            first = max(start + (not self.counts[candidate]), end - KEPT_CALLS)
            if first < end:
                self._append(candidate, times[:, first:end], self.calls + first)
            self.counts[candidate] += end - start
            start = end
        self.calls += start
        self.seconds += float(times[0].sum())

    def _append(self, candidate: int, times: Floats, number: int) -> None:
        kept, used, count = self._kept[candidate], self._used[candidate], times.shape[1]
        if used + count > kept.shape[1]:
            staying = kept[:, max(0, used - KEPT_CALLS) : used]
            used = staying.shape[1]
            kept = self._kept[candidate] = np.hstack([staying, np.empty((len(kept), max(used, count, 16)))])
        kept[:-1, used : used + count], kept[-1, used : used + count] = times, np.arange(number, number + count)
        self._used[candidate] = used + count
        self.fresh[candidate] = min(self.fresh[candidate] + count, KEPT_CALLS)

    def latest(self, candidate: int, count: int | None = None) -> Floats:
        """[row, call]: so many of its fresh times, or all."""
        used, fresh = self._used[candidate], self.fresh[candidate]
        return self._kept[candidate][:-1, used - min(fresh, count or fresh) : used]

    def everything(self, candidate: int) -> tuple[Floats, Ints]:
        """The kept times, fresh or not, and each call's number."""
        kept = self._kept[candidate][:, max(0, self._used[candidate] - KEPT_CALLS) : self._used[candidate]]
        return kept[:-1], kept[-1].astype(np.int64)
