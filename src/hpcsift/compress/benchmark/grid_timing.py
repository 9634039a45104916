"""Timing every codec on every message of the grid."""

import itertools
import time

import numpy as np

from hpcsift.compress.benchmark.metrics import Case, Metrics
from hpcsift.compress.benchmark.synthetic import message
from hpcsift.compress.criteria.message_grid import SIZES, TYPES, ZERO_SHARES
from hpcsift.compress.measurements import Stream
from hpcsift.compress.prediction.codec_speeds import measure
from hpcsift.core.compute import processor, progress
from hpcsift.core.compute.seeds import generator


def time_codecs(quick: bool, seed: int) -> Metrics:
    """One case at a time, since timings taken side by side would disturb each other.

    Chunks are coded each by itself, so size matters little, and a quick run lets the smallest stand for all.
    """
    sizes = {SIZES[0]: SIZES} if quick else {size: (size,) for size in SIZES}
    grid = list(itertools.product(TYPES, ZERO_SHARES, sizes))
    cases, counting, done = [], [], 0
    with progress.task("Timing the codecs", sum(size for *_, size in grid)) as reach:
        for number, (kind, share, size) in enumerate(grid):
            values = message(generator(seed, number), kind, size, share)
            for codec, own in measure(Stream.of(f"{size:,} bytes of {kind}", values)).items():
                costs = [float(own.raw.sum() / part.sum()) for part in (own.packed, own.encode_s, own.decode_s)]
                cases += [Case(codec, kind, standing_for, share, *costs) for standing_for in sizes[size]]
            started = time.perf_counter()
            np.count_nonzero(values.view(f"u{values.itemsize}"))
            counting.append(size / (time.perf_counter() - started))
            reach(done := done + size)
    cpu_name = processor.cpu().get("model name") or "unknown"
    return Metrics(processor=cpu_name, quick=quick, count_bytes_per_s=float(np.median(counting)), cases=tuple(cases))
