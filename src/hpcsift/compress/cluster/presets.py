"""Clusters that can be used by name."""

from typing import NamedTuple

from hpcsift.compress.cluster.keys import Value


class Preset(NamedTuple):
    origin: str
    values: dict[str, Value]


_GIGABIT: dict[str, Value] = {
    "nodes.ranks": 2,
    "nodes.memory": "4GiB",
    "nodes.memory_bandwidth": "2GB/s",
    "network.bandwidth": "1Gb/s",
    "network.latency": "50us",
    "switches.nodes_per_switch": 32,
    "switches.oversubscription": 3.2,
    "switches.latency": "5us",
    "storage.bandwidth": "400MB/s",
    "storage.latency": "5ms",
}
_FROM_THE_PAPER = "SANComSim gives the nodes, their processor and memory, and Gigabit Ethernet. The rest is assumed."

PRESETS = {
    "paper1": Preset(
        f"256 dual-core Xeons. {_FROM_THE_PAPER}",
        {"nodes.count": 256, "nodes.cores": 2, "nodes.core_speed": "1Gflop/s", "nodes.codec_speed": 0.4, **_GIGABIT},
    ),
    "paper2": Preset(
        f"512 Pentium 4 with hyper-threading, so two ranks share a core. {_FROM_THE_PAPER}",
        {"nodes.count": 512, "nodes.cores": 1, "nodes.core_speed": "1Gflop/s", "nodes.codec_speed": 0.3, **_GIGABIT},
    ),
    "cloud": Preset(
        "Virtual machines on 10 Gb/s Ethernet, with typical figures.",
        {
            "nodes.count": 128,
            "nodes.cores": 16,
            "nodes.memory": "64GiB",
            "network.bandwidth": "10Gb/s",
            "network.latency": "40us",
            "switches.nodes_per_switch": 16,
            "switches.oversubscription": 4,
            "switches.latency": "10us",
            "storage.bandwidth": "500MB/s",
            "storage.latency": "2ms",
        },
    ),
    "infiniband": Preset(
        "A full fat tree of 200 Gb/s InfiniBand, with typical figures.",
        {
            "nodes.count": 800,
            "nodes.cores": 32,
            "nodes.memory": "256GiB",
            "nodes.memory_bandwidth": "100GB/s",
            "network.bandwidth": "200Gb/s",
            "network.latency": "1.2us",
            "switches.nodes_per_switch": 20,
            "switches.oversubscription": 1,
            "switches.latency": "130ns",
            "storage.bandwidth": "50GB/s",
            "storage.latency": "200us",
        },
    ),
}
