"""The built-in workloads. They have the shape of real programs, and their figures are our own assumptions."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hpcsift.compress.benchmark.metrics import Metrics
from hpcsift.compress.cluster.hardware import Cluster
from hpcsift.compress.simulation.costs import from_grid
from hpcsift.compress.simulation.workloads.finite_element import finite_element
from hpcsift.compress.simulation.workloads.neighbours import neighbour_exchange, neighbour_pairs
from hpcsift.compress.simulation.workloads.workload import MAX_MESSAGES, MAX_RANKS, Messages, Phase, Workload

# The side of a rank's cube. A face of it is 200 kB, which lies within the sizes on which the codecs are timed.
_STENCIL_SIDE = 160
# For each point and step.
_STENCIL_FLOP = 20
_STENCIL_STEPS = 100

# Of the whole transform, whatever the number of ranks.
_TRANSFORM_POINTS = 512**3
_TRANSFORMS = 10


def halo(ranks: int, cluster: Cluster, metrics: Metrics, rng: np.random.Generator) -> Workload:
    """A stencil on a periodic grid, with a cube of doubles on each rank."""
    face_bytes = 8.0 * _STENCIL_SIDE**2
    points = _STENCIL_SIDE**3
    pairs = neighbour_pairs(ranks, periodic=True)
    step = Phase(
        "step",
        repeats=_STENCIL_STEPS,
        compute_s=points * _STENCIL_FLOP / cluster.core_flop_per_s,
        messages=neighbour_exchange(pairs, np.full(len(pairs), face_bytes), payload=0),
    )
    faces = from_grid("faces", "double", face_bytes, 0.5, metrics, cluster)
    # A rank holds the cube before the step and after it.
    return Workload(ranks, (faces,), (step,), memory_bytes=2 * 8.0 * points)


def all_to_all(ranks: int, cluster: Cluster, metrics: Metrics, rng: np.random.Generator) -> Workload:
    """The transpose in a Fourier transform of floats, half of which are padding, as a pairwise exchange."""
    block_bytes = 4 * _TRANSFORM_POINTS / ranks**2
    source, turn = np.divmod(np.arange(ranks * (ranks - 1)), ranks - 1)
    exchange = Messages(
        source=source,
        target=(source + turn + 1) % ranks,
        bytes=np.full(len(source), block_bytes),
        payload=np.zeros_like(source),
    )
    # The usual count for a transform of real values.
    flop = 2.5 * _TRANSFORM_POINTS * math.log2(_TRANSFORM_POINTS)
    compute_s = flop / ranks / cluster.core_flop_per_s
    step = Phase("transform", repeats=_TRANSFORMS, compute_s=compute_s, messages=exchange, one_by_one=True)
    blocks = from_grid("blocks", "float", block_bytes, 0.5, metrics, cluster)
    # A rank holds its part, and a buffer each to send it and to receive it.
    return Workload(ranks, (blocks,), (step,), memory_bytes=3 * block_bytes * ranks)


class Program(NamedTuple):
    build: Callable[[int, Cluster, Metrics, np.random.Generator], Workload]
    most_ranks: int
    # So that a run with no --ranks takes seconds.
    most_by_default: int


PROGRAMS = {
    "finite-element": Program(finite_element, most_ranks=MAX_RANKS, most_by_default=512),
    "halo": Program(halo, most_ranks=MAX_RANKS, most_by_default=512),
    "all-to-all": Program(all_to_all, most_ranks=math.isqrt(MAX_MESSAGES), most_by_default=128),
}
