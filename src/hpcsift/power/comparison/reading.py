"""From any sources to Runs. Of each trace only the total power is kept."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hpcsift.core.compute import memory
from hpcsift.core.compute import workers as pool
from hpcsift.core.compute.workers import Workers
from hpcsift.core.errors import InputError, Notice
from hpcsift.core.files.opening import uncompressed_name
from hpcsift.core.tables.sources import is_path
from hpcsift.power.comparison.measurements import MAX_RUNS, Run, Runs
from hpcsift.power.measurements import Channel, Trace
from hpcsift.power.readers.log import Stretch

# The total of a longer run is averaged down to this many samples, which take 4 MiB.
_MOST_SAMPLES = 2**18


class _Given(NamedTuple):
    name: str | None  # the user's, if there is one
    source: Any


@dataclass(frozen=True)
class _Reduced:
    """What is kept of a trace."""

    origin: str
    notices: Sequence[Notice]
    coverage: frozenset[str]  # the parts of the machine in its total
    has_several_names: bool  # its stretches are of different configurations
    totals: list[tuple[str, Channel]]  # of each finished stretch, with its name


def read_runs(sources: Any, read: Callable[[Any], Trace], workers: Workers) -> Runs:
    """`sources` are as `compare` takes them, and `read` makes a trace of one."""
    given = list(_with_names(sources))
    reduced = _read_each([source for _, source in given], read, workers)
    runs: list[Run] = []
    arguments: list[str] = []
    notices: list[Notice] = []
    coverages: list[frozenset[str]] = []
    held_bytes = 0
    for (name, _), default_name, trace in zip(given, _default_names(given), reduced, strict=True):
        arguments.append(trace.origin if name is None else f"{name}={trace.origin}")
        notices.extend(trace.notices)
        coverages.append(trace.coverage)
        for stretch_name, total in trace.totals:
            run_name = _run_name(name, stretch_name, trace.has_several_names) or default_name
            runs.append(Run(run_name, trace.origin, total))
            held_bytes += total.times.nbytes + total.joules.nbytes
        # As much again is left for reading the next.
        memory.check(2 * held_bytes, f"{len(runs):,} runs of this length", trace.origin)
        if len(runs) > MAX_RUNS:
            raise InputError(f"there are more than {MAX_RUNS:,} runs, which is the limit.", trace.origin)
    if len(runs) < 2:
        raise InputError("there must be two finished runs or more to compare.", next(iter(arguments), None))
    return Runs(runs, arguments, notices, coverages)


def _with_names(sources: Any) -> Iterator[_Given]:
    if isinstance(sources, Mapping):
        for name, repeats in sources.items():
            # A tuple is one run, as (seconds, watts).
            if not isinstance(repeats, list):
                repeats = [repeats]
            for source in repeats:
                yield _Given(str(name), source)
    elif isinstance(sources, list | tuple):
        for source in sources:
            yield _split_name(source)
    else:
        yield _split_name(sources)


def _split_name(source: Any) -> _Given:
    """NAME=PATH, unless a file has that whole name."""
    if isinstance(source, str):
        name, equals_sign, path = source.partition("=")
        if equals_sign and name and not Path(source).exists():
            return _Given(name, path)
    return _Given(None, source)


def _default_names(given: Sequence[_Given]) -> list[str]:
    """For runs that neither the user nor their log names: a file's short name, or else a number."""
    names = [f"run {number}" for number in range(1, len(given) + 1)]
    unnamed_files = [index for index, (name, source) in enumerate(given) if name is None and is_path(source)]
    paths = [Path(given[index].source) for index in unnamed_files]
    for index, short_name in zip(unnamed_files, _short_names(paths), strict=True):
        names[index] = short_name
    return names


def _short_names(paths: Sequence[Path]) -> list[str]:
    """Each path less the words that all have."""
    if not paths:
        return []
    words_by_path = [_words_in(path) for path in paths]
    common = set(words_by_path[0]).intersection(*words_by_path[1:])
    names = []
    for words in words_by_path:
        distinctive = [word for word in words if word not in common]
        names.append("_".join(distinctive) or words[-1])
    return names


def _words_in(path: Path) -> list[str]:
    path = uncompressed_name(path.absolute())
    if not path.is_dir():
        path = path.with_suffix("")
    return re.split(r"[/_ -]+", str(path))


def _run_name(user_name: str | None, stretch_name: str, has_several_names: bool) -> str:
    """The user's name replaces a log's own, unless the log needs its names to tell its runs apart."""
    if user_name is None:
        return stretch_name
    if not has_several_names:
        return user_name
    return ", ".join(name for name in (user_name, stretch_name) if name)


def _read_each(sources: Sequence[Any], read: Callable[[Any], Trace], workers: Workers) -> Iterator[_Reduced]:
    readers = pool.readers(workers, sources)
    if not isinstance(readers, pool.Client):
        # A trace may take a gigabyte, so on one machine they are read in turn.
        readers = 1
    return pool.each(partial(_read_reduced, read=read), sources, readers, "Reading")


def _read_reduced(source: Any, read: Callable[[Any], Trace]) -> _Reduced:
    trace = read(source)
    stretches = trace.stretches or [Stretch("", 0, trace.duration_s)]
    return _Reduced(
        origin=trace.origin,
        notices=trace.notices,
        coverage=frozenset(channel.part for channel in trace.channels if channel.counted),
        has_several_names=len({stretch.name for stretch in stretches}) > 1,
        totals=[(stretch.name, _total(trace, stretch)) for stretch in stretches if stretch.whole],
    )


def _total(trace: Trace, stretch: Stretch) -> Channel:
    """The sum of the counted channels over one stretch, at the period of the slowest sensor."""
    counted = [channel for channel in trace.channels if channel.counted]
    duration = stretch.end - stretch.start
    slowest_update = max(channel.update_s for channel in counted)
    period = max(duration / _MOST_SAMPLES, slowest_update)
    samples = max(1, int(duration / period))
    times = np.append(period * np.arange(samples), duration)
    joules = np.sum([channel.joules_at(stretch.start + times) for channel in counted], axis=0)
    if not joules[-1] > joules[0]:
        message = "a run used no energy, so it cannot be compared. Is it shorter than the sensor's period?"
        raise InputError(message, trace.origin)
    return Channel("total", "other", True, times, joules - joules[0], poll_s=period, update_s=period)
