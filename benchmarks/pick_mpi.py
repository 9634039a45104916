"""What `pick mpi` gains on slow links, and how often it recommends a setting that gains nothing."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from benchmarks import applications
from benchmarks.timing import COMMAND
from tests.pick.mpi_settings import simulated
from tests.rigs import cluster

PICK_MPI = [*COMMAND, "pick", "mpi", "--json"]
LJ = applications.APPLICATIONS[0].command.split()
MBIT_PER_S = 100
# The default budget, and a minute to spare.
TIMEOUT_S = 660
# The tests use the seeds below 100.
SEEDS = range(1000, 1400)


def _on_hosts(count: int, folder: str, flags: list[str], program: list[str]) -> dict:
    launcher = ["mpirun.openmpi", "-H", ",".join(cluster.hosts_of(count)), "-n", str(count), "-x", "OMP_NUM_THREADS"]
    command = [*PICK_MPI, *flags, "--", *launcher, *program]
    done = cluster.on_hosts(
        count, *command, cwd=folder, mbit_per_s=MBIT_PER_S, timeout_s=TIMEOUT_S, **applications.VARIABLES
    )
    if done.returncode:
        raise RuntimeError(done.stderr)
    return json.loads(done.stdout)


def _show(name: str, result: dict, target: float) -> None:
    is_met = result["verdict"] == "change" and result["speedup"] >= target
    print(f"{name}, in {result['runs']} runs: {result['summary']} (target {target}x, {'met' if is_met else 'MISSED'})")


def broadcast() -> None:
    if not applications.is_installed():
        return
    with tempfile.TemporaryDirectory() as folder:
        source = Path(__file__).with_name("broadcast.c")
        subprocess.run(["mpicc.openmpi", "-O2", source, "-o", "broadcast"], cwd=folder, check=True)
        result = _on_hosts(4, folder, ["--time-from", r"took (\S+)"], ["./broadcast"])
    _show("A broadcast of 256 KiB among 4 hosts", result, 2.5)


def lammps_on_two_hosts() -> None:
    if not applications.is_installed():
        return
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(applications.INPUTS / "in.lj", folder)
        _show("LJ on 2 hosts", _on_hosts(2, folder, [], LJ), 1.1)


def lammps_on_shared_memory() -> None:
    if not applications.is_installed():
        return
    results = []
    with tempfile.TemporaryDirectory() as folder:
        shutil.copy(applications.INPUTS / "in.lj", folder)
        for seed in range(10):
            command = [*PICK_MPI, "--seed", str(seed), "--", "mpirun.openmpi", "-n", "2", *LJ]
            variables = os.environ | applications.VARIABLES
            done = subprocess.run(
                command, cwd=folder, env=variables, stdin=subprocess.DEVNULL, capture_output=True, check=True
            )
            results.append(json.loads(done.stdout))
            print(f"  {results[-1]['runs']} runs: {results[-1]['summary']}", flush=True)
    kept = sum(result["verdict"] == "keep" for result in results)
    print(f"LJ on shared memory: keep in {kept} of {len(results)} (target 9, {'met' if kept >= 9 else 'MISSED'})")


def simulated_programs() -> None:
    for noise in (0.01, 0.05, 0.1):
        shares = []
        for speedup in (1.0, 1.05, 1.1, 1.3):
            results = [simulated.raced(simulated.eager_gain(speedup), noise=noise, seed=seed) for seed in SEEDS]
            changed = sum(result.verdict == "change" for result in results) / len(results)
            shares.append(f"{changed:.1%} at a gain of {speedup}")
        print(f"Noise of {noise:.0%}: a change is recommended in {', '.join(shares)}")


BENCHMARKS = (broadcast, lammps_on_two_hosts, lammps_on_shared_memory, simulated_programs)
