"""Hartigan's leader algorithm: one pass, in which a thread joins a cluster that is near enough or starts its own."""

import numpy as np

from hpcsift.core.arrays import Floats, Ints

FITS = ("first", "best", "three")


def leader(matrix: Floats, threshold: float, fit: str, rng: np.random.Generator) -> Ints:
    """Each thread's cluster, numbered as they arise. A distance up to the threshold is near enough.

    `first` takes the first leader that is near enough and `best` the nearest. `three` asks three random members of
    each cluster in place of its leader, and takes the nearest cluster of which two agree.
    """
    labels = np.zeros(len(matrix), np.int64)
    clusters = [[0]]
    for thread in range(1, len(matrix)):
        if fit == "three":
            to_clusters = np.array([_median_of_three(matrix[thread], members, rng) for members in clusters])
        else:
            leaders = [members[0] for members in clusters]
            to_clusters = matrix[thread, leaders]
        near_enough = to_clusters <= threshold
        if not near_enough.any():
            chosen = len(clusters)
            clusters.append([])
        elif fit == "first":
            chosen = int(np.argmax(near_enough))
        else:
            chosen = int(np.argmin(to_clusters))
        clusters[chosen].append(thread)
        labels[thread] = chosen
    return labels


def _median_of_three(distances: Floats, members: list[int], rng: np.random.Generator) -> float:
    """The distance within which most of three random members lie, or most of the members of a smaller cluster."""
    asked = rng.choice(members, 3, replace=False) if len(members) > 3 else members
    return float(np.sort(distances[asked])[len(asked) // 2])
