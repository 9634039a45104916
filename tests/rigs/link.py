"""A real slow link: ranks in a network namespace of their own, whose loopback interface is limited in rate."""

import os
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
SCRIPT = ROOT / "examples" / "shaped-link"


def require():
    """Where users may not make or shape a namespace, a user's test is skipped, and CI's fails."""
    import pytest  # not at the top: ranks and benchmarks import this file too

    trial = subprocess.run([SCRIPT, "1Gb/s", "true"], capture_output=True, text=True, timeout=60)
    if trial.returncode:
        (pytest.fail if os.environ.get("HPCSIFT_REQUIRE_PROGRAMS") else pytest.skip)(trial.stderr.strip())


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


def carried_bytes():
    """Inside the job: what the link has carried so far, in both directions and with the packets' headers."""
    line = next(line for line in Path("/proc/net/dev").read_text().splitlines() if line.split()[0] == "lo:")
    return int(line.split()[1])


def change_rate(rate):
    """Inside the job, on one rank."""
    subprocess.run([SCRIPT, "--change", rate], check=True, timeout=60)
