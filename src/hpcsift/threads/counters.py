"""What counters mean, and which of them to cluster on."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.core.compute.kernel import announce, kernel, stand_in
from hpcsift.core.errors import InputError, suggestion
from hpcsift.core.tables.columns import key_of, words_of
from hpcsift.core.words import listing
from hpcsift.threads.measurements import GPU_TIME, Run, rows_of, sums_in_order

IPC = "IPC"
# Whether the program's code decides a counter, or the machine that runs it.
Nature = Literal["work", "machine", "unknown"]

# The names that PAPI, perf and the vendors use, as `key_of` writes them. A last u, k or h is a modifier of perf.
_INSTRUCTIONS = re.compile(r"(papi)?(totins|(total)?instructions?(retired)?|instr?|ins|instretired(anyp?)?)[ukh]*")
_CYCLES = re.compile(r"(papi)?(totcyc|(total|cpu|unhaltedcore)?cycles?|cyc|cpuclkunhalted(threadp?|core)?)[ukh]*")
# These are checked in this order: a branch miss is the machine's, though a branch is the program's.
_MACHINE = re.compile(r"miss|cyc|stall|stl|[dit]cm$|ldm$|stm$|tlb|msp$|clock|clk|switch|migrat|cache|cas|freq")
_WORK = re.compile(r"ins|branch|flop|ops$|^fp|load|store")
# A counter measures time if one of the words of its name is among these.
_TIME_WORDS = frozenset(
    {"time", "t", "duration", "elapsed", "runtime", "walltime", "wtime", "cputime", "seconds", "secs", "sec"}
    | {"s", "ms", "us", "μs", "ns", "msec", "usec", "nsec"}
)
# Such a word makes the name that of a rate, as in bytes_per_s, or of a moment.
_NO_LENGTH_WORDS = frozenset({"per", "start", "begin", "end", "stop", "stamp"})
_WAITING = re.compile(r"wait|idle|sleep|barrier|sync|mpi|comm|reduce|recv|send")
# Where a table has several times, one with such a name is that of the thread's own work.
_BUSY = re.compile(r"busy|comput|work|useful|cpu|taskclock")
# The PMUs of cores: those of Intel's hybrid processors, of Arm's and of Apple's. Others count something else.
_CORE_PMU = r"(?P<pmu>cpu(?:_core|_atom|_lowpower)?|armv\d_\w+|apple_[a-z0-9]+_pmu)"
_EVENT_ON_PMU = (
    re.compile(rf"{_CORE_PMU}/(?P<event>[^/]+)/(?P<modifiers>[a-zA-Z]*)"),
    re.compile(rf"(?P<event>[^\s:]+):?(?P<modifiers>[a-zA-Z]*) \[{_CORE_PMU}\]"),
)
# This keeps the error of a thread finite where all of its samples lost a value.
_LEAST_KEPT_SHARE = 0.01
# What the stand-ins of the kernels take for the whole analysis of one measure.
_SECONDS_PER_SAMPLE = 6e-7
_SECONDS_PER_THREAD = 1e-3


@dataclass(frozen=True)
class Measure:
    """A counter, or the ratio of two."""

    name: str
    numerator: Floats
    denominator: Floats | None = None
    nature: Nature = "unknown"
    # In a run that keeps only some samples: the one or two counters whose sums over all of them give the totals.
    summed: tuple[str, ...] = ()

    @property
    def is_ratio(self) -> bool:
        return self.denominator is not None

    def values(self, rows: slice = slice(None)) -> Floats:
        """The samples. One is NaN where it lacks the counter, or where a ratio's denominator is zero."""
        if self.denominator is None:
            return self.numerator[rows]
        return _ratio(self.numerator[rows], self.denominator[rows])

    def totals(self, run: Run) -> Floats:
        """Each thread's sum, or its ratio of sums. It is NaN for a thread with no value."""
        if run.whole is not None and self.summed:
            counts = self.all_counts(run)
            numerator_sums = run.whole.sums[self.summed[0]]
            denominator_sums = run.whole.sums[self.summed[-1]]
        else:
            counts, numerator_sums, denominator_sums = self._sums(run)
        if self.is_ratio:
            return _ratio(numerator_sums, denominator_sums)
        return np.where(counts > 0, numerator_sums, np.nan)

    def kept_shares(self, run: Run) -> Floats:
        """The share of each thread's values that was not lost, against the thread that lost least.

        A share that every thread has lost, as where counters take turns, sets none apart. A ratio is not affected.
        """
        if self.name not in run.lost_shares or self.is_ratio:
            return np.ones(len(run.threads))
        shares = np.maximum(1 - run.lost_shares[self.name], _LEAST_KEPT_SHARE)
        return np.asarray(shares / shares.max())

    def counts(self, run: Run) -> Ints:
        """How many of each thread's kept samples have a value."""
        counts, _, _ = self._sums(run)
        return counts

    def all_counts(self, run: Run) -> Ints:
        """How many of each thread's samples have a value, kept or not."""
        if run.whole is None:
            return self.counts(run)
        if self.summed:
            return run.whole.counts[self.summed[0]]
        share_with_value = self.counts(run) / np.maximum(np.diff(run.offsets), 1)
        return np.asarray(np.rint(share_with_value * run.whole.samples), np.int64)

    def _sums(self, run: Run) -> tuple[Ints, Floats, Floats]:
        denominator = np.empty(0) if self.denominator is None else self.denominator
        return _sums_by_thread(self.numerator, denominator, run.offsets)


