"""Timing the codecs on a stream's chunks, on one core of this machine."""

import time
from dataclasses import dataclass, replace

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
    """What one codec makes of each chunk: its bytes before and after, and the time to encode and to decode it."""

    raw: Floats
    packed: Floats
    encode_s: Floats
    decode_s: Floats

    @property
    def ratio(self) -> float:
        return float(self.raw.sum() / self.packed.sum())

    @property
    def encode_bytes_per_s(self) -> float:
        return float(self.raw.sum() / self.encode_s.sum())

    @property
    def decode_bytes_per_s(self) -> float:
        return float(self.raw.sum() / self.decode_s.sum())


def measure(stream: Stream) -> dict[str, ChunkCosts]:
    """The codecs take turns, so that a changing load hits all alike. What each gives back is checked."""
    rounds: dict[str, list[ChunkCosts]] = {codec: [] for codec in CODECS}
    for _ in range(_ROUNDS):
        for codec in CODECS:
            rounds[codec].append(_time_once(stream, codec))

    medians = {}
    for codec, timings in rounds.items():
        encode_s = np.median([timing.encode_s for timing in timings], axis=0)
        decode_s = np.median([timing.decode_s for timing in timings], axis=0)
        medians[codec] = replace(timings[-1], encode_s=encode_s, decode_s=decode_s)
    return medians


def measure_for_node(codec_speed: float, stream: Stream) -> dict[str, ChunkCosts]:
    """The costs on a core that codes `codec_speed` times as fast as this one. A stream with no sample has none."""
    if not stream.chunks:
        return {}
    return {
        codec: replace(costs, encode_s=costs.encode_s / codec_speed, decode_s=costs.decode_s / codec_speed)
        for codec, costs in measure(stream).items()
    }


def _time_once(stream: Stream, codec: str) -> ChunkCosts:
    width = width_of(stream.dtype)
    costs = ChunkCosts(*np.empty((4, len(stream.chunks))))
    for number, chunk in enumerate(stream.chunks):
        # Every byte starts out wrong, so that one that the codec leaves unwritten is noticed.
        decoded = ~chunk
        started_at = time.perf_counter()
        packed = pack(chunk, width, codec)
        encoded_at = time.perf_counter()
        unpack(packed, width, codec, decoded)
        decoded_at = time.perf_counter()
        if not np.array_equal(decoded, chunk):
            raise Error(f"{codec} did not give {stream.name} back bit for bit. Its library is faulty.")
        costs.raw[number] = len(chunk)
        costs.packed[number] = len(packed) + LENGTH_BYTES
        costs.encode_s[number] = encoded_at - started_at
        costs.decode_s[number] = decoded_at - encoded_at
    return costs
