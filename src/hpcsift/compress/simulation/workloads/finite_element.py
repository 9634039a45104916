"""A workload like the paper's BIPS3D, a simulation of a semiconductor. Its figures are our own assumptions."""

from typing import NamedTuple

import numpy as np

from hpcsift.compress.benchmark.metrics import Metrics
from hpcsift.compress.cluster.hardware import Cluster
from hpcsift.compress.simulation.costs import from_grid
from hpcsift.compress.simulation.workloads.neighbours import neighbour_exchange, neighbour_pairs
from hpcsift.compress.simulation.workloads.workload import Messages, Payload, Phase, Workload
from hpcsift.core.arrays import Floats


class _MeshArray(NamedTuple):
    name: str
    kind: str
    bytes_per_vertex: int
    zero_share: float


_VERTICES = 2_000_000
# A vertex has six tetrahedra, a position, and two doping densities.
_MESH = (
    _MeshArray("connectivity", "int", 96, 0.0),
    _MeshArray("coordinates", "double", 24, 0.0),
    _MeshArray("doping", "double", 16, 0.75),
)
# The mesh's arrays are the first payloads, and these two follow.
_BORDERS = len(_MESH)
_SOLUTION = len(_MESH) + 1

# A vertex has three unknowns, each a double: the potential, the electrons and the holes.
_UNKNOWN_BYTES = 24
# Neighbouring subdomains share this many layers of vertices.
_OVERLAP = 2
# Each of Newton's steps assembles a matrix, and solves it in this many iterations.
_NEWTON_STEPS = 20
_ITERATIONS = 50

# What one vertex costs to partition, to assemble, in one iteration, and in the matrix's memory.
_PARTITION_FLOP = 1000
_ASSEMBLY_FLOP = 5000
_ITERATION_FLOP = 500
_MATRIX_BYTES = 1600

# METIS balances the parts to 3%.
_IMBALANCE = 0.03
# It leaves the borders between them far less even.
_BORDER_SPREAD = 0.3


def finite_element(ranks: int, cluster: Cluster, metrics: Metrics, rng: np.random.Generator) -> Workload:
    """Read and partition a mesh, scatter it, iterate with neighbour exchanges, gather the solution and write it."""
    vertices = _VERTICES / ranks * rng.uniform(1 - _IMBALANCE, 1 + _IMBALANCE, ranks)
    face_bytes = _UNKNOWN_BYTES * _OVERLAP * (_VERTICES / ranks) ** (2 / 3)
    pairs = neighbour_pairs(ranks, periodic=False)
    border_bytes = face_bytes * rng.uniform(1 - _BORDER_SPREAD, 1 + _BORDER_SPREAD, len(pairs))

    s_per_flop = 1 / cluster.core_flop_per_s
    mesh_bytes = float(_VERTICES * sum(array.bytes_per_vertex for array in _MESH))
    partition_s = np.zeros(ranks)
    partition_s[0] = _VERTICES * _PARTITION_FLOP * s_per_flop
    phases = (
        Phase("read and partition", read_bytes=mesh_bytes, compute_s=partition_s),
        Phase("scatter", messages=_scatter(vertices), one_by_one=True),
        Phase("assemble", repeats=_NEWTON_STEPS, compute_s=vertices * _ASSEMBLY_FLOP * s_per_flop),
        Phase(
            "iterate",
            repeats=_NEWTON_STEPS * _ITERATIONS,
            compute_s=vertices * _ITERATION_FLOP * s_per_flop,
            messages=neighbour_exchange(pairs, border_bytes, _BORDERS),
            reductions=2,
        ),
        Phase("gather and write", messages=_gather(vertices), write_bytes=_UNKNOWN_BYTES * _VERTICES),
    )

    memory_bytes = vertices * _MATRIX_BYTES
    memory_bytes[0] += mesh_bytes
    return Workload(ranks, _payloads(ranks, face_bytes, cluster, metrics), phases, memory_bytes)


def _payloads(ranks: int, face_bytes: float, cluster: Cluster, metrics: Metrics) -> tuple[Payload, ...]:
    payloads = []
    for array in _MESH:
        part_bytes = array.bytes_per_vertex * _VERTICES / ranks
        payloads.append(from_grid(array.name, array.kind, part_bytes, array.zero_share, metrics, cluster))
    payloads.append(from_grid("borders", "double", face_bytes, 0.5, metrics, cluster))
    payloads.append(from_grid("solution", "double", _UNKNOWN_BYTES * _VERTICES / ranks, 0.25, metrics, cluster))
    return tuple(payloads)


def _scatter(vertices: Floats) -> Messages:
    """Rank 0 sends each other rank its part of each of the mesh's arrays."""
    other_ranks = np.arange(1, len(vertices))
    target = np.repeat(other_ranks, len(_MESH))
    payload = np.tile(np.arange(len(_MESH)), len(other_ranks))
    bytes_per_vertex = np.array([array.bytes_per_vertex for array in _MESH])
    return Messages(np.zeros_like(target), target, bytes_per_vertex[payload] * vertices[target], payload)


def _gather(vertices: Floats) -> Messages:
    """Each other rank sends its unknowns to rank 0."""
    source = np.arange(1, len(vertices))
    return Messages(source, np.zeros_like(source), _UNKNOWN_BYTES * vertices[source], np.full(len(source), _SOLUTION))
