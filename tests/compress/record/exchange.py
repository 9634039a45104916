"""For two ranks: a ramp that shrinks, noise that does not, a reduction and a pickle."""

import numpy as np
from mpi4py import MPI

comm = MPI.COMM_WORLD
ramp, noise = np.arange(100_000, dtype=np.int32), np.random.default_rng(0).integers(0, 256, 50_000, dtype=np.uint8)
received = np.empty_like(ramp)


def swap():
    comm.Sendrecv(ramp, 1 - comm.rank, recvbuf=received)  # ramp


for _ in range(10):
    swap()
    comm.Bcast(noise)  # noise
comm.Allreduce(MPI.IN_PLACE, received)  # reduction
told = comm.bcast("done" if comm.rank == 0 else None)  # pickle
if comm.rank == 1:
    print(told, received.sum(dtype=np.int64))
