"""What counters mean, and which of them to cluster on."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.core.compute.kernel import kernel
from hpcsift.core.errors import InputError, Notice, suggestion
from hpcsift.core.tables.columns import key_of
from hpcsift.core.words import listing
from hpcsift.threads.measurements import Run

IPC = "IPC"
Nature = Literal["work", "machine", "unknown"]

_INSTRUCTIONS = re.compile(r"(papi)?(totins|(total)?instructions?(retired)?|instr?|ins|instretired(anyp?)?)[ukh]*")
_CYCLES = re.compile(r"(papi)?(totcyc|(total|cpu|unhaltedcore)?cycles?|cyc|cpuclkunhalted(threadp?|core)?)[ukh]*")
# Checked in this order: a branch miss is the machine's, though a branch is the program's.
_MACHINE = re.compile(r"miss|cyc|stall|stl|[dit]cm$|ldm$|stm$|tlb|msp$|clock|clk|switch|migrat|cache|cas|freq")
_WORK = re.compile(r"ins|branch|flop|ops$|^fp|load|store|fault")


@dataclass(frozen=True)
class Measure:
    """A counter, or the ratio of two."""

    name: str
    numerator: Floats
    denominator: Floats | None = None
    nature: Nature = "unknown"
    # In a run that keeps only some samples: the one or two counters whose sums over all of them give the totals.
    summed: tuple[str, ...] = ()

    def values(self, rows: slice = slice(None)) -> Floats:
        """NaN where a sample lacks the counter, or a ratio's denominator is zero."""
        if self.denominator is None:
            return self.numerator[rows]
        below = self.denominator[rows]
        return _ratio(self.numerator[rows], below)

    def totals(self, run: Run) -> Floats:
        """Each thread's sum, or its ratio of sums. NaN for a thread with no value."""
        if run.whole is not None and self.summed:
            sums, counts = [run.whole.sums[name] for name in self.summed], self.all_counts(run)
            return _ratio(sums[0], np.sign(counts) if self.denominator is None else sums[1])
        counts, above, below = self._sums(run)
        return _ratio(above, np.sign(counts) if self.denominator is None else below)

    def counts(self, run: Run) -> Ints:
        """Each thread's kept samples that have a value."""
        return np.asarray(self._sums(run)[0], np.int64)

    def all_counts(self, run: Run) -> Ints:
        """The same, kept or not."""
        if run.whole is None:
            return self.counts(run)
        if self.summed:
            return run.whole.counts[self.summed[0]]
        share = self.counts(run) / np.maximum(np.diff(run.offsets), 1)
        return np.asarray(np.rint(share * run.whole.samples), np.int64)

    def _sums(self, run: Run) -> Floats:
        return _sums(self.numerator, np.empty(0) if self.denominator is None else self.denominator, run.offsets)


@kernel
def _sums(above: Floats, below: Floats, offsets: Ints) -> Floats:
    """For each thread, over the samples with a value: their number, and the sums of `above` and, if any, `below`."""
    sums = np.zeros((3, len(offsets) - 1))
    for thread in range(len(offsets) - 1):
        count = upper = lower = 0.0
        for row in range(np.uint64(offsets[thread]), np.uint64(offsets[thread + 1])):
            divisor = below[row] if len(below) else 1.0
            if divisor > 0 and not np.isnan(above[row]):
                count, upper, lower = count + 1, upper + above[row], lower + divisor
        sums[0, thread], sums[1, thread], sums[2, thread] = count, upper, lower
    return sums


def _ratio(above: Floats, below: Floats) -> Floats:
    ratios: Floats = np.divide(above, below, out=np.full(len(below), np.nan), where=below > 0)
    return ratios


def instructions(run: Run) -> str | None:
    return next((name for name in run.counters if _INSTRUCTIONS.fullmatch(key_of(name))), None)


def cycles(run: Run) -> str | None:
    return next((name for name in run.counters if _CYCLES.fullmatch(key_of(name))), None)


