"""The recording's tables of hosts, ranks, threads, functions, calls and pages."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import polars as pl

from hpcsift.core.arrays import Array, Floats, Ints
from hpcsift.recording.job import contents, rows
from hpcsift.recording.job.contents import State
from hpcsift.recording.job.folder import site_key
from hpcsift.recording.job.reader.choosing import Choice
from hpcsift.recording.job.reader.parts import Parts
from hpcsift.recording.job.reader.times import COMPUTING, NS, Lives, Times, ratio
from hpcsift.recording.job.snapshot import Numbering

THREAD_KINDS = ("main", "openmp", "own")
IN_LOCKS = "(waiting for an OpenMP lock)"
# Counts are scaled up to all of a thread's computing, if they cover at least this share of it.
_LEAST_COUNTED_SHARE = 0.5


def frame(schema: pl.Schema, **columns: Any) -> pl.DataFrame:
    return pl.DataFrame([pl.Series(name, columns[name]).cast(dtype) for name, dtype in schema.items()])


def _texts(texts: Sequence[str], indices: Array, dtype: type[pl.DataType] = pl.String) -> pl.Series:
    """Null for NONE."""
    choices = pl.Series([*texts, None], dtype=dtype)
    return choices.gather(np.where(indices == rows.NONE, len(texts), indices).astype(np.uint32))


def site_names(parts: Parts, lines: Mapping[str, str]) -> list[str]:
    return [lines.get(site_key(binary, address), name) for name, binary, address in parts.sites]


def hosts(parts: Parts, choice: Choice) -> pl.DataFrame:
    """Those that have ranks."""
    used = [parts.hosts[index] for index in dict.fromkeys(parts.host_of_process[choice.processes].tolist())]
    return frame(
        contents.HOSTS,
        host=[host.name for host in used],
        cpu_count=[host.cpu_count for host in used],
        node_count=[host.node_count for host in used],
        seen_s=[(host.seen_ns - choice.origin_ns) * NS for host in used],
    )


def _computing(times: Times, queue_share: Floats) -> dict[str, Floats]:
    queue = times.preempted + times.slept * queue_share
    return {
        "serial_s": times.cpu[:, State.SERIAL],
        "parallel_s": times.cpu[:, State.PARALLEL],
        "queue_s": queue[:, COMPUTING].sum(axis=1),
        "blocked_s": (times.slept * (1 - queue_share))[:, COMPUTING].sum(axis=1).clip(0),
    }


def ranks(parts: Parts, choice: Choice, lives: Lives, sites: Sequence[str]) -> pl.DataFrame:
    processes = parts.processes[choice.processes]
    span = _span_times(processes, lives.times[choice.leaders])
    has_begun = processes["init_ns"] > 0
    caller = parts.threads[_callers(parts, choice)]
    in_call_s = (processes["end_ns"] - caller["call_since_ns"]).clip(0) * NS
    in_libraries = [
        parts.hosts[host].library_threads.get(str(pid), (0, 0.0))
        for host, pid in zip(parts.host_of_process[choice.processes], processes["pid"], strict=True)
    ]
    return frame(
        contents.RANKS,
        rank=choice.ranks,
        host=_texts([host.name for host in parts.hosts], parts.host_of_process[choice.processes]),
        program=_texts(parts.names, processes["program"]),
        begin_s=(processes["begin_ns"] - choice.origin_ns) * NS,
        end_s=(processes["end_ns"] - choice.origin_ns) * NS,
        exited=processes["exited"] > 0,
        span_begin_s=(np.where(has_begun, processes["init_ns"], processes["begin_ns"]) - choice.origin_ns) * NS,
        span_end_s=(_span_end_ns(processes, lives.end_ns[choice.leaders]) - choice.origin_ns) * NS,
        **_computing(span, lives.queue_share[choice.leaders]),
        # Only a rank that never came out of MPI_Init has that call in its span.
        mpi_s=span.wall[:, State.IN_MPI] + span.wall[:, State.MPI_SETUP],
        waiting_s=span.wall[:, State.WAITING],
        in_call=_texts(parts.names, caller["call"]),
        in_call_site=_texts(sites, caller["site"]),
        in_call_s=pl.Series(np.where(caller["call"] == rows.NONE, np.nan, in_call_s), nan_to_null=True),
        peak_memory_bytes=processes["peak_memory_bytes"],
        read_bytes=processes["read_bytes"],
        written_bytes=processes["written_bytes"],
        library_threads=[busy for busy, _ in in_libraries],
        library_s=[cpu_s for _, cpu_s in in_libraries],
    )


def _span_end_ns(processes: Array, leader_end_ns: Ints) -> Ints:
    return np.where(processes["finalize_ns"] > 0, processes["finalize_ns"], leader_end_ns)


def _span_times(processes: Array, whole: Times) -> Times:
    at_finalize = Times.of(processes["at_finalize"])
    has_ended = processes["finalize_ns"][:, None] > 0
    at_end = Times(
        np.where(has_ended, at_finalize.wall, whole.wall),
        np.where(has_ended, at_finalize.preempted, whole.preempted),
        np.where(has_ended, at_finalize.slept, whole.slept),
    )
    return at_end - Times.of(processes["at_init"])


def _callers(parts: Parts, choice: Choice) -> Ints:
    """For each rank its leader, unless only another thread is in a call."""
    is_in_a_call = parts.threads["call"] != rows.NONE
    callers = choice.leaders.copy()
    in_calls = is_in_a_call[choice.threads]
    callers[choice.rank_index[in_calls]] = choice.threads[in_calls]
    return np.where(is_in_a_call[choice.leaders], choice.leaders, callers)


def threads(parts: Parts, choice: Choice, lives: Lives) -> pl.DataFrame:
    stored = parts.threads[choice.threads]
    times = lives.times[choice.threads]
    queue_share = lives.queue_share[choice.threads]
    queue = times.preempted + times.slept * queue_share
    compute_s = times.cpu[:, COMPUTING].sum(axis=1)
    open_s = np.where(np.isin(stored["state"], COMPUTING), lives.open_cpu_s[choice.threads], 0)
    scale = _counter_scale(stored["totals"], open_s)
    lock_s = compute_s * ratio(stored["samples_in_locks"], stored["samples_in_locks"] + stored["samples_read"])
    # The library books a sleep in a lock as CPU time, which the thread's own CPU clock lacks.
    beyond_clock_s = Times.of(stored["totals"]).cpu.sum(axis=1) - stored["settled"]["cpu_ns"] * NS
    return frame(
        contents.THREADS,
        rank=choice.ranks[choice.rank_index],
        thread=stored["number"],
        kind=_texts(THREAD_KINDS, stored["kind"]),
        cpus=_texts(parts.names, stored["cpus"]),
        begin_s=(stored["begin_ns"] - choice.origin_ns) * NS,
        end_s=(lives.end_ns[choice.threads] - choice.origin_ns) * NS,
        **_computing(times, queue_share),
        lock_s=lock_s,
        lock_sleep_s=beyond_clock_s.clip(0, lock_s),
        mpi_s=times.wall[:, State.IN_MPI],
        mpi_queue_s=queue[:, State.IN_MPI],
        waiting_s=times.wall[:, State.WAITING],
        waiting_queue_s=queue[:, State.WAITING],
        setup_s=times.wall[:, State.MPI_SETUP],
        regions=stored["regions"],
        team_steps=stored["team_steps_seen"],
        instructions=pl.Series(stored["totals"]["instructions"] * scale, nan_to_null=True),
        cycles=pl.Series(stored["totals"]["cycles"] * scale, nan_to_null=True),
    )


def _counter_scale(totals: Array, open_s: Floats) -> Floats:
    """NaN where too little was counted."""
    counted_s = totals["counted_ns"] * NS
    share = ratio(counted_s, counted_s + totals["uncounted_ns"] * NS + open_s)
    return 1 / np.where(share >= _LEAST_COUNTED_SHARE, share, np.nan)


def functions(parts: Parts, choice: Choice, thread_rows: pl.DataFrame) -> pl.DataFrame:
    table, counts = parts.gathered("functions", choice.threads)
    row = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    lock_s = thread_rows["lock_s"].to_numpy()
    sampled_s = (thread_rows["serial_s"] + thread_rows["parallel_s"]).to_numpy() - lock_s
    sample_s = ratio(sampled_s, np.bincount(row, table["samples"], len(counts))).astype(np.float32)
    sampled = frame(
        contents.FUNCTIONS,
        row=row,
        function=pl.Series(parts.functions, dtype=pl.Categorical).gather(table["name"]),
        samples=table["samples"],
        cpu_s=table["samples"].astype(np.float32) * sample_s[row],
    )
    locking = np.flatnonzero(lock_s)
    if not len(locking):
        return sampled
    in_locks = frame(
        contents.FUNCTIONS,
        row=locking,
        function=[IN_LOCKS] * len(locking),
        samples=parts.threads["samples_in_locks"][choice.threads[locking]],
        cpu_s=lock_s[locking],
    )
    return sampled.merge_sorted(in_locks, "row")


def calls(parts: Parts, choice: Choice, sites: Sequence[str]) -> pl.DataFrame:
    """A rank's threads are added up, and so are the calls that a compiler has made of one line."""
    table, counts = parts.gathered("calls", choice.threads)
    distinct_sites: list[str] = []
    site_numbers = np.array([*map(Numbering(distinct_sites), sites), rows.NONE], np.int32)
    keys = np.stack([site_numbers[table["site"]], table["name"], np.repeat(choice.ranks[choice.rank_index], counts)])
    # Sorting needs far less memory than polars takes for a million groups.
    order = np.lexsort(keys)
    keys = keys[:, order]
    firsts = np.flatnonzero(np.diff(keys, prepend=rows.NONE - 1).any(axis=0))
    site, name, rank = keys[:, firsts]
    return frame(
        contents.CALLS,
        rank=rank,
        name=_texts(parts.names, name, pl.Categorical),
        site=_texts(distinct_sites, site, pl.Categorical),
        count=np.add.reduceat(table["count"][order], firsts),
        time_s=np.add.reduceat(table["wall_ns"][order] * NS, firsts),
    )


def pages(parts: Parts, choice: Choice) -> pl.DataFrame:
    """Of the ranks whose pages were sampled."""
    table, counts = parts.gathered("pages", choice.processes)
    owner = np.repeat(np.arange(len(counts)), counts)
    byte_seconds = np.bincount(owner, table["byte_seconds"], len(counts))[owner]
    cpu_s = np.bincount(owner, table["cpu_s"], len(counts))[owner]
    shares = frame(
        contents.PAGES,
        rank=choice.ranks[owner],
        node=table["node"].astype(np.int32),
        page_share=ratio(table["byte_seconds"], byte_seconds),
        cpu_share=ratio(table["cpu_s"], cpu_s),
    )
    return shares.filter((byte_seconds > 0) & (cpu_s > 0))
