"""Distances between threads' samples, in one counter or in several."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hpcsift.core.arrays import Array, Floats, Ints
from hpcsift.core.compute import memory, workers
from hpcsift.core.compute.workers import Workers
from hpcsift.core.errors import InputError, UsageError, check_choice, check_range
from hpcsift.threads.counters import Threads
from hpcsift.threads.distance.hellinger import hellinger_matrix
from hpcsift.threads.distance.ks import ks_matrix

# Equal samples have a Hellinger distance of up to the root of the rounding error.
NO_DISTANCE = 1e-7
# The distances, with their bytes for each entry of the matrix. Hellinger's also holds one triangle on the way.
_BYTES_PER_ENTRY = {"ks": 8, "hellinger": 12}
# The matrix of this many samples takes 2 GiB.
_MAX_MATRIX_SAMPLES = 16_384
_MAX_BINS = 4096
# Single distances are read off small matrices, whose kernel costs less than a call for each pair.
_BATCH = 48


def distances(
    samples: Iterable[ArrayLike], distance: str = "ks", workers: Workers = None, *, bins: int | None = None
) -> Floats:
    """The exact distance between every two of many samples.

    Args:
        samples: Up to 16,384 one-dimensional arrays, which may differ in size. None may be empty or hold NaN.
        distance: "ks" for the two-sample Kolmogorov-Smirnov statistic, or "hellinger".
        workers: A number of threads, or a Dask client. By default, the cores that this process may use.
        bins: The number of bins of the Hellinger distance. By default the square root of a sample's size.

    Returns:
        For n samples, the symmetric n x n matrix of distances from 0 to 1.
    """
    metric = Metric(distance, bins, workers)
    try:
        arrays: list[Floats] = [np.asarray(sample, dtype=np.float64) for sample in samples]
    except (TypeError, ValueError) as error:
        raise InputError(f"the samples are not arrays of numbers ({error}).") from error
    if len(arrays) > _MAX_MATRIX_SAMPLES:
        raise InputError(f"a matrix of {len(arrays):,} samples is too large. The limit is {_MAX_MATRIX_SAMPLES:,}.")
    memory.check(_BYTES_PER_ENTRY[distance] * len(arrays) ** 2, f"the distances of {len(arrays):,} samples")
    for index, array in enumerate(arrays):
        if array.ndim != 1 or not array.size or np.isnan(array).any():
            raise InputError(f"sample {index} must be one-dimensional, not empty, and free of NaN.")
    if not arrays:
        return np.zeros((0, 0))
    return metric.of_samples(arrays, workers)


def pair_distances(matrix: Floats) -> Floats:
    """The distance of each pair, once."""
    return matrix[np.triu_indices(len(matrix), 1)]


@dataclass(frozen=True)
class Metric:
    """Two threads are as far apart as they are in the counter in which they differ most."""

    distance: str = "ks"
    bins: int | None = None
    workers: Workers = None

    def __post_init__(self) -> None:
        check_choice("--distance", self.distance, tuple(_BYTES_PER_ENTRY))
        if self.bins is not None:
            check_range("--bins", self.bins, 2, _MAX_BINS)
            if self.distance != "hellinger":
                raise UsageError("--bins goes with --distance hellinger.")

    def of_samples(self, samples: list[Floats], worker_count: Workers) -> Floats:
        """The matrix of distances in one counter."""
        if self.distance == "ks":
            return ks_matrix(samples, worker_count)
        return hellinger_matrix(samples, self.bins)

    def matrix(self, threads: Threads) -> Floats:
        """The distance between every two threads."""
        return self._joint_matrix([threads], self.workers)

    def paired(self, first: Threads, second: Threads) -> Floats:
        """The distance from each thread of `first` to the one in the same place of `second`."""

        def of_batch(batch: slice) -> Floats:
            matrix = self._joint_matrix([first[batch], second[batch]], worker_count=1)
            return np.diagonal(matrix, offset=len(matrix) // 2)

        return self._in_batches(of_batch, len(first.rows), "Comparing runs")

    def nearest(self, threads: Threads, centres: Threads) -> Ints:
        """For each thread, the index of the closest of `centres`."""
        centre_count = len(centres.rows)

        def of_batch(batch: slice) -> Ints:
            matrix = self._joint_matrix([centres, threads[batch]], worker_count=1)
            closest: Ints = matrix[centre_count:, :centre_count].argmin(axis=1)
            return closest

        return self._in_batches(of_batch, len(threads.rows), "Assigning threads")

    def _in_batches(self, of_batch: Callable[[slice], Array], thread_count: int, task: str) -> Array:
        batches = [slice(start, start + _BATCH) for start in range(0, thread_count, _BATCH)]
        return np.concatenate(workers.map(of_batch, batches, workers.local(self.workers), task))

    def _joint_matrix(self, parts: Sequence[Threads], worker_count: Workers) -> Floats:
        """The matrix of the threads of all parts, one part after the other."""
        size = sum(len(part.rows) for part in parts)
        largest = np.zeros((size, size))
        for measure_index in range(len(parts[0].measures)):
            samples = []
            for part in parts:
                samples += part.samples(measure_index)
            np.maximum(largest, self.of_samples(samples, worker_count), out=largest)
        return largest
