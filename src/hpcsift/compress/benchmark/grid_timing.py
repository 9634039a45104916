"""Timing every codec on every message of the grid."""

import itertools
import time

import numpy as np

from hpcsift.compress.benchmark.metrics import Case, Metrics
from hpcsift.compress.benchmark.synthetic import message
from hpcsift.compress.criteria.message_grid import SIZES, TYPES, ZERO_SHARES
from hpcsift.compress.measurements import Stream
from hpcsift.compress.prediction.codec_speeds import measure
from hpcsift.core.arrays import Array
from hpcsift.core.compute import processor, progress
from hpcsift.core.compute.seeds import generator


def time_codecs(quick: bool, seed: int) -> Metrics:
    """One case at a time, since timings taken side by side would disturb each other.

    Chunks are coded each by itself, so size matters little, and a quick run lets the smallest stand for all.
    """
    timed_sizes = SIZES[:1] if quick else SIZES
    grid = list(itertools.product(TYPES, ZERO_SHARES, timed_sizes))
    cases = []
    counting_speeds = []
    done_bytes = 0
    with progress.task("Timing the codecs", sum(size for _, _, size in grid)) as reach:
        for number, (kind, zero_share, size) in enumerate(grid):
            values = message(generator(seed, number), kind, size, zero_share)
            cases += _cases(values, kind, zero_share, SIZES if quick else (size,))
            counting_speeds.append(_counting_speed(values))
            done_bytes += size
            reach(done_bytes)
    return Metrics(
        processor=processor.cpu().get("model name") or "unknown",
        quick=quick,
        count_bytes_per_s=float(np.median(counting_speeds)),
        cases=tuple(cases),
    )


def _cases(values: Array, kind: str, zero_share: float, sizes: tuple[int, ...]) -> list[Case]:
    """Time the codecs on one message, which stands for each of the sizes."""
    stream = Stream.of(f"{values.nbytes:,} bytes of {kind}", values)
    cases = []
    for codec, costs in measure(stream).items():
        for size in sizes:
            cases.append(
                Case(codec, kind, size, zero_share, costs.ratio, costs.encode_bytes_per_s, costs.decode_bytes_per_s)
            )
    return cases


def _counting_speed(values: Array) -> float:
    """The bytes a second at which a message's zeros are counted."""
    started_at = time.perf_counter()
    np.count_nonzero(values.view(f"u{values.itemsize}"))
    return values.nbytes / (time.perf_counter() - started_at)
