"""What a job's recording holds, once its hosts' snapshots are joined. Times are seconds from the job's start."""

import enum
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import numpy.typing as npt
import polars as pl

from hpcsift.core.arrays import Floats, Ints
from hpcsift.core.errors import Notice

Singles = npt.NDArray[np.float32]


class State(enum.IntEnum):
    """What a thread is doing, as in native/job/layout.h."""

    ABSENT = 0
    SERIAL = 1  # computing outside of any parallel region
    PARALLEL = 2  # computing in an OpenMP region or task, or in a thread that the program started
    IN_MPI = 3
    WAITING = 4  # for other threads of its process
    MPI_SETUP = 5  # in MPI_Init or MPI_Finalize


HOSTS = pl.Schema(
    {
        "host": pl.String(),
        "cpu_count": pl.Int32(),  # those that the job's control group may use
        "node_count": pl.Int32(),  # NUMA nodes
        "seen_s": pl.Float64(),  # the time of its snapshot
    }
)

# A row for each MPI rank. A job without MPI has a row for each process that did any work to speak of.
RANKS = pl.Schema(
    {
        "rank": pl.Int32(),  # ascending; those of a host that left no snapshot are missing
        "host": pl.String(),
        "program": pl.String(),
        "begin_s": pl.Float64(),
        "end_s": pl.Float64(),  # or when it was last seen
        "exited": pl.Boolean(),  # it called exit, and was not killed
        # The span is from MPI_Init's return to the call of MPI_Finalize, or else the process's life.
        "span_begin_s": pl.Float64(),
        "span_end_s": pl.Float64(),
        # These six are of the thread that called MPI_Init, or else the main one. They add up to the span.
        "serial_s": pl.Float64(),
        "parallel_s": pl.Float64(),
        "queue_s": pl.Float64(),
        "blocked_s": pl.Float64(),
        "mpi_s": pl.Float64(),
        "waiting_s": pl.Float64(),
        "in_call": pl.String(),  # the MPI call that it was in when last seen, or null
        "in_call_site": pl.String(),
        "in_call_s": pl.Float64(),  # how long it had been in that call
        "peak_memory_bytes": pl.Int64(),
        "read_bytes": pl.Int64(),  # by any read or write call, also on sockets and pipes
        "written_bytes": pl.Int64(),
        "library_threads": pl.Int32(),  # busy ones that BLAS or MPI started. They are in no other figure
        "library_s": pl.Float64(),  # their CPU time
    }
)

# A row for each thread over its whole life, sorted by rank and thread. MPI's own threads are left out.
THREADS = pl.Schema(
    {
        "rank": pl.Int32(),
        "thread": pl.Int32(),  # 0 is the main thread
        "kind": pl.String(),  # "main", "openmp", or "own" for one that the program started
        "cpus": pl.String(),  # those that it may run on, such as "0-3,8"
        "begin_s": pl.Float64(),
        "end_s": pl.Float64(),
        "serial_s": pl.Float64(),  # CPU time outside of parallel regions
        "parallel_s": pl.Float64(),  # CPU time inside them
        "lock_s": pl.Float64(),  # the part of those two that was spent waiting for an OpenMP lock, from samples
        "lock_sleep_s": pl.Float64(),  # the part of that in which it slept, and did not spin
        "queue_s": pl.Float64(),  # waiting for a core, while it had work
        "blocked_s": pl.Float64(),  # asleep or in I/O, outside of MPI and of waits for other threads
        "mpi_s": pl.Float64(),  # wall time
        "mpi_queue_s": pl.Float64(),  # the part of that in which it waited for a core
        "waiting_s": pl.Float64(),  # wall time, for other threads
        "waiting_queue_s": pl.Float64(),
        "setup_s": pl.Float64(),  # wall time in MPI_Init and MPI_Finalize
        "regions": pl.Int64(),  # the parallel regions that it opened
        "team_steps": pl.Int64(),  # the stretches between barriers that it went through, kept or not
        "instructions": pl.Float64(),  # while computing; null without counters
        "cycles": pl.Float64(),
    }
)

# A sample of the stretches between a team's barriers, chosen by a hash. Within a rank all threads have the same choice,
# and a thread that took no part in a step has no row for it.
TEAM_STEPS = pl.Schema(
    {
        "row": pl.Int32(),  # in `threads`
        "step": pl.UInt64(),  # ascending in time
        "cpu_s": pl.Float32(),
        "off_cpu_s": pl.Float32(),
        "instructions": pl.Float32(),  # NaN without counters
        "cycles": pl.Float32(),
    }
)

