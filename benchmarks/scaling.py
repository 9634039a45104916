"""Each analysis, as the command with its page, at its usual size and ten times that; and a trace of 5 GB."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.timing import COMMAND, in_process
from hpcsift.compress import synthetic as messages
from hpcsift.core.compute.seeds import generator
from hpcsift.numa import synthetic as programs
from hpcsift.pick import synthetic as timings
from hpcsift.power import synthetic as traces
from hpcsift.threads import synthetic as runs

FACTOR = 10
# Writes the input of so many times the usual size into a folder, and gives its size in words and the arguments.
Job = Callable[[Path, int], tuple[str, list[object]]]


def _compare(analysis: str, job: Job) -> None:
    """The first run fills the caches. Start-up is in both figures, as a user meets it."""
    figures = []
    for factor, repeats in ((1, 2), (FACTOR, 1)):
        with tempfile.TemporaryDirectory() as folder:
            size, arguments = job(Path(folder), factor)
            command = [*COMMAND, analysis, *map(str, arguments), "-q", "-o", f"{folder}/out"]
            elapsed, peak, _ = [in_process(command) for _ in range(repeats)][-1]
        figures.append(np.array([elapsed, peak]))
        print(f"{analysis}, {size}: {elapsed:.1f} s, peak {peak / 1e6:,.0f} MB", flush=True)
    time, memory = figures[1] / figures[0]
    verdict = "neither grows faster than the job" if max(time, memory) <= FACTOR else "MISSED"
    print(f"  {time:.1f} times the time and {memory:.1f} times the memory (target {FACTOR} at most, {verdict})")


def threads() -> None:
    def job(folder: Path, factor: int) -> tuple[str, list[object]]:
        runs.write_paraver(runs.groups(128 * factor, 2100).run, folder / "run.prv", counters=7)
        return f"{128 * factor:,} ranks of 2,100 bursts", [folder / "run.prv"]

    _compare("threads", job)


def pick() -> None:
    def job(folder: Path, factor: int) -> tuple[str, list[object]]:
        times = timings.noisy(generator(0)).draw(generator(1), ranks=32, rounds=1000 * factor).times
        candidate, rank, iteration = np.indices(times.shape).reshape(3, -1)
        rows = {"implementation": candidate, "rank": rank, "iteration": iteration, "time_ms": 1e3 * times.ravel()}
        pl.DataFrame(rows).write_csv(folder / "timings.csv", float_precision=4)
        return f"{times.size:,} times", [folder / "timings.csv"]

    _compare("pick", job)


def power() -> None:
    def job(folder: Path, factor: int) -> tuple[str, list[object]]:
        planted = traces.solver(generator(0), seconds=600 * factor)
        rows = {"time_s": planted.times, "package_w": planted.watts}
        pl.DataFrame(rows).write_csv(folder / "power.csv", float_precision=3)
        return f"{len(planted.times):,} readings", [folder / "power.csv"]

    _compare("power", job)


def numa() -> None:
    def job(folder: Path, factor: int) -> tuple[str, list[object]]:
        planted = programs.stencil(generator(0), pages=8192 * factor)
        planted.accesses.write_parquet(folder / "trace.parquet")
        planted.allocations.write_csv(folder / "trace.alloc.csv")
        return f"{planted.accesses.height:,} accesses", [folder / "trace.parquet", "--nodes", 4]

    _compare("numa", job)


def compress() -> None:
    def job(folder: Path, factor: int) -> tuple[str, list[object]]:
        for seed in range(factor):
            for name, array in messages.messages(generator(seed)).items():
                np.save(folder / f"{name}{seed}.npy", array)
        paths = sorted(folder.glob("*.npy"))
        return f"{len(paths)} arrays", [*paths, "--link", "1Gb/s"]

    _compare("compress", job)


def large_trace() -> None:
    """It needs 5 GB of temporary disk."""
    ranks, bursts = 1024, 14_000
    planted = runs.groups(ranks, bursts)
    totals = planted.run.counters[runs.INSTRUCTIONS].reshape(ranks, bursts).sum(axis=1)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "run.prv")
        command = [*COMMAND, "threads", str(path), "--json", "-q", "-o", f"{folder}/out"]
        # The same kernels are compiled on a small trace first.
        runs.write_paraver(runs.groups(8, 700).run, path)
        in_process([*command, "--sample-memory", "50kB"])
        runs.write_paraver(planted.run, path, counters=7)
        elapsed, peak, output = in_process(command)
        size = path.stat().st_size
    result = json.loads(output)
    exact = [thread["totals"][runs.INSTRUCTIONS] for thread in result["threads"]] == totals.tolist()
    right = len({(thread["cluster"], label) for thread, label in zip(result["threads"], planted.labels, strict=True)})
    verdict = "met" if peak < 1e9 else "MISSED"
    print(f"A .prv of {size / 1e9:.1f} GB: {elapsed:.1f} s, peak {peak / 1e6:,.0f} MB (target under 1,000, {verdict})")
    clusters = "the 4 planted" if right == len(result["clusters"]) == 4 else "WRONG"
    print(f"  clusters: {clusters}; totals: {'exact' if exact else 'WRONG'}")


BENCHMARKS = (threads, pick, power, numa, compress, large_trace)
