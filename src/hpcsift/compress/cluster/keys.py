"""The keys of a model's file. The reader, the comments in the file and the form all follow from this table."""

from typing import Literal, NamedTuple

from hpcsift.compress.cluster.hardware import COMPETING_FLOWS, MAX_NODES

Value = str | int | float
Kind = Literal["count", "factor", "ratio", "rate", "time", "size", "flops"]
FORMAT_VERSION = 1


class Key(NamedTuple):
    """Limits and the default are written as in a file. A default may name an earlier key, and None is no default."""

    name: str
    field: str
    kind: Kind
    low: Value
    high: Value
    default: Value | None
    meaning: str


# fmt: off
KEYS = (
    Key("nodes.count", "nodes", "count", 2, MAX_NODES, None,
        "How many nodes there are."),
    Key("nodes.cores", "cores", "count", 1, 4096, 1,
        "Cores of one node."),
    Key("nodes.ranks", "ranks_per_node", "count", 1, 4096, "nodes.cores",
        "Processes on one node. They share its link, and its cores if they outnumber them."),
    Key("nodes.core_speed", "core_flop_per_s", "flops", "1Mflop/s", "1000Tflop/s", "4Gflop/s",
        "What one core sustains on your program, which is far below its peak."),
    Key("nodes.codec_speed", "codec_speed", "factor", 0.001, 1000, 1,
        "A core's speed at compressing, over that of the machine that timed the codecs."),
    Key("nodes.memory", "memory_bytes", "size", "1MiB", "1024TiB", "64GiB",
        "Memory of one node. A workload that does not fit gets a warning."),
    Key("nodes.memory_bandwidth", "memory_bit_per_s", "rate", "1MB/s", "1000TB/s", "20GB/s",
        "Shared by the messages that stay within a node."),
    Key("network.bandwidth", "link_bit_per_s", "rate", "1kb/s", "1000Tb/s", None,
        "A node's link, in each direction. Gb/s are bits and GB/s are bytes."),
    Key("network.latency", "latency_s", "time", "0s", "10s", "50us",
        "One way, between two nodes under the same switch."),
    Key("network.competing_flows", "competing_flows", "count", 1, 10_000, COMPETING_FLOWS,
        "Other jobs' load on a node's link is this many flows. At 100% yours is one more among them."),
    Key("switches.nodes_per_switch", "nodes_per_switch", "count", 1, MAX_NODES, "nodes.count",
        "Nodes under one edge switch. The edge switches meet in a core that never blocks."),
    Key("switches.oversubscription", "oversubscription", "ratio", 0.01, 10_000, 1,
        "The links of a switch's nodes together, over its link to the core. 1 is a full fat tree."),
    Key("switches.latency", "switch_latency_s", "time", "0s", "10s", "0s",
        "Added by each of the two further switches on the way through the core."),
    Key("storage.bandwidth", "storage_bit_per_s", "rate", "1kB/s", "1000TB/s", "1GB/s",
        "The file system, which all nodes share. It is reached over a network of its own."),
    Key("storage.latency", "storage_latency_s", "time", "0s", "10s", "1ms",
        "Before a read or a write begins."),
)
# fmt: on
BY_NAME = {key.name: key for key in KEYS}
EXAMPLES: dict[Kind, str] = {
    "count": "16",
    "factor": "0.5",
    "ratio": '4 or "4:1"',
    "rate": '"10Gb/s" (bits) or "125MB/s" (bytes)',
    "time": '"50us"',
    "size": '"64GiB"',
    "flops": '"4Gflop/s"',
}
