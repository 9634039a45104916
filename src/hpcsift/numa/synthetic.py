"""Generated traces of programs whose best placement is known."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import polars as pl

from hpcsift.core.arrays import Ints

PAGE, _LINE = 4096, 64
SITES = ("stencil.c:31", "stencil.c:32")


class Planted(NamedTuple):
    accesses: pl.DataFrame  # thread, op, address
    allocations: pl.DataFrame


def stencil(rng: np.random.Generator, pages: int = 2048, threads: int = 8, parallel_start: bool = False) -> Planted:
    """Each thread sweeps its own block of two grids. Unless `parallel_start`, thread 0 initialises both."""
    return _program(rng, pages, lambda page: page * threads // pages, parallel_start)


def cyclic(rng: np.random.Generator, pages: int = 2048, threads: int = 8, chunk: int = 3) -> Planted:
    """Threads take `chunk` pages in turn."""
    return _program(rng, pages, lambda page: page // chunk % threads, parallel_start=False)


def _program(rng: np.random.Generator, pages: int, owner: Callable[[Ints], Ints], parallel_start: bool) -> Planted:
    """As in a real run, the grids lie at random addresses."""
    bases = PAGE * (2**34 + rng.integers(2**20) + np.arange(2) * (pages + rng.integers(100, 1000)))
    offsets = np.arange(0, pages * PAGE, _LINE)
    owners = owner(offsets // PAGE)
    steps = [(owners * parallel_start, 1, base) for base in bases]
    steps += [(owners, write, bases[(sweep + write) % 2]) for sweep in range(3) for write in (0, 1)]
    accesses = pl.concat(pl.DataFrame({"thread": who, "op": op, "address": base + offsets}) for who, op, base in steps)
    return Planted(accesses, pl.DataFrame({"kind": "heap", "site": SITES, "base": bases, "size": pages * PAGE}))
