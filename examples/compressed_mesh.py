"""Scatter a mesh, smooth a field on it with halo exchanges, and gather the result.

    examples/shaped-link 100Mb/s mpiexec -n 2 python examples/compressed_mesh.py [--plain]

It differs from a program for plain mpi4py in its communicator, in the class whose `Waitall` it calls, and in no more.
"""

import sys
import zlib

import numpy as np
from mpi4py import MPI

import hpcsift.compress

if "--plain" in sys.argv:
    comm, Request = MPI.COMM_WORLD, MPI.Request
else:
    comm, Request = hpcsift.compress.Comm(MPI.COMM_WORLD), hpcsift.compress.Request

ROWS, COLUMNS, STEPS = 512, 4096, 40
strips = comm.Create_cart([comm.size], periods=[False])
above, below = strips.Shift(0, 1)
# Each rank gets a strip of rows of nodes, and the square cells that hang from them.
rows = np.array([len(strip) for strip in np.array_split(range(ROWS), comm.size)])
own_rows, first_row = rows[strips.rank], rows[: strips.rank].sum()
cell_counts = (rows - (np.arange(comm.size) == comm.size - 1)) * (COLUMNS - 1)

cells = ice = cover = None
if strips.rank == 0:
    corners = np.arange(ROWS * COLUMNS, dtype=np.int32).reshape(ROWS, COLUMNS)[:-1, :-1].reshape(-1, 1)
    cells = corners + np.array([0, 1, COLUMNS + 1, COLUMNS], np.int32)
    y, x = np.ogrid[0 : 1 : ROWS * 1j, 0 : 1 : COLUMNS * 1j]
    ice = np.clip(3 * np.sin(9 * x) * np.cos(2 * y), 0, 1).astype(np.float32)
    cover = np.empty(len(cells), np.float32)
own_cells, field = np.empty((cell_counts[strips.rank], 4), np.int32), np.zeros((own_rows + 2, COLUMNS), np.float32)

strips.Barrier()
started = MPI.Wtime()
strips.Scatterv([cells, 4 * cell_counts], own_cells)
strips.Scatterv([ice, rows * COLUMNS], field[1:-1])
for step in range(STEPS + 1):
    if step:
        field[1:-1, 1:-1] = (field[:-2, 1:-1] + field[2:, 1:-1] + field[1:-1, :-2] + field[1:-1, 2:]) / 4
    halos = [strips.Irecv(field[0], above), strips.Irecv(field[-1], below)]
    Request.Waitall([*halos, strips.Isend(field[1], above), strips.Isend(field[-2], below)])
strips.Gatherv(field[1:].ravel()[own_cells - first_row * COLUMNS].mean(axis=1), [cover, cell_counts])

if strips.rank == 0:
    print(f"{MPI.Wtime() - started:.2f} s, mean cover {cover.mean():.6f}, checksum {zlib.crc32(cover):08x}")
    if "--plain" not in sys.argv:
        print(strips.stats())
