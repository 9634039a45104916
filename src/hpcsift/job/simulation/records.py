"""The Recording that a plan would leave."""

from dataclasses import replace

import numpy as np
import polars as pl

from hpcsift.core.arrays import Array, Floats, Ints
from hpcsift.job.simulation.plan import EXTRA_FUNCTION, PROFILE, SERIAL_FUNCTION, Plan
from hpcsift.recording.job import contents
from hpcsift.recording.job.contents import Moments, Recording, State, Steps, Windows

SETUP_S = 0.05  # each of MPI_Init and MPI_Finalize
RANKS_PER_HOST = 16
# The sizes of the real recorder's tables.
KEPT_STEPS = 512
WINDOW_COUNT = 100
MOMENT_COUNT = 1499  # a prime, so that the moments do not keep meeting the same part of a step
SAMPLE_PERIOD_S = 0.001


def recording_of(
    plan: Plan, mpi_size: int | None, crowded: bool, counters: bool, rng: np.random.Generator
) -> Recording:
    ranks, threads, steps = plan.work.shape
    setup_s = SETUP_S if mpi_size else 0.0
    edges = setup_s + np.concatenate([[0], plan.durations.cumsum()])
    duration_s = float(edges[-1] + setup_s)
    kept = np.sort(rng.permutation(steps)[:KEPT_STEPS])
    parts = _parts(plan)
    hosts = [f"node{rank // RANKS_PER_HOST + 1:03d}" for rank in range(ranks)]
    thread_rows = _threads(plan, parts, duration_s, setup_s, crowded, counters)
    not_measured = {"energy": "The job was simulated, and has no power sensor."}
    if not counters:
        not_measured["counters"] = "The job was simulated without instruction counts."
    return Recording(
        origin="the simulated job",
        command=("mpirun", "-n", str(ranks), "./app") if mpi_size else ("./app",),
        duration_s=duration_s,
        exit_code=0,
        mpi_size=mpi_size,
        hosts=_frame(
            contents.HOSTS,
            host=list(dict.fromkeys(hosts)),
            cpu_count=RANKS_PER_HOST * threads,
            node_count=1,
            seen_s=duration_s,
        ),
        ranks=_ranks(thread_rows, hosts, setup_s),
        threads=thread_rows,
        steps=_steps(parts, edges, kept, counters) if mpi_size else None,
        team_steps=_team_steps(plan, kept),
        windows=_windows(parts, edges, duration_s, setup_s),
        moments=_moments(plan, edges, duration_s),
        functions=_functions(plan, rng),
        calls=_calls(plan, parts["mpi"][:, 0].sum(axis=1)) if mpi_size else contents.CALLS.to_frame(),
        pages=contents.PAGES.to_frame(),
        not_measured=not_measured,
    )


def _parts(plan: Plan) -> dict[str, Floats]:
    """Seconds by [rank, thread, step], for each part of a window but the last."""
    compute = plan.team_cpu
    compute[:, 0] += plan.serial
    queue = compute * (plan.sharing[:, None, None] - 1)
    blocked = np.zeros_like(compute)
    blocked[:, 0] = plan.blocked
    durations = plan.durations.astype(np.float32)
    mpi = np.zeros_like(compute)
    mpi[:, 0] = (durations - plan.outside_mpi).clip(0)
    waiting = (durations - compute - queue - blocked - mpi).clip(0)
    return {"compute": compute, "queue": queue, "blocked": blocked, "mpi": mpi, "waiting": waiting}


def _frame(schema: pl.Schema, **columns: object) -> pl.DataFrame:
    """A single value fills its column, and a column that is not given is null."""
    frame = pl.DataFrame(columns)
    missing = [pl.lit(None).alias(name) for name in schema if name not in columns]
    return frame.with_columns(missing).select(schema.names()).cast(schema)


