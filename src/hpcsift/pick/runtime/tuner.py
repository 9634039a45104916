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
from hpcsift.pick.runtime import planning
from hpcsift.pick.runtime.history import Key
from hpcsift.pick.runtime.logbook import KEPT_CALLS, Logbook, Plan
from hpcsift.pick.runtime.ranks import Ranks
from hpcsift.pick.runtime.searches import SEARCHES, Search
from hpcsift.pick.runtime.watching import Standing

if TYPE_CHECKING:
    from hpcsift.pick.result import PickResult

Function = Callable[..., Any]
Attributes = Mapping[str, Mapping[str, Hashable]]

# Far above real use: each candidate needs three calls before the first decision.
MAX_CANDIDATES = 10_000
# A spreadsheet takes a cell that starts with one of these for a formula.
_FORMULA_STARTS = ("=", "+", "-", "@")


class Tuner:
    """Finds the fastest of several functions while they do their work. Each call runs exactly one of them.

    Args:
        candidates: The functions by name. They take the same arguments and do the same work.
        comm: An mpi4py communicator. All its ranks then make the tuner together, call it equally often, and run the
            same candidate in each call.
        search: "race" gives each candidate calls in proportion to its chance of being the best. "brute" times all
            equally and decides once. "attributes" fixes one attribute after another.
        samples: How often "brute" and "attributes" time a candidate.
        method: How "brute" and "attributes" turn times into a cost, as in `hpcsift.pick.analyze`.
        attributes: For the search "attributes", each candidate's values, as {name: {attribute: value}}.
        monitor: Whether to search again when the winner slows down or a loser speeds up.
        history: A JSON file in which the winner is kept, so that the next job starts from it.
        problem: What the winner depends on, such as a size. Its `str` must match for the history to be used.
        clock: A function that gives the time in seconds, in place of `time.perf_counter`.
        seed: The seed for the order of the calls and for a race's draws.
    """

    def __init__(
        self,
        candidates: Mapping[str, Function],
        comm: Any = None,
        *,
        search: str = "race",
        samples: int = 50,
        method: str = "auto",
        attributes: Attributes | None = None,
        monitor: bool = True,
        history: str | os.PathLike[str] | None = None,
        problem: object = "",
        clock: Callable[[], float] | None = None,
        seed: int = 0,
    ) -> None:
        self._ranks = Ranks(comm)
        self._clock = clock or time.perf_counter
        names = self._ranks.agreed("candidates", lambda: _checked(candidates, search, samples, method, attributes))
        self._names = names
        self._functions = [candidates[name] for name in names]

        self._book = Logbook(len(names), self._ranks.rows)
        self._standing = Standing([math.inf] * len(names))
        values = [attributes[name] for name in names] if attributes else []
        state = Search(self._book, self._standing, generator(seed), self._clock, samples, method, values, monitor)
        history_path = None if history is None else Path(history)
        key = Key.here(str(problem), names, self._ranks.size)
        self._plans = planning.plans(SEARCHES[search], state, history_path, key)

        # The present plan, the functions that it has yet to call, and the times of those that it has called.
        self._plan: Plan = []
        self._queue: Iterator[Function] = iter(())
        self._times: list[float] = []
        self._note_time: Callable[[float], object] = self._times.append
        # Only rank 0 keeps its standing up to date. These two reach all ranks with each plan.
        self._winner: int | None = None
        self._settled = False
        self._start_plan()

    def __call__(self, /, *arguments: Any, **keywords: Any) -> Any:
        """Run one candidate, once, and time it.

        Args:
            arguments: The candidate's positional arguments.
            keywords: The candidate's keyword arguments.

        Returns:
            What the candidate returns.
        """
        function = next(self._queue, None) or self._first_of_next_plan()
        started = self._clock()
        try:
            value = function(*arguments, **keywords)
        except BaseException:
            self._failed(function)
            raise
        self._note_time(self._clock() - started)
        return value

    @contextmanager
    def region(self) -> Iterator[None]:
        """Time a `with` block in place of the calls in it, which all run one candidate.

        Use it where a call starts work that overlaps with what follows.
        """
        function = next(self._queue, None) or self._first_of_next_plan()
        outside = self._queue, self._note_time
        started = self._clock()
        self._queue = itertools.repeat(function)
        self._note_time = _discard
        try:
            yield
        except BaseException:
            self._queue, self._note_time = outside
            self._failed(function)
            raise
        self._queue, self._note_time = outside
        self._note_time(self._clock() - started)

    @property
    def winner(self) -> str | None:
        """The best so far, or None before the first decision. It is the same on all ranks."""
        return None if self._winner is None else self._names[self._winner]

    @property
    def settled(self) -> bool:
        """Whether the search has ended. It starts again if the times change."""
        return self._settled

    @property
    def calls(self) -> dict[str, int]:
        """How often each candidate ran."""
        counts = self._book.counts.copy()
        not_in_book = len(self._times)
        for candidate, planned in self._plan:
            done = min(planned, not_in_book)
            counts[candidate] += done
            not_in_book -= done
        return dict(zip(self._names, counts, strict=True))

    def timings(self) -> Timings:
        """The latest times of each candidate. With ranks they end with the last finished plan, so no rank waits.

        Returns:
            The input of `hpcsift.pick.analyze`.
        """
        book = self._book
        if self._ranks.size == 1:
            book = copy.deepcopy(book)
            book.note(self._plan, np.array([self._times]))
        ranks = [str(self._ranks.first_rank_of(row)) for row in range(self._ranks.rows)]
        measured = []
        for candidate, name in enumerate(self._names):
            times, call_numbers = book.everything(candidate)
            if len(call_numbers):
                measured.append(Candidate(name, times.copy(), call_numbers.astype(float), ranks))
        if not measured:
            raise InputError("the tuner has no times yet: each candidate's first call is a warm-up.")
        return Timings(["the tuner"], [Group("all", measured)])

    def result(self) -> "PickResult":
        """Analyse the `timings`. This loads the libraries that tuning does without.

        Returns:
            The result of `hpcsift.pick.analyze`, with its page.
        """
        from hpcsift.pick.analysis import analyze

        return analyze(self.timings(), workers=1)

    def save_timings(self, path: str | os.PathLike[str]) -> None:
        """Write the `timings` as a table that `hpcsift pick` reads. Only rank 0 writes, and no rank waits for another.

        Args:
            path: The CSV file to write or replace. Its suffix is .csv, .txt or none.
        """
        if Path(path).suffix.lower() not in ("", ".csv", ".txt"):
            raise UsageError(f"cannot write {path}: the timings are saved as plain CSV, so end the name in .csv.")
        if self._ranks.rank != 0:
            return
        candidates = self.timings().groups[0].candidates
        with replacing_files(Path(path)) as (draft,), draft.open("w", newline="", encoding="utf-8") as file:
            table = csv.writer(file, lineterminator="\n")
            table.writerow(["candidate", "rank", "sequence", "time_s"])
            for candidate in candidates:
                table.writerows(_rows(candidate))

    def _failed(self, function: Function) -> None:
        """With one rank the caller may go on. The failed call has no time, so the candidate has the next one too."""
        name = self._names[self._functions.index(function)]
        self._ranks.abort(f"the candidate {name!r}")
        in_region = self._note_time is _discard
        if not in_region:
            self._queue = itertools.chain([function], self._queue)

    def _first_of_next_plan(self) -> Function:
        planned_calls = sum(count for _, count in self._plan)
        if len(self._times) < planned_calls:
            raise UsageError("a tuner cannot be called from its own candidates, or from two threads at once.")
        self._book.note(self._plan, self._ranks.times(self._times))
        self._times.clear()
        self._start_plan()
        return next(self._queue)

    def _start_plan(self) -> None:
        try:
            self._plan, self._winner, self._settled = self._ranks.from_first(self._decide)
        except Exception:
            self._ranks.abort("choosing a candidate")
            raise
        runs = [itertools.repeat(self._functions[candidate], count) for candidate, count in self._plan]
        self._queue = itertools.chain(*runs)

    def _decide(self) -> tuple[Plan, int | None, bool]:
        plan = next(self._plans)
        return plan, self._standing.winner, self._standing.settled


def _discard(seconds: float) -> None:
    """Inside a region the calls' own times do not count."""


def _rows(candidate: Candidate) -> Iterator[tuple[str, str, int, float]]:
    name = candidate.name
    if name.startswith(_FORMULA_STARTS):
        name = "'" + name
    call_numbers = np.asarray(candidate.when, int).tolist()
    for rank, times in zip(candidate.ranks, candidate.times.tolist(), strict=True):
        for number, seconds in zip(call_numbers, times, strict=True):
            yield name, rank, number, seconds


def _checked(
    candidates: Mapping[str, Function], search: str, samples: int, method: str, attributes: Attributes | None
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
    names = sorted(candidates)
    if (search == "attributes" or attributes) and not _describe_all_alike(attributes, names):
        raise UsageError("attributes must give every candidate a value for each of the same attributes.")
    return names


def _describe_all_alike(attributes: Attributes | None, names: list[str]) -> bool:
    if not attributes or not set(names) <= set(attributes):
        return False
    different_sets = {frozenset(attributes[name]) for name in names}
    return len(different_sets) == 1
