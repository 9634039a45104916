"""The runs to compare, each as the total power over its own stretch of a trace."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from hpcsift.core.compute import memory
from hpcsift.core.compute import workers as pool
from hpcsift.core.errors import InputError, Notice
from hpcsift.core.files.opening import uncompressed_name
from hpcsift.core.tables.sources import is_path
from hpcsift.power.measurements import Channel, Trace
from hpcsift.power.readers.log import Stretch
from hpcsift.power.reading import read

MAX_RUNS = 10_000
# The total of a longer run is averaged down to this many samples.
_MOST_SAMPLES = 2**18


@dataclass(frozen=True)
class Run:
    name: str
    origin: str
    total: Channel  # from 0 to the run's end

    @property
    def energy_j(self) -> float:
        return float(self.total.joules[-1])

    @property
    def time_s(self) -> float:
        return float(self.total.times[-1])


@dataclass(frozen=True)
class _Source:
    """What is kept of a trace."""

    origin: str
    notices: Sequence[Notice]
    parts: frozenset[str]  # of the machine, that its total covers
    several: bool  # its stretches differ in name
    totals: list[tuple[str, Channel]]  # of each finished stretch, by its name


def gather(
    sources: Any, reading: Mapping[str, Any], notices: list[Notice], workers: pool.Workers
) -> tuple[list[Run], list[str]]:
    """The runs, and the arguments that name them."""
    named = list(_named(sources))
    usual = iter(short_names([source for name, source in named if name is None and is_path(source)]))
    runs, arguments, totals, held = [], [], set(), 0
    listed = [source for _, source in named]
    # A trace may take a gigabyte, so on one machine they are read in turn.
    readers = pool.readers(workers, listed)
    found = pool.each(
        partial(_reduced, reading=reading), listed, readers if isinstance(readers, pool.Client) else 1, "Reading"
    )
    for number, ((name, source), trace) in enumerate(zip(named, found, strict=True), 1):
        fallback = next(usual) if name is None and is_path(source) else f"run {number}"
        arguments.append(trace.origin if name is None else f"{name}={trace.origin}")
        notices += trace.notices
        totals.add(trace.parts)
        for stretch, total in trace.totals:
            title = ", ".join(filter(None, [name, stretch * (trace.several or name is None)])) or fallback
            runs.append(Run(title, trace.origin, total))
            held += total.times.nbytes + total.joules.nbytes
        # As much again is left for reading the next.
        memory.check(2 * held, f"{len(runs):,} runs of this length", trace.origin)
        if len(runs) > MAX_RUNS:
            raise InputError(f"there are more than {MAX_RUNS:,} runs, which is the limit.", trace.origin)
    if len(totals) > 1:
        notices.append(
            Notice("unlike_totals", "the runs' totals cover different parts of the machine, so they compare badly.")
        )
    return runs, arguments


def _reduced(source: Any, reading: Mapping[str, Any]) -> _Source:
    trace = read(source, **reading)
    stretches = trace.stretches or [Stretch("", 0, trace.duration_s)]
    parts = frozenset(one.part for one in trace.channels if one.counted)
    totals = [(stretch.name, _total(trace, stretch)) for stretch in stretches if stretch.whole]
    return _Source(trace.origin, trace.notices, parts, len({one.name for one in stretches}) > 1, totals)


def _named(sources: Any) -> Iterator[tuple[str | None, Any]]:
    if isinstance(sources, Mapping):
        yield from (
            (str(name), one) for name, own in sources.items() for one in (own if isinstance(own, list) else [own])
        )
        return
    for source in sources if isinstance(sources, list | tuple) else [sources]:
        name, equals, path = source.partition("=") if isinstance(source, str) else ("", "", "")
        yield (name, path) if equals and name and not Path(source).exists() else (None, source)


def short_names(paths: Sequence[Any]) -> list[str]:
    """Each path less the words that all have."""
    plain = [uncompressed_name(Path(path).absolute()) for path in paths]
    words = [re.split(r"[/_ -]+", str(path if path.is_dir() else path.with_suffix(""))) for path in plain]
    common = set.intersection(*map(set, words)) if words else set()
    return ["_".join(word for word in own if word not in common) or own[-1] for own in words]


def _total(trace: Trace, stretch: Stretch) -> Channel:
    counted = [one for one in trace.channels if one.counted]
    length = stretch.end - stretch.start
    period = max(length / _MOST_SAMPLES, *(one.update_s for one in counted))
    times = np.append(period * np.arange(max(1, int(length / period))), length)
    joules = np.sum([one.joules_at(stretch.start + times) for one in counted], axis=0)
    if not joules[-1] > joules[0]:
        raise InputError(
            "a run used no energy, so it cannot be compared. Is it shorter than the sensor's period?", trace.origin
        )
    return Channel("total", "other", True, times, joules - joules[0], period, period)
