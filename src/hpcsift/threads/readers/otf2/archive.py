"""An OTF2 archive, read location by location through the library's low-level callbacks."""

import contextlib
import io
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from hpcsift.core.arrays import Floats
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
            locations = trace.definitions.locations
            threads = [location for location in locations if location.type == otf2.LocationType.CPU_THREAD]
            if not 0 < len(threads) <= MAX_THREADS:
                raise InputError(f"has {len(threads):,} threads. From 1 to {MAX_THREADS:,} can be read.", path)
            threads.sort(key=lambda thread: (thread.group._ref, thread._ref))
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
    not_the_programs = (Paradigm.MPI, Paradigm.SHMEM, Paradigm.MEASUREMENT_SYSTEM)
    regions = {}
    for region in definitions.regions:
        name = region.name
        if region.begin_line_number and region.source_file:
            name += f" ({PurePath(region.source_file).name}:{region.begin_line_number})"
        site = sites.setdefault(name, len(sites))
        waits = region.paradigm in not_the_programs or region.region_role in barriers
        regions[region._ref] = Region(site, waits, parallel=region.region_role == RegionRole.PARALLEL)
    return regions


def _metrics(definitions: Any) -> dict[int, list[Member]]:
    from otf2 import MetricMode, Type

    fields = {Type.DOUBLE: "floating_point", Type.INT64: "signed_int"}
    metrics: dict[int, list[Member]] = {}
    for metric in definitions.metrics:
        metrics[metric._ref] = []
        for member in metric.members:
            field = fields.get(member.value_type, "unsigned_int")
            accumulated = member.metric_mode == MetricMode.ACCUMULATED_START
            metrics[metric._ref].append(Member(member.name, field, accumulated))
    return metrics


def _rank_count(threads: Sequence[Any]) -> int:
    return len({thread.group._ref for thread in threads})


def _communicators_of_all_ranks(definitions: Any, ranks: int) -> set[int]:
    communicators = set()
    for communicator in definitions.comms:
        # An intercommunicator has no single group.
        group = getattr(communicator, "group", None)
        if len(getattr(group, "members", ())) == ranks:
            communicators.add(communicator._ref)
    return communicators


def _events(trace: Any, threads: Sequence[Any], sites: dict[str, int]) -> Iterator[Location]:
    import _otf2

    world = _communicators_of_all_ranks(trace.definitions, _rank_count(threads))
    regions = _regions(trace.definitions, sites)
    metrics = _metrics(trace.definitions)
    handle = trace.handle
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
    notices: list[Notice] = []
    kind, samples = _samples(path, request, events, notices)
    counters = _counters(samples)
    if not counters:
        raise InputError("the trace has no counters. Set SCOREP_METRIC_PAPI or SCOREP_METRIC_PERF, and rerun.", path)
    if resets := sum(location.resets for location in events):
        message = f"{path}: dropped {plural(resets, 'reading')} in which a counter fell."
        notices.append(Notice("impossible_values", message))
    return Run(
        origin=str(path),
        threads=_names(threads),
        offsets=offsets_of([len(of_thread.sites) for of_thread in samples]),
        counters=counters,
        sample_kind=kind,
        nodes=[getattr(thread.group.system_tree_parent, "name", "") for thread in threads],
        sites=np.concatenate([of_thread.sites for of_thread in samples]),
        site_names=sites,
        timeline=_timeline(clock, threads, events),
        notices=notices,
    )


def _samples(path: Path, request: Request, events: list[Location], notices: list[Notice]) -> tuple[str, list[Samples]]:
    """Their kind, and each thread's. Unless the user chose, they are the bursts if there are enough of those."""
    if request.samples != "readings":
        bursts = [location.bursts() for location in events]
        count = sum(len(of_thread.sites) for of_thread in bursts)
        if request.samples == "bursts" or count >= FEW_BURSTS_PER_THREAD * len(events):
            return "bursts", bursts
        message = f"{path} has only {plural(count, 'burst')}, so its samples are the counter readings."
        notices.append(Notice("readings_used", message))
    return "readings", [location.readings() for location in events]


def _counters(samples: list[Samples]) -> dict[str, Floats]:
    """Each counter's values over all threads, with NaN where a thread lacks it."""
    names = dict.fromkeys(itertools.chain.from_iterable(of_thread.counters for of_thread in samples))
    counters = {}
    for name in names:
        parts = []
        for of_thread in samples:
            unknown = np.full(len(of_thread.sites), np.nan)
            parts.append(of_thread.counters.get(name, unknown))
        counters[name] = np.concatenate(parts)
    return counters


def _names(threads: Sequence[Any]) -> list[str]:
    """Every rank has a Master thread, so the rank is part of the name, and all of it where it has no other."""
    if _rank_count(threads) == len(threads):
        names = [thread.group.name for thread in threads]
    else:
        names = [f"{thread.group.name}.{thread.name}" for thread in threads]
    uses = Counter(names)
    return [name if uses[name] == 1 else f"{name} #{thread._ref}" for name, thread in zip(names, threads, strict=True)]


def _timeline(clock: Any, threads: Sequence[Any], events: list[Location]) -> Timeline | None:
    _, masters, task = np.unique([thread.group._ref for thread in threads], return_index=True, return_inverse=True)

    def seconds(ticks: Sequence[int]) -> Any:
        return (np.array(ticks, np.int64) - clock.global_offset) / clock.timer_resolution

    def marks(kind: str) -> Marks:
        times = [seconds(getattr(events[master], kind)) for master in masters]
        tasks = np.repeat(np.arange(len(masters)), list(map(len, times)))
        return Marks(tasks, np.concatenate(times))

    bursts = []
    for location in events:
        # A burst that is still open when the trace ends is left out.
        paired = len(location.edges) // 2 * 2
        bursts.append(seconds(location.edges[:paired]).reshape(-1, 2))
    begin, end = np.concatenate(bursts).T
    if not len(begin):
        return None
    elapsed = max(clock.trace_length / clock.timer_resolution, float(end.max()))
    offsets = offsets_of(list(map(len, bursts)))
    return Timeline(elapsed, task, offsets, begin, end, marks("opens"), marks("closes"), marks("collectives"))
