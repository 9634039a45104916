"""A recording as a workload.

It holds sends and no receives, so who waited for whom is unknown. Each call site becomes a phase, repeated as often as
its busiest pair of ranks used it, in which every rank sends to each of its peers. The bytes and the time
outside MPI are exact.
"""

from typing import Any

import numpy as np
import polars as pl

from hpcsift.compress.cluster.hardware import Cluster
from hpcsift.compress.criteria.thresholds import SMALLEST_BYTES
from hpcsift.compress.measurements import Stream
from hpcsift.compress.prediction.codec_speeds import ChunkCosts, measure
from hpcsift.compress.record.recording import Recording
from hpcsift.compress.simulation.costs import even_chunks, per_byte
from hpcsift.compress.simulation.workloads.workload import MAX_MESSAGES, MAX_RANKS, Messages, Payload, Phase, Workload
from hpcsift.core.compute import progress
from hpcsift.core.errors import InputError, Notice
from hpcsift.core.words import percent, si

# The codecs are timed on the streams with the most bytes. The others go raw, as do reductions.
MOST_MEASURED = 40
_STREAM = ("site", "dtype", "size_class")
_NONBLOCKING = ("MPI_I", "MPI_Start")
_WORTH_A_WARNING = 0.02


def workload_of(recording: Recording, cluster: Cluster, notices: list[Notice]) -> Workload:
    ranks = len(recording.hosts)
    if ranks > MAX_RANKS:
        raise InputError(f"has {ranks:,} ranks, and the simulator takes up to {MAX_RANKS:,}.", recording.origin)
    totals = recording.totals.filter(pl.col("peer").is_between(0, ranks - 1) & (pl.col("messages") > 0))
    if totals.is_empty():
        raise InputError("holds no message between two ranks, so there is nothing to simulate.", recording.origin)
    if totals.group_by("site").len().select(pl.max("len")).item() > MAX_MESSAGES:
        raise InputError(f"has a call site with more than {MAX_MESSAGES:,} pairs of ranks.", recording.origin)
    streams = totals.group_by(_STREAM).agg(pl.sum("messages", "bytes"))
    streams = streams.sort("bytes", *_STREAM, descending=True).with_row_index("payload")
    payloads = _payloads(recording, streams, cluster)
    notices += [*recording.warnings, *_left_out(recording, streams, payloads)]
    phases = [Phase("computing", compute_s=recording.elapsed_s - recording.in_mpi_s)]
    numbered = totals.join(streams.select("payload", *_STREAM), _STREAM).sort("site", "source", "peer", "payload")
    for (site,), sent in numbered.partition_by("site", as_dict=True).items():
        rounds = sent.group_by("source", "peer").agg(pl.sum("messages")).select(pl.max("messages")).item()
        source, peer, size, payload = (sent[name].to_numpy() for name in ("source", "peer", "bytes", "payload"))
        messages = Messages(source.astype(int), peer.astype(int), size / rounds, payload.astype(int))
        name, blocking = recording.sites[site].name, not recording.sites[site].call.startswith(_NONBLOCKING)
        phases.append(Phase(name, rounds, messages=messages, one_by_one=blocking))
    return Workload(ranks, tuple(payloads), tuple(phases))


def _payloads(recording: Recording, streams: pl.DataFrame, cluster: Cluster) -> list[Payload]:
    samples: dict[tuple[Any, ...], list[Any]] = {}
    for sample in recording.samples:
        samples.setdefault((sample.site, sample.dtype.name, sample.size_class), []).append(sample.data)
    payloads: list[Payload] = []
    with progress.task("Timing the codecs", streams.height) as reach:
        for _, site, dtype, size_class, count, total in streams.rows():
            size, chunks = round(total / count), samples.get((site, dtype, size_class))
            name, costs = f"{recording.sites[site].name} ({si(size, 'B', 2)})", {}
            codable = size >= SMALLEST_BYTES and not recording.sites[site].reduces
            if chunks and codable and sum(bool(one.costs) for one in payloads) < MOST_MEASURED:
                measured = measure(Stream(name, recording.origin, np.dtype(dtype), size, chunks))
                costs = {codec: _on_node(cost, size, cluster) for codec, cost in measured.items()}
            payloads.append(Payload(name, dtype, size, costs))
            reach(len(payloads))
    return payloads


def _on_node(cost: ChunkCosts, size: int, cluster: Cluster) -> ChunkCosts:
    sent, encode_s, decode_s = per_byte(cost)
    return even_chunks(size, 1 / sent, cluster.codec_speed / encode_s, cluster.codec_speed / decode_s)


def _left_out(recording: Recording, streams: pl.DataFrame, payloads: list[Payload]) -> list[Notice]:
    notices, sizes = [], streams["bytes"].to_numpy()
    whole = max(1, int(recording.totals["bytes"].sum()))
    if (unknown := 1 - sizes.sum() / whole) > _WORTH_A_WARNING:
        notices.append(Notice("unknown_peers", f"{percent(unknown)} of the bytes have no known peer and are left out."))
    missed = np.array([not one.costs and one.bytes >= SMALLEST_BYTES for one in payloads])
    untimed = sizes[missed & [not recording.sites[site].reduces for site in streams["site"]]].sum() / whole
    if untimed > _WORTH_A_WARNING:
        message = f"{percent(untimed)} of the bytes go raw: they have no sample, or are beyond the largest streams."
        notices.append(Notice("not_measured", message))
    return notices
