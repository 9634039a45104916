"""What a stream puts on the network, and how long that takes with each codec."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from hpcsift.compress.coding.codecs import CODECS, RAW
from hpcsift.compress.criteria.thresholds import PAYS, SMALLEST_BYTES
from hpcsift.compress.measurements import SiteStream, Stream
from hpcsift.compress.prediction import transfer
from hpcsift.compress.prediction.codec_speeds import ChunkCosts
from hpcsift.core.arrays import Floats, Ints

# Raw comes first, so that index 0 means no compression.
CHOICES = (RAW, *CODECS)


class Batch(NamedTuple):
    """Messages of about one size. Without costs they can only go raw."""

    size_class: int
    messages: int
    bytes: int
    costs: Mapping[str, ChunkCosts]


@dataclass(frozen=True)
class Traffic:
    """`costs` are those of the stream's whole sample, by codec. `batches` are what crosses the network."""

    stream: Stream
    costs: Mapping[str, ChunkCosts]
    batches: Sequence[Batch]
    latency_s: float

    def message_seconds(self, codec: str, speeds: Floats) -> Floats:
        """The time of one message, with a row for each batch and a column for each link speed.

        The heaviest batch that was measured takes the codec. The others take it where it pays, since a site that sends
        large messages would not compress its tiny ones.
        """
        measured = [batch for batch in self.batches if batch.costs]
        heaviest = max(measured, key=lambda batch: batch.bytes, default=None)
        seconds = np.empty((len(self.batches), len(speeds)))
        for row, batch in enumerate(self.batches):
            seconds[row] = self.latency_s + 8 * batch.bytes / batch.messages / speeds
            if codec not in batch.costs:
                continue
            gain = transfer.speedup(batch.costs[codec], batch.bytes // batch.messages, speeds, self.latency_s)
            if batch is not heaviest:
                gain = np.maximum(gain, 1)
            seconds[row] /= gain
        return seconds

    def seconds(self, codec: str, speeds: Floats) -> Floats:
        """The time of all its messages, one after the other."""
        counts = np.array([batch.messages for batch in self.batches], float)
        return np.asarray(counts @ self.message_seconds(codec, speeds))

    def speedup(self, codec: str, speeds: Floats) -> Floats:
        return speedup_between(self.seconds(RAW, speeds), self.seconds(codec, speeds))

    def choices(self, speeds: Floats) -> tuple[Floats, Ints]:
        """The seconds with each of `CHOICES`, and the index of the best one that pays, at each link speed."""
        seconds = np.array([self.seconds(codec, speeds) for codec in CHOICES])
        best_pays = speedup_between(seconds[0], seconds.min(axis=0)) >= PAYS
        return seconds, np.where(best_pays, seconds.argmin(axis=0), 0)


def speedup_between(before_s: Floats, after_s: Floats) -> Floats:
    """What takes no time gains nothing."""
    no_gain = np.ones(np.broadcast(before_s, after_s).shape)
    return np.divide(before_s, after_s, out=no_gain, where=after_s > 0)


def of_array(stream: Stream, costs: Mapping[str, ChunkCosts], latency_s: float) -> Traffic:
    """The array as one message, unless it is empty."""
    batches = []
    if stream.bytes:
        batches.append(Batch(size_class=0, messages=1, bytes=stream.bytes, costs=costs))
    return Traffic(stream, costs, batches, latency_s)


def of_sites(
    streams: Sequence[SiteStream], costs: Sequence[Mapping[str, ChunkCosts]], crossing: pl.DataFrame, latency_s: float
) -> list[Traffic]:
    """Each call site's messages that leave their host, in a batch for each size class."""
    classes = crossing.group_by("site", "dtype", "size_class").agg(pl.sum("messages", "bytes")).sort("size_class")
    classes_of_site = classes.rows_by_key(["site", "dtype"])
    traffic = []
    for stream, stream_costs in zip(streams, costs, strict=True):
        batches = []
        for size_class, messages, total_bytes in classes_of_site.get((stream.site, stream.dtype.name), ()):
            batch_costs = _typical_costs(stream, stream_costs, size_class, total_bytes // messages)
            batches.append(Batch(size_class, messages, total_bytes, batch_costs))
        traffic.append(Traffic(stream, stream_costs, batches, latency_s))
    return traffic


def _typical_costs(
    stream: SiteStream, costs: Mapping[str, ChunkCosts], size_class: int, message_bytes: int
) -> dict[str, ChunkCosts]:
    """The costs of one message of a size class, by codec. There are none for a message that must go raw."""
    in_class = np.equal(stream.size_classes, size_class)
    if stream.recording.sites[stream.site].stays_raw or message_bytes < SMALLEST_BYTES or not in_class.any():
        return {}
    return {codec: transfer.typical(costs[codec], in_class, message_bytes) for codec in costs}
