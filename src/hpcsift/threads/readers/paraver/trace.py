"""A .prv, streamed into a Run."""

import itertools
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from hpcsift.core.arrays import Array, Floats, Ints
from hpcsift.core.compute import workers
from hpcsift.core.compute.kernel import retire_stand_ins, stand_ins_work
from hpcsift.core.compute.workers import Workers
from hpcsift.core.errors import InputError, Notice
from hpcsift.core.files.formats import Head
from hpcsift.core.files.opening import uncompressed_name
from hpcsift.core.tables.last_line import RECORDS, cut_off
from hpcsift.core.tables.lines import Lines
from hpcsift.core.words import listing, plural
from hpcsift.threads.findings.timesplit import with_gpus
from hpcsift.threads.measurements import BUSY_TIME, GPU_TIME, Marks, Run, Seconds, Timeline, Whole
from hpcsift.threads.readers.paraver import records, streams
from hpcsift.threads.readers.paraver.collector import Collector
from hpcsift.threads.readers.paraver.folding import marks_that_count
from hpcsift.threads.readers.paraver.header import COMMUNICATOR_LINES, Header, communicator_sizes, parse_header
from hpcsift.threads.readers.paraver.labels import Labels, read_labels, read_row_names
from hpcsift.threads.readers.paraver.stretches import Plan
from hpcsift.threads.readers.paraver.tokens import SECONDS_PER_BYTE, Tokenizer, packed_tokens
from hpcsift.threads.readers.request import FEW_BURSTS_PER_THREAD, Request

# A block and its tokens stay in the processor's cache.
BLOCK_BYTES = 2**20
# Sending a task to a cluster costs milliseconds, so its blocks are larger.
_SENT_BLOCKS = 4
# So many blocks show how many bursts the rest of the trace will have.
_TELLING_BLOCKS = 8
# Tracing gives two readings a burst. Ten times that, in few bursts, is a sampling trace.
_READINGS_PER_BURST = 20
# Reading again for the time shares keeps no samples, and runs beside the analysis' own tables.
_TIMING_BYTES = 2**25
# The values of source lines index a table, so absurd ones in a .pcf are ignored.
_MAX_LINE_VALUE = 2**24
# A compressed trace unpacks to about this many times its size.
_USUAL_PACKING = 8


def sniff(head: Head) -> bool:
    return head.text.lstrip()[:8].lower() == "#paraver"


def read(path: Path, request: Request) -> Run:
    if not stand_ins_work(ahead_s=SECONDS_PER_BYTE * _likely_size(path)):
        retire_stand_ins()
    row_notices: list[Notice] = []
    row_names = read_row_names(path, row_notices, request.hints.encoding)
    collector, notices = _collect_samples(path, request, row_names.threads)
    notices += row_notices
    only_times = not collector.types
    if only_times and (collector.as_readings or not collector.burst_count):
        raise InputError("the trace has no hardware counters. Enable <counters> in Extrae's XML file and rerun.", path)

    labels = read_labels(path, notices, request.hints.encoding)
    names = _counter_names(collector.types, labels)
    notices += _notices(path, collector, labels, names)
    store = collector.store
    header = collector.header
    order, burst_offsets = records.by_thread(store.bursts[: store.used[records.BURSTS]], header.first_thread[-1])
    offsets = burst_offsets
    sites, begin_s, end_s = _columns(store.bursts[:, 1:], order, request.workers)
    store.bursts.resize((0, 4), refcheck=False)
    lengths = {BUSY_TIME: (end_s - begin_s) * header.tick_ns} if only_times else {}
    begin_s *= header.tick_s
    end_s *= header.tick_s
    if collector.as_readings:
        order, offsets = records.by_thread(store.readings[: collector.sample_count], header.first_thread[-1])
        (sites,) = _columns(store.readings[:, 1:2], order, request.workers)
    values = _columns(store.values, order, request.workers)

    if GPU_TIME in names:
        values[records.GPU_COLUMN] *= header.tick_ns

    run = Run(
        origin=str(path),
        threads=header.thread_ids(),
        offsets=offsets,
        counters=lengths | dict(zip(names, values, strict=True)),
        sample_kind="readings" if collector.as_readings else "bursts",
        nodes=_nodes(header, row_names.nodes),
        timeline=_timeline(collector, burst_offsets, begin_s, end_s),
        notices=notices,
        whole=_whole(path, collector, names, request),
    )
    if only_times:
        run = replace(run, whole=_with_busy_time(run.whole, collector))
    run = replace(run, lost_shares=_lost_shares(collector, names, run.sample_counts))
    return streams.without_streams(_with_sites(run, sites, labels), store.threads[:, records.HOST])


def _likely_size(path: Path) -> int:
    if uncompressed_name(path) == path:
        return path.stat().st_size
    return _USUAL_PACKING * path.stat().st_size


