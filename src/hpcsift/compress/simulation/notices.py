"""What limits the answer of `compress simulate`."""

from collections.abc import Iterator, Sequence

import numpy as np

from hpcsift.compress.benchmark.metrics import Metrics
from hpcsift.compress.cluster.hardware import Cluster
from hpcsift.compress.simulation.workloads.replay import Replay
from hpcsift.compress.simulation.workloads.workload import Workload
from hpcsift.core.errors import Notice
from hpcsift.core.words import binary, listing, percent, si

# TCP's headers and a busy day explain a link that is a third slower than its name.
_LINKS_AGREE = 1.5
# A smaller share of a recording's bytes could not change the answer.
_NOTABLE_SHARE = 0.02


def of_replay(replay: Replay) -> Iterator[Notice]:
    if replay.unknown_peer_share > _NOTABLE_SHARE:
        share = percent(replay.unknown_peer_share)
        yield Notice("unknown_peers", f"{share} of the bytes have no known peer and are left out.")
    if replay.untimed_share > _NOTABLE_SHARE:
        share = percent(replay.untimed_share)
        message = (
            f"{share} of the bytes count as uncompressed: they have no sample, or come from the smaller call sites."
        )
        yield Notice("not_measured", message)


def of_metrics(metrics: Metrics, cluster: Cluster, timed_here: bool) -> Iterator[Notice]:
    if timed_here:
        message = (
            "the codecs were timed briefly on this machine. If the cluster's nodes differ from it, run "
            "`hpcsift compress bench -o timings` on one of them, and add `--metrics timings` here."
        )
        yield Notice("timed_here", message)
    if metrics.network is None:
        return
    measured_over_modelled = metrics.network.bit_per_s / cluster.link_bit_per_s
    if not 1 / _LINKS_AGREE < measured_over_modelled < _LINKS_AGREE:
        measured = si(metrics.network.bit_per_s, "b/s")
        modelled = si(cluster.link_bit_per_s, "b/s")
        message = f"the link was measured at {measured}, but the model's network.bandwidth of {modelled} is used."
        yield Notice("link_differs", message)


def of_workloads(workloads: Sequence[Workload], cluster: Cluster) -> Iterator[Notice]:
    counts_on_one_node = [f"{workload.ranks:,}" for workload in workloads if workload.ranks <= cluster.ranks_per_node]
    if counts_on_one_node:
        message = f"{listing(counts_on_one_node)} ranks fit on one node, where compression gains nothing."
        yield Notice("one_node", f"{message} Spread them with --ranks-per-link.")

    for workload in workloads:
        # The first node needs most, since it has the rank that reads the input.
        bytes_of_rank = np.broadcast_to(workload.memory_bytes, workload.ranks)
        needed_bytes = bytes_of_rank[: cluster.ranks_per_node].sum()
        if needed_bytes > cluster.memory_bytes:
            shortage = f"a node needs {binary(needed_bytes)} and has {binary(cluster.memory_bytes)}"
            yield Notice("memory", f"with {workload.ranks:,} ranks {shortage}. The simulation leaves swapping out.")
            break
