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


def check_sharing(load: float, ranks_per_link: int | None) -> None:
    check_range("--load", load, 0, 1)
    if ranks_per_link is not None:
        check_range("--ranks-per-link", ranks_per_link, 1, MAX_RANKS_PER_LINK)


def rank_link(network: Cluster | float, load: float = 0.0, ranks_per_link: int | None = None) -> RankLink:
    """When all ranks of a node send to the farthest one. By default a model has its own count, and a bare link one."""
    check_sharing(load, ranks_per_link)
    if not isinstance(network, Cluster):
        return RankLink(network * _share_of_one_flow(load, ranks_per_link or 1, COMPETING_FLOWS), 0.0)

    ranks = ranks_per_link or network.ranks_per_node
    link_speeds = [network.link_bit_per_s]
    if network.switches > 1:
        link_speeds.append(network.uplink_bit_per_s)
    rank_speeds = []
    for link_speed in link_speeds:
        # A faster link carries more of the other jobs' flows, and not faster ones.
        competing_flows = network.competing_flows * link_speed / network.link_bit_per_s
        rank_speeds.append(link_speed * _share_of_one_flow(load, ranks, competing_flows))
    return RankLink(min(rank_speeds), network.far_latency_s)


def _share_of_one_flow(load: float, our_flows: int, competing_flows: float) -> float:
    left_by_the_load = (1 - load) / our_flows
    fair_share = 1 / (our_flows + competing_flows)
    return max(left_by_the_load, fair_share)
