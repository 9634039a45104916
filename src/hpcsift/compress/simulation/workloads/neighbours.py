"""Ranks in a grid of three dimensions, which exchange borders with their neighbours."""

import itertools

import numpy as np

from hpcsift.compress.simulation.workloads.workload import Messages
from hpcsift.core.arrays import Floats, Ints


def neighbour_pairs(ranks: int, periodic: bool) -> Ints:
    """A row for each rank and axis: the rank, and the next one along that axis."""
    grid = np.arange(ranks).reshape(_nearest_to_a_cube(ranks))
    rank = np.tile(grid.ravel(), grid.ndim)
    following = np.concatenate([np.roll(grid, -1, axis).ravel() for axis in range(grid.ndim)])
    # At the grid's end the next rank is the first again, or the rank itself on an axis of length one.
    is_pair = following != rank if periodic else following > rank
    return np.column_stack([rank[is_pair], following[is_pair]])


def neighbour_exchange(pairs: Ints, border_bytes: Floats, payload: int) -> Messages:
    """Each pair's border, in both directions."""
    rank, following = pairs.T
    return Messages(
        source=np.append(rank, following),
        target=np.append(following, rank),
        bytes=np.tile(border_bytes, 2),
        payload=np.full(2 * len(pairs), payload),
    )


def _nearest_to_a_cube(ranks: int) -> list[int]:
    """The three sides with the least sum, the longest first."""
    divisors = [number for number in range(1, ranks + 1) if ranks % number == 0]
    shapes = []
    for width, depth in itertools.product(divisors, repeat=2):
        if ranks % (width * depth) == 0:
            shapes.append((ranks // (width * depth), width, depth))
    return sorted(min(shapes, key=sum), reverse=True)
