"""Medoids, silhouette and Dunn's index, from exact distances among all threads or among a sample of very many."""

from dataclasses import dataclass

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.threads.measurements import Run

# The matrix is kept in the result, and for this many threads takes 8 MiB.
MOST_COMPARED = 1024
# Threads that are nearly identical must be merged value by value, so pairs x samples bounds the worst case.
_WORK_BUDGET = 2e9
# Even the smallest cluster has this many threads in a sample, so that its medoid means something.
_FEWEST_PER_CLUSTER = 8


@dataclass(frozen=True)
class Validity:
    medoids: Ints  # a thread for each cluster
    silhouette: float | None
    dunn: float | None


def threads_to_compare(run: Run, labels: Ints, rng: np.random.Generator) -> Ints:
    """All threads, or a sample in which each cluster has its share and even the smallest is present."""
    thread_count = len(labels)
    mean_samples = max(1, run.offsets[-1] / thread_count)
    affordable = int(np.sqrt(2 * _WORK_BUDGET / mean_samples))
    most = min(MOST_COMPARED, affordable)
    if thread_count <= most:
        return np.arange(thread_count)
    chosen = []
    for members in members_by_cluster(labels):
        quota = max(_FEWEST_PER_CLUSTER, most * len(members) // thread_count)
        chosen.append(rng.choice(members, min(quota, len(members)), replace=False))
    return np.sort(np.concatenate(chosen))


def members_by_cluster(labels: Ints) -> list[Ints]:
    """The threads of each cluster that has any, in the order of the labels."""
    return [np.flatnonzero(labels == cluster) for cluster in np.unique(labels)]


def validate(matrix: Floats, compared: Ints, labels: Ints) -> Validity:
    """Judge the clusters of all threads by the matrix of the `compared` ones."""
    compared_labels = labels[compared]
    medoids = compared[medoids_of(matrix, compared_labels)]
    if len(medoids) == 1:
        return Validity(medoids, None, None)
    # In a sample, each thread stands for several of its cluster.
    stands_for = np.bincount(labels) / np.bincount(compared_labels)
    silhouette = np.average(silhouettes(matrix, compared_labels), weights=stands_for[compared_labels])
    return Validity(medoids, float(silhouette), dunn(matrix, compared_labels))


def medoids_of(matrix: Floats, labels: Ints) -> Ints:
    """For each cluster, the member with the least sum of distances to the others."""
    medoids = []
    for members in members_by_cluster(labels):
        distance_sums = matrix[np.ix_(members, members)].sum(axis=1)
        medoids.append(members[distance_sums.argmin()])
    return np.array(medoids)


def silhouettes(matrix: Floats, labels: Ints) -> Floats:
    """Each thread's silhouette, from -1 to 1. It is 0 for one that is alone in its cluster (Rousseeuw 1987)."""
    sizes = np.bincount(labels)
    threads = np.arange(len(labels))
    membership = np.eye(len(sizes))[labels]
    distance_sums = matrix @ membership  # [thread, cluster]
    to_own = distance_sums[threads, labels] / np.maximum(sizes[labels] - 1, 1)

    mean_distances = distance_sums / np.maximum(sizes, 1)
    mean_distances[threads, labels] = np.inf
    mean_distances[:, sizes == 0] = np.inf
    to_nearest_other = mean_distances.min(axis=1)

    larger = np.maximum(to_nearest_other, to_own)
    scores = (to_nearest_other - to_own) / np.maximum(larger, 1e-300)
    return np.where(sizes[labels] > 1, scores, 0.0)


def largest_diameter(matrix: Floats, labels: Ints) -> float:
    """The largest distance between two threads of one cluster."""
    together = labels[:, None] == labels
    return float(matrix.max(where=together, initial=0.0))


def dunn(matrix: Floats, labels: Ints) -> float | None:
    """The least distance between clusters over the largest within one. None where no cluster has a diameter."""
    diameter = largest_diameter(matrix, labels)
    if diameter == 0:
        return None
    apart = labels[:, None] != labels
    separation = matrix.min(where=apart, initial=np.inf)
    return float(separation / diameter)
