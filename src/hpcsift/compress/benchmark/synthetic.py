"""The messages of the paper's grid: random values that are not zero, with a share of zeros at random places."""

from collections.abc import Callable

import numpy as np

from hpcsift.compress.criteria.message_grid import DTYPES
from hpcsift.core.arrays import Array

# Integers are mostly indices. A range that does not grow with the message keeps the sizes comparable.
_INDICES = 2**20
_VALUES: dict[str, Callable[[np.random.Generator, int], Array]] = {
    "int": lambda rng, count: 1 + rng.choice(_INDICES, count, replace=False),
    "float": lambda rng, count: rng.uniform(1, 1000, count),
    "double": lambda rng, count: rng.uniform(1, 1000, count),
    "char": lambda rng, count: rng.integers(ord(" "), ord("~") + 1, count),
    "random": lambda rng, count: rng.integers(1, 256, count),
}


def message(rng: np.random.Generator, kind: str, size: int, zero_share: float) -> Array:
    count = size // DTYPES[kind].itemsize
    values = _VALUES[kind](rng, count).astype(DTYPES[kind])
    zero_places = rng.permutation(count)[: round(zero_share * count)]
    values[zero_places] = 0
    return values