# Each thread's CPU time while computing, divided among functions as its samples are.
FUNCTIONS = pl.Schema({"row": pl.Int32(), "function": pl.Categorical(), "samples": pl.Int64(), "cpu_s": pl.Float32()})

CALLS = pl.Schema(
    {
        "rank": pl.Int32(),
        "name": pl.Categorical(),  # as in C, such as MPI_Waitall; MPI_Init and MPI_Finalize are among them
        "site": pl.Categorical(),
        "count": pl.Int64(),
        "time_s": pl.Float64(),  # with the call that has not returned
    }
)

# A row for each rank and NUMA node, on hosts that have several. A rank's shares add up to 1.
PAGES = pl.Schema({"rank": pl.Int32(), "node": pl.Int32(), "page_share": pl.Float64(), "cpu_share": pl.Float64()})

# The CPU time of computing, in the frames of ranks and of threads.
COMPUTE_S = (pl.col("serial_s") + pl.col("parallel_s")).alias("compute_s")

WINDOW_PARTS = ("compute", "queue", "blocked", "mpi", "waiting", "setup")


@dataclass(frozen=True)
class Steps:
    """A sample of the stretches between collectives over all ranks, chosen by a hash. All ranks have ended these.

    The arrays are [rank, step], and of the thread that called MPI_Init. The first step begins with the span, and the
    last ends with it. So a job without such collectives has one step.
    """

    total: int  # how many there were
    numbers: Ints  # ascending, from 0
    end_s: Floats  # by each host's own clock
    duration_s: Singles
    compute_s: Singles  # CPU time
    queue_s: Singles
    blocked_s: Singles
    waiting_s: Singles
    mpi_s: Singles
    instructions: Singles | None = None  # NaN where a step was not counted
    cycles: Singles | None = None


@dataclass(frozen=True)
class Windows:
    """How each thread spent each of about a hundred equal windows of time."""

    begin_s: float
    width_s: float
    seconds: Singles  # [row in `threads`, window, part in WINDOW_PARTS]


@dataclass(frozen=True)
class Moments:
    """The State of each thread at one or two thousand evenly spaced moments.

    They are the same moments on all hosts only as far as their clocks agree, which `Steps.end_s` shows.
    """

    begin_s: float
    spacing_s: float
    states: npt.NDArray[np.uint8]  # [row in `threads`, moment]


@dataclass(frozen=True, kw_only=True)
class Recording:
    """A whole job, as `read` returns it. The frames have the schemas of this module.

    Attributes:
        origin: The recording's folder, as messages name it.
        command: The command that was run.
        duration_s: From the first process's start to the last one's end, or to when it was last seen.
        running: Whether the job was still running at its last snapshot.
        exit_code: The command's, if it is known.
        mpi_size: The number of MPI ranks that the job had, or None without MPI.
        hosts: A row for each host.
        ranks: A row for each rank.
        threads: A row for each thread.
        steps: The ranks' steps. None without MPI, or where they do not line up.
        team_steps: A row for each thread and step of its team.
        windows: The split of each thread's time, as it went on.
        moments: What all threads were doing at the same moments.
        functions: A row for each thread and function.
        calls: A row for each rank, MPI function and call site.
        pages: Where each rank's pages lie, and where its threads ran.
        power_folder: The power recording within this one, if there is any.
        messages_folder: The recording of messages within this one, if there is any.
        not_measured: Why a part is missing, and how to get it: counters, energy, pages, messages or functions.
        notices: The reader's warnings.
    """

    origin: str
    command: Sequence[str]
    duration_s: float
    running: bool = False
    exit_code: int | None = None
    mpi_size: int | None
    hosts: pl.DataFrame
    ranks: pl.DataFrame
    threads: pl.DataFrame
    steps: Steps | None
    team_steps: pl.DataFrame
    windows: Windows
    moments: Moments
    functions: pl.DataFrame
    calls: pl.DataFrame
    pages: pl.DataFrame
    power_folder: str | None = None
    messages_folder: str | None = None
    not_measured: Mapping[str, str] = field(default_factory=dict)
    notices: Sequence[Notice] = ()