def nature_of(name: str) -> Nature:
    """Whether the program's code decides a counter, or the machine that runs it."""
    key = key_of(name)
    return "machine" if _MACHINE.search(key) or key == "ipc" else "work" if _WORK.search(key) else "unknown"


def measure(run: Run, name: str) -> Measure:
    """The counter called `name`, a ratio like `PAPI_L1_DCM/PAPI_TOT_INS`, or IPC."""
    if found := _counter(run, name):
        return Measure(found, run.counters[found], nature=nature_of(found), summed=(found,))
    parts = ("instructions", "cycles") if name.upper() == IPC else name.split("/")
    above, below = (_counter(run, parts[0]), _counter(run, parts[-1]))
    if len(parts) != 2 or above is None or below is None:
        close = suggestion(name, run.counters)
        raise InputError(
            f"no counter is called {name!r} (found: {listing(list(run.counters), 30)}).{close}", run.origin
        )
    natures = {nature_of(above), nature_of(below)}
    nature: Nature = "machine" if "machine" in natures else "work" if natures == {"work"} else "unknown"
    label = IPC if name.upper() == IPC else f"{above}/{below}"
    summed = (above, below) if _read_together(run, above, below) else ()
    return Measure(label, run.counters[above], run.counters[below], nature, summed)


def _read_together(run: Run, above: str, below: str) -> bool:
    """A ratio counts only the samples with both counters. Where they take turns, their whole sums cannot give it."""
    return (
        run.whole is not None
        and np.array_equal(run.whole.counts[above], run.whole.counts[below])
        and np.array_equal(np.isnan(run.counters[above]), np.isnan(run.counters[below]))
    )


def every_measure(run: Run) -> list[Measure]:
    """Work and time first, then the rest."""
    first = [name for name in (instructions(run), cycles(run)) if name]
    first += [_counter(run, IPC) or IPC] * (len(first) == 2)
    return [measure(run, name) for name in dict.fromkeys([*first, *run.counters])]


def choose(run: Run, names: Sequence[str]) -> tuple[Run, list[Measure], list[Notice]]:
    """The measures to cluster on, and the run without the threads that lack them.

    By default these are work and time: threads that differ only in, say, cache misses lose nothing by it.
    """
    if names and not any(name.lower() == "all" for name in names):
        chosen = list({found.name: found for found in (measure(run, name) for name in names)}.values())
    else:
        chosen = every_measure(run)
        if not names and instructions(run) and cycles(run):
            chosen = chosen[:3]
        chosen = _of_most_threads(run, chosen)
    has_all = np.logical_and.reduce([found.counts(run) > 0 for found in chosen])
    wanted = listing([found.name for found in chosen])
    if not has_all.any():
        raise InputError(f"no thread has {run.sample_kind} with {wanted}. Choose others with --counter.", run.origin)
    if has_all.all():
        return run, chosen, []
    left_out = listing([run.threads[i] for i in np.flatnonzero(~has_all).tolist()], 16)
    notice = Notice("threads_left_out", f"left out the threads that lack {wanted}: {left_out}.")
    kept = run.only(has_all)
    return kept, [measure(kept, found.name) for found in chosen], [notice]


def _of_most_threads(run: Run, measures: list[Measure]) -> list[Measure]:
    """A monitor has counters of its own, so keep those that come with the commonest one."""
    having = [found.counts(run) > 0 for found in measures]
    leader = having[0] if instructions(run) and having[0].any() else max(having, key=np.count_nonzero)
    kept = [found for found, has in zip(measures, having, strict=True) if 2 * (has & leader).sum() > leader.sum()]
    return kept or measures


def _counter(run: Run, name: str) -> str | None:
    if name in run.counters:
        return name
    key = key_of(name)
    alike = [known for known in run.counters if key_of(known) in (key, "papi" + key)]
    if len(alike) == 1:
        return alike[0]
    return instructions(run) if _INSTRUCTIONS.fullmatch(key) else cycles(run) if _CYCLES.fullmatch(key) else None