def _threads(
    plan: Plan, parts: dict[str, Floats], duration_s: float, setup_s: float, crowded: bool, counters: bool
) -> pl.DataFrame:
    ranks, threads, steps = plan.work.shape
    totals = {name: seconds.sum(axis=2, dtype=float).ravel() for name, seconds in parts.items()}
    rank = np.repeat(np.arange(ranks), threads)
    thread = np.tile(np.arange(threads), ranks)
    is_main = thread == 0
    cpu = rank % RANKS_PER_HOST * threads + thread
    if crowded:
        # An odd thread out joins the last pair, so that none has a CPU to itself.
        host = rank // RANKS_PER_HOST
        cpu = np.minimum(cpu // 2, (np.bincount(host)[host] // 2 - 1).clip(0))
    parallel_s = plan.team_cpu.sum(axis=2, dtype=float).ravel() * (threads > 1)
    return _frame(
        contents.THREADS,
        rank=rank,
        thread=thread,
        kind=np.where(is_main, "main", "openmp"),
        cpus=cpu.astype(str),
        begin_s=np.where(is_main, 0, setup_s),
        end_s=np.where(is_main, duration_s, duration_s - setup_s),
        serial_s=(totals["compute"] - parallel_s).clip(0),
        parallel_s=parallel_s,
        lock_s=0.0,
        lock_sleep_s=0.0,
        queue_s=totals["queue"],
        blocked_s=totals["blocked"],
        mpi_s=totals["mpi"],
        mpi_queue_s=totals["mpi"] * (1 - 1 / plan.sharing[rank]),
        waiting_s=totals["waiting"],
        waiting_queue_s=0.0,
        setup_s=2 * setup_s * is_main,
        regions=steps * is_main * (threads > 1),
        team_steps=steps * (threads > 1),
        instructions=_instructions(totals["compute"]) if counters else None,
        cycles=_cycles(totals["compute"]) if counters else None,
    )


def _cycles(cpu_s: Array) -> Array:
    """At 2.5 GHz."""
    return cpu_s * 2.5e9


def _instructions(cpu_s: Array) -> Array:
    """Two in each cycle."""
    return 2 * _cycles(cpu_s)


def _ranks(threads: pl.DataFrame, hosts: list[str], setup_s: float) -> pl.DataFrame:
    main = threads.filter(pl.col("thread") == 0)
    shared = {name: main[name] for name in contents.RANKS if name in main.columns}
    return _frame(
        contents.RANKS,
        **shared,
        host=hosts,
        program="app",
        exited=True,
        span_begin_s=setup_s,
        span_end_s=main["end_s"] - setup_s,
        peak_memory_bytes=512 * 2**20,
        library_threads=0,
        library_s=0.0,
        read_bytes=2**20,
        # A rank that is blocked writes 200 MB a second meanwhile.
        written_bytes=(main["blocked_s"] * 2e8).cast(pl.Int64),
    )


def _steps(parts: dict[str, Floats], edges: Floats, kept: Ints, counters: bool) -> Steps:
    main = {name: seconds[:, 0, kept].astype(np.float32) for name, seconds in parts.items()}
    ranks = len(main["compute"])
    return Steps(
        total=len(edges) - 1,
        numbers=kept,
        end_s=np.tile(edges[1:][kept], (ranks, 1)),
        duration_s=np.tile(np.diff(edges)[kept].astype(np.float32), (ranks, 1)),
        compute_s=main["compute"],
        queue_s=main["queue"],
        blocked_s=main["blocked"],
        waiting_s=main["waiting"],
        mpi_s=main["mpi"],
        instructions=_instructions(main["compute"]) if counters else None,
        cycles=_cycles(main["compute"]) if counters else None,
    )


def _team_steps(plan: Plan, kept: Ints) -> pl.DataFrame:
    ranks, threads, _ = plan.work.shape
    if threads == 1:
        return contents.TEAM_STEPS.to_frame()
    cpu_s = plan.team_cpu[:, :, kept].ravel()
    return _frame(
        contents.TEAM_STEPS,
        row=np.repeat(np.arange(ranks * threads), len(kept)),
        step=np.tile(kept, ranks * threads),
        cpu_s=cpu_s,
        off_cpu_s=plan.team_wall[:, :, kept].ravel() - cpu_s,
        instructions=np.nan,
        cycles=np.nan,
    )


def _windows(parts: dict[str, Floats], edges: Floats, duration_s: float, setup_s: float) -> Windows:
    """A step's seconds are spread evenly over its length."""
    ranks, threads, _ = parts["compute"].shape
    window_edges = np.linspace(0, duration_s, WINDOW_COUNT + 1)
    overlap_s = np.diff(np.clip(window_edges, edges[:-1, None], edges[1:, None]))
    weights = (overlap_s / np.diff(edges)[:, None]).astype(np.float32)
    seconds = np.zeros((ranks * threads, WINDOW_COUNT, len(contents.WINDOW_PARTS)), np.float32)
    for name, by_step in parts.items():
        seconds[:, :, contents.WINDOW_PARTS.index(name)] = by_step.reshape(ranks * threads, -1) @ weights
    if setup_s:
        seconds[::threads, :, -1] = (np.diff(window_edges) - overlap_s.sum(axis=0)).clip(0)
    return Windows(0.0, duration_s / WINDOW_COUNT, seconds)


def _moments(plan: Plan, edges: Floats, duration_s: float) -> Moments:
    ranks, threads, _ = plan.work.shape
    spacing_s = duration_s / MOMENT_COUNT
    times = np.arange(MOMENT_COUNT) * spacing_s
    inside = (times >= edges[0]) & (times < edges[-1])
    step = np.searchsorted(edges, times, side="right").clip(1, len(edges) - 1) - 1
    since_turn = (times - edges[step]).astype(np.float32) - plan.delays[:, step]
    since_fork = since_turn - plan.alone_wall[:, step]

    states = np.full((ranks, threads, len(times)), State.WAITING, np.uint8)
    in_region = (since_fork[:, None] >= 0) & (since_fork[:, None] < plan.team_wall[:, :, step])
    states[in_region] = State.PARALLEL if threads > 1 else State.SERIAL
    main = states[:, 0]
    main[since_fork < 0] = State.SERIAL
    main[(since_turn < 0) | (since_turn >= plan.outside_mpi[:, step])] = State.IN_MPI
    states[:, :, ~inside] = State.ABSENT
    main[:, ~inside] = State.MPI_SETUP
    return Moments(0.0, spacing_s, states.reshape(ranks * threads, -1))


def _functions(plan: Plan, rng: np.random.Generator) -> pl.DataFrame:
    serial = np.zeros(plan.work.shape[:2])
    serial[:, 0] = plan.serial.sum(axis=1)
    work_s = plan.work.sum(axis=2, dtype=float).ravel()
    by_function = {name: share * work_s for name, share in PROFILE.items()}
    by_function[EXTRA_FUNCTION] = plan.extra.sum(axis=2, dtype=float).ravel()
    by_function[SERIAL_FUNCTION] = serial.ravel()
    true_s = np.column_stack(list(by_function.values()))
    samples = rng.poisson(true_s / SAMPLE_PERIOD_S)
    cpu_s = samples * (true_s.sum(axis=1) / samples.sum(axis=1).clip(1))[:, None]
    row, column = np.nonzero(samples)
    return _frame(
        contents.FUNCTIONS,
        row=row,
        function=np.array(list(by_function))[column],
        samples=samples[row, column],
        cpu_s=cpu_s[row, column],
    )


def _calls(plan: Plan, mpi_s: Floats) -> pl.DataFrame:
    ranks, _, steps = plan.work.shape
    exchange_s = plan.delays.sum(axis=1) + 0.9 * plan.transfer_s * steps
    sites = (
        ("MPI_Init", "main (app.c:21)", 1, SETUP_S),
        ("MPI_Waitall", "exchange_halo (halo.c:88)", steps, exchange_s),
        ("MPI_Allreduce", "check_energy (app.c:57)", steps, mpi_s - exchange_s),
        ("MPI_Finalize", "main (app.c:64)", 1, SETUP_S),
    )
    frames = []
    for name, site, count, time_s in sites:
        frames.append(_frame(contents.CALLS, rank=np.arange(ranks), name=name, site=site, count=count, time_s=time_s))
    return pl.concat(frames).sort("rank", maintain_order=True)


def with_pages_on_one_node(recording: Recording) -> Recording:
    ranks = recording.ranks.height
    pages = _frame(
        contents.PAGES,
        rank=np.repeat(np.arange(ranks), 2),
        node=np.tile([0, 1], ranks),
        page_share=np.tile([0.98, 0.02], ranks),
        cpu_share=0.5,
    )
    return replace(recording, pages=pages, hosts=recording.hosts.with_columns(node_count=pl.lit(2, pl.Int32)))
