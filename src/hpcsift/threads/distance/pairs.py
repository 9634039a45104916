"""Distances between threads' samples, in one counter or in several."""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from hpcsift.core.arrays import Floats, Ints
from hpcsift.core.compute import memory
from hpcsift.core.compute import workers as pool
from hpcsift.core.compute.workers import Workers
from hpcsift.core.errors import InputError, UsageError, check_choice, check_range
from hpcsift.threads.counters import Measure
from hpcsift.threads.distance.hellinger import hellinger_matrix
from hpcsift.threads.distance.ks import ks_matrix
from hpcsift.threads.measurements import Run

DISTANCES = ("ks", "hellinger")
# The matrix of this many takes 2 GiB.
MAX_MATRIX_THREADS = 16_384
# Single distances are read off small matrices, whose kernel costs less than a call for each pair.
_BATCH = 48


def distances(
    samples: Iterable[ArrayLike], distance: str = "ks", workers: Workers = None, *, bins: int | None = None
) -> Floats:
    """The exact n x n matrix of distances between n one-dimensional samples, which may differ in size."""
    metric = Metric(distance, bins, workers)
    try:
        arrays: list[Floats] = [np.asarray(sample, dtype=np.float64) for sample in samples]
    except (TypeError, ValueError) as error:
        raise InputError(f"the samples are not arrays of numbers ({error}).") from error
    if len(arrays) > MAX_MATRIX_THREADS:
        raise InputError(f"a matrix of {len(arrays):,} samples is too large. The limit is {MAX_MATRIX_THREADS:,}.")
    memory.check((8 if distance == "ks" else 12) * len(arrays) ** 2, f"the distances of {len(arrays):,} samples")
    for index, array in enumerate(arrays):
        if array.ndim != 1 or not array.size or np.isnan(array).any():
            raise InputError(f"sample {index} must be one-dimensional, not empty, and free of NaN.")
    return metric.kernel(arrays, workers) if arrays else np.zeros((0, 0))


@dataclass(frozen=True)
class Threads:
    """Some threads of a run, seen in some measures."""

    run: Run
    measures: Sequence[Measure]
    rows: Ints

    def __getitem__(self, part: slice | Ints) -> "Threads":
        return Threads(self.run, self.measures, self.rows[part])

    def samples(self, measure: int) -> list[Floats]:
        offsets = self.run.offsets
        parts = (self.measures[measure].values(slice(offsets[row], offsets[row + 1])) for row in self.rows)
        return [part[~np.isnan(part)] for part in parts]


@dataclass(frozen=True)
class Metric:
    """Two threads are as far apart as they are in the counter in which they differ most."""

    name: str = "ks"
    bins: int | None = None
    workers: Workers = None

    def __post_init__(self) -> None:
        check_choice("--distance", self.name, DISTANCES)
        check_range("--bins", 2 if self.bins is None else self.bins, 2, 4096)
        if self.bins is not None and self.name != "hellinger":
            raise UsageError("--bins goes with --distance hellinger.")

    @property
    def kernel(self) -> Callable[[list[Floats], Workers], Floats]:
        return ks_matrix if self.name == "ks" else functools.partial(hellinger_matrix, bins=self.bins)

    def matrix(self, threads: Threads) -> Floats:
        return self._joint([threads], self.workers)

    def paired(self, first: Threads, second: Threads) -> Floats:
        """From each thread of `first` to the one in the same place of `second`."""

        def batch(start: int) -> Floats:
            matrix = self._joint([first[start : start + _BATCH], second[start : start + _BATCH]], 1)
            return np.diagonal(matrix, len(matrix) // 2)

        return np.concatenate(
            pool.map(batch, range(0, len(first.rows), _BATCH), pool.local(self.workers), "Comparing runs")
        )

    def nearest(self, threads: Threads, centres: Threads) -> Ints:
        """For each thread, the place of the closest of `centres`."""
        count = len(centres.rows)

        def batch(start: int) -> Ints:
            closest: Ints = self._joint([centres, threads[start : start + _BATCH]], 1)[count:, :count].argmin(axis=1)
            return closest

        return np.concatenate(
            pool.map(batch, range(0, len(threads.rows), _BATCH), pool.local(self.workers), "Assigning threads")
        )

    def _joint(self, parts: Sequence[Threads], workers: Workers) -> Floats:
        each = (
            self.kernel([sample for part in parts for sample in part.samples(measure)], workers)
            for measure in range(len(parts[0].measures))
        )
        matrix: Floats = functools.reduce(np.maximum, each)
        return matrix
