"""The Hellinger distance between the histograms of many samples, on bins that they share."""

import numpy as np

from hpcsift.core.arrays import Floats
from hpcsift.threads.distance.pooling import subsample

# By default there are about as many bins as the square root of a sample's size, within these bounds.
_FEWEST_BINS = 4
_MOST_BINS = 64


def hellinger_matrix(samples: list[Floats], bins: int | None = None) -> Floats:
    """The distance between every two samples, from 0 to 1. Every sample is non-empty and has no NaN."""
    from scipy.spatial.distance import pdist, squareform

    edges = shared_edges(samples, bins)
    histograms = []
    for sample in samples:
        counts = np.bincount(np.searchsorted(edges, sample), minlength=len(edges) + 1)
        histograms.append(counts / len(sample))
    matrix: Floats = squareform(pdist(np.sqrt(histograms)))
    matrix /= np.sqrt(2)
    return np.minimum(matrix, 1, out=matrix)


def shared_edges(samples: list[Floats], bins: int | None = None) -> Floats:
    """Half are quantiles, which resolve where values are dense. Half are evenly spaced, and keep far ones apart."""
    if bins is None:
        median_size = np.median([len(sample) for sample in samples])
        bins = int(np.clip(np.sqrt(median_size), _FEWEST_BINS, _MOST_BINS))
    half = bins // 2
    pool = subsample(np.concatenate(samples))
    finite = pool[np.isfinite(pool)]
    if not len(finite):
        finite = np.zeros(1)
    spacing = np.geomspace if finite.min() > 0 else np.linspace
    evenly_spaced = spacing(finite.min(), finite.max(), half + 2)[1:-1]
    quantiles = np.quantile(finite, np.arange(1, half) / half, method="inverted_cdf")
    return np.unique([*evenly_spaced, *quantiles])
