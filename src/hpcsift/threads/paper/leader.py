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
    members = [[0]]
    for thread in range(1, len(matrix)):
        if fit == "three":
            asked = (rng.choice(own, 3, replace=False) if len(own) > 3 else own for own in members)
            reach = np.array([np.sort(matrix[thread, some])[len(some) // 2] for some in asked])
        else:
            reach = matrix[thread, [own[0] for own in members]]
        chosen = int(np.argmax(reach <= threshold) if fit == "first" else np.argmin(reach))
        if reach[chosen] > threshold:
            chosen = len(members)
            members.append([])
        members[chosen].append(thread)
        labels[thread] = chosen
    return labels
