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

# Timing a chunk with every codec takes about 40 ms, so only this many sites are measured.
MOST_MEASURED_SITES = 200
# The run's chunks are shared out among its sites by their bytes.
_RUN_CHUNKS = 256
# Even a site that sends little gets this many.
_LEAST_CHUNKS = 8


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
    sites = by_site.agg(pl.sum("messages", "bytes"), "size_class", class_bytes=pl.col("bytes"))
    sites = sites.sort(-pl.col("bytes"), "site", "dtype")
    samples: dict[tuple[int, str, int], list[Sample]] = defaultdict(list)
    for sample in recording.samples:
        samples[sample.site, sample.dtype.name, sample.size_class].append(sample)
    types_at_site = Counter(sites["site"])
    run_bytes = max(int(sites["bytes"].sum()), 1)
    streams: list[Stream] = []
    for site, dtype, messages, site_bytes, size_classes, class_bytes in sites.rows():
        taken: list[Sample] = []
        if len(streams) < MOST_MEASURED_SITES and not recording.sites[site].reduces:
            site_chunks = min(max(_RUN_CHUNKS * site_bytes / run_bytes, _LEAST_CHUNKS), MOST_CHUNKS)
            for size_class, sent in zip(size_classes, class_bytes, strict=True):
                class_chunks = math.ceil(site_chunks * sent / max(site_bytes, 1))
                taken += samples[site, dtype, size_class][:class_chunks]
        name = recording.sites[site].name
        if types_at_site[site] > 1:
            name += f" {dtype}"
        chunks = [sample.data for sample in taken]
        classes_of_chunks = [sample.size_class for sample in taken]
        stream = SiteStream(
            name, recording.origin, np.dtype(dtype), site_bytes, chunks, recording, site, messages, classes_of_chunks
        )
        streams.append(stream)
    return streams
