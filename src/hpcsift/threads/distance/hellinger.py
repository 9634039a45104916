"""The Hellinger distance between the histograms of many samples, on bins that they share."""

import numpy as np

from hpcsift.core.arrays import Floats
from hpcsift.core.compute.workers import Workers

_POOL = 2**16


def shared_edges(samples: list[Floats], bins: int | None = None) -> Floats:
    """Half are quantiles, which resolve where values are dense; half are evenly spaced, and keep far ones apart.

    By default there are about as many bins as the root of a sample's size.
    """
    half = (bins or int(np.clip(np.sqrt(np.median([len(sample) for sample in samples])), 4, 64))) // 2
    pool = np.concatenate(samples)
    pool = pool[np.random.default_rng(0).integers(len(pool), size=_POOL)] if len(pool) > _POOL else pool
    finite = np.append(pool[np.isfinite(pool)], [0.0] * (not np.isfinite(pool).any()))
    even = (np.geomspace if finite.min() > 0 else np.linspace)(finite.min(), finite.max(), half + 2)[1:-1]
    return np.unique([*even, *np.quantile(finite, np.arange(1, half) / half, method="inverted_cdf")])


def hellinger_matrix(samples: list[Floats], worker_count: Workers, bins: int | None = None) -> Floats:
    from scipy.spatial.distance import pdist, squareform

    edges = shared_edges(samples, bins)
    shares = [np.bincount(np.searchsorted(edges, sample), minlength=len(edges) + 1) / len(sample) for sample in samples]
    matrix: Floats = squareform(pdist(np.sqrt(shares)))
    matrix /= np.sqrt(2)
    return np.minimum(matrix, 1, out=matrix)
