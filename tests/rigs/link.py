"""A real slow link: ranks in a network namespace of their own, whose loopback interface is limited in rate."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
SCRIPT = ROOT / "examples" / "shaped-link"


def require():
    """Where users may not make or shape a namespace, a user's test is skipped, and CI's fails."""
    from tests.rigs.programs import lacking, program  # not at the top: ranks import this file, and need no pytest

    # The system is asked directly, so that a fault in the script fails its tests and does not skip them.
    shaping = "PATH=$PATH:/usr/sbin:/sbin; ip link show lo && tc qdisc add dev lo root tbf rate 1gbit burst 1m limit 1m"
    trial = subprocess.run([program("unshare"), "-rn", "sh", "-c", shaping], capture_output=True, text=True, timeout=60)
    if trial.returncode:
        lacking(trial.stderr.strip())


def over_link(rate, *command, timeout=240):
    """Any command. The mpiexec beside this Python comes first in its path, and ends a job that hangs."""
    environment = {
        **os.environ,
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ.get('PATH', '')}",
        "PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")])),
        "OPENBLAS_NUM_THREADS": "1",
        "MPIEXEC_TIMEOUT": str(timeout),
    }
    return subprocess.run(
        [SCRIPT, rate, *map(str, command)],
        env=environment,
        cwd=ROOT,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout + 30,
    )


def mpiexec(rate, ranks, *arguments, timeout=240):
    """Python with these arguments on each rank, at a rate such as "100Mb/s". Call `require` first in a test."""
    return over_link(rate, "mpiexec", "-n", ranks, sys.executable, *arguments, timeout=timeout)


def open_mpi(rate, ranks, *arguments, timeout=240):
    """As `mpiexec`, with the system's Open MPI in place of the MPICH beside this Python."""
    from tests.rigs.programs import program

    launcher = [program("mpiexec.openmpi"), "--oversubscribe", "--mca", "mpi_yield_when_idle", "1", "-n", ranks]
    return over_link(rate, "env", "MPI4PY_LIBMPI=libmpi.so.40", *launcher, sys.executable, *arguments, timeout=timeout)


def carried_bytes():
    """Inside the job: what the link has carried so far, in both directions and with the packets' headers."""
    return bytes_on_loopback(Path("/proc/net/dev").read_text())


def bytes_on_loopback(counters):
    """From the text of /proc/net/dev."""
    after_name = counters.partition(" lo:")[2]
    return int(after_name.split()[0])


def change_rate(rate):
    """Inside the job, on one rank."""
    subprocess.run([SCRIPT, "--change", rate], check=True, timeout=60)
