"""Generated runs, each with the clusters that were planted in it."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from hpcsift.core.arrays import Floats, Ints
from hpcsift.threads.measurements import Run, offsets_of

INSTRUCTIONS, CYCLES = "PAPI_TOT_INS", "PAPI_TOT_CYC"
_EVENT_TYPES = {
    INSTRUCTIONS: 42000050,
    CYCLES: 42000059,
    "PAPI_L1_DCM": 42000000,
    "PAPI_L2_DCM": 42000002,
    "PAPI_L3_TCM": 42000008,
    "PAPI_BR_INS": 42000055,
    "PAPI_BR_MSP": 42000046,
}
# The log sizes of the bursts of one time step: a few short ones around three long ones.
_STEP = np.log([0.05, 1.0, 0.2, 3.0, 0.05, 0.6, 2.0])
_CYCLES_PER_NS = 2.5
_CALL_NS = 2000

Shape = tuple[int, int]
Process = Callable[[np.random.Generator, Shape], Floats]


class Planted(NamedTuple):
    run: Run
    labels: Ints


def _independent(rng: np.random.Generator, shape: Shape) -> Floats:
    return rng.normal(0, 0.3, shape)


def _autocorrelated(rng: np.random.Generator, shape: Shape) -> Floats:
    logs = rng.normal(0, 0.3, shape)
    for at in range(1, shape[1]):
        logs[:, at] = 0.9 * logs[:, at - 1] + np.sqrt(1 - 0.9**2) * logs[:, at]
    return logs


def _periodic(rng: np.random.Generator, shape: Shape) -> Floats:
    return rng.normal(np.resize(_STEP, shape[1]), 0.1, shape)


def _drifting(rng: np.random.Generator, shape: Shape) -> Floats:
    """A trend that all share, and a random walk of each thread's own."""
    walk = np.cumsum(rng.normal(0, 0.05 / np.sqrt(shape[1]), shape), axis=1)
    return np.linspace(0, 0.7, shape[1]) + walk + rng.normal(0, 0.1, shape)


def _tied(rng: np.random.Generator, shape: Shape) -> Floats:
    return rng.choice(np.log([0.5, 1, 2, 8]), shape, p=[0.55, 0.3, 0.1, 0.05])


def _shifted(rng: np.random.Generator, shape: Shape) -> Floats:
    """Bursts that repeat almost exactly, with each thread consistently off by about 0.1%."""
    return rng.normal(np.resize(_STEP, shape[1]) + rng.normal(0, 1e-3, (shape[0], 1)), 1e-5, shape)


PROCESSES: dict[str, Process] = {
    "independent": _independent,
    "autocorrelated": _autocorrelated,
    "periodic": _periodic,
    "drifting": _drifting,
    "tied": _tied,
    "shifted": _shifted,
}


def alike(process: str, threads: int = 128, samples: int = 1200, seed: int = 0) -> Planted:
    """No clusters: every thread's bursts come from the same process."""
    return scaled(np.ones(threads), process, samples, seed)


