"""An OTF2 archive, read location by location through the library's low-level callbacks."""

import contextlib
import io
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from hpcsift.core.compute import progress
from hpcsift.core.errors import InputError, Notice, missing_extra
from hpcsift.core.files.formats import Head
from hpcsift.core.words import plural
from hpcsift.threads.measurements import MAX_THREADS, Marks, Run, Timeline, offsets_of
from hpcsift.threads.readers.otf2.location import Location, Member, Region, Samples
from hpcsift.threads.readers.request import FEW_BURSTS_PER_THREAD, Request


def sniff(head: Head) -> bool:
    return head.data[2:7] == b"OTF2\0"


def read(path: Path, request: Request) -> Run:
    try:
        import _otf2
        import otf2
    except (ImportError, OSError) as error:
        raise missing_extra("reading OTF2", "otf2") from error
    try:
        with _quietly():
            opened = otf2.reader.open(str(path))
        with opened as trace:
            threads = [one for one in trace.definitions.locations if one.type == otf2.LocationType.CPU_THREAD]
            if not 0 < len(threads) <= MAX_THREADS:
                raise InputError(f"has {len(threads):,} threads. From 1 to {MAX_THREADS:,} can be read.", path)
            threads.sort(key=lambda one: (one.group._ref, one._ref))
            sites: dict[str, int] = {"": 0}
            events = list(_events(trace, threads, sites))
            return _run(path, request, trace.definitions.clock_properties, threads, events, list(sites))
    except (_otf2.Error, otf2.error.Error, OSError, KeyError) as error:
        parts = f"{path.stem}.def and the folder {path.stem}"
        raise InputError(f"the archive cannot be read ({error}). Are {parts} beside it, and whole?", path) from error


def _quietly() -> contextlib.AbstractContextManager[object]:
    """The bindings print a traceback for damage that a callback meets, and then raise their own error."""
    return contextlib.redirect_stderr(io.StringIO())


def _regions(definitions: Any, sites: dict[str, int]) -> dict[int, Region]:
    from otf2 import Paradigm, RegionRole

    barriers = (RegionRole.BARRIER, RegionRole.IMPLICIT_BARRIER, RegionRole.TASK_WAIT, RegionRole.THREAD_WAIT)
    regions = {}
    for one in definitions.regions:
        place = (
            f" ({PurePath(one.source_file).name}:{one.begin_line_number})"
            if one.begin_line_number and one.source_file
            else ""
        )
        waits = (
            one.paradigm in (Paradigm.MPI, Paradigm.SHMEM, Paradigm.MEASUREMENT_SYSTEM) or one.region_role in barriers
        )
        regions[one._ref] = Region(
            sites.setdefault(one.name + place, len(sites)), waits, one.region_role == RegionRole.PARALLEL
        )
    return regions


def _metrics(definitions: Any) -> dict[int, list[Member]]:
    from otf2 import MetricMode, Type

    fields = {Type.DOUBLE: "floating_point", Type.INT64: "signed_int"}
    return {
        metric._ref: [
            Member(
                one.name, fields.get(one.value_type, "unsigned_int"), one.metric_mode == MetricMode.ACCUMULATED_START
            )
            for one in metric.members
        ]
        for metric in definitions.metrics
    }


def _events(trace: Any, threads: Sequence[Any], sites: dict[str, int]) -> Iterator[Location]:
    import _otf2

    ranks = len({one.group._ref for one in threads})
    world = {
        one._ref for one in trace.definitions.comms if len(getattr(getattr(one, "group", None), "members", ())) == ranks
    }
    regions, metrics, handle = _regions(trace.definitions, sites), _metrics(trace.definitions), trace.handle
    for thread in threads:
        _otf2.Reader_SelectLocation(handle, thread._ref)
    # An archive need not have local definitions.
    with contextlib.suppress(_otf2.Error):
        _otf2.Reader_OpenDefFiles(handle)
    _otf2.Reader_OpenEvtFiles(handle)
    with progress.task("Reading events", len(threads)) as reach:
        for done, thread in enumerate(threads, 1):
            location = Location(regions, metrics, world)
            if thread.number_of_events:
                with _quietly():
                    _read_location(handle, thread, location)
            reach(done)
            yield location


