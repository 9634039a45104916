"""Starting a job of several ranks on this machine."""

import os
import subprocess
import sys
from pathlib import Path

from tests.rigs.programs import program

ROOT = Path(__file__).parents[2]


def mpiexec(ranks, *arguments, timeout=240):
    """A job that hangs is ended by mpiexec itself, which takes its ranks along."""
    # With more ranks than cores, a rank that waits must give its core away.
    environment = {
        **os.environ,
        "MPIR_CVAR_ENABLE_HEAVY_YIELD": "1",
        "OPENBLAS_NUM_THREADS": "1",
        "MPIEXEC_TIMEOUT": str(timeout),
    }
    command = [program("mpiexec"), "-n", str(ranks), sys.executable, *map(str, arguments)]
    return subprocess.run(
        command,
        env=environment,
        cwd=ROOT,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=timeout + 30,
    )
