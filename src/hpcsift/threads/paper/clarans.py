"""CLARANS: local searches for medoids that try random swaps in place of all (Ng and Han 2002)."""

from collections.abc import Callable
from functools import partial

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.core.compute import progress
from hpcsift.threads.distance.validity import dunn, silhouettes
from hpcsift.threads.paper.medoids import LEAST_GAIN, assign, cost

# A try by the sum of distances is cheap enough to afford a quarter of all swaps, within these bounds.
_FEWEST_CHEAP_TRIES = 250
_MOST_CHEAP_TRIES = 2500
# A try by another cost needs the distances of all pairs.
_EXPENSIVE_TRIES = 100


def _negative_dunn(matrix: Floats, medoids: Ints) -> float:
    index = dunn(matrix, assign(matrix, medoids))
    if index is None:  # No cluster has a diameter, which cannot be bettered.
        return -np.inf
    return -index


def _negative_silhouette(matrix: Floats, medoids: Ints) -> float:
    return -float(silhouettes(matrix, assign(matrix, medoids)).mean())


COSTS = {"medoids": cost, "dunn": _negative_dunn, "silhouette": _negative_silhouette}


def clarans(
    matrix: Floats, start: Ints, numlocal: int, maxneighbor: int | None, cost_name: str, rng: np.random.Generator
) -> Ints:
    """The best medoids of `numlocal` searches. The first search begins at `start`, and the others at random."""
    thread_count = len(matrix)
    medoid_count = len(start)
    # Either no thread is left to swap in, or the cost needs two clusters.
    if medoid_count == thread_count or (medoid_count == 1 and cost_name != "medoids"):
        return start
    if maxneighbor is None:
        maxneighbor = _default_maxneighbor(thread_count, medoid_count, cost_name)
    cost_of = partial(COSTS[cost_name], matrix)
    local_optima = []
    with progress.task("Searching", numlocal) as reach:
        for search in range(numlocal):
            if search == 0:
                order = np.append(start, np.setdiff1d(np.arange(thread_count), start))
            else:
                order = rng.permutation(thread_count)
            local_optima.append(_search(order[:medoid_count], order[medoid_count:], cost_of, maxneighbor, rng))
            reach(search + 1)
    return min(local_optima, key=cost_of)


def _default_maxneighbor(thread_count: int, medoid_count: int, cost_name: str) -> int:
    if cost_name != "medoids":
        return _EXPENSIVE_TRIES
    swaps = medoid_count * (thread_count - medoid_count)
    return min(max(_FEWEST_CHEAP_TRIES, swaps // 4), _MOST_CHEAP_TRIES)


def _search(
    medoids: Ints, others: Ints, cost_of: Callable[[Ints], float], maxneighbor: int, rng: np.random.Generator
) -> Ints:
    """Swap a random medoid for a random other thread where that helps, until `maxneighbor` tries in a row fail."""
    lowest_cost = cost_of(medoids)
    failures = 0
    while failures < maxneighbor:
        leaving = rng.integers(len(medoids))
        entering = rng.integers(len(others))
        neighbour = medoids.copy()
        neighbour[leaving] = others[entering]
        neighbour_cost = cost_of(neighbour)
        if neighbour_cost < lowest_cost - LEAST_GAIN:
            others[entering] = medoids[leaving]
            medoids = neighbour
            lowest_cost = neighbour_cost
            failures = 0
        else:
            failures += 1
    return medoids
