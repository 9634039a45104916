"""Which of a recording's messages leave their host."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from hpcsift.compress.record.ranks import UNKNOWN_PEER
from hpcsift.compress.record.recording import Recording
from hpcsift.core.arrays import Ints


@dataclass(frozen=True)
class HostLayout:
    hosts: int
    ranks_per_host: int
    as_recorded: bool
    # The rows of the recording's totals that cross the network.
    crossing: pl.DataFrame
    # The ranks that really share a link. One whose peers are all on its own host does not.
    senders: int


def lay_out(recording: Recording, ranks_per_host: int | None) -> HostLayout:
    """On the recorded hosts, unless another count for each is asked for. Then the ranks fill hosts in order."""
    ranks = len(recording.hosts)
    _, host_of_rank, recorded_counts = np.unique(recording.hosts, return_inverse=True, return_counts=True)
    as_recorded = True
    if ranks_per_host is not None and min(ranks_per_host, ranks) != recorded_counts.max():
        as_recorded = False
        host_of_rank = np.arange(ranks) // ranks_per_host

    source = recording.totals["source"].to_numpy()
    peer = recording.totals["peer"].to_numpy()
    leaves_host = (host_of_rank[source] != host_of_rank[peer]) | (peer == UNKNOWN_PEER)
    crossing = recording.totals.filter(leaves_host)
    return HostLayout(
        hosts=int(host_of_rank.max()) + 1,
        ranks_per_host=int(np.bincount(host_of_rank).max()),
        as_recorded=as_recorded,
        crossing=crossing,
        senders=_senders(crossing, host_of_rank),
    )


def _senders(crossing: pl.DataFrame, host_of_rank: Ints) -> int:
    """All that the busiest host sends, as a multiple of what its busiest rank sends."""
    bytes_of_rank = np.bincount(crossing["source"].to_numpy(), crossing["bytes"].to_numpy(), len(host_of_rank))
    busiest_host = np.bincount(host_of_rank, bytes_of_rank).argmax()
    sent_there = bytes_of_rank[host_of_rank == busiest_host]
    if not sent_there.any():
        return 1
    return round(float(sent_there.sum() / sent_there.max()))
