"""For two ranks. With `buffers` or `pickles`, each rank sends the other five messages of that kind in each step."""

import sys

import numpy as np
from mpi4py import MPI

STEPS = 4
COUNT = 3000

world = MPI.COMM_WORLD
peer = 1 - world.rank


def field(rank, step):
    return rank + np.arange(COUNT) // 8 + step / 1024


def with_buffers(own):
    """Yields what came from the peer."""
    received = np.empty(COUNT)
    world.Sendrecv(own, peer, recvbuf=received, source=peer)
    yield received

    send = world.Isend(own, peer)
    status = MPI.Status()
    world.Probe(peer, status=status)
    received = np.empty(status.Get_count(MPI.DOUBLE))
    MPI.Request.Waitall([send, world.Irecv(received, peer)])
    yield received

    both = np.empty((2, COUNT))
    world.Allgather(own, both)
    yield both[peer]

    both = np.stack([own, own])
    world.Alltoall(MPI.IN_PLACE, both)
    yield both[peer]

    both = np.stack([own, own])
    for root in range(2):
        world.Bcast(both[root], root)
    yield both[peer]


def with_pickles(own):
    yield world.sendrecv(own, peer, source=peer)

    send = world.isend(own, peer)
    yield world.recv(source=peer)
    send.wait()

    yield MPI.Request.waitall([world.isend(own, peer), world.irecv(1 << 20, peer)])[1]
    yield world.allgather(own)[peer]
    yield [world.bcast(own, root) for root in range(2)][peer]


exchange = {"buffers": with_buffers, "pickles": with_pickles}[sys.argv[1]]
for step in range(STEPS):
    for values in exchange(field(world.rank, step)):
        np.testing.assert_array_equal(values, field(peer, step))