def _collect_samples(path: Path, request: Request, thread_names: list[str]) -> tuple[Collector, list[Notice]]:
    """The trace is read again if it proves to be sampled, or to have GPU streams that no .row names."""
    notices: list[Notice] = []
    as_readings = request.samples == "readings"
    collector = _collect(path, as_readings, request, notices, partial(streams.named_hosts, names=thread_names))
    hosts = streams.all_hosts(collector)
    stream_notices = list(streams.notices(path, collector, hosts, thread_names))
    found_streams = (hosts != collector.store.threads[:, records.HOST]).any()
    sampled = request.samples is None and _is_sampled(collector)
    if found_streams or sampled:
        notices = []
        if sampled:
            bursts = plural(collector.burst_count, "burst")
            message = f"{path} has only {bursts}, so its samples are the counter readings."
            notices.append(Notice("readings_used", message))
        del collector
        collector = _collect(path, as_readings or sampled, request, notices, lambda _: hosts)
    return collector, notices + stream_notices


def _collect(
    path: Path,
    as_readings: bool,
    request: Request,
    notices: list[Notice],
    hosts_of: Callable[[Header], Ints],
    plan: Plan | None = None,
) -> Collector:
    sent = isinstance(request.workers, workers.Client)
    lines = Lines(path, notices, request.hints.encoding, RECORDS)
    blocks = lines.blocks(BLOCK_BYTES * _SENT_BLOCKS if sent else BLOCK_BYTES)
    first = next(blocks, b"")
    first_line = first.lstrip().partition(b"\n")[0]
    header = parse_header(first_line.decode(), path)
    collector = Collector(header, path, as_readings, request.sample_memory, plan, hosts_of(header))

    def noting_communicators() -> Iterator[bytes]:
        for block in itertools.chain([first], blocks):
            if block is first or block.startswith(COMMUNICATOR_LINES):
                collector.communicators.update(communicator_sizes(block))
            yield block

    tokenizer = Tokenizer()
    tokenize = packed_tokens if sent else tokenizer
    tokenized = workers.stream(tokenize, noting_communicators(), request.workers, is_caller_busy=True)
    for count, tokens in enumerate(tokenized, 1):
        collector.add(tokens)
        if count == _TELLING_BLOCKS:
            collector.expect(_likely_size(path) / (count * len(first)))
        if not sent:
            tokenizer.give_back(tokens)
    collector.finish()
    if lines.last_was_cut:
        notices.append(cut_off(path, collector.next_line))
    return collector


def _is_sampled(collector: Collector) -> bool:
    bursts = collector.burst_count
    readings = collector.store.used[records.READINGS_SEEN]
    threads = np.count_nonzero(collector.store.threads[:, records.READ_AT] >= 0)
    return bool(readings > _READINGS_PER_BURST * bursts and bursts < FEW_BURSTS_PER_THREAD * threads)


