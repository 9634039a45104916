"""Four real MPI programs with small inputs, and the networks that they run on. All are Debian's, for Open MPI."""

import os
import re
import shutil
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmarks.timing import DATA
from tests.rigs import cluster, link

INPUTS = DATA.parent / "workloads"
VARIABLES = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
}
# Runs its arguments, and then prints when they started and ended, and the bytes that a loopback interface has carried.
_TIMED = """start=$(date +%s.%N); "$@" >output 2>&1 || { tail output >&2; exit 1; }
echo $start $(date +%s.%N) $(sed -n 's/.* lo://p' /proc/net/dev)"""
_GROMACS = "gmx_mpi mdrun -s water.tpr -ntomp 1 -reprod -dlb no -notunepme -nobackup -pin off"


@dataclass(frozen=True)
class Application:
    name: str
    command: str
    # It runs for over 10 s on a fast link.
    long_command: str
    # The files that hold its result. Of `output`, only the energies and forces count.
    results: tuple[str, ...]


APPLICATIONS = (
    Application("LJ", "lmp -in in.lj -log none", "lmp -in long.lj -log none", ("final.bin",)),
    Application("PPPM", "lmp -in in.pppm -log none", "lmp -in long.pppm -log none", ("final.bin",)),
    Application("GROMACS", _GROMACS, f"{_GROMACS} -nsteps 3000", ("confout.gro", "ener.edr")),
    Application("QE", "pw.x -in si.in", "pw.x -in long.in", ("output",)),
)


@dataclass(frozen=True)
class Network:
    """Without a rate it is shared memory."""

    name: str
    mbit_per_s: int = 0
    # Each rank has a host with a link of its own. Otherwise all ranks and both directions share one link.
    is_full_duplex: bool = False


@dataclass(frozen=True)
class Run:
    seconds: float
    loopback_bytes: int
    result: bytes


def is_installed() -> bool:
    missing = [name for name in ("lmp", "gmx_mpi", "pw.x", "mpirun.openmpi") if not shutil.which(name)]
    if not INPUTS.is_dir():
        missing.append(str(INPUTS))
    if missing:
        print(f"skipped: it needs {', '.join(missing)}")
    return not missing


def prepare(folder: Path) -> None:
    for name in ("in.lj", "in.pppm", "si.in"):
        shutil.copy(INPUTS / name, folder)
    _write_variant(folder / "in.lj", folder / "long.lj", r"run \d+", "run 2500")
    _write_variant(folder / "in.pppm", folder / "long.pppm", r"run \d+", "run 2500")
    _write_variant(folder / "si.in", folder / "long.in", r"1 1 1 1 1 1", "6 6 6 1 1 1")
    water = ["sh", str(INPUTS / "make-water.sh")]
    subprocess.run(water, cwd=folder, env=os.environ | VARIABLES, check=True, capture_output=True)


def _write_variant(source: Path, target: Path, pattern: str, replacement: str) -> None:
    target.write_text(re.sub(pattern, replacement, source.read_text()))


def run(
    application: Application,
    network: Network,
    folder: Path,
    *,
    before: Sequence[str] = (),
    ranks: int = 2,
    is_long: bool = False,
    **variables: str,
) -> Run:
    """`before` stands before the launcher. The time is the launcher's, without that of making the network."""
    launcher = ["mpirun.openmpi", "--oversubscribe", "-n", str(ranks)]
    if network.is_full_duplex:
        launcher += ["-H", ",".join(cluster.hosts_of(ranks)), "-x", "OMP_NUM_THREADS", "-x", "OPENBLAS_NUM_THREADS"]
    program = application.long_command if is_long else application.command
    command = ["sh", "-c", _TIMED, "sh", *before, *launcher, *program.split()]
    variables = VARIABLES | variables
    if network.is_full_duplex:
        outcome = cluster.on_hosts(ranks, *command, cwd=folder, mbit_per_s=network.mbit_per_s, **variables)
    else:
        shaping = [str(link.SCRIPT), f"{network.mbit_per_s}Mb/s"] if network.mbit_per_s else []
        environment = os.environ | variables
        outcome = subprocess.run([*shaping, *command], cwd=folder, env=environment, capture_output=True, text=True)
    if outcome.returncode:
        raise RuntimeError(f"{application.name} failed on {network.name}: {outcome.stderr}")
    started_s, ended_s, loopback_bytes, *_ = outcome.stdout.split()
    return Run(float(ended_s) - float(started_s), int(loopback_bytes), _take_result(application, folder))


def _take_result(application: Application, folder: Path) -> bytes:
    result = b""
    for name in application.results:
        content = (folder / name).read_bytes()
        if name == "output":
            content = b"\n".join(re.findall(rb".*(?:total energy|force =).*", content))
        result += content
        (folder / name).unlink()
    return result
