"""How long a message takes when its chunks pass through three stages: encoding, the link and decoding."""

from collections.abc import Callable, Iterable

import numpy as np

from hpcsift.compress.coding.chunks import CHUNK_BYTES
from hpcsift.compress.criteria.thresholds import PAYS
from hpcsift.compress.prediction.codec_speeds import ChunkCosts
from hpcsift.core.arrays import Bools, Floats

# In a longer message the filling and draining of the pipeline no longer show.
_MOST_CHUNKS = 512
# The break-even speed is sought among all speeds that --link accepts.
_SLOWEST_BIT_PER_S = 1e3
_FASTEST_BIT_PER_S = 1e15
# Five rounds of 32 steps narrow those twelve decades to a millionth of the speed.
_SEARCH_ROUNDS = 5
_SEARCH_STEPS = 32


def speedup(costs: ChunkCosts, size: int, bit_per_s: Floats, latency_s: float = 0.0) -> Floats:
    """Over sending the `size` bytes as they are, at each link speed, until the receiver has them all.

    The sampled chunks repeat to fill the pipeline, whose time is then scaled to the whole message.
    """
    sampled_count = len(costs.raw)
    chunk_count = max(sampled_count, min(size // CHUNK_BYTES, _MOST_CHUNKS))
    chunks = np.arange(chunk_count) % sampled_count
    s_per_byte = 8 / np.asarray(bit_per_s, float)

    encoded_at = np.cumsum(costs.encode_s[chunks])
    sent_at = _leaving_times(encoded_at, costs.packed[chunks] * s_per_byte[..., None])
    decoded_at = _leaving_times(sent_at, costs.decode_s[chunks])

    coded_s = decoded_at[..., -1] * size / costs.raw[chunks].sum()
    raw_s = size * s_per_byte
    speedups: Floats = (latency_s + raw_s) / (latency_s + coded_s)
    return speedups


def _leaving_times(arrivals: Floats, durations: Floats) -> Floats:
    """When each chunk leaves a stage that takes them one at a time: the stage's busy time plus its idle time so far."""
    busy_s = np.cumsum(durations, axis=-1)
    busy_before_s = busy_s - durations
    idle_s = np.maximum.accumulate(arrivals - busy_before_s, axis=-1)
    leaving: Floats = idle_s + busy_s
    return leaving


def typical(costs: ChunkCosts, chosen: Bools, size: int) -> ChunkCosts:
    """A message of `size` bytes, each of which shrinks and costs as the average byte of the chosen chunks."""
    size = min(size, _MOST_CHUNKS * CHUNK_BYTES)
    edges = [*range(0, size, CHUNK_BYTES), size]
    raw = np.diff(edges).astype(float)
    chosen_bytes = costs.raw[chosen].sum()
    return ChunkCosts(
        raw=raw,
        packed=raw * costs.packed[chosen].sum() / chosen_bytes,
        encode_s=raw * costs.encode_s[chosen].sum() / chosen_bytes,
        decode_s=raw * costs.decode_s[chosen].sum() / chosen_bytes,
    )


def break_even(costs: ChunkCosts, size: int) -> float | None:
    """The fastest link on which the codec pays."""
    return fastest_paying(lambda speeds: speedup(costs, size, speeds))


def highest_break_even(speeds: Iterable[float | None]) -> float | None:
    """None stands for what pays on no link, here and in the answer."""
    return max((speed for speed in speeds if speed), default=None)


def fastest_paying(speedup_at: Callable[[Floats], Floats]) -> float | None:
    """The speed-up only falls as the link gets faster, so each round looks closer at where it stops paying."""
    low = _SLOWEST_BIT_PER_S
    high = _FASTEST_BIT_PER_S
    for _ in range(_SEARCH_ROUNDS):
        speeds = np.geomspace(low, high, _SEARCH_STEPS + 1)
        paying = np.flatnonzero(speedup_at(speeds) >= PAYS)
        if not len(paying):
            return None
        last_paying = paying[-1]
        low = speeds[last_paying]
        high = speeds[min(last_paying + 1, _SEARCH_STEPS)]
    return float(low)
