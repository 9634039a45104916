"""What one rank gets of a link that it shares with its neighbours and with other jobs.

A load of 30% is a number of competing flows that together ask for 30% of the link. They get it as long as that is less
than their fair share, and no more than their fair share after that. So a load of 100% is slow, and not infinite.
"""

from typing import NamedTuple

from hpcsift.compress.cluster.hardware import COMPETING_FLOWS, Cluster
from hpcsift.core.errors import check_range

MAX_RANKS_PER_LINK = 1_000_000


class RankLink(NamedTuple):
    bit_per_s: float
    latency_s: float


def rank_link(network: Cluster | float, load: float = 0.0, ranks_per_link: int | None = None) -> RankLink:
    """When all ranks of a node send to the farthest one. By default a model has its own count, and a bare link one."""
    check_range("--load", load, 0, 1)
    if ranks_per_link is not None:
        check_range("--ranks-per-link", ranks_per_link, 1, MAX_RANKS_PER_LINK)
    if not isinstance(network, Cluster):
        return RankLink(network * _share(load, ranks_per_link or 1, COMPETING_FLOWS), 0.0)
    ranks = ranks_per_link or network.ranks_per_node
    links = [network.link_bit_per_s, *[network.uplink_bit_per_s] * (network.switches > 1)]
    speed = min(link * _share(load, ranks, network.competing_flows * link / links[0]) for link in links)
    return RankLink(speed, network.far_latency_s)


def _share(load: float, ours: int, theirs: float) -> float:
    return max((1 - load) / ours, 1 / (ours + theirs))
