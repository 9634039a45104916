"""Timing the codecs on a stream's chunks, on one core of this machine."""

import time
from dataclasses import dataclass

import numpy as np

from hpcsift.compress.coding.chunks import LENGTH_BYTES, pack, unpack, width_of
from hpcsift.compress.coding.codecs import CODECS
from hpcsift.compress.measurements import Stream
from hpcsift.core.arrays import Floats
from hpcsift.core.errors import Error

# The median of three rounds is past a cold start and past one interruption.
_ROUNDS = 3


@dataclass(frozen=True)
class ChunkCosts:
    """For each sampled chunk."""

    raw: Floats  # bytes
    packed: Floats
    encode_s: Floats
    decode_s: Floats


def measure(stream: Stream) -> dict[str, ChunkCosts]:
    """The codecs take turns, so that a changing load hits all alike. What each gives back is checked."""
    width = width_of(stream.dtype)
    sizes = np.empty((len(CODECS), len(stream.chunks)))
    seconds = np.empty((_ROUNDS, len(CODECS), 2, len(stream.chunks)))
    for turn, index in np.ndindex(_ROUNDS, len(CODECS)):
        for at, chunk in enumerate(stream.chunks):
            out = ~chunk
            started = time.perf_counter()
            packed = pack(chunk, width, CODECS[index])
            middle = time.perf_counter()
            unpack(packed, width, CODECS[index], out)
            seconds[turn, index, :, at] = middle - started, time.perf_counter() - middle
            sizes[index, at] = len(packed) + LENGTH_BYTES
            if not np.array_equal(out, chunk):
                raise Error(f"{CODECS[index]} did not give {stream.name} back bit for bit. Its library is faulty.")
    raw, usual = np.array([len(chunk) for chunk in stream.chunks], float), np.median(seconds, axis=0)
    return {codec: ChunkCosts(raw, sizes[index], *usual[index]) for index, codec in enumerate(CODECS)}
