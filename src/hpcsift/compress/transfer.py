"""How long a message takes when its chunks pass through three stages: encoding, the link and decoding."""

import numpy as np

from hpcsift.compress.chunks import CHUNK_BYTES
from hpcsift.compress.measuring import Measured
from hpcsift.core.arrays import Floats

# A codec pays if it is faster by this factor. Less is within the noise of its timing.
PAYS = 1.02
# In a longer message the filling and draining of the pipeline no longer show.
_MOST_CHUNKS = 512
_SLOWEST, _FASTEST, _HALVINGS = 1e3, 1e15, 30


def speedup(measured: Measured, size: int, bit_per_s: Floats) -> Floats:
    """Over sending the `size` bytes as they are, at each link speed, until the receiver has them all."""
    sampled = len(measured.raw)
    order = np.arange(max(sampled, min(size // CHUNK_BYTES, _MOST_CHUNKS))) % sampled
    byte_s = 8 / np.asarray(bit_per_s, float)[..., None]
    sent = _stage(np.cumsum(measured.encode_s[order]), measured.packed[order] * byte_s)
    ratios: Floats = measured.raw[order].sum() * byte_s[..., 0] / _stage(sent, measured.decode_s[order])[..., -1]
    return ratios


def _stage(arrivals: Floats, durations: Floats) -> Floats:
    """When each chunk leaves a stage that takes them one at a time."""
    busy = np.cumsum(durations, axis=-1)
    leaving: Floats = np.maximum.accumulate(arrivals - (busy - durations), axis=-1) + busy
    return leaving


def break_even(measured: Measured, size: int) -> float | None:
    """The fastest link on which the codec pays. The speed-up only falls as the link gets faster."""
    low, high = np.array(_SLOWEST), np.array(_FASTEST)
    if speedup(measured, size, low) < PAYS:
        return None
    for _ in range(_HALVINGS):
        middle = np.sqrt(low * high)
        low, high = (middle, high) if speedup(measured, size, middle) >= PAYS else (low, middle)
    return float(low)