@dataclass(frozen=True)
class Threads:
    """Some threads of a run, seen in some measures."""

    run: Run
    measures: Sequence[Measure]
    rows: Ints  # indices into run.threads
    left_out: Sequence[str] = ()  # threads of the input that lack a measure, and so are not in `run`

    def __getitem__(self, part: slice | Ints) -> "Threads":
        return replace(self, rows=self.rows[part])

    @property
    def names(self) -> list[str]:
        return [self.run.threads[row] for row in self.rows.tolist()]

    def samples(self, measure_index: int) -> list[Floats]:
        """Each thread's values of one measure, without the missing ones."""
        measure = self.measures[measure_index]
        samples = []
        for row in self.rows:
            values = measure.values(rows_of(self.run.offsets, row))
            samples.append(values[~np.isnan(values)])
        return samples


def select(run: Run, names: Sequence[str]) -> Threads:
    """The measures to cluster on, and all threads that have them."""
    measures = _choose_measures(run, names)
    announce(len(measures) * (_SECONDS_PER_SAMPLE * run.offsets[-1] + _SECONDS_PER_THREAD * len(run.threads)))
    has_all = np.ones(len(run.threads), bool)
    for measure in measures:
        has_all &= measure.counts(run) > 0
    if not has_all.any():
        wanted = listing([measure.name for measure in measures])
        raise InputError(f"no thread has {run.sample_kind} with {wanted}. Choose others with --counter.", run.origin)
    left_out = [run.threads[thread] for thread in np.flatnonzero(~has_all).tolist()]
    if left_out:
        run = run.only(has_all)
        measures = [_measure_named(run, measure.name) for measure in measures]
    return Threads(run, measures, np.arange(len(run.threads)), left_out)


def every_measure(run: Run) -> list[Measure]:
    """Instructions, cycles and IPC first, then the other counters."""
    first = [name for name in (instructions(run), cycles(run)) if name]
    if len(first) == 2:
        first.append(_find_counter(run, IPC) or IPC)
    names = dict.fromkeys([*first, *run.counters])
    return [_measure_named(run, name) for name in names]


def instructions(run: Run) -> str | None:
    """The name of the run's counter of instructions, if it has one."""
    return _first_match(run, _INSTRUCTIONS)


def cycles(run: Run) -> str | None:
    """The name of the run's counter of cycles, if it has one."""
    return _first_match(run, _CYCLES)


def is_time(counter: str) -> bool:
    """Whether the name is that of a length of time, such as `compute_s`, `time (ms)` or perf's `task-clock`."""
    if key_of(counter).startswith(("taskclock", "cpuclock")):
        return True
    words = set(words_of(counter))
    return "/" not in counter and not words.isdisjoint(_TIME_WORDS) and words.isdisjoint(_NO_LENGTH_WORDS)


def is_waiting(counter: str) -> bool:
    """Whether more of this counter means that a thread waits for others, and not that they wait for it."""
    return _WAITING.search(key_of(counter)) is not None


def busy_time(run: Run) -> str | None:
    """The name of the run's counter of the time that a thread works, if it has one."""
    times = [name for name in run.counters if is_time(name) and name != GPU_TIME]
    not_waiting = [name for name in times if not is_waiting(name)]
    for name in not_waiting:
        if _BUSY.search(key_of(name)):
            return name
    # Beside a time of waiting, a plain one such as `elapsed_s` may include it.
    return times[0] if times and times == not_waiting else None


def without_pmu(name: str) -> tuple[str, str | None]:
    """perf's `cpu_atom/cycles/u` is the event `cycles:u` on the PMU `cpu_atom`. Other names stay, and have no PMU."""
    for pattern in _EVENT_ON_PMU:
        if match := pattern.fullmatch(name):
            event = f"{match['event']}:{match['modifiers']}"
            return event.removesuffix(":"), match["pmu"]
    return name, None


def nature_of(counter: str) -> Nature:
    key = key_of(counter)
    if is_time(counter):
        return "unknown"
    if _MACHINE.search(key) or key == "ipc":
        return "machine"
    if _WORK.search(key):
        return "work"
    return "unknown"


def _choose_measures(run: Run, names: Sequence[str]) -> list[Measure]:
    wants_all = any(name.lower() == "all" for name in names)
    if names and not wants_all:
        named = [_measure_named(run, name) for name in names]
        # Two spellings may name one counter.
        return list({measure.name: measure for measure in named}.values())
    measures = every_measure(run)
    if not wants_all and instructions(run) and cycles(run):
        # The default is work and time: threads that differ only in, say, cache misses lose nothing by it.
        measures = measures[:3] + [measure for measure in measures if measure.name == GPU_TIME]
    return _of_most_threads(run, measures)


