"""A cluster: equal nodes under edge switches, a core that never blocks, and one shared store."""

import math
from dataclasses import dataclass

# Far above the Ethernet and InfiniBand clusters that this model describes.
MAX_NODES = 100_000
# At 100% load a lone flow then keeps a twentieth of its link, half of what it keeps at 90%.
COMPETING_FLOWS = 19


@dataclass(frozen=True)
class Cluster:
    """Links are full duplex. `cluster/keys.py` says what each field means."""

    name: str
    nodes: int
    cores: int
    ranks_per_node: int
    core_flop_per_s: float
    codec_speed: float
    memory_bytes: int
    memory_bit_per_s: float
    link_bit_per_s: float
    latency_s: float
    competing_flows: int
    nodes_per_switch: int
    oversubscription: float
    switch_latency_s: float
    storage_bit_per_s: float
    storage_latency_s: float

    @property
    def switches(self) -> int:
        return math.ceil(self.nodes / self.nodes_per_switch)

    @property
    def uplink_bit_per_s(self) -> float:
        return self.nodes_per_switch * self.link_bit_per_s / self.oversubscription

    @property
    def far_latency_s(self) -> float:
        """Between the two nodes that are farthest apart: by way of the core, a message passes two more switches."""
        if self.switches == 1:
            return self.latency_s
        return self.latency_s + 2 * self.switch_latency_s
