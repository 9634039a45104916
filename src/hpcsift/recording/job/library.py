"""The library that `job run` preloads. It needs no MPI to be built, and serves every MPI."""

import sys
from pathlib import Path

from hpcsift.recording.building import LIBRARY_FLAGS, NATIVE, built, plain_compiler, sources_in

SOURCES = [
    *sources_in("base", "loader", "job", "calls", "teams"),
    NATIVE / "mpi/calls.h",
    NATIVE / "mpi/signatures.h",
]
FLAGS = (
    *LIBRARY_FLAGS,
    # GCC before 5 would take the sources for C90.
    "-std=gnu11",
    # Describing the wrappers' variables would take seconds.
    "-g1",
    # The system's libgcc_s, once loaded, would displace a newer one that the program loads later.
    "-static-libgcc",
    # Binding a function at its first call takes kilobytes of a stack that may be small.
    "-Wl,-z,now",
)


def library() -> Path:
    return built("libhpcsift-job.so", SOURCES, plain_compiler(), FLAGS)


def variables_for(folder: Path, token: str) -> dict[str, str]:
    """What tells the library to record, and where to."""
    return {"HPCSIFT_JOB": str(folder), "HPCSIFT_JOB_TOKEN": token, "HPCSIFT_JOB_PYTHON": sys.executable}