def groups(threads: int = 128, samples: int = 1200, seed: int = 0) -> Planted:
    """Four groups, each with 15% more work than the one before."""
    return scaled(1.15 ** (np.arange(threads) * 4 // threads), "periodic", samples, seed)


def outliers(threads: int = 128, samples: int = 1200, seed: int = 0) -> Planted:
    """Three threads with 30% more work."""
    factors = np.ones(threads)
    factors[np.random.default_rng([seed, 1]).choice(threads, 3, replace=False)] = 1.3
    return scaled(factors, "independent", samples, seed)


def scaled(factors: Floats, process: str, samples: int, seed: int) -> Planted:
    """Each thread's instructions and cycles are those of the process, times its factor."""
    rng, shape = np.random.default_rng(seed), (len(factors), samples)
    work = 1e6 * factors[:, None] * np.exp(PROCESSES[process](rng, shape))
    cycles_each = np.exp(PROCESSES[process](rng, shape) / 4)
    return Planted(_run(work, work * cycles_each), np.unique(factors, return_inverse=True)[1])


def twice_as_often(threads: int = 128, samples: int = 1200, seed: int = 0) -> Planted:
    """Every fourth thread has the same bursts as the others, twice as many."""
    labels = (np.arange(threads) % 4 == 0).astype(int)
    run = alike("periodic", threads, 2 * samples, seed).run
    counts = samples * (1 + labels)
    kept = (np.arange(2 * samples) < counts[:, None]).ravel()
    counters = {name: values[kept] for name, values in run.counters.items()}
    return Planted(Run(run.origin, run.threads, offsets_of(counts), counters, run.sample_kind), labels)


def only_ipc(threads: int = 128, samples: int = 1200, seed: int = 0) -> Planted:
    """Instructions and cycles have one distribution everywhere, but go together in only half of the threads."""
    rng, labels = np.random.default_rng(seed), np.arange(threads) % 2
    work, other = rng.normal(0, 0.3, (2, threads, samples))
    correlation = np.where(labels, 0.0, 0.9)[:, None]
    time = correlation * work + np.sqrt(1 - correlation**2) * other
    return Planted(_run(1e6 * np.exp(work), 1e6 * np.exp(time)), labels)


def longest_stretched(run: Run, seed: int = 0) -> Planted:
    """A copy of any run in which a quarter of the threads have their longest 3% of bursts 30% longer."""
    labels = np.random.default_rng(seed).permutation(np.arange(len(run.threads)) % 4 == 0).astype(int)
    counters = {name: run.counters[name].copy() for name in (INSTRUCTIONS, CYCLES)}
    for thread in np.flatnonzero(labels):
        work, time = (values[run.offsets[thread] : run.offsets[thread + 1]] for values in counters.values())
        longest = work > np.nanquantile(work, 0.97)
        work[longest] *= 1.3
        time[longest] *= 1.3
    return Planted(Run(run.origin, run.threads, run.offsets, counters, run.sample_kind), labels)


def rotating(threads: int = 16, samples: int = 1400, seed: int = 0) -> Planted:
    """In each time step another rank takes twice as long, so all are alike and all wait."""
    planted = alike("periodic", threads, samples, seed)
    slow = np.arange(samples) // len(_STEP) % threads == np.arange(threads)[:, None]
    for values in planted.run.counters.values():
        values[slow.ravel()] *= 2
    return planted


def _run(work: Floats, time: Floats) -> Run:
    threads, samples = work.shape
    return Run(
        origin="generated data",
        threads=[f"1.{rank + 1}.1" for rank in range(threads)],
        offsets=np.arange(threads + 1) * samples,
        counters={INSTRUCTIONS: np.rint(work).ravel(), CYCLES: np.rint(time).ravel()},
        sample_kind="bursts",
    )


def write_paraver(run: Run, path: Path, counters: int = 2, ranks_per_node: int = 16) -> None:
    """A run with equally many bursts in each thread, as the trace of an MPI program with a barrier after each step.

    Counters beyond instructions and cycles are fixed fractions of the instructions.
    """
    ranks = len(run.threads)
    work, time = (run.counters[name].reshape(ranks, -1).astype(np.int64) for name in (INSTRUCTIONS, CYCLES))
    length = np.maximum(1, time / _CYCLES_PER_NS).astype(np.int64)
    nodes = -(-ranks // ranks_per_node)
    types = dict(list(_EVENT_TYPES.items())[:counters])
    starts = range(0, work.shape[1], len(_STEP))
    steps = [int((length[:, at : at + len(_STEP)] + _CALL_NS).sum(axis=1).max()) for at in starts]
    tasks = ",".join(f"1:{rank // ranks_per_node + 1}" for rank in range(ranks))
    with path.open("wb") as file:
        resources = f"{nodes}({','.join([str(ranks_per_node)] * nodes)})"
        file.write(f"#Paraver (01/01/2026 at 12:00):{sum(steps)}_ns:{resources}:1:{ranks}({tasks}),1\n".encode())
        file.write(f"c:1:1:{ranks}:{':'.join(str(rank + 1) for rank in range(ranks))}\n".encode())
        batch = []
        for at, clock, step in zip(starts, np.cumsum([0, *steps]), steps, strict=False):
            part = slice(at, at + len(_STEP))
            batch.append(_step(work[:, part], time[:, part], length[:, part], int(clock), step))
            if len(batch) * ranks > 20_000 or at == starts[-1]:
                _lines(pl.concat(batch), list(types.values())).write_csv(
                    file, include_header=False, quote_style="never"
                )
                batch = []
    labels = "".join(f"7 {number} {name} [generated]\n" for name, number in types.items())
    lines = "".join(f"{site + 1} {40 + 25 * site} (solver.c, solver)\n" for site in range(len(_STEP)))
    path.with_suffix(".pcf").write_text(f"EVENT_TYPE\n{labels}\nEVENT_TYPE\n0 80000001 Caller line\nVALUES\n{lines}")
    names = "".join(f"node{node:02}\n" for node in range(nodes))
    path.with_suffix(".row").write_text(f"LEVEL NODE SIZE {nodes}\n{names}")


def _step(work: Ints, time: Ints, length: Ints, clock: int, duration: int) -> pl.DataFrame:
    resumed = clock + np.cumsum(length + _CALL_NS, axis=1)
    end = resumed - _CALL_NS
    resumed[:, -1] = clock + duration
    task, site = np.indices(work.shape) + 1
    columns = {"task": task, "site": site, "begin": end - length, "end": end, "resumed": resumed, "work": work}
    frame = pl.DataFrame({name: np.asarray(values).ravel() for name, values in {**columns, "time": time}.items()})
    return frame.with_columns(last=pl.col("site") == work.shape[1])


def _lines(bursts: pl.DataFrame, types: list[int]) -> pl.DataFrame:
    """For each burst its state, the state of the MPI call after it, and the readings at that call's two ends."""
    who = pl.format("{}:1:{}:1", "task", "task")
    values = [pl.col("work"), pl.col("time"), *(pl.col("work") // (9 * 2**i) for i in range(len(types) - 2))]
    readings = pl.concat_str([pl.format(f":{kind}:{{}}", value) for kind, value in zip(types, values, strict=True)])
    inside = "".join(f":{kind}:{5000 // 3**i}" for i, kind in enumerate(types))
    enter = pl.when("last").then(pl.lit("50000002:8:50100004:1")).otherwise(pl.lit("50000001:41"))
    leave = pl.when("last").then(pl.lit("50000002:0")).otherwise(pl.lit("50000001:0"))
    kinds = [
        ("begin", pl.format("1:{}:{}:{}:1", who, "begin", "end")),
        ("end", pl.format("1:{}:{}:{}:13", who, "end", "resumed")),
        ("end", pl.format("2:{}:{}:{}{}:80000001:{}", who, "end", enter, readings, "site")),
        ("resumed", pl.format(f"2:{{}}:{{}}:{{}}{inside}", who, "resumed", leave)),
    ]
    lines = pl.concat(bursts.select(at=pl.col(at), text=text) for at, text in kinds)
    return lines.sort("at", maintain_order=True).select("text")
