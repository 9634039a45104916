"""How long a recorded program would take: its slowest rank's computation, and then its busiest rank's transfers."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from hpcsift.compress.coding.codecs import RAW
from hpcsift.compress.measurements import SiteStream
from hpcsift.compress.prediction.off_host import HostLayout
from hpcsift.compress.prediction.traffic import CHOICES, Traffic
from hpcsift.compress.record.ranks import UNKNOWN_PEER
from hpcsift.compress.record.recording import Recording
from hpcsift.compress.result import RunResult, StreamResult
from hpcsift.core.arrays import Floats


def seconds(
    recording: Recording, layout: HostLayout, traffic: Sequence[Traffic], speeds: Floats
) -> tuple[Floats, Floats]:
    """The time of the whole run at each link speed: raw, and with the best codec for each site."""
    lanes = _lanes(recording, layout, traffic)
    raw_message_s = np.concatenate([site.message_seconds(RAW, speeds) for site in traffic])
    best_message_s = np.concatenate([_best_message_seconds(site, speeds) for site in traffic])
    computing_s = _computing_seconds(recording)
    return _busiest_lane(lanes, raw_message_s) + computing_s, _busiest_lane(lanes, best_message_s) + computing_s


def describe(
    recording: Recording, layout: HostLayout, streams: Sequence[StreamResult], raw_s: float, compressed_s: float
) -> RunResult:
    return RunResult(
        speedup=raw_s / compressed_s if compressed_s else 1.0,
        raw_s=raw_s,
        compressed_s=compressed_s,
        computing_s=_computing_seconds(recording),
        recorded_s=float(recording.elapsed_s.max()),
        ranks=len(recording.hosts),
        hosts=layout.hosts,
        as_recorded=layout.as_recorded,
        messages=sum(stream.messages for stream in streams),
        bytes=sum(stream.bytes for stream in streams),
        network_bytes=sum(stream.network_bytes or 0 for stream in streams),
        command=recording.command,
        mpicc=recording.mpicc,
    )


def _computing_seconds(recording: Recording) -> float:
    return float((recording.elapsed_s - recording.in_mpi_s).max())


def _best_message_seconds(site: Traffic, speeds: Floats) -> Floats:
    """One message of each batch, with the codec that is best for the whole site at each link speed."""
    _, chosen = site.choices(speeds)
    message_s = np.empty((len(site.batches), len(speeds)))
    for choice in np.unique(chosen):
        is_best = chosen == choice
        message_s[:, is_best] = site.message_seconds(CHOICES[choice], speeds)[:, is_best]
    return message_s


def _lanes(recording: Recording, layout: HostLayout, traffic: Sequence[Traffic]) -> pl.DataFrame:
    """The `messages` of each `batch` in each `lane`. Batches are numbered through all sites, in order.

    A link carries both directions at once, so a rank has two lanes: 2 * rank to send, and 2 * rank + 1 to receive.
    """
    keys = []
    for site in traffic:
        assert isinstance(site.stream, SiteStream)
        for batch in site.batches:
            keys.append((site.stream.site, site.stream.dtype.name, batch.size_class))
    key_schema = layout.crossing.select("site", "dtype", "size_class").schema
    batches = pl.DataFrame(keys, key_schema, orient="row").with_row_index("batch")
    rows = layout.crossing.join(batches, on=list(key_schema))

    # A broadcast spreads along a tree, so its root does not send every copy.
    broadcasts = [number for number, call_site in enumerate(recording.sites) if call_site.broadcasts]
    sent = rows.filter(~pl.col("site").is_in(broadcasts))
    received = rows.filter(pl.col("peer") != UNKNOWN_PEER)
    sending_lanes = sent.select("batch", "messages", lane=2 * pl.col("source"))
    receiving_lanes = received.select("batch", "messages", lane=2 * pl.col("peer") + 1)
    return pl.concat([sending_lanes, receiving_lanes]).group_by("lane", "batch").sum().sort("lane", "batch")


def _busiest_lane(lanes: pl.DataFrame, message_s: Floats) -> Floats:
    """Its time at each link speed. `message_s` has a row for each batch and a column for each speed."""
    lane, batch, messages = lanes.select("lane", "batch", "messages").to_numpy().T
    busiest_s = []
    for at_one_speed in message_s.T:
        lane_s = np.bincount(lane, weights=messages * at_one_speed[batch], minlength=1)
        busiest_s.append(lane_s.max())
    return np.array(busiest_s, float)
