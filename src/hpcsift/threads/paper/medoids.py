"""Choosing k threads so that the sum of every thread's distance to the nearest of them is small."""

from collections.abc import Callable

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.core.compute import progress
from hpcsift.threads.distance.validity import dunn, silhouettes

COSTS = ("medoids", "dunn", "silhouette")
_IMPROVES = 1e-12


def assign(matrix: Floats, medoids: Ints) -> Ints:
    """A medoid is in its own cluster, even if another is at no distance from it."""
    labels: Ints = matrix[medoids].argmin(axis=0)
    labels[medoids] = np.arange(len(medoids))
    return labels


def cost(matrix: Floats, medoids: Ints) -> float:
    return float(matrix[medoids].min(axis=0).sum())


def central(matrix: Floats, labels: Ints) -> Ints:
    groups = (np.flatnonzero(labels == label) for label in np.unique(labels))
    return np.array([group[matrix[np.ix_(group, group)].sum(axis=1).argmin()] for group in groups])


def resized(matrix: Floats, medoids: Ints, count: int) -> Ints:
    """With the medoids of the smallest clusters dropped, or those added that lower the cost most."""
    kept = list(medoids[np.argsort(-np.bincount(assign(matrix, medoids)), kind="stable")[:count]])
    while len(kept) < count:
        costs = np.minimum(matrix, matrix[kept].min(axis=0)).sum(axis=1)
        costs[kept] = np.inf
        kept.append(costs.argmin())
    return np.array(kept)


def park_jun(matrix: Floats, medoids: Ints) -> Ints:
    """Assign, move each medoid to the centre of its cluster, and repeat while that helps (Park and Jun 2009)."""
    while cost(matrix, moved := central(matrix, assign(matrix, medoids))) < cost(matrix, medoids) - _IMPROVES:
        medoids = moved
    return medoids


def swapped(matrix: Floats, medoids: Ints) -> Ints:
    """Make the best swap of a medoid for another thread until none helps. All swaps are priced in one pass."""
    medoids = medoids.copy()
    while True:
        labels, first, second = _two_nearest(matrix, medoids)
        gained = np.minimum(matrix - first, 0).sum(axis=1)
        lost = (np.clip(matrix, first, second) - first) @ np.eye(len(medoids))[labels]
        changes = gained[:, None] + lost
        changes[medoids] = 0
        thread, place = np.unravel_index(changes.argmin(), changes.shape)
        if changes[thread, place] > -_IMPROVES:
            return medoids
        medoids[place] = thread


def _two_nearest(matrix: Floats, medoids: Ints) -> tuple[Ints, Floats, Floats]:
    ordered = np.sort(np.vstack([matrix[medoids], np.full(len(matrix), np.inf)]), axis=0)
    return assign(matrix, medoids), ordered[0], ordered[1]


def clarans(
    matrix: Floats, start: Ints, numlocal: int, maxneighbor: int | None, kind: str, rng: np.random.Generator
) -> Ints:
    """Try random swaps until `maxneighbor` in a row fail, `numlocal` times (Ng and Han 2002).

    The first search begins at `start`, and the others at random.
    """
    size, count = len(matrix), len(start)
    if count == size or (count == 1 and kind != "medoids"):
        return start
    # A try by the sum of distances is cheap enough to afford a quarter of the neighbours. The others need all pairs.
    patience = maxneighbor or (min(max(250, count * (size - count) // 4), 2500) if kind == "medoids" else 100)
    price, found = _pricing(matrix, kind), []
    with progress.task("Searching", numlocal) as reach:
        for search in range(numlocal):
            order = rng.permutation(size) if search else np.append(start, np.setdiff1d(np.arange(size), start))
            current, failures = price(order[:count]), 0
            while failures < patience:
                pair = [rng.integers(count), rng.integers(count, size)]
                order[pair] = order[pair[::-1]]
                if (tried := price(order[:count])) < current - _IMPROVES:
                    current, failures = tried, 0
                else:
                    order[pair], failures = order[pair[::-1]], failures + 1
            found.append((current, order[:count]))
            reach(search + 1)
    return min(found, key=lambda each: each[0])[1]


def _pricing(matrix: Floats, kind: str) -> Callable[[Ints], float]:
    if kind == "silhouette":
        return lambda medoids: -float(silhouettes(matrix, assign(matrix, medoids)).mean())
    if kind == "dunn":
        return lambda medoids: -np.inf if (index := dunn(matrix, assign(matrix, medoids))) is None else -index
    return lambda medoids: cost(matrix, medoids)
