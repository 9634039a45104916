"""A recording as a workload.

It holds sends and no receives, so who waited for whom is unknown. Each call site becomes a phase, repeated as often as
its busiest pair of ranks used it, in which every rank sends to each of its peers. The bytes and the time
outside MPI are exact.
"""

from typing import NamedTuple

import numpy as np
import polars as pl

from hpcsift.compress.cluster.hardware import Cluster
from hpcsift.compress.criteria.thresholds import SMALLEST_BYTES
from hpcsift.compress.measurements import Stream
from hpcsift.compress.prediction.codec_speeds import ChunkCosts, measure
from hpcsift.compress.record.recording import Recording
from hpcsift.compress.simulation.costs import even_chunks, per_byte
from hpcsift.compress.simulation.workloads.workload import MAX_MESSAGES, MAX_RANKS, Messages, Payload, Phase, Workload
from hpcsift.core.arrays import Bytes
from hpcsift.core.compute import progress
from hpcsift.core.errors import InputError
from hpcsift.core.words import si

# The codecs are timed on the streams with the most bytes. The others go raw, as do reductions and the like.
_MOST_TIMED_STREAMS = 40
# The columns that tell one stream from another.
_STREAM_KEY = ("site", "dtype", "size_class")
# How the names of the calls start that do not wait for their message.
_NONBLOCKING = ("MPI_I", "MPI_Start")


class Replay(NamedTuple):
    """The shares are of the recording's bytes: those left out, and those that go raw for want of a timing."""

    workload: Workload
    unknown_peer_share: float
    untimed_share: float


def replay_of(recording: Recording, cluster: Cluster) -> Replay:
    totals = _between_known_ranks(recording)
    streams = totals.group_by(_STREAM_KEY).agg(pl.sum("messages", "bytes"))
    streams = streams.sort("bytes", *_STREAM_KEY, descending=True).with_row_index("payload")
    payloads = _payloads(recording, streams, cluster)

    phases = [Phase("computing", compute_s=recording.elapsed_s - recording.in_mpi_s)]
    sends = totals.join(streams.select("payload", *_STREAM_KEY), _STREAM_KEY).sort("site", "source", "peer", "payload")
    for (number,), site_sends in sends.partition_by("site", as_dict=True).items():
        site = recording.sites[number]
        phases.append(_phase(site.name, site.call, site_sends))

    all_bytes = max(1, int(recording.totals["bytes"].sum()))
    return Replay(
        workload=Workload(len(recording.hosts), tuple(payloads), tuple(phases)),
        unknown_peer_share=1 - int(streams["bytes"].sum()) / all_bytes,
        untimed_share=_untimed_bytes(recording, streams, payloads) / all_bytes,
    )


def _between_known_ranks(recording: Recording) -> pl.DataFrame:
    """The rows of the recording's totals that can be simulated."""
    ranks = len(recording.hosts)
    if ranks > MAX_RANKS:
        raise InputError(f"has {ranks:,} ranks, and the simulator takes up to {MAX_RANKS:,}.", recording.origin)
    totals = recording.totals.filter(pl.col("peer").is_between(0, ranks - 1), pl.col("messages") > 0)
    if totals.is_empty():
        raise InputError("holds no message between two ranks, so there is nothing to simulate.", recording.origin)
    most_pairs = totals.group_by("site").len().select(pl.max("len")).item()
    if most_pairs > MAX_MESSAGES:
        raise InputError(f"has a call site with more than {MAX_MESSAGES:,} pairs of ranks.", recording.origin)
    return totals


def _phase(name: str, call: str, sends: pl.DataFrame) -> Phase:
    pairs = sends.group_by("source", "peer").agg(pl.sum("messages"))
    repeats = pairs.select(pl.max("messages")).item()
    messages = Messages(
        source=sends["source"].to_numpy().astype(int),
        target=sends["peer"].to_numpy().astype(int),
        bytes=sends["bytes"].to_numpy() / repeats,
        payload=sends["payload"].to_numpy().astype(int),
    )
    return Phase(name, repeats, messages=messages, one_by_one=not call.startswith(_NONBLOCKING))


def _payloads(recording: Recording, streams: pl.DataFrame, cluster: Cluster) -> list[Payload]:
    samples: dict[tuple[int, str, int], list[Bytes]] = {}
    for sample in recording.samples:
        samples.setdefault((sample.site, sample.dtype.name, sample.size_class), []).append(sample.data)

    payloads: list[Payload] = []
    timed_streams = 0
    with progress.task("Timing the codecs", streams.height) as reach:
        for _, site, dtype, size_class, messages, total_bytes in streams.rows():
            size = round(total_bytes / messages)
            name = f"{recording.sites[site].name} ({si(size, 'B', 2)})"
            chunks = samples.get((site, dtype, size_class))
            costs = {}
            if chunks and _may_be_compressed(recording, site, size) and timed_streams < _MOST_TIMED_STREAMS:
                costs = _costs_on_node(Stream(name, recording.origin, np.dtype(dtype), size, chunks), cluster)
                timed_streams += 1
            payloads.append(Payload(name, dtype, size, costs))
            reach(len(payloads))
    return payloads


def _may_be_compressed(recording: Recording, site: int, message_bytes: int) -> bool:
    return message_bytes >= SMALLEST_BYTES and not recording.sites[site].stays_raw


def _costs_on_node(stream: Stream, cluster: Cluster) -> dict[str, ChunkCosts]:
    """Each codec on a typical message, every byte of which costs what the samples' average byte does."""
    costs = {}
    for codec, measured in measure(stream).items():
        average = per_byte(measured)
        costs[codec] = even_chunks(
            stream.bytes,
            ratio=1 / average.sent_bytes,
            encode_bytes_per_s=cluster.codec_speed / average.encode_s,
            decode_bytes_per_s=cluster.codec_speed / average.decode_s,
        )
    return costs


def _untimed_bytes(recording: Recording, streams: pl.DataFrame, payloads: list[Payload]) -> int:
    untimed = 0
    for (site, total_bytes), payload in zip(streams.select("site", "bytes").rows(), payloads, strict=True):
        if _may_be_compressed(recording, site, payload.bytes) and not payload.costs:
            untimed += total_bytes
    return untimed
