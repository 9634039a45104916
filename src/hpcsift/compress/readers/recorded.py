"""A recording as streams: one for each call site and type."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from hpcsift.compress.measurements import MOST_CHUNKS, Stream
from hpcsift.compress.record.recording import Recording
from hpcsift.compress.record.samples import Sample
from hpcsift.core.errors import InputError

# Timing a chunk with every codec takes about 40 ms. The run's chunks are shared out among its sites by their bytes.
MOST_MEASURED_SITES, _RUN_CHUNKS, _LEAST_CHUNKS = 200, 256, 8


@dataclass(frozen=True)
class SiteStream(Stream):
    """`bytes` are those of all its messages, and `size_classes` says of each chunk which messages it stands for."""

    recording: Recording
    site: int
    messages: int
    size_classes: Sequence[int]


def streams_of(recording: Recording) -> list[Stream]:
    """The one that sends most comes first."""
    classes = recording.totals.group_by("site", "dtype", "size_class").agg(pl.sum("messages", "bytes"))
    if classes.is_empty():
        raise InputError("the program sent no messages. Did it run on more than one rank?", recording.origin)
    by_site = classes.sort("size_class").group_by("site", "dtype")
    sites = by_site.agg(pl.sum("messages", "bytes"), "size_class", each=pl.col("bytes"))
    samples: dict[tuple[int, str, int], list[Sample]] = defaultdict(list)
    for sample in recording.samples:
        samples[sample.site, sample.dtype.name, sample.size_class].append(sample)
    types, everything = Counter(sites["site"]), max(int(sites["bytes"].sum()), 1)
    streams: list[Stream] = []
    for site, dtype, messages, size, powers, each in sites.sort(-pl.col("bytes"), "site", "dtype").rows():
        allowed = min(max(_RUN_CHUNKS * size / everything, _LEAST_CHUNKS), MOST_CHUNKS)
        taken = [
            sample
            for power, part in zip(powers, each, strict=True)
            for sample in samples[site, dtype, power][: math.ceil(allowed * part / max(size, 1))]
            if len(streams) < MOST_MEASURED_SITES and not recording.sites[site].reduces
        ]
        name = recording.sites[site].name + f" {dtype}" * (types[site] > 1)
        chunks, of = [sample.data for sample in taken], [sample.size_class for sample in taken]
        streams.append(SiteStream(name, recording.origin, np.dtype(dtype), size, chunks, recording, site, messages, of))
    return streams
