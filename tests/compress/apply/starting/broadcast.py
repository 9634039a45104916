"""Broadcasts an array by mpi4py, with a serial solver in the same process."""

import array
import ctypes
import os
import sys

solver = ctypes.CDLL(sys.argv[1])

from mpi4py import MPI  # noqa: E402

expected = array.array("d", range(100)) * 1000
values = expected if MPI.COMM_WORLD.rank == 0 else array.array("d", bytes(8 * len(expected)))
MPI.COMM_WORLD.Bcast(values)
os.write(1, b"right\n" if values == expected and solver.solve() == 4321 else b"wrong\n")
