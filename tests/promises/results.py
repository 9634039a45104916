"""A small result of each kind, with its optional parts filled."""

import contextlib
import tarfile
from dataclasses import replace
from pathlib import Path

import numpy as np

import hpcsift
from hpcsift.job import synthetic as jobs
from hpcsift.numa import synthetic as programs
from hpcsift.power import synthetic as traces
from hpcsift.threads import synthetic as runs
from tests.pick.mpi_settings import simulated

SAVED = Path(__file__).with_name("saved")


def unpacked(name, folder):
    """Recordings are mostly unused room, so they are kept packed."""
    with tarfile.open(SAVED / f"{name}.tar.xz") as archive:
        # Python has the filter from 3.11.4 on, and Debian 12 has 3.11.2.
        archive.extraction_filter = getattr(tarfile, "data_filter", None)
        archive.extractall(folder)
    return folder / name


def results(folder):
    rng = np.random.default_rng(0)

    def times(*costs):
        return {name: cost * rng.lognormal(0, 0.01, 12) for name, cost in zip("ab", costs, strict=True)}

    def watts(seconds):
        planted = traces.solver(rng, seconds, idle_s=0.5)
        return planted.times[::2], planted.watts[::2]

    def stencil(pages):
        planted = programs.stencil(rng, pages, threads=4)
        return replace(hpcsift.numa.read(planted.accesses, events="accesses"), allocations=planted.allocations)

    def job(fault, ranks, steps=40):
        return jobs.simulate(fault, ranks=ranks, threads=2, steps=steps)[0]

    sizes = [("a", 1, 1), ("b", 1, 2), ("a", 2, 4), ("b", 2, 3)]
    rows = [f"{name},{size},{cost + run / 100}\n" for name, size, cost in sizes for run in range(8)]
    unpacked("messages", folder)
    unpacked("watts", folder)
    whole_job = replace(job("imbalance", 2), power_folder="watts", messages_folder="messages")
    whole_job = replace(whole_job, pages=job("placement", 2).pages, not_measured={"counters": "It was simulated."})
    with contextlib.chdir(folder):
        Path("timings.csv").write_text("".join(["name,size,time_s\n", *rows]))
        for name, seed in (("before.prv", 0), ("run.prv", 1)):
            runs.write_paraver(runs.scaled(np.repeat([1, 1.5], 3), "periodic", 140, seed).run, Path(name))
        return {
            "job": hpcsift.job.analyze(whole_job, baseline=job("serial", 2)),
            "job_compare": hpcsift.job.compare([job("none", 2), job("imbalance", 4, steps=20)]),
            "threads": hpcsift.threads.analyze("run.prv", baseline="before.prv", counters=["IPC", "PAPI_TOT_INS"]),
            "pick": hpcsift.pick.analyze("timings.csv", validate=["timings.csv"]),
            "pick_arrays": hpcsift.pick.analyze(times(1, 2)),
            "pick_run": hpcsift.pick.run(["echo 1", "echo 2", "false"], rounds=5, time_from=r"(\d)"),
            "pick_run_checked": hpcsift.pick.run(
                ["echo {ranks} ns/day"], sweeps={"ranks": [1, 2]}, rate_from=r"(\d)", baseline="ranks=1", rounds=3
            ),
            "pick_compare": hpcsift.pick.compare({"a": [9, 10, 11], "gone": [1]}, {"a": [19, 20, 21], "new": [1]}),
            "pick_mpi": simulated.raced(simulated.crashing("exit code 1")),
            "power": hpcsift.power.analyze(watts(3), time_bin="500ms", frequency_bin="5Hz"),
            "power_compare": hpcsift.power.compare({"slow": [watts(3), watts(3)], "fast": [watts(2), watts(2)]}),
            "numa": hpcsift.numa.analyze(stencil(16), nodes=2, validate=[stencil(24)]),
            "compress": hpcsift.compress.analyze({"ramp": np.arange(9000)}, link="100Mb/s"),
            "compress_recording": hpcsift.compress.analyze("messages", model="paper1", ranks_per_link=1),
            "compress_bench": hpcsift.compress.bench(quick=True),
            "compress_simulate": hpcsift.compress.simulate(model="paper1", workload="halo", ranks=[4]),
        }
