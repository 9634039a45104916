"""Run under mpiexec: every implementation on every grid of these ranks, against slices of the global array."""

import itertools

import numpy as np
from mpi4py import MPI

from hpcsift.pick import Halo

UNTOUCHED = -1
WORLD = MPI.COMM_WORLD


def case(dims, periodic, width, order, corners, dtype, components):
    """A rank's field, what it should become, and the communicator. Blocks grow along each axis, so all differ."""
    comm = WORLD.Create_cart(dims, periodic)
    edges = [np.cumsum([0, *(width + 1 + np.arange(count))]) for count in dims]
    whole = np.arange(np.prod([*(own[-1] for own in edges), *components])).reshape(
        *(own[-1] for own in edges), *components
    )
    for axis, wraps in enumerate(periodic):
        margins = [(width, width) if other == axis else (0, 0) for other in range(whole.ndim)]
        whole = np.pad(whole, margins, "wrap") if wraps else np.pad(whole, margins, constant_values=UNTOUCHED)
    wanted = whole[tuple(slice(own[at], own[at + 1] + 2 * width) for own, at in zip(edges, comm.coords, strict=True))]
    index = np.indices(wanted.shape)
    outside = sum((index[axis] < width) | (index[axis] >= wanted.shape[axis] - width) for axis in range(len(dims)))
    wanted = np.where((outside > 1) & (not corners), UNTOUCHED, wanted)
    return comm, np.array(np.where(outside > 0, UNTOUCHED, wanted), dtype, order=order), wanted.astype(dtype)


def main():
    grids = [
        dims
        for axes in (1, 2, 3)
        for dims in itertools.product(range(1, WORLD.size + 1), repeat=axes)
        if np.prod(dims) == WORLD.size
    ]
    kinds = itertools.cycle([("f8", ()), ("i2", ()), ("c16", ()), ("f4", (2,)), ("f8", ())])
    # Any two of these settings meet in all four ways. With one rank or two, so do all of them.
    settings = [
        (True, 1, "C", True),
        (True, 2, "F", False),
        (False, 1, "F", False),
        (False, 2, "C", False),
        (False, 2, "F", True),
    ]
    settings = list(itertools.product((True, False), (1, 2), "CF", (True, False))) if WORLD.size < 3 else settings
    checked = 0
    for dims, (wraps, width, order, corners) in itertools.product(grids[:: 1 + len(grids) // 8], settings):
        periodic = [wraps or (axis == 1 and width == 2) for axis in range(len(dims))]
        comm, start, wanted = case(dims, periodic, width, order, corners, *next(kinds))
        field = start.copy("K")
        with Halo(comm, field, width, corners=corners, search="brute", samples=1, monitor=False) as halo:
            for _ in range(2 * len(Halo.implementations)):
                before, field[...] = halo.tuner.calls, start
                halo.exchange()
                (name,) = [name for name, count in halo.tuner.calls.items() if count > before[name]]
                assert np.array_equal(field, wanted), (name, dims, periodic, width, order, corners, field.dtype)
            assert set(halo.tuner.calls.values()) == {2}
        comm.Free()
        checked += 1
    if WORLD.rank == 0:
        print("checked", checked)


if __name__ == "__main__":
    main()
