"""A callable that finds the fastest of several functions while it does their work."""

import copy
import csv
import itertools
import math
import os
import time
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hpcsift.core.compute.seeds import generator
from hpcsift.core.errors import InputError, UsageError, check_choice, check_range
from hpcsift.core.files.staging import replacing_files
from hpcsift.pick.estimates.methods import METHODS
from hpcsift.pick.measurements import Candidate, Group, Timings
from hpcsift.pick.runtime import history as past
from hpcsift.pick.runtime.logbook import KEPT_CALLS, Logbook, Plan
from hpcsift.pick.runtime.ranks import Ranks
from hpcsift.pick.runtime.searches import SEARCHES, Search
from hpcsift.pick.runtime.watching import Standing, hold

if TYPE_CHECKING:
    from hpcsift.pick.result import PickResult

MAX_CANDIDATES = 10_000


class Tuner:
    """Each call runs exactly one candidate and returns its value. With `comm`, all ranks make the same calls, and run
    the same candidate in each.

    `search` is `race`, `brute` or `attributes`. The last two time each candidate `samples` times and decide by
    `method`; `attributes` maps each name to the values of its attributes. With `monitor` the search starts again when
    the winner slows down. `history` is a file in which the winner for this `problem` is kept for the next job.
    """

    def __init__(
        self,
        candidates: Mapping[str, Callable[..., Any]],
        comm: Any = None,
        *,
        search: str = "race",
        samples: int = 50,
        method: str = "auto",
        attributes: Mapping[str, Mapping[str, Hashable]] | None = None,
        monitor: bool = True,
        history: str | os.PathLike[str] | None = None,
        problem: object = "",
        clock: Callable[[], float] | None = None,
        seed: int = 0,
    ) -> None:
        self._ranks, self._clock = Ranks(comm), clock or time.perf_counter
        self._names = self._ranks.agreed(
            "candidates", lambda: _checked(candidates, search, samples, method, attributes)
        )
        self._functions = [candidates[name] for name in self._names]
        self._book, self._standing = (
            Logbook(len(self._names), self._ranks.rows),
            Standing([math.inf] * len(self._names)),
        )
        self._history = None if history is None else Path(history)
        self._key = past.Key.here(str(problem), self._names, self._ranks.size)
        traits = [attributes[name] for name in self._names] if attributes else []
        searching = Search(self._book, self._standing, generator(seed), self._clock, samples, method, traits, monitor)
        self._plans = self._planning(SEARCHES[search], searching)
        self._plan: Plan = []
        self._times: list[float] = []
        self._note: Callable[[float], object] = self._times.append
        self._queue: Iterator[Callable[..., Any]] = iter(())
        self._choice: tuple[int | None, bool] = None, False
        self._replan()

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        function = next(self._queue, None) or self._after_plan()
        started = self._clock()
        try:
            value = function(*arguments, **keywords)
        except BaseException:
            self._failed(function)
            raise
        self._note(self._clock() - started)
        return value

    @contextmanager
    def region(self) -> Iterator[None]:
        """Time the whole block in place of the calls in it, which all run one candidate."""
        function = next(self._queue, None) or self._after_plan()
        outside, started = (self._queue, self._note), self._clock()
        self._queue, self._note = itertools.repeat(function), lambda _: None
        try:
            yield
        except BaseException:
            self._queue, self._note = outside
            self._failed(function)
            raise
        self._queue, self._note = outside
        self._note(self._clock() - started)

    @property
    def winner(self) -> str | None:
        """The best so far, or None before the first decision. It is the same on all ranks."""
        return None if self._choice[0] is None else self._names[self._choice[0]]

    @property
    def settled(self) -> bool:
        return self._choice[1]

    @property
    def calls(self) -> dict[str, int]:
        """How often each candidate ran."""
        planned = (candidate for candidate, count in self._plan for _ in range(count))
        counts = np.bincount(list(itertools.islice(planned, len(self._times))), minlength=len(self._names))
        return dict(zip(self._names, (counts + self._book.counts).tolist(), strict=True))

    def timings(self) -> Timings:
        """The latest times of each candidate. With ranks, up to when they last compared notes, so no rank waits."""
        book = self._book
        if self._ranks.size == 1:
            book = copy.deepcopy(book)
            book.note(self._plan, np.array([self._times]))
        ranks = [str(-(-row * self._ranks.size // self._ranks.rows)) for row in range(self._ranks.rows)]
        kept = {name: book.everything(at) for at, name in enumerate(self._names)}
        measured = [
            Candidate(name, times.copy(), when.astype(float), ranks)
            for name, (times, when) in kept.items()
            if len(when)
        ]
        if not measured:
            raise InputError("the tuner has no times yet: each candidate's first call is a warm-up.")
        return Timings(["the tuner"], [Group("all", measured)])

    def result(self) -> "PickResult":
        """The analysis of `timings`, with its page. This loads the libraries that tuning does without."""
        from hpcsift.pick.analysis import analyze

        return analyze(self.timings(), workers=1)

    def save_timings(self, path: str | os.PathLike[str]) -> None:
        """Write a CSV table that `hpcsift pick` reads. Only rank 0 writes, and no rank waits for another."""
        if Path(path).suffix.lower() not in ("", ".csv", ".txt"):
            raise UsageError(f"cannot write {path}: the timings are saved as plain CSV, so end the name in .csv.")
        if self._ranks.rank:
            return
        candidates = self.timings().groups[0].candidates
        with replacing_files(Path(path)) as (draft,), draft.open("w", newline="", encoding="utf-8") as file:
            table = csv.writer(file, lineterminator="\n")
            table.writerow(["candidate", "rank", "sequence", "time_s"])
            for one in candidates:
                name = "'" * one.name.startswith(tuple("=+-@")) + one.name
                numbers = np.asarray(one.when, int).tolist()
                for rank, times in zip(one.ranks, one.times.tolist(), strict=True):
                    table.writerows((name, rank, *pair) for pair in zip(numbers, times, strict=True))

    def _failed(self, function: Callable[..., Any]) -> None:
        """With one rank the caller may go on. The failed call has no time, so the candidate has the next one too."""
        self._ranks.abandon(f"the candidate {self._names[self._functions.index(function)]!r}")
        self._queue = itertools.chain([function], self._queue) if self._note == self._times.append else self._queue

    def _after_plan(self) -> Callable[..., Any]:
        if len(self._times) < sum(count for _, count in self._plan):
            raise UsageError("a tuner cannot be called from its own candidates, or from two threads at once.")
        self._book.note(self._plan, self._ranks.times(self._times))
        self._times.clear()
        self._replan()
        return next(self._queue)

    def _replan(self) -> None:
        try:
            self._plan, self._choice = self._ranks.from_first(
                lambda: (next(self._plans), (self._standing.winner, self._standing.settled))
            )
        except Exception:
            self._ranks.abandon("choosing a candidate")
            raise
        self._queue = itertools.chain(
            *(itertools.repeat(self._functions[candidate], count) for candidate, count in self._plan)
        )

    def _planning(self, search: Callable[[Search], Iterator[Plan]], searching: Search) -> Iterator[Plan]:
        """Runs on rank 0 alone."""
        standing, stored = self._standing, None
        if self._history and (entry := past.recall(self._history, self._key)):
            standing.costs = [entry.costs_s.get(name, math.inf) for name in self._names]
            standing.winner = stored = self._names.index(entry.winner)
            standing.settled, standing.usual[stored] = True, entry.costs_s[entry.winner]
            yield from hold(self._book, standing, watching=searching.monitor)
        while True:
            standing.settled = False
            for plan in search(searching):
                if (
                    self._history
                    and standing.winner not in (None, stored)
                    and (standing.settled or self._book.calls > KEPT_CALLS // 10)
                ):
                    stored = standing.winner
                    costs = {
                        name: cost for name, cost in zip(self._names, standing.costs, strict=True) if cost < math.inf
                    }
                    past.remember(self._history, past.Entry(self._key, self._names[stored or 0], costs))
                yield plan


def _checked(
    candidates: Mapping[str, Callable[..., Any]],
    search: str,
    samples: int,
    method: str,
    attributes: Mapping[str, Mapping[str, Hashable]] | None,
) -> list[str]:
    """The names, sorted, since ranks may have built their mappings in different orders."""
    if not isinstance(candidates, Mapping) or not all(map(callable, candidates.values())):
        raise UsageError("the candidates must be a mapping from names to functions.")
    for name in candidates:
        if not isinstance(name, str):
            raise UsageError(f"the names of the candidates must be strings: write {str(name)!r}, not {name!r}.")
    if not isinstance(samples, int | np.integer):
        raise UsageError(f"samples must be one whole number, not {samples!r}.")
    check_range("the number of candidates", len(candidates), 1, MAX_CANDIDATES)
    check_choice("search", search, SEARCHES)
    check_choice("method", method, METHODS)
    check_range("samples", samples, 1, KEPT_CALLS)
    if search == "race" and method != "auto":
        raise UsageError("a race decides by auto. Use search='brute' with another method.")
    if (search == "attributes" or attributes) and (
        not attributes
        or not set(candidates) <= set(attributes)
        or len({frozenset(attributes[name]) for name in candidates}) > 1
    ):
        raise UsageError("attributes must give every candidate a value for each of the same attributes.")
    return sorted(candidates)
