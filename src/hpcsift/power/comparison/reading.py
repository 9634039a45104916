"""From any sources to Runs, each under the name of its configuration."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from hpcsift.core.compute import memory
from hpcsift.core.compute import workers as pool
from hpcsift.core.compute.workers import Workers
from hpcsift.core.errors import InputError, Notice
from hpcsift.core.files.opening import uncompressed_name
from hpcsift.core.tables.sources import is_path
from hpcsift.power.comparison.measurements import MAX_RUNS, Run, Runs
from hpcsift.power.comparison.reduction import Reader, Reduced
from hpcsift.power.comparison.sources import Given, Hosts, sources_in


def read_runs(sources: Any, reader: Reader, workers: Workers) -> Runs:
    """`sources` are as `compare` takes them."""
    notices: list[Notice] = []
    given = sources_in(sources, reader.hints.encoding, notices)
    reduced = _read_each([entry.source for entry in given], reader, workers)
    runs: list[Run] = []
    settings: list[Mapping[str, str]] = []
    default_names: list[str] = []
    arguments: list[str] = []
    coverages: list[frozenset[str]] = []
    held_bytes = 0
    for entry, default_name, source in zip(given, _default_names(given), reduced, strict=True):
        argument = entry.folder or source.origin
        argument = argument if entry.name is None else f"{entry.name}={argument}"
        if not entry.folder or argument not in arguments:
            arguments.append(argument)
        notices.extend(source.notices)
        if source.runs:
            coverages.append(source.coverage)
        for run in source.runs:
            name = _run_name(entry.name, run.name, source.has_several_names)
            runs.append(Run(name, source.origin, run.total, run.part_energy_j))
            settings.append(run.settings)
            default_names.append(default_name)
            held_bytes += run.total.times.nbytes + run.total.joules.nbytes
        # As much again is left for reading the next.
        memory.check(2 * held_bytes, f"{len(runs):,} runs of this length", source.origin)
        if len(runs) > MAX_RUNS:
            raise InputError(f"there are more than {MAX_RUNS:,} runs, which is the limit.", source.origin)
    if len(runs) < 2:
        causes = [notice.message for notice in notices if notice.code.endswith(("left_out", "skipped_lines"))]
        is_a_log = bool(runs) and len(runs[0].total.times) > 2
        if is_a_log and not causes:
            causes = ["This is one run. If a table has a row for each, name their time with --column duration=NAME."]
        message = " ".join(["there must be two finished runs or more to compare.", *causes[:1]])
        raise InputError(message, next(iter(arguments), None))
    names = _with_settings([run.name for run in runs], settings)
    for index, name in enumerate(names):
        runs[index] = replace(runs[index], name=name or default_names[index])
    return Runs(runs, arguments, notices, coverages)


def _with_settings(names: Sequence[str], settings: Sequence[Mapping[str, str]]) -> list[str]:
    """Runs of one name that differ in a setting are no repeats, so it is added to their names."""
    names = list(names)
    for title in dict.fromkeys(title for own in settings for title in own):
        values_by_name: dict[str, set[str]] = {}
        for name, own in zip(names, settings, strict=True):
            if title in own:
                values_by_name.setdefault(name, set()).add(own[title])
        for index, own in enumerate(settings):
            if title in own and len(values_by_name[names[index]]) > 1:
                names[index] = ", ".join(filter(None, [names[index], f"{title}={own[title]}"]))
    return names


def _default_names(given: Sequence[Given]) -> list[str]:
    """For runs that neither the user nor their log names: a file's short name, or else a number."""
    names = [f"run {number}" for number in range(1, len(given) + 1)]
    paths = {}
    for index, entry in enumerate(given):
        path = entry.source.path if isinstance(entry.source, Hosts) else entry.source
        if entry.name is None and is_path(path):
            paths[index] = Path(path)
    for index, short_name in zip(paths, _short_names(list(paths.values())), strict=True):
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


def _read_each(sources: Sequence[Any], reader: Reader, workers: Workers) -> Iterator[Reduced]:
    readers = pool.readers(workers, [source.files[0] if isinstance(source, Hosts) else source for source in sources])
    if not isinstance(readers, pool.Client):
        # A trace may take a gigabyte, so on one machine they are read in turn.
        readers = 1
    return pool.each(partial(reader.reduced, is_alone=len(sources) == 1), sources, readers, "Reading")
