"""The paper's Algorithm 2: the codec for each message, from the speed that its ranks see."""

import numpy as np

from hpcsift.compress.coding.codecs import RAW
from hpcsift.compress.criteria.heuristics import Heuristics
from hpcsift.compress.criteria.thresholds import PAYS, SMALLEST_BYTES
from hpcsift.compress.prediction import transfer
from hpcsift.compress.simulation.costs import ByteCosts, chunks_in, per_byte
from hpcsift.compress.simulation.engine.fabric import Fabric
from hpcsift.compress.simulation.engine.tasks import Coding
from hpcsift.compress.simulation.workloads.workload import Messages, Payload
from hpcsift.core.arrays import Array, Floats, Ints

# Speeds that differ by less than this share get the same codec, so that a codec is not chosen for every message anew.
_SPEED_STEP = 0.05
_RAW_COSTS = ByteCosts(sent_bytes=1.0, encode_s=0.0, decode_s=0.0)


def speeds_seen(fabric: Fabric, messages: Messages, raw_s: Floats) -> Floats:
    """For each message, the bits a second that a codec must keep up with, at whichever end that is more.

    That is all that the rank sent, or received, when nothing was compressed, and as much again for each other rank on
    its core. It is 0 for a message that stays within a node.
    """
    leaving = (fabric.node_of(messages.source) != fabric.node_of(messages.target)) & (messages.bytes > 0)
    sending = _speed_of_rank(messages.source[leaving], messages.bytes[leaving], raw_s[leaving])
    receiving = _speed_of_rank(messages.target[leaving], messages.bytes[leaving], raw_s[leaving])
    speeds = np.zeros(len(raw_s))
    speeds[leaving] = np.maximum(sending, receiving)
    ranks_per_core = max(1.0, fabric.cluster.ranks_per_node / fabric.cluster.cores)
    return speeds * ranks_per_core


def _speed_of_rank(ranks: Ints, sizes: Floats, raw_s: Floats) -> Floats:
    """For each message, all bits of its rank over the time until the last of them had arrived."""
    total_bytes = np.bincount(ranks, sizes)
    # Not zero, since ranks without messages are divided too.
    longest_s = np.full(len(total_bytes), 1e-15)
    np.maximum.at(longest_s, ranks, raw_s)
    bit_per_s: Floats = 8 * (total_bytes / longest_s)
    return bit_per_s[ranks]


def codec_for(payload: Payload, bit_per_s: float, table: Heuristics) -> str:
    """A message of the grid follows the table. A recorded stream goes by its own samples, as `Comm` would learn it."""
    if payload.zero_share is not None:
        return table.choose(payload.dtype, payload.bytes, payload.zero_share, table.load_at(bit_per_s))
    paying = {}
    for codec, costs in payload.costs.items():
        speedup = float(transfer.speedup(costs, payload.bytes, np.array(bit_per_s)))
        if speedup >= PAYS:
            paying[codec] = speedup
    return max(paying, key=lambda codec: paying[codec], default=RAW)


def choose(
    messages: Messages, speeds: Floats, payloads: tuple[Payload, ...], table: Heuristics, count_bytes_per_s: float
) -> tuple[Array, Coding]:
    """Each message's codec, and what follows from it."""
    count = len(speeds)
    codecs = np.full(count, RAW, object)
    byte_costs = np.tile(_RAW_COSTS, (count, 1))
    choose_s = np.zeros(count)
    chunks = np.ones(count)
    speed_steps = np.round(np.log(np.maximum(speeds, 1)) / _SPEED_STEP)

    for number in np.unique(messages.payload):
        payload = payloads[number]
        if payload.bytes < SMALLEST_BYTES or not payload.costs:
            continue
        leaving = (messages.payload == number) & (speeds > 0)
        chunks[leaving] = chunks_in(payload.bytes)
        if payload.zero_share is not None:
            # The table asks for the share of zeros, which must be counted even if the message then goes raw.
            choose_s[leaving] = messages.bytes[leaving] / count_bytes_per_s
        for step in np.unique(speed_steps[leaving]):
            codec = codec_for(payload, float(np.exp(step * _SPEED_STEP)), table)
            if codec != RAW:
                alike = leaving & (speed_steps == step)
                codecs[alike] = codec
                byte_costs[alike] = per_byte(payload.costs[codec])

    sent_bytes, encode_s, decode_s = byte_costs.T * messages.bytes
    return codecs, Coding(codecs != RAW, choose_s, sent_bytes, encode_s, decode_s, chunks)
