"""The input of the analysis: messages, each with a sample of its chunks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from hpcsift.compress.chunks import CHUNK_BYTES, bytes_of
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
        data = bytes_of(array)
        sample = [np.array(data[start : start + CHUNK_BYTES]) for start in sampled_starts(len(data))]
        return cls(name, "the arrays", array.dtype, len(data), sample)


def sampled_starts(size: int) -> list[int]:
    """Of all chunks, or else of one from each of `MOST_CHUNKS` equal stretches, at no fixed stride."""
    if size <= MOST_CHUNKS * CHUNK_BYTES:
        return list(range(0, size, CHUNK_BYTES))
    edges = [size // CHUNK_BYTES * at // MOST_CHUNKS for at in range(MOST_CHUNKS + 1)]
    return [int(chunk) * CHUNK_BYTES for chunk in np.random.default_rng(0).integers(edges[:-1], edges[1:])]
