"""Choosing a few of all ranks' samples for each stream, which is a call site, a type and a size class."""

import heapq
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from hpcsift.compress.record.parts import Part
from hpcsift.compress.record.ranks import DTYPES, Slot
from hpcsift.core.arrays import Bytes

# Of one stream, over all ranks. Each is measured with every codec.
MAX_SAMPLES = 16
# Of all streams together, which are held in memory.
MAX_SAMPLE_BYTES = 256 * 2**20


class Sample(NamedTuple):
    """A message, or one chunk of a longer one."""

    site: int
    dtype: np.dtype[Any]
    size_class: int
    message_bytes: int
    data: Bytes


class _Stream(NamedTuple):
    site: int
    dtype: str
    size_class: int


class _Candidate(NamedTuple):
    priority: float
    path: Path
    slot: Slot


def chosen_samples(parts: Sequence[Part], totals: Sequence[pl.DataFrame]) -> tuple[Sample, ...]:
    """`totals` are those of each part. Every stream gets its first sample before any gets its second."""
    queue = []
    for stream, candidates in _drawn(parts, totals).items():
        for turn, candidate in enumerate(sorted(candidates, reverse=True)):
            queue.append((turn, stream, candidate))

    samples = []
    total_bytes = 0
    for _, stream, (_, path, slot) in sorted(queue):
        total_bytes += slot.length
        if total_bytes > MAX_SAMPLE_BYTES:
            break
        data = np.fromfile(path, np.uint8, slot.length, offset=slot.offset)
        samples.append(Sample(stream.site, np.dtype(stream.dtype), stream.size_class, slot.message_bytes, data))
    return tuple(samples)


def _drawn(parts: Sequence[Part], totals: Sequence[pl.DataFrame]) -> dict[_Stream, list[_Candidate]]:
    """In proportion to what each rank sent, by the weighted reservoir of Efraimidis and Spirakis."""
    rng = np.random.default_rng(0)
    reservoirs: dict[_Stream, list[_Candidate]] = defaultdict(list)
    for part, rank_totals in zip(parts, totals, strict=True):
        sent_bytes = _bytes_by_stream(rank_totals)
        for slot in part.files.slots():
            stream = _Stream(part.site_index(slot.site), DTYPES[slot.value_type].name, slot.size_class)
            weight = max(sent_bytes.get(stream, 1), 1)
            candidate = _Candidate(-rng.exponential() / weight, part.files.folder / "samples", slot)
            if len(reservoirs[stream]) < MAX_SAMPLES:
                heapq.heappush(reservoirs[stream], candidate)
            else:
                heapq.heappushpop(reservoirs[stream], candidate)
    return reservoirs


def _bytes_by_stream(totals: pl.DataFrame) -> dict[_Stream, int]:
    sums = totals.group_by("site", "dtype", "size_class").agg(pl.sum("bytes"))
    return {_Stream(site, dtype, size_class): sent for site, dtype, size_class, sent in sums.rows()}
