"""The values from which both distances take the edges that all samples share."""

import numpy as np

from hpcsift.core.arrays import Floats

# This leaves 32 values for each of the 2,048 cells of the finest grid.
_MOST_POOLED = 2**16


def subsample(values: Floats) -> Floats:
    """All values, or a random part of very many. It is always the same part, so that a distance needs no seed."""
    if len(values) <= _MOST_POOLED:
        return values
    chosen = np.random.default_rng(0).integers(len(values), size=_MOST_POOLED)
    return values[chosen]
