"""Distances between threads' samples."""

from collections.abc import Callable, Iterable

import numpy as np
from numpy.typing import ArrayLike

from hpcsift.core.arrays import Floats
from hpcsift.core.errors import InputError, check_choice
from hpcsift.threads.ks import ks_matrix

DISTANCES: dict[str, Callable[[list[Floats], int | None], Floats]] = {"ks": ks_matrix}
# The matrix of this many takes 2 GiB.
MAX_MATRIX_THREADS = 16_384


def distances(samples: Iterable[ArrayLike], distance: str = "ks", workers: int | None = None) -> Floats:
    """The exact n x n matrix of distances between n one-dimensional samples, which may differ in size."""
    check_choice("distance", distance, DISTANCES)
    arrays: list[Floats] = [np.asarray(sample, dtype=np.float64) for sample in samples]
    if len(arrays) > MAX_MATRIX_THREADS:
        raise InputError(f"a matrix of {len(arrays):,} samples is too large. The limit is {MAX_MATRIX_THREADS:,}.")
    for index, array in enumerate(arrays):
        if array.ndim != 1 or not array.size or np.isnan(array).any():
            raise InputError(f"sample {index} must be one-dimensional, not empty, and free of NaN.")
    return DISTANCES[distance](arrays, workers) if arrays else np.zeros((0, 0))