def _read_location(handle: Any, thread: Any, location: Location) -> None:
    import _otf2

    if definitions := _otf2.Reader_GetDefReader(handle, thread._ref):
        _otf2.Reader_ReadAllLocalDefinitions(handle, definitions)
        _otf2.Reader_CloseDefReader(handle, definitions)
    if not (reader := _otf2.Reader_GetEvtReader(handle, thread._ref)):
        raise OSError(f"the events of {thread.group.name} are missing")
    callbacks = _otf2.EvtReaderCallbacks_New()
    _otf2.EvtReaderCallbacks_SetMetricCallback(callbacks, location.metric)
    _otf2.EvtReaderCallbacks_SetEnterCallback(callbacks, location.enter)
    _otf2.EvtReaderCallbacks_SetLeaveCallback(callbacks, location.leave)
    _otf2.EvtReaderCallbacks_SetMpiCollectiveEndCallback(callbacks, location.collective_end)
    _otf2.Reader_RegisterEvtCallbacks(handle, reader, callbacks, None)
    _otf2.EvtReaderCallbacks_Delete(callbacks)
    count = _otf2.Reader_ReadAllLocalEvents(handle, reader)
    _otf2.Reader_CloseEvtReader(handle, reader)
    if count < thread.number_of_events:
        raise OSError(f"{thread.group.name} has {count:,} of its {thread.number_of_events:,} events")


def _run(
    path: Path, request: Request, clock: Any, threads: Sequence[Any], events: list[Location], sites: list[str]
) -> Run:
    notices, kind = [], request.samples or "bursts"
    samples: list[Samples] = [one.bursts() for one in events] if kind == "bursts" else []
    bursts = sum(len(one.sites) for one in samples)
    if request.samples is None and bursts < FEW_BURSTS_PER_THREAD * len(events):
        kind = "readings"
        notices.append(
            Notice(
                "readings_used", f"{path} has only {plural(bursts, 'burst')}, so its samples are the counter readings."
            )
        )
    samples = samples if kind == "bursts" else [one.readings() for one in events]
    names = list(dict.fromkeys(name for one in samples for name in one.counters))
    if not names:
        raise InputError("the trace has no counters. Set SCOREP_METRIC_PAPI or SCOREP_METRIC_PERF, and rerun.", path)
    if resets := sum(one.resets for one in events):
        notices.append(
            Notice("impossible_values", f"{path}: dropped {plural(resets, 'reading')} in which a counter fell.")
        )
    return Run(
        origin=str(path),
        threads=_names(threads),
        offsets=offsets_of([len(one.sites) for one in samples]),
        counters={
            n: np.concatenate([one.counters.get(n, np.full(len(one.sites), np.nan)) for one in samples]) for n in names
        },
        sample_kind=kind,
        nodes=[getattr(one.group.system_tree_parent, "name", "") for one in threads],
        sites=np.concatenate([one.sites for one in samples]),
        site_names=sites,
        timeline=_timeline(clock, threads, events),
        notices=notices,
    )


def _names(threads: Sequence[Any]) -> list[str]:
    """Every rank has a Master thread, so the rank is part of the name, and all of it where it has no other."""
    alone = len({one.group._ref for one in threads}) == len(threads)
    names = [one.group.name if alone else f"{one.group.name}.{one.name}" for one in threads]
    counts = Counter(names)
    return [name if counts[name] == 1 else f"{name} #{one._ref}" for name, one in zip(names, threads, strict=True)]


def _timeline(clock: Any, threads: Sequence[Any], events: list[Location]) -> Timeline | None:
    _, masters, task = np.unique([one.group._ref for one in threads], return_index=True, return_inverse=True)

    def seconds(ticks: Sequence[int]) -> Any:
        return (np.array(ticks, np.int64) - clock.global_offset) / clock.timer_resolution

    def marks(kind: str) -> Marks:
        times = [seconds(getattr(events[master], kind)) for master in masters]
        return Marks(np.repeat(np.arange(len(masters)), [len(own) for own in times]), np.concatenate(times))

    edges = [seconds(one.edges[: len(one.edges) // 2 * 2]).reshape(-1, 2) for one in events]
    begin, end = np.concatenate(edges).T
    if not len(begin):
        return None
    elapsed = max(clock.trace_length / clock.timer_resolution, float(end.max()))
    offsets = offsets_of([len(own) for own in edges])
    return Timeline(elapsed, task, offsets, begin, end, marks("opens"), marks("closes"), marks("collectives"))
