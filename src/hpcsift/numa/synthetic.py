"""Generated traces of programs whose best placement is known."""

from typing import NamedTuple

import numpy as np
import polars as pl

from hpcsift.core.arrays import Ints

SITES = ("stencil.c:31", "stencil.c:32")

_PAGE_BYTES = 4096
_LINE_BYTES = 64
_SWEEPS = 3
_READ = 0
_WRITE = 1


class Planted(NamedTuple):
    accesses: pl.DataFrame  # thread, op, address
    allocations: pl.DataFrame


def stencil(rng: np.random.Generator, pages: int = 2048, threads: int = 8, parallel_start: bool = False) -> Planted:
    """Each thread sweeps its own block of two grids. Unless `parallel_start`, thread 0 initialises both."""
    page_owners = np.arange(pages) * threads // pages
    return _program(rng, page_owners, parallel_start)


def cyclic(rng: np.random.Generator, pages: int = 2048, threads: int = 8, chunk: int = 3) -> Planted:
    """Threads take `chunk` pages in turn."""
    page_owners = np.arange(pages) // chunk % threads
    return _program(rng, page_owners, parallel_start=False)


def _program(rng: np.random.Generator, page_owners: Ints, parallel_start: bool) -> Planted:
    """Two grids are initialised. Each sweep then reads every cache line of one, and writes those of the other."""
    grid_bytes = len(page_owners) * _PAGE_BYTES
    bases = _grid_addresses(rng, len(page_owners))
    offsets = np.arange(0, grid_bytes, _LINE_BYTES)
    owners = page_owners[offsets // _PAGE_BYTES]
    initialisers = owners if parallel_start else np.zeros_like(owners)

    def one_pass(threads: Ints, operation: int, grid: int) -> pl.DataFrame:
        return pl.DataFrame({"thread": threads, "op": operation, "address": bases[grid] + offsets})

    passes = [one_pass(initialisers, _WRITE, 0), one_pass(initialisers, _WRITE, 1)]
    for sweep in range(_SWEEPS):
        passes.append(one_pass(owners, _READ, sweep % 2))
        passes.append(one_pass(owners, _WRITE, (sweep + 1) % 2))

    allocations = pl.DataFrame({"kind": "heap", "site": SITES, "base": bases, "size": grid_bytes})
    return Planted(pl.concat(passes), allocations)


def _grid_addresses(rng: np.random.Generator, pages: int) -> Ints:
    """As in a real run, the two grids lie high in the address space, at random addresses."""
    first_page = 2**34 + rng.integers(2**20)
    gap = rng.integers(100, 1000)
    return _PAGE_BYTES * np.array([first_page, first_page + pages + gap])