def _of_most_threads(run: Run, measures: list[Measure]) -> list[Measure]:
    """A monitoring thread has counters of its own, so keep those that most of the program's threads have."""
    having = [measure.counts(run) > 0 for measure in measures]
    # The program's threads are those that count instructions, or else those with the commonest counter.
    in_program = having[0]
    if not instructions(run) or not in_program.any():
        in_program = max(having, key=np.count_nonzero)
    kept = []
    for measure, has_it in zip(measures, having, strict=True):
        if (has_it & in_program).sum() > in_program.sum() / 2:
            kept.append(measure)
    return kept or measures


def _measure_named(run: Run, name: str) -> Measure:
    """The counter called `name`, a ratio like `PAPI_L1_DCM/PAPI_TOT_INS`, or IPC."""
    counter = _find_counter(run, name)
    if counter and counter in run.levels:
        # As a ratio to 1, its total is its mean.
        return Measure(counter, run.counters[counter], np.ones(run.offsets[-1]), nature_of(counter))
    if counter:
        return Measure(counter, run.counters[counter], nature=nature_of(counter), summed=(counter,))
    is_ipc = name.upper() == IPC
    parts = ["instructions", "cycles"] if is_ipc else name.split("/")
    numerator = _find_counter(run, parts[0])
    denominator = _find_counter(run, parts[-1])
    if len(parts) != 2 or numerator is None or denominator is None:
        found = listing(list(run.counters), 30)
        raise InputError(f"no counter is called {name!r} (found: {found}).{suggestion(name, run.counters)}", run.origin)
    return Measure(
        name=IPC if is_ipc else f"{numerator}/{denominator}",
        numerator=run.counters[numerator],
        denominator=run.counters[denominator],
        nature=_nature_of_ratio(numerator, denominator),
        summed=(numerator, denominator) if _read_together(run, numerator, denominator) else (),
    )


def _find_counter(run: Run, name: str) -> str | None:
    """The run's own name for a counter, whatever its case, its PAPI prefix or the tool that names it."""
    if name in run.counters:
        return name
    key = key_of(without_pmu(name)[0])
    matches = [counter for counter in run.counters if key_of(counter) in (key, "papi" + key)]
    if len(matches) == 1:
        return matches[0]
    if _INSTRUCTIONS.fullmatch(key):
        return instructions(run)
    if _CYCLES.fullmatch(key):
        return cycles(run)
    return None


def _first_match(run: Run, pattern: re.Pattern[str]) -> str | None:
    for counter in run.counters:
        event, _ = without_pmu(counter)
        if pattern.fullmatch(key_of(event)):
            return counter
    return None


def _nature_of_ratio(numerator: str, denominator: str) -> Nature:
    natures = {nature_of(numerator), nature_of(denominator)}
    if "machine" in natures:
        return "machine"
    if natures == {"work"}:
        return "work"
    return "unknown"


def _read_together(run: Run, numerator: str, denominator: str) -> bool:
    """A ratio counts only the samples with both counters. Where they take turns, their whole sums cannot give it."""
    if run.whole is None:
        return False
    if not np.array_equal(run.whole.counts[numerator], run.whole.counts[denominator]):
        return False
    return np.array_equal(np.isnan(run.counters[numerator]), np.isnan(run.counters[denominator]))


def _ratio(numerator: Floats, denominator: Floats) -> Floats:
    ratios = np.full(len(denominator), np.nan)
    np.divide(numerator, denominator, out=ratios, where=denominator > 0)
    return ratios


def _sums_by_thread_in_numpy(numerator: Floats, denominator: Floats, offsets: Ints) -> tuple[Ints, Floats, Floats]:
    divisors = denominator if len(denominator) else np.ones(len(numerator))
    rows = np.flatnonzero((divisors > 0) & ~np.isnan(numerator))
    bounds = np.searchsorted(rows, offsets)
    return np.diff(bounds), sums_in_order(numerator[rows], bounds), sums_in_order(divisors[rows], bounds)


@stand_in(_sums_by_thread_in_numpy)
@kernel
def _sums_by_thread(numerator: Floats, denominator: Floats, offsets: Ints) -> tuple[Ints, Floats, Floats]:
    """For each thread, over the samples with a value: their number, and the sums of numerator and denominator.

    An empty denominator is 1 in every sample.
    """
    thread_count = len(offsets) - 1
    counts = np.empty(thread_count, np.int64)
    numerator_sums = np.empty(thread_count)
    denominator_sums = np.empty(thread_count)
    for thread in range(thread_count):
        count = 0
        numerator_sum = 0.0
        denominator_sum = 0.0
        # With an unsigned index, numba leaves out its test for a negative one.
        for row in range(np.uint64(offsets[thread]), np.uint64(offsets[thread + 1])):
            divisor = denominator[row] if len(denominator) else 1.0
            if divisor > 0 and not np.isnan(numerator[row]):
                count += 1
                numerator_sum += numerator[row]
                denominator_sum += divisor
        counts[thread] = count
        numerator_sums[thread] = numerator_sum
        denominator_sums[thread] = denominator_sum
    return counts, numerator_sums, denominator_sums
