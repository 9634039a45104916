"""Building and recording small programs with the MPICH beside this Python, or with the system's MPIs."""

import os
import subprocess

from tests.rigs.programs import program

ENVIRONMENT = {
    **os.environ,
    # With more ranks than cores, a rank that waits must give its core away.
    "MPIR_CVAR_ENABLE_HEAVY_YIELD": "1",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "MPIEXEC_TIMEOUT": "240",
}
# What follows the names of each MPI's programs.
MPICH = ""
DEBIAN_MPICH = ".mpich"
OPEN_MPI = ".openmpi"


def run(*command, **variables):
    words, environment = [str(word) for word in command], ENVIRONMENT | variables
    return subprocess.run(words, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=280)


def build(source, target, *flags, mpi=MPICH, compiler="mpicc"):
    done = run(program(compiler + mpi), "-g", "-o", target, source, *flags)
    assert done.returncode == 0, done.stderr
    return target


def launch(ranks, *command, mpi=MPICH):
    return [program("mpiexec" + mpi), "-n", str(ranks), *map(str, command)]


def recorder(folder, *command):
    return [program("hpcsift"), "compress", "record", "-o", str(folder), "--", *map(str, command)]


def record(folder, *command, **variables):
    done = run(*recorder(folder, *command), **variables)
    assert done.returncode == 0, done.stderr
    return done
