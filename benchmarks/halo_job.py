"""Run on two ranks by `make bench`: tuning against each fixed implementation and against an exchange by hand."""

import json
import statistics

import numpy as np
from mpi4py import MPI

from hpcsift.pick import Halo

SIDE, EXCHANGES, RUNS, FINALISTS = 128, 5000, 5, 3


def timed(comm: MPI.Comm, exchange: object, count: int) -> float:
    comm.Barrier()
    started = MPI.Wtime()
    for _ in range(count):
        exchange()
    return comm.allreduce(MPI.Wtime() - started, MPI.MAX)


def by_halo(comm: MPI.Cartcomm, field: np.ndarray, name: str | None, count: int) -> float:
    with Halo(comm, field, implementation=name) as halo:
        return timed(comm, halo.exchange, count)


def by_hand(comm: MPI.Cartcomm, field: np.ndarray, axis: int) -> float:
    """With its buffers and views made beforehand, as a careful person writes it."""
    faces = np.moveaxis(field, axis, 0)[:, 1:-1, 1:-1]
    out, back = np.empty((2, SIDE, SIDE))
    shifts = [(*comm.Shift(axis, 1), faces[-2], faces[0]), (*comm.Shift(axis, -1), faces[1], faces[-1])]

    def exchange() -> None:
        for source, target, sent, filled in shifts:
            np.copyto(out, sent)
            comm.Sendrecv(out, target, 0, back, source, 0)
            np.copyto(filled, back)

    return timed(comm, exchange, EXCHANGES)


def main() -> None:
    field = np.ones((SIDE + 2,) * 3)
    for axis in range(3):
        split = [other == axis for other in range(3)]
        comm = MPI.COMM_WORLD.Create_cart([1 + flag for flag in split], split)
        quick = {name: min(by_halo(comm, field, name, 100) for _ in range(3)) for name in Halo.implementations}
        names = [None, *sorted(quick, key=quick.__getitem__)[:FINALISTS]]
        runs = [
            [by_hand(comm, field, axis), *(by_halo(comm, field, name, EXCHANGES) for name in names)]
            for _ in range(RUNS)
        ]
        hand, tuned, *fixed = map(statistics.median, zip(*runs, strict=True))
        if comm.rank == 0:
            print(json.dumps([axis, hand, tuned, min(fixed), names[1 + fixed.index(min(fixed))]]))


main()
