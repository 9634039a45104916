"""The message recorder's library, built for the program's own MPI."""

import shutil
from pathlib import Path

from hpcsift.core.errors import MissingToolError
from hpcsift.recording.building import LIBRARY_FLAGS, built, sources_in

SOURCES = sources_in("base", "mpi", "messages")


def library(mpicc: str) -> Path:
    found = shutil.which(mpicc)
    if found is None:
        raise MissingToolError(f"--mpicc {mpicc}: no such program.")
    # An upgrade, or Debian's alternatives, put another MPI behind the same name. A flag makes that a new build.
    wrapper = Path(found).stat()
    flags = [*LIBRARY_FLAGS, f"-DWRAPPER_{wrapper.st_size}_{int(wrapper.st_mtime)}"]
    return built("libhpcsift-recorder.so", SOURCES, [mpicc], flags)
