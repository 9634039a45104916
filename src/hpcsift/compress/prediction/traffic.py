"""What a stream puts on the network, and how long that takes with each codec."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import polars as pl

from hpcsift.compress.coding.codecs import CODECS, RAW
from hpcsift.compress.criteria.thresholds import PAYS, SMALLEST_BYTES
from hpcsift.compress.measurements import Stream
from hpcsift.compress.prediction import transfer
from hpcsift.compress.prediction.codec_speeds import ChunkCosts
from hpcsift.compress.readers.recorded import SiteStream
from hpcsift.core.arrays import Floats, Ints

CHOICES = (RAW, *CODECS)


class Batch(NamedTuple):
    """Messages of about one size. Without measurements they can only go raw."""

    size_class: int
    messages: int
    bytes: int
    measured: Mapping[str, ChunkCosts]


@dataclass(frozen=True)
class Traffic:
    stream: Stream
    measured: Mapping[str, ChunkCosts]
    batches: Sequence[Batch]
    latency_s: float

    def message_seconds(self, codec: str, speeds: Floats) -> Floats:
        """Of one message of each batch, at each link speed.

        The heaviest batch that was measured takes the codec. The others take it where it pays, since a site that sends
        large messages would not compress its tiny ones.
        """
        heaviest = max((one for one in self.batches if one.measured), key=lambda one: one.bytes, default=None)
        seconds = np.empty((len(self.batches), len(speeds)))
        for row, batch in zip(seconds, self.batches, strict=True):
            size = batch.bytes // batch.messages
            row[:] = self.latency_s + 8 * batch.bytes / batch.messages / speeds
            if codec in batch.measured:
                gain = transfer.speedup(batch.measured[codec], size, speeds, self.latency_s)
                row /= gain if batch is heaviest else np.maximum(gain, 1)
        return seconds

    def seconds(self, codec: str, speeds: Floats) -> Floats:
        """Of all its messages, one after the other."""
        counts = np.array([batch.messages for batch in self.batches], float)
        return np.asarray(counts @ self.message_seconds(codec, speeds))

    def speedup(self, codec: str, speeds: Floats) -> Floats:
        return ratio(self.seconds(RAW, speeds), self.seconds(codec, speeds))

    def choices(self, speeds: Floats) -> tuple[Floats, Ints]:
        """The seconds with each of `CHOICES`, and the index of the best one that pays, at each link speed."""
        each = np.array([self.seconds(codec, speeds) for codec in CHOICES])
        return each, np.where(ratio(each[0], each.min(axis=0)) >= PAYS, each.argmin(axis=0), 0)


def ratio(before: Floats, after: Floats) -> Floats:
    """What takes no time gains nothing."""
    return np.divide(before, after, out=np.ones(np.broadcast(before, after).shape), where=after > 0)


def of_array(stream: Stream, measured: Mapping[str, ChunkCosts], latency_s: float) -> Traffic:
    return Traffic(stream, measured, [Batch(0, 1, stream.bytes, measured)] if stream.bytes else [], latency_s)


def of_sites(
    streams: Sequence[SiteStream],
    measured: Sequence[Mapping[str, ChunkCosts]],
    crossing: pl.DataFrame,
    latency_s: float,
) -> list[Traffic]:
    classes = crossing.group_by("site", "dtype", "size_class").agg(pl.sum("messages", "bytes")).sort("size_class")
    by_site = classes.rows_by_key(["site", "dtype"])
    traffic = []
    for stream, own in zip(streams, measured, strict=True):
        batches, smallest = [], SMALLEST_BYTES if stream.recording.sites[stream.site].language == "python" else 1
        for power, messages, size in by_site.get((stream.site, stream.dtype.name), ()):
            chunks = np.equal(stream.size_classes, power)
            usable = own if size >= smallest * messages and chunks.any() else {}
            typical = {codec: transfer.typical(usable[codec], chunks, size // messages) for codec in usable}
            batches.append(Batch(power, messages, size, typical))
        traffic.append(Traffic(stream, own, batches, latency_s))
    return traffic
