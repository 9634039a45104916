"""The input of the analysis: messages, each with a sample of its chunks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hpcsift.compress.coding.chunks import CHUNK_BYTES, bytes_of, check_plain, is_fortran, whole_items
from hpcsift.core.arrays import Array, Bytes

MAX_STREAMS = 1000
# Of a message with more chunks, this many are measured: 4 MiB, which pin down a ratio to a few percent.
MOST_CHUNKS = 32


@dataclass(frozen=True)
class Stream:
    name: str
    origin: str
    dtype: np.dtype[Any]
    bytes: int
    chunks: Sequence[Bytes]

    @classmethod
    def of(cls, name: str, array: Array) -> "Stream":
        check_plain(array.dtype)
        sample = [_chunk(array, start) for start in sampled_starts(array.nbytes)]
        return cls(name, "the arrays", array.dtype, array.nbytes, sample)


def _chunk(array: Array, start: int) -> Bytes:
    """Only its items are copied, so a strided view may be larger than memory."""
    first, skipped = divmod(start, array.itemsize)
    last = (start + CHUNK_BYTES - 1) // array.itemsize
    items = whole_items(array.T if is_fortran(array) else array).flat[first : last + 1]
    return bytes_of(items)[skipped : skipped + CHUNK_BYTES].copy()


def sampled_starts(size: int) -> list[int]:
    """Of all chunks, or else of one from each of `MOST_CHUNKS` equal stretches, at no fixed stride."""
    if size <= MOST_CHUNKS * CHUNK_BYTES:
        return list(range(0, size, CHUNK_BYTES))
    edges = [size // CHUNK_BYTES * at // MOST_CHUNKS for at in range(MOST_CHUNKS + 1)]
    return [int(chunk) * CHUNK_BYTES for chunk in np.random.default_rng(0).integers(edges[:-1], edges[1:])]
