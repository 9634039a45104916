"""The message recorder's library, built for the program's own MPI."""

from pathlib import Path

from hpcsift.recording.building import LIBRARY_FLAGS, mpi_library, sources_in

SOURCES = sources_in("base", "mpi", "messages")


def library(mpicc: str) -> Path:
    return mpi_library("libhpcsift-recorder.so", SOURCES, mpicc, LIBRARY_FLAGS)
