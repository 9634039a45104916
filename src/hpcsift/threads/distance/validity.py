"""Medoids, silhouette and Dunn's index, from exact distances among all threads or among a sample of very many."""

from dataclasses import dataclass

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.threads.measurements import Run

MOST_COMPARED = 1024
# Threads that are nearly identical must be merged value by value, so pairs x samples bounds the worst case.
_WORK_BUDGET = 2e9
_FEWEST_PER_CLUSTER = 8


@dataclass(frozen=True)
class Validity:
    medoids: Ints  # a thread for each cluster
    silhouette: float | None
    dunn: float | None


def threads_to_compare(run: Run, labels: Ints, rng: np.random.Generator) -> Ints:
    """All threads, or a sample in which each cluster has its share and even the smallest is present."""
    most = min(MOST_COMPARED, int(np.sqrt(2 * _WORK_BUDGET / max(1, run.offsets[-1] / len(labels)))))
    if len(labels) <= most:
        return np.arange(len(labels))
    chosen = []
    for cluster in range(labels.max() + 1):
        members = np.flatnonzero(labels == cluster)
        share = max(_FEWEST_PER_CLUSTER, most * len(members) // len(labels))
        chosen.append(rng.choice(members, min(share, len(members)), replace=False))
    return np.sort(np.concatenate(chosen))


def validate(matrix: Floats, compared: Ints, labels: Ints) -> Validity:
    own = labels[compared]
    groups = [np.flatnonzero(own == cluster) for cluster in range(labels.max() + 1)]
    medoids = compared[[group[np.argmin(matrix[np.ix_(group, group)].sum(axis=1))] for group in groups]]
    if len(groups) == 1:
        return Validity(medoids, None, None)
    stands_for = (np.bincount(labels) / np.bincount(own))[own]
    return Validity(medoids, float(np.average(silhouettes(matrix, own), weights=stands_for)), dunn(matrix, own))


def silhouettes(matrix: Floats, labels: Ints) -> Floats:
    """Of each thread, from -1 to 1; 0 for one that is alone in its cluster (Rousseeuw 1987)."""
    sizes, rows = np.bincount(labels), np.arange(len(labels))
    sums = matrix @ np.eye(len(sizes))[labels]
    inside = sums[rows, labels] / np.maximum(sizes[labels] - 1, 1)
    sums[rows, labels] = np.inf
    nearest = np.where(sizes > 0, sums / np.maximum(sizes, 1), np.inf).min(axis=1)
    return np.where(sizes[labels] > 1, (nearest - inside) / np.maximum(np.maximum(nearest, inside), 1e-300), 0.0)


def dunn(matrix: Floats, labels: Ints) -> float | None:
    """The least distance between clusters over the largest within one; None where no cluster has a diameter."""
    together = labels[:, None] == labels
    diameter = matrix.max(where=together, initial=0.0)
    return float(matrix.min(where=~together, initial=np.inf) / diameter) if diameter > 0 else None
