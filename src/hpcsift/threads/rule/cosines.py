"""The cosines on which a thread's samples are projected."""

import numpy as np

from hpcsift.core.arrays import Floats, Ints

# Each cosine gives a thread's variance one degree of freedom. Higher ones would miss slow correlation.
COSINES = 8
# A sample's place in its thread's life is one of this many positions, so that the cosines can be looked up.
POSITIONS = 1024


def _cosine_table() -> Floats:
    """[position, cosine], scaled so that the squares of the projections sum to a variance."""
    moments = (np.arange(POSITIONS) + 0.5) / POSITIONS
    frequencies = np.arange(1, COSINES + 1)
    table: Floats = np.sqrt(2 / COSINES) * np.cos(np.pi * np.outer(moments, frequencies))
    return table


BASIS = _cosine_table().astype(np.float32)


def positions_of_shares(shares: Floats) -> Ints:
    """The positions of moments that are given as shares of a thread's life."""
    return np.minimum(shares * POSITIONS, POSITIONS - 1).astype(np.int16)
