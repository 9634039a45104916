"""How long a recorded program would take: its slowest rank's computation, and then its busiest rank's transfers."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from hpcsift.compress.prediction.off_host import Placement
from hpcsift.compress.prediction.traffic import CHOICES, Traffic
from hpcsift.compress.readers.recorded import SiteStream
from hpcsift.compress.record.ranks import UNKNOWN_PEER
from hpcsift.compress.record.recording import Recording
from hpcsift.core.arrays import Floats


def computing_seconds(recording: Recording) -> float:
    return float((recording.elapsed_s - recording.in_mpi_s).max())


def seconds(
    recording: Recording, placement: Placement, traffic: Sequence[Traffic], speeds: Floats
) -> tuple[Floats, Floats]:
    """Raw, and with the best codec for each site, at each link speed."""
    keys, raw, best = [], [], []
    for one in traffic:
        assert isinstance(one.stream, SiteStream)
        chosen = one.choices(speeds)[1]
        keys += [(one.stream.site, one.stream.dtype.name, batch.size_class) for batch in one.batches]
        raw.append(one.message_seconds(CHOICES[0], speeds))
        best.append(sum(one.message_seconds(CHOICES[at], speeds) * (chosen == at) for at in np.unique(chosen)))
    schema = placement.crossing.select("site", "dtype", "size_class").schema
    rows = placement.crossing.join(pl.DataFrame(keys, schema, orient="row").with_row_index("batch"), on=list(schema))
    # A broadcast spreads along a tree, so its root does not send every copy.
    spread = pl.col("site").is_in([at for at, site in enumerate(recording.sites) if site.broadcasts])
    # A link carries both directions at once, so sending and receiving are two lanes of a rank.
    lanes = pl.concat(
        [
            rows.filter(~spread).select("batch", "messages", lane=2 * pl.col("source")),
            rows.filter(pl.col("peer") != UNKNOWN_PEER).select("batch", "messages", lane=2 * pl.col("peer") + 1),
        ]
    )
    lane, batch, messages = lanes.group_by("lane", "batch").sum().sort("lane", "batch").to_numpy().T

    def total(each: Floats) -> Floats:
        busiest = [np.bincount(lane, messages * at_speed[batch], 1).max() for at_speed in each.T]
        return np.asarray(np.add(busiest, computing_seconds(recording)))

    return total(np.concatenate(raw)), total(np.concatenate(best))