def _columns(rows: Array, order: Ints, worker_count: Workers) -> Floats:
    # Columns that lie a multiple of 4 KiB apart would fight over the same sets of the cache.
    columns = np.empty((rows.shape[1], len(order) // 512 * 512 + 520))
    threads = workers.count(worker_count)
    stretches = list(itertools.pairwise(np.linspace(0, len(order), threads + 1, dtype=int)))
    workers.map(lambda ends: records.gather(rows, order, ends[0], ends[1], columns), stretches, threads, "Sorting")
    return columns[:, : len(order)]


def _counter_names(types: list[int], labels: Labels) -> list[str]:
    names = [GPU_TIME if kind == records.GPU_EVENTS_START else labels.counter(kind) for kind in types]
    return [name if names.count(name) == 1 else f"{name}#{kind}" for name, kind in zip(names, types, strict=True)]


def _notices(path: Path, collector: Collector, labels: Labels, names: list[str]) -> Iterator[Notice]:
    if not labels.found:
        message = (
            f"{path} has no .pcf beside it, so only PAPI's common counters have names, and source lines have none."
        )
        yield Notice("no_labels", message)
    if (folds := collector.folds) and folds.ledger:
        if collector.sample_count < (total := int(folds.ledger.samples.sum())):
            yield Notice(
                "sampled",
                f"{path}: distributions, distances and source lines come from {collector.sample_count:,} of its "
                f"{total:,} samples, drawn at random in each thread. Totals and times count them all. "
                "A larger --sample-memory keeps more.",
            )
        if folds.stretches.unsorted:
            message = f"{path} is not sorted by time across threads, so its time shares need a larger --sample-memory."
            yield Notice("unsorted", message)
    dropped = collector.store.impossible
    if dropped.any():
        where = listing([names[column] for column in np.flatnonzero(dropped)])
        yield Notice(
            "impossible_values",
            f"{path}: dropped {plural(int(dropped.sum()), 'value')} of {where}, as negative or beyond any "
            "counter's reach. The other values of those records were kept, and the totals lack only these.",
        )


def _lost_shares(collector: Collector, names: list[str], sample_counts: Ints) -> dict[str, Floats]:
    shares = collector.store.threads[:, records.LOST] / np.maximum(sample_counts, 1)
    return {names[column]: shares for column in np.flatnonzero(collector.store.impossible)}


def _nodes(header: Header, names: list[str]) -> list[str] | None:
    if not header.task_node.any():
        return None
    by_task = [names[node - 1] if 0 < node <= len(names) else f"node {node}" for node in header.task_node]
    return [by_task[task] for task in header.task_of_thread]


def _with_sites(run: Run, codes: Floats, labels: Labels) -> Run:
    """A code is twice a caller line's value, or twice a region line's plus one."""
    line_of_code = {}
    for is_region, event_type in enumerate((records.CALLER_LINE, records.REGION_LINE)):
        for value in labels.values.get(event_type, ()):
            if 0 < value < _MAX_LINE_VALUE and (line := labels.source_line(event_type, value)):
                line_of_code[2 * value + is_region] = line
    if not line_of_code:
        return run
    site_of_line = {"": 0}
    # The last entry stands for every larger code, which has no line.
    site_of_code = np.zeros(max(line_of_code) + 2, np.int32)
    for code, line in line_of_code.items():
        site_of_code[code] = site_of_line.setdefault(line, len(site_of_line))
    codes.clip(0, len(site_of_code) - 1, out=codes)
    return replace(run, sites=site_of_code.take(codes.astype(np.int32)), site_names=list(site_of_line))


def _whole(path: Path, collector: Collector, names: list[str], request: Request) -> Whole | None:
    if collector.folds is None or collector.folds.ledger is None:
        return None
    ledger = collector.folds.ledger
    stretches = collector.folds.stretches

    hosts = collector.store.threads[:, records.HOST]
    tasks = collector.header.task_of_thread

    def seconds_by(plan: Plan) -> Seconds | None:
        if plan.equals(stretches.plan):
            return stretches.seconds()
        folds = _collect(path, False, replace(request, sample_memory=_TIMING_BYTES), [], lambda _: hosts, plan).folds
        if folds is None or folds.stretches.unsorted:
            return None
        return folds.stretches.seconds()

    def seconds(threads: Ints) -> Seconds | None:
        if stretches.unsorted:
            return None
        plan = stretches.plan_for(np.isin(np.arange(len(hosts)), threads), finished=True)
        hosts_alone = seconds_by(plan)
        if hosts_alone is None or GPU_TIME not in names:
            return hosts_alone
        merged = seconds_by(plan._replace(credited=streams.credited(hosts, tasks, threads)))
        return merged and with_gpus(hosts_alone, merged)

    if GPU_TIME in names:
        ledger.sums[:, records.GPU_COLUMN] *= collector.header.tick_ns
        ledger.periods[..., 2 + records.GPU_COLUMN] *= collector.header.tick_ns
    return Whole(
        threads=np.arange(len(ledger.samples)),
        samples=ledger.samples,
        busy_s=stretches.busy_s,
        places=ledger.places(),
        counts=dict(zip(names, ledger.counts.T, strict=True)),
        sums=dict(zip(names, ledger.sums.T, strict=True)),
        periods={name: ledger.periods[..., 2 + column] for column, name in enumerate(names)},
        seconds=seconds,
    )


def _with_busy_time(whole: Whole | None, collector: Collector) -> Whole | None:
    """In a thinned trace without counters, the sums of the bursts' lengths are already known."""
    if whole is None or collector.folds is None or collector.folds.ledger is None:
        return None
    by_period = collector.folds.ledger.periods[..., 0] * collector.header.tick_ns
    return replace(
        whole,
        counts={BUSY_TIME: whole.samples},
        sums={BUSY_TIME: whole.busy_s * 1e9},
        periods={BUSY_TIME: by_period},
    )


def _timeline(collector: Collector, offsets: Ints, begin_s: Floats, end_s: Floats) -> Timeline | None:
    header = collector.header
    if not len(begin_s):
        return None
    marks = collector.store.marks[: collector.store.used[records.MARKS]]
    order = records.by_thread(marks, header.first_thread[-1])[0]
    counts = marks_that_count(marks, header, collector.communicators)
    marks = marks.take(order[counts[order]], axis=0)
    task = header.task_of_thread[marks[:, records.THREAD]]
    kind = marks[:, records.MARK_TYPE]
    value = marks[:, records.MARK_VALUE]

    def chosen(rows: Array) -> Marks:
        times = marks[:, records.MARK_TIME][rows] * header.tick_s
        tasks = task[rows]
        in_order = ((np.diff(times) >= 0) | (np.diff(tasks) > 0)).all()
        if in_order:
            return Marks(tasks, times)
        order = np.lexsort((times, tasks))
        return Marks(tasks[order], times[order])

    in_region = kind == records.PARALLEL_REGION
    last_end = collector.folds.stretches.last_end if collector.folds else 0
    return Timeline(
        elapsed_s=max(max(header.end, last_end) * header.tick_s, float(end_s.max())),
        task=header.task_of_thread,
        offsets=offsets,
        begin_s=begin_s,
        end_s=end_s,
        region_opens=chosen(in_region & (value != 0)),
        region_closes=chosen(in_region & (value == 0)),
        collectives=chosen(~in_region),
    )
