"""Choosing k threads so that the sum of every thread's distance to the nearest of them is small."""

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.threads.distance.validity import medoids_of

# A smaller gain is rounding error, on which a search could go round for ever.
LEAST_GAIN = 1e-12


def assign(matrix: Floats, medoids: Ints) -> Ints:
    """Each thread's nearest medoid. A medoid is in its own cluster, even if another is at no distance from it."""
    labels: Ints = matrix[medoids].argmin(axis=0)
    labels[medoids] = np.arange(len(medoids))
    return labels


def cost(matrix: Floats, medoids: Ints) -> float:
    """The sum of every thread's distance to its nearest medoid."""
    return float(matrix[medoids].min(axis=0).sum())


def resized(matrix: Floats, medoids: Ints, count: int) -> Ints:
    """Exactly `count` medoids: drop those of the smallest clusters, or add those that lower the cost most."""
    sizes = np.bincount(assign(matrix, medoids))
    largest_first = np.argsort(-sizes, kind="stable")
    kept = list(medoids[largest_first[:count]])
    while len(kept) < count:
        to_nearest = matrix[kept].min(axis=0)
        cost_if_added = np.minimum(matrix, to_nearest).sum(axis=1)
        cost_if_added[kept] = np.inf
        kept.append(cost_if_added.argmin())
    return np.array(kept)


def park_jun(matrix: Floats, medoids: Ints) -> Ints:
    """Assign, move each medoid to the centre of its cluster, and repeat while that helps (Park and Jun 2009)."""
    while True:
        moved = medoids_of(matrix, assign(matrix, medoids))
        if cost(matrix, moved) >= cost(matrix, medoids) - LEAST_GAIN:
            return medoids
        medoids = moved


def swapped(matrix: Floats, medoids: Ints) -> Ints:
    """Make the best swap of a medoid for another thread, until none helps."""
    medoids = medoids.copy()
    while True:
        changes = _swap_costs(matrix, medoids)
        thread, cluster = np.unravel_index(changes.argmin(), changes.shape)
        if changes[thread, cluster] > -LEAST_GAIN:
            return medoids
        medoids[cluster] = thread


def _swap_costs(matrix: Floats, medoids: Ints) -> Floats:
    """[thread, cluster]: how the cost changes if that thread replaces that cluster's medoid."""
    # With one medoid, the second nearest is infinitely far.
    to_medoids = np.vstack([matrix[medoids], np.full(len(matrix), np.inf)])
    to_nearest, to_second = np.sort(to_medoids, axis=0)[:2]
    # Any thread gains if the new medoid is nearer than its own.
    gains = np.minimum(matrix - to_nearest, 0).sum(axis=1)
    # A thread whose medoid goes must move to the new one or to its second nearest.
    membership = np.eye(len(medoids))[assign(matrix, medoids)]
    losses = (np.clip(matrix, to_nearest, to_second) - to_nearest) @ membership
    changes: Floats = gains[:, None] + losses
    changes[medoids] = 0
    return changes
