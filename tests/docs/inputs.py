"""The files and programs that each page of the manual names, generated small."""

import json
import shutil

import numpy as np
import polars as pl

from hpcsift.compress import synthetic as messages
from hpcsift.job import synthetic as jobs
from hpcsift.numa import synthetic as programs
from hpcsift.power import synthetic as traces
from hpcsift.recording.job.writing import write
from hpcsift.threads import synthetic as runs
from tests.compress.record.jobs import build
from tests.rigs.mpi import ROOT

RING = "from mpi4py import MPI\nimport numpy\nMPI.COMM_WORLD.Bcast(numpy.arange(50_000))\n"


def script(path, text, interpreter="/bin/sh"):
    path.write_text(f"#!{interpreter}\n{text}\n")
    path.chmod(0o755)


def job(folder):
    write(jobs.simulate("imbalance", steps=40)[0], folder / "out")


def comparing(folder):
    write(jobs.simulate("imbalance", steps=40)[0], folder / "before")
    write(jobs.simulate("none", steps=40)[0], folder / "after")
    for ranks in (2, 8, 32):
        write(jobs.simulate("imbalance", ranks=ranks, steps=640 // ranks)[0], folder / f"on{ranks}")


def threads(folder):
    for seed, name in enumerate(["run", "before", "after", "big", "run1", "run2", "another_program"]):
        runs.write_paraver(runs.groups(16, 100, seed).run, folder / f"{name}.prv")


def timing(folder):
    for name in ("app", "build-gcc/app", "build-clang/app", "bin/mpirun"):
        (folder / name).parent.mkdir(exist_ok=True)
        script(folder / name, "echo 1 > out.dat")
    for name in ("big", "good.dat"):
        (folder / name).write_text("1\n")


def pick(folder):
    rng = np.random.default_rng(0)

    def times(cost):
        return (cost * rng.lognormal(0, 0.02, 8)).tolist()

    def google(path, costs):
        rows = [
            {"name": name, "run_type": "iteration", "iterations": 9, "real_time": time, "time_unit": "ns"}
            for name, cost in costs.items()
            for time in times(cost)
        ]
        path.write_text(json.dumps({"context": {"num_cpus": 2}, "benchmarks": rows}))

    for name in ("timings", "short", "long_a", "long_b"):
        rows = {"candidate": ["a"] * 8 + ["b"] * 8, "time_s": times(1) + times(2)}
        pl.DataFrame(rows).write_csv(folder / f"{name}.csv")
    google(folder / "sorts.json", {"BM_sort/256": 1, "BM_stable_sort/256": 2})
    scan = [
        {"command": f"gzip -{n}", "mean": n, "times": times(n), "exit_codes": [0] * 8, "parameters": {"level": str(n)}}
        for n in (1, 9)
    ]
    (folder / "scan.json").write_text(json.dumps({"results": scan}))


def power(folder):
    for seed, name in enumerate(["gpu", "a1", "a2", "b1", "b2"]):
        planted = traces.solver(np.random.default_rng(seed), seconds=3, idle_s=1)
        pl.DataFrame({"time_s": planted.times, "gpu_w": planted.watts}).write_csv(folder / f"{name}.csv")
    for name in ("job.sh", "app"):
        script(folder / name, "sleep 0.1")


def numa(folder):
    for name, pages in (("stencil", 256), ("stencil_larger", 400)):
        planted = programs.stencil(np.random.default_rng(pages), pages)
        planted.accesses.write_parquet(folder / f"{name}.parquet")
        planted.allocations.write_csv(folder / f"{name}.alloc.csv")


def placing(folder):
    shutil.copy(ROOT / "examples/numa/where.h", folder)
    (folder / "solver.c").write_text((ROOT / "examples/numa/stencil.c").read_text())
    (folder / "Makefile").write_text("made: solver.c\n\t$(CC) -fopenmp solver.c -o made\n")


def compress(folder):
    field, *others = messages.messages(np.random.default_rng(0), side=60).values()
    np.save(folder / "field.npy", field)
    np.savez(folder / "mesh.npz", *others)
    np.arange(5000.0).tofile(folder / "dump.bin")
    script(folder / "program", RING, "/usr/bin/env python")


def compressing(folder):
    build(ROOT / "tests/recording/programs/ranks.c", folder / "app")


FILES = {
    page.__name__: page for page in (job, comparing, threads, timing, pick, power, numa, placing, compress, compressing)
}

# What the pages' Python takes for granted.
_SIGNAL = "seconds = np.arange(600) / 100; x = watts = 100 + np.sin(40 * seconds)"
_WORLD = "from mpi4py import MPI; comm = MPI.COMM_WORLD"
NAMES = {
    "threads": "samples = np.random.default_rng(0).random((4, 50))",
    "pick": "times = np.random.default_rng(0).random((2, 1, 9)) + 1; times_a, times_b = times[:, 0]",
    "power": _SIGNAL,
    "compress": "array = np.arange(9999)",
    "tuning": f"{_WORLD}; f = g = abs; x = 1; dims, periods, field = [1], [True], np.zeros(9)",
    "comm": f"{_WORLD}; halo, edge, left, right = np.zeros(9), np.ones(9), 0, 0",
}
