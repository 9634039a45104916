"""A recording of `job run`. Its samples are the CPU time of steps, or else of windows of time."""

from pathlib import Path

import numpy as np
import polars as pl

from hpcsift.core.arrays import Array, Floats, Ints
from hpcsift.core.errors import InputError
from hpcsift.recording.job.contents import WINDOW_PARTS, Recording
from hpcsift.recording.job.reader import reading
from hpcsift.threads.measurements import BUSY_TIME, Run, offsets_of
from hpcsift.threads.readers.request import Request

# With fewer steps than this, the hundred windows say more.
_FEWEST_STEPS = 16


def read(folder: Path, request: Request) -> Run:
    recording = reading.read(folder)
    if request.samples == "readings":
        return _of_windows(recording)
    fewest = 1 if request.samples == "bursts" else _FEWEST_STEPS
    steps_by_thread = np.bincount(recording.team_steps["row"].to_numpy(), minlength=recording.threads.height)
    if recording.threads.height > recording.ranks.height and np.median(steps_by_thread) >= fewest:
        return _of_team_steps(recording, steps_by_thread)
    if recording.steps is not None and len(recording.steps.numbers) >= fewest:
        return _of_rank_steps(recording)
    if request.samples == "bursts":
        raise InputError("the job has no steps between barriers or collectives. Leave out --samples.", folder)
    return _of_windows(recording)


def _of_team_steps(recording: Recording, counts: Ints) -> Run:
    steps = recording.team_steps
    counters = _counters(*(steps[name].to_numpy() for name in ("cpu_s", "instructions", "cycles")))
    return _run(recording, recording.threads, counts, counters, "bursts").only(counts > 0)


def _of_rank_steps(recording: Recording) -> Run:
    steps = recording.steps
    assert steps is not None
    counts = np.full(recording.ranks.height, len(steps.numbers))
    counters = _counters(steps.compute_s, steps.instructions, steps.cycles)
    return _run(recording, recording.ranks, counts, counters, "bursts")


def _of_windows(recording: Recording) -> Run:
    cpu_s = recording.windows.seconds[:, :, WINDOW_PARTS.index("compute")]
    counts = np.full(len(cpu_s), cpu_s.shape[1])
    return _run(recording, recording.threads, counts, _counters(cpu_s, None, None), "readings")


def _counters(cpu_s: Array, instructions: Array | None, cycles: Array | None) -> dict[str, Floats]:
    counters = {BUSY_TIME: (cpu_s.astype(float) * 1e9).round().ravel()}
    for name, counts in (("instructions", instructions), ("cycles", cycles)):
        if counts is not None and not np.isnan(counts).all():
            counters[name] = counts.astype(float).ravel()
    return counters


def _run(recording: Recording, members: pl.DataFrame, counts: Ints, counters: dict[str, Floats], kind: str) -> Run:
    """`members` are ranks or threads. A thread is called RANK.THREAD, unless one of the two numbers says it all."""
    names = members["rank"].cast(pl.String)
    if members.height > recording.ranks.height:
        threads = members["thread"].cast(pl.String)
        names = threads if recording.ranks.height == 1 else names + "." + threads
    hosts = members["rank"].replace_strict(recording.ranks["rank"], recording.ranks["host"])
    return Run(
        origin=recording.origin,
        threads=names.to_list(),
        offsets=offsets_of(counts),
        counters=counters,
        sample_kind=kind,
        nodes=hosts.to_list(),
        notices=recording.notices,
        by_interval=kind == "readings",
        of_ranks=bool(recording.mpi_size) and members.height == recording.ranks.height,
    )
