"""What the threads of each process lose among themselves."""

import math
from dataclasses import replace
from statistics import NormalDist

import numpy as np
import polars as pl

from hpcsift.core.arrays import Array, Floats, Ints
from hpcsift.job.losses import activity
from hpcsift.job.losses.accounts import Remainder, Team
from hpcsift.job.losses.pools import Pool
from hpcsift.job.losses.stepwise import balance
from hpcsift.recording.job.contents import Recording, State
from hpcsift.recording.job.reader.times import ratio

# In steps shorter than this, the CPU time is mostly that of the OpenMP library and of the recorder.
SHORTEST_STEP_S = 5e-6
# A step's CPU time includes spinning for locks. Where that is more than this share of it, only the totals are used.
MOST_LOCK_SHARE = 0.05
# Where a team's mean thread waits for a core for this share of the time, one that spins at a lock mostly does so
# because the holder has none. One that sleeps there leaves its core to the holder, and would wait on idle cores too.
CROWDED_SHARE = 0.25
# A thread is sampled about this often.
SAMPLE_PERIOD_S = 0.004
# The chance that the samples of even threads' waits at locks make one of them seem the busiest by more than is allowed.
SAMPLING_CHANCE = 0.001


class TeamSteps:
    """The sampled steps of any threads of one process."""

    def __init__(self, recording: Recording) -> None:
        steps = recording.team_steps
        if not steps["row"].is_sorted():
            steps = steps.sort("row")
        self._offsets = np.searchsorted(steps["row"].to_numpy(), np.arange(recording.threads.height + 1))
        self._numbers = steps["step"].to_numpy()
        self._cpu_s = steps["cpu_s"].to_numpy()

    def of(self, rows: Ints) -> Floats:
        """CPU time by [row, step]. It is 0 where a thread took no part."""
        spans = [slice(self._offsets[row], self._offsets[row + 1]) for row in rows]
        numbers = np.unique(np.concatenate([self._numbers[span] for span in spans]))
        cpu_s = np.zeros((len(rows), len(numbers)))
        for member, span in enumerate(spans):
            cpu_s[member, np.searchsorted(numbers, self._numbers[span])] = self._cpu_s[span]
        return cpu_s


def find_teams(recording: Recording, steps: TeamSteps) -> list[Team]:
    """A team for each process in which a thread other than the main one does any work to speak of."""
    threads = {column.name: column.to_numpy() for column in recording.threads}
    threads["cpu_s"] = threads["serial_s"] + threads["parallel_s"]
    ranks = recording.ranks
    outside_s = ranks.select(pl.sum_horizontal("serial_s", "parallel_s", "queue_s", "blocked_s", "waiting_s"))[:, 0]
    main_serial_s = ranks["serial_s"].to_numpy()
    spans_s = ranks.select("span_begin_s", "span_end_s").to_numpy()
    times_s = activity.moment_times(recording)

    teams = []
    for rank, rows in enumerate(np.split(np.arange(recording.threads.height), activity.first_rows(recording)[1:])):
        if len(rows) < 2:
            continue
        in_openmp = (threads["kind"][rows] == "openmp") | (threads["regions"][rows] > 0)
        is_busy = threads["cpu_s"][rows] > activity.BUSY_RATIO * threads["cpu_s"][rows].max()
        if in_openmp.sum() > 1:
            teams.append(_openmp_team(rank, rows[in_openmp], threads, steps, main_serial_s[rank], outside_s[rank]))
        elif is_busy[1:].any():
            is_busy[0] = True
            in_span = (times_s >= spans_s[rank, 0]) & (times_s < spans_s[rank, 1])
            states = recording.moments.states[rows]
            in_span &= (states != State.ABSENT).any(axis=0)
            in_mpi = (states == State.IN_MPI).any(axis=0)
            # Another thread may make the calls, or compute meanwhile.
            in_mpi &= activity.runnable(recording, rows[is_busy]).sum(axis=0) < 0.5
            moments = np.flatnonzero(in_span & ~in_mpi)
            own_s = outside_s[rank]
            if threads["mpi_s"][rows].any():
                own_s = np.ptp(spans_s[rank]) * len(moments) / max(in_span.sum(), 1)
            threads["cpu_s"][rows[0]] = main_serial_s[rank] + threads["parallel_s"][rows[0]]
            teams.append(_own_team(recording, rank, rows[is_busy], threads, steps, moments, own_s))
    return teams


def _openmp_team(
    rank: int, rows: Ints, threads: dict[str, Array], steps: TeamSteps, serial_s: float, outside_s: float
) -> Team:
    parallel_s = threads["parallel_s"][rows]
    lock_s = np.minimum(threads["lock_s"][rows], parallel_s)
    step_count = int(threads["team_steps"][rows].max())
    is_fine_grained = serial_s + parallel_s.max() < SHORTEST_STEP_S * step_count
    has_locks = lock_s.sum() > MOST_LOCK_SHARE * parallel_s.sum()
    sample_s = None if is_fine_grained or has_locks else steps.of(rows)
    team = Team(
        rank=rank,
        members=[rows[[member]] for member in range(len(rows))],
        parent=rows[:1],
        serial_s=serial_s,
        balance=balance(parallel_s - lock_s, sample_s, step_count, outside_s - serial_s),
        sampling_loss_s=_sampling_loss_s(parallel_s, lock_s),
        is_openmp=True,
        is_fine_grained=is_fine_grained,
    )
    # Each cause explains as much of the remaining time as was seen of it.
    remainder = Remainder(outside_s - team.critical_s)
    blocked_s = threads["blocked_s"][rows]
    most_queue_s = (threads["queue_s"][rows] + threads["waiting_queue_s"][rows]).sum()
    if most_queue_s / len(rows) > CROWDED_SHARE * outside_s:
        lock_s = np.minimum(threads["lock_sleep_s"][rows], lock_s)
    turns_s = remainder.take(lock_s.mean())
    longest_sleep_s = remainder.take(blocked_s.max())
    queue_s = remainder.take(most_queue_s)
    other_sleep_s = remainder.take(blocked_s.sum() - blocked_s.max())
    return replace(
        team, turns_s=turns_s, blocked_s=longest_sleep_s + other_sleep_s, queue_s=queue_s, overhead_s=remainder.seconds
    )


def _sampling_loss_s(parallel_s: Floats, lock_s: Floats) -> float:
    """A thread's time at locks is its CPU time multiplied by a binomial share of its samples."""
    members = len(parallel_s)
    variances = SAMPLE_PERIOD_S * lock_s * (1 - ratio(lock_s, parallel_s))
    deviation_from_mean_s = math.sqrt(variances.mean() * (1 - 1 / members))
    return NormalDist().inv_cdf(1 - SAMPLING_CHANCE / members) * deviation_from_mean_s


def _own_team(
    recording: Recording,
    rank: int,
    rows: Ints,
    threads: dict[str, Array],
    steps: TeamSteps,
    moments: Ints,
    outside_s: float,
) -> Team:
    """The main thread, and the busy ones that the program started."""
    step_count = int(threads["team_steps"][rows].max())
    pool = Pool(
        rank=rank,
        rows=[rows[[member]] for member in range(len(rows))],
        cpu_s=threads["cpu_s"][rows],
        queue_s=threads["queue_s"][rows] + threads["waiting_queue_s"][rows],
        runnable=activity.runnable(recording, rows)[:, moments],
        alive=recording.moments.states[rows][:, moments] != State.ABSENT,
        wall_s=outside_s,
        sample_s=steps.of(rows) if step_count else None,
        step_count=step_count,
    )
    return pool.team()
