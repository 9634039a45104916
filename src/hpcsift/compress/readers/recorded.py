"""A recording as streams: one for each call site and type."""

import math
from collections import Counter, defaultdict

import numpy as np
import polars as pl

from hpcsift.compress.measurements import MOST_CHUNKS, MOST_MEASURED_SITES, SiteStream, Stream
from hpcsift.compress.record.recording import Recording
from hpcsift.compress.record.samples import Sample
from hpcsift.core.errors import InputError

# Timing a chunk with every codec takes about 40 ms, so a run gets this many. Its sites share them by their bytes.
_RUN_CHUNKS = 256
# A site that sends little still gets enough for a fair mean.
_LEAST_CHUNKS = 8


def streams_of(recording: Recording) -> list[Stream]:
    """The one that sends most comes first."""
    classes = recording.totals.group_by("site", "dtype", "size_class").agg(pl.sum("messages", "bytes"))
    if classes.is_empty():
        raise InputError("the program sent no messages. Did it run on more than one rank?", recording.origin)
    by_site = classes.sort("size_class").group_by("site", "dtype")
    sites = by_site.agg(pl.sum("messages", "bytes"), "size_class", class_bytes=pl.col("bytes"))
    largest_first = sites.sort(-pl.col("bytes"), "site", "dtype")
    types_of_site = Counter(sites["site"])
    run_bytes = max(int(sites["bytes"].sum()), 1)
    samples: dict[tuple[int, str, int], list[Sample]] = defaultdict(list)
    for sample in recording.samples:
        samples[sample.site, sample.dtype.name, sample.size_class].append(sample)

    streams: list[Stream] = []
    for site, dtype, messages, site_bytes, size_classes, class_bytes in largest_first.rows():
        taken: list[Sample] = []
        if len(streams) < MOST_MEASURED_SITES and not recording.sites[site].reduces:
            allowed = min(max(_RUN_CHUNKS * site_bytes / run_bytes, _LEAST_CHUNKS), MOST_CHUNKS)
            for size_class, sent_bytes in zip(size_classes, class_bytes, strict=True):
                count = math.ceil(allowed * sent_bytes / max(site_bytes, 1))
                taken += samples[site, dtype, size_class][:count]
        name = recording.sites[site].name
        if types_of_site[site] > 1:
            name += f" {dtype}"
        chunks = [sample.data for sample in taken]
        chunk_classes = [sample.size_class for sample in taken]
        streams.append(
            SiteStream(
                name, recording.origin, np.dtype(dtype), site_bytes, chunks, recording, site, messages, chunk_classes
            )
        )
    return streams
