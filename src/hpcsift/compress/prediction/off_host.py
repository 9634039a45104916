"""Which of a recording's messages leave their host."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from hpcsift.compress.record.ranks import UNKNOWN_PEER
from hpcsift.compress.record.recording import Recording


@dataclass(frozen=True)
class Placement:
    hosts: int
    ranks_per_host: int
    as_recorded: bool
    # The rows of the recording's totals that cross the network.
    crossing: pl.DataFrame
    # How many ranks like its busiest one load the busiest host's link. Those inside a host's block do not.
    senders: int


def place(recording: Recording, ranks_per_host: int | None) -> Placement:
    """On the recorded hosts, unless another count for each is asked for. Then the ranks fill hosts in order."""
    _, host_of, sizes = np.unique(recording.hosts, return_inverse=True, return_counts=True)
    as_recorded = ranks_per_host is None or min(ranks_per_host, len(host_of)) == sizes.max()
    if ranks_per_host is not None and not as_recorded:
        host_of = np.arange(len(host_of)) // ranks_per_host
    source, peer = recording.totals["source"].to_numpy(), recording.totals["peer"].to_numpy()
    crossing = recording.totals.filter((host_of[source] != host_of[peer]) | (peer == UNKNOWN_PEER))
    sent = np.bincount(crossing["source"].to_numpy(), crossing["bytes"].to_numpy(), len(host_of))
    own = sent[host_of == np.bincount(host_of, sent).argmax()]
    senders = round(own.sum() / own.max()) if own.any() else 1
    return Placement(int(host_of.max()) + 1, int(np.bincount(host_of).max()), as_recorded, crossing, senders)
