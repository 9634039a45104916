"""The built-in workloads. They have the shape of real programs, and their figures are our own assumptions."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hpcsift.compress.benchmark.metrics import Metrics
from hpcsift.compress.cluster.hardware import Cluster
from hpcsift.compress.simulation.costs import from_grid
from hpcsift.compress.simulation.workloads.workload import MAX_MESSAGES, MAX_RANKS, Messages, Phase, Workload
from hpcsift.core.arrays import Ints

_VERTICES, _NEWTON_STEPS, _ITERATIONS = 2_000_000, 20, 50
# For each vertex. Name, type, bytes and share of zeros: six tetrahedra, a position, and two doping densities.
_MESH = (("connectivity", "int", 96, 0.0), ("coordinates", "double", 24, 0.0), ("doping", "double", 16, 0.75))
# Potential, electrons and holes, of which subdomains share two layers.
_UNKNOWN_BYTES, _OVERLAP = 24, 2
_PARTITION_FLOP, _ASSEMBLY_FLOP, _ITERATION_FLOP, _MATRIX_BYTES = 1000, 5000, 500, 1600
# METIS balances the parts to 3%, and leaves the borders between them uneven.
_IMBALANCE, _BORDER_SPREAD = 0.03, 0.3

_SIDE, _STENCIL_FLOP, _STEPS = 160, 20, 100
_TRANSFORM_POINTS, _TRANSFORMS = 512**3, 10


def finite_element(ranks: int, cluster: Cluster, metrics: Metrics, rng: np.random.Generator) -> Workload:
    """Like BIPS3D: read and partition a mesh, scatter it, iterate with neighbour exchanges, gather and write."""
    vertices = _VERTICES / ranks * rng.uniform(1 - _IMBALANCE, 1 + _IMBALANCE, ranks)
    face = _UNKNOWN_BYTES * _OVERLAP * (_VERTICES / ranks) ** (2 / 3)
    kinds = [(name, kind, size * _VERTICES / ranks, zeros) for name, kind, size, zeros in _MESH]
    kinds += [("borders", "double", face, 0.5), ("solution", "double", _UNKNOWN_BYTES * _VERTICES / ranks, 0.25)]
    others, flop_s = np.arange(1, ranks), 1 / cluster.core_flop_per_s
    sizes = np.array([size for _, _, size, _ in _MESH])
    receiver, part = np.repeat(others, len(_MESH)), np.tile(np.arange(len(_MESH)), ranks - 1)
    scatter = Messages(0 * receiver, receiver, sizes[part] * vertices[receiver], part)
    low, high = _next_along_each_axis(ranks, periodic=False)
    border = np.tile(face * rng.uniform(1 - _BORDER_SPREAD, 1 + _BORDER_SPREAD, len(low)), 2)
    exchange = Messages(np.append(low, high), np.append(high, low), border, np.full(len(border), len(_MESH)))
    gather = Messages(others, 0 * others, _UNKNOWN_BYTES * vertices[1:], np.full(ranks - 1, len(_MESH) + 1))
    root, mesh_bytes = np.arange(ranks) == 0, float(sizes.sum() * _VERTICES)
    phases = (
        Phase("read and partition", read_bytes=mesh_bytes, compute_s=root * _VERTICES * _PARTITION_FLOP * flop_s),
        Phase("scatter", messages=scatter, one_by_one=True),
        Phase("assemble", _NEWTON_STEPS, compute_s=vertices * _ASSEMBLY_FLOP * flop_s),
        Phase(
            "iterate",
            _NEWTON_STEPS * _ITERATIONS,
            compute_s=vertices * _ITERATION_FLOP * flop_s,
            messages=exchange,
            reductions=2,
        ),
        Phase("gather and write", messages=gather, write_bytes=_UNKNOWN_BYTES * _VERTICES),
    )
    payloads = tuple(from_grid(*kind, metrics, cluster) for kind in kinds)
    return Workload(ranks, payloads, phases, vertices * _MATRIX_BYTES + root * mesh_bytes)


def halo(ranks: int, cluster: Cluster, metrics: Metrics, rng: np.random.Generator) -> Workload:
    """A stencil on a periodic grid, with a cube of doubles on each rank."""
    low, high = _next_along_each_axis(ranks, periodic=True)
    face, count = 8.0 * _SIDE**2, 2 * len(low)
    exchange = Messages(np.append(low, high), np.append(high, low), np.full(count, face), np.zeros(count, int))
    step = Phase("step", _STEPS, compute_s=_SIDE**3 * _STENCIL_FLOP / cluster.core_flop_per_s, messages=exchange)
    return Workload(ranks, (from_grid("faces", "double", face, 0.5, metrics, cluster),), (step,), 16.0 * _SIDE**3)


def all_to_all(ranks: int, cluster: Cluster, metrics: Metrics, rng: np.random.Generator) -> Workload:
    """The transpose in a Fourier transform of floats, half of which are padding, as a pairwise exchange."""
    source, turn = np.divmod(np.arange(ranks * (ranks - 1)), ranks - 1)
    block, flop = 4 * _TRANSFORM_POINTS / ranks**2, 2.5 * _TRANSFORM_POINTS * math.log2(_TRANSFORM_POINTS)
    exchange = Messages(source, (source + turn + 1) % ranks, np.full(len(source), block), 0 * source)
    compute_s = flop / ranks / cluster.core_flop_per_s
    step = Phase("transform", _TRANSFORMS, compute_s=compute_s, messages=exchange, one_by_one=True)
    return Workload(ranks, (from_grid("blocks", "float", block, 0.5, metrics, cluster),), (step,), 3 * block * ranks)


def _next_along_each_axis(ranks: int, periodic: bool) -> tuple[Ints, Ints]:
    """The pairs of neighbours in a grid of ranks that is as near to a cube as their number allows."""
    divisors = [number for number in range(1, ranks + 1) if ranks % number == 0]
    shapes = ((ranks // a // b, a, b) for a in divisors for b in divisors if ranks % (a * b) == 0)
    grid = np.arange(ranks).reshape(sorted(min(shapes, key=sum), reverse=True))
    own, following = np.tile(grid.ravel(), 3), np.concatenate([np.roll(grid, -1, axis).ravel() for axis in range(3)])
    kept = following != own if periodic else following > own
    return own[kept], following[kept]


class Program(NamedTuple):
    build: Callable[[int, Cluster, Metrics, np.random.Generator], Workload]
    most_ranks: int
    # So that a run with no --ranks takes seconds.
    most_by_default: int


PROGRAMS = {
    "finite-element": Program(finite_element, MAX_RANKS, 512),
    "halo": Program(halo, MAX_RANKS, 512),
    "all-to-all": Program(all_to_all, math.isqrt(MAX_MESSAGES), 128),
}
