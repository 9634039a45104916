"""How long a message takes when its chunks pass through three stages: encoding, the link and decoding."""

from collections.abc import Callable

import numpy as np

from hpcsift.compress.coding.chunks import CHUNK_BYTES
from hpcsift.compress.criteria.thresholds import PAYS
from hpcsift.compress.prediction.codec_speeds import ChunkCosts
from hpcsift.core.arrays import Bools, Floats

# In a longer message the filling and draining of the pipeline no longer show.
_MOST_CHUNKS = 512
_SLOWEST, _FASTEST, _ROUNDS, _STEPS = 1e3, 1e15, 5, 32


def speedup(measured: ChunkCosts, size: int, bit_per_s: Floats, latency_s: float = 0.0) -> Floats:
    """Over sending the `size` bytes as they are, at each link speed, until the receiver has them all."""
    sampled = len(measured.raw)
    order = np.arange(max(sampled, min(size // CHUNK_BYTES, _MOST_CHUNKS))) % sampled
    byte_s = 8 / np.asarray(bit_per_s, float)[..., None]
    sent = _stage(np.cumsum(measured.encode_s[order]), measured.packed[order] * byte_s)
    coded_s = _stage(sent, measured.decode_s[order])[..., -1] * size / measured.raw[order].sum()
    ratios: Floats = (latency_s + size * byte_s[..., 0]) / (latency_s + coded_s)
    return ratios


def _stage(arrivals: Floats, durations: Floats) -> Floats:
    """When each chunk leaves a stage that takes them one at a time."""
    busy = np.cumsum(durations, axis=-1)
    leaving: Floats = np.maximum.accumulate(arrivals - (busy - durations), axis=-1) + busy
    return leaving


def typical(measured: ChunkCosts, chunks: Bools, size: int) -> ChunkCosts:
    """A message of `size` bytes, each of which shrinks and costs as the average byte of the chosen chunks."""
    size = min(size, _MOST_CHUNKS * CHUNK_BYTES)
    raw = np.diff([*range(0, size, CHUNK_BYTES), size]).astype(float)
    costs = (measured.packed, measured.encode_s, measured.decode_s)
    return ChunkCosts(raw, *(raw * cost[chunks].sum() / measured.raw[chunks].sum() for cost in costs))


def break_even(measured: ChunkCosts, size: int) -> float | None:
    """The fastest link on which the codec pays."""
    return fastest_paying(lambda speeds: speedup(measured, size, speeds))


def fastest_paying(speedup_at: Callable[[Floats], Floats]) -> float | None:
    """The speed-up only falls as the link gets faster, so each round looks closer at where it stops paying."""
    low, high = _SLOWEST, _FASTEST
    for _ in range(_ROUNDS):
        speeds = np.geomspace(low, high, _STEPS + 1)
        paying = np.flatnonzero(speedup_at(speeds) >= PAYS)
        if not len(paying):
            return None
        low, high = speeds[paying[-1]], speeds[min(paying[-1] + 1, _STEPS)]
    return float(low)
