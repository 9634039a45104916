"""The paper's Algorithm 2: the codec for each message, from the speed that its ranks see."""

import numpy as np

from hpcsift.compress.coding.codecs import RAW
from hpcsift.compress.criteria.heuristics import Heuristics
from hpcsift.compress.criteria.thresholds import PAYS, SMALLEST_BYTES
from hpcsift.compress.prediction import transfer
from hpcsift.compress.simulation.costs import chunks_in, per_byte
from hpcsift.compress.simulation.engine.fabric import Fabric
from hpcsift.compress.simulation.engine.tasks import Coding
from hpcsift.compress.simulation.workloads.workload import Messages, Payload
from hpcsift.core.arrays import Array, Bools, Floats

# Speeds that differ by less than this share get the same codec.
_STEP = 0.05


def speeds_seen(fabric: Fabric, messages: Messages, raw_s: Floats) -> Floats:
    """For each message, the bits a second that a codec must keep up with, at whichever end that is more.

    That is all that the rank sent, or received, when nothing was compressed, and as much again for each other rank on
    its core. It is 0 for a message that stays within a node.
    """
    leaving = (fabric.node_of(messages.source) != fabric.node_of(messages.target)) & (messages.bytes > 0)
    speeds = np.zeros(len(raw_s))
    for ranks in (messages.source[leaving], messages.target[leaving]):
        total = np.bincount(ranks, messages.bytes[leaving])
        longest = np.full(len(total), 1e-15)
        np.maximum.at(longest, ranks, raw_s[leaving])
        speeds[leaving] = np.maximum(speeds[leaving], 8 * (total / longest)[ranks])
    return speeds * max(1.0, fabric.cluster.ranks_per_node / fabric.cluster.cores)


def codec_for(payload: Payload, bit_per_s: float, table: Heuristics) -> str:
    """A recorded stream goes by what its own samples cost, as `Comm` would learn it."""
    if payload.zero_share is not None:
        return table.choose(payload.dtype, payload.bytes, payload.zero_share, table.load_at(bit_per_s))
    gains = {
        codec: float(transfer.speedup(cost, payload.bytes, np.array(bit_per_s)))
        for codec, cost in payload.costs.items()
    }
    return max((codec for codec in gains if gains[codec] >= PAYS), key=gains.__getitem__, default=RAW)


def choose(
    messages: Messages, speeds: Floats, payloads: tuple[Payload, ...], table: Heuristics, count_bytes_per_s: float
) -> tuple[Array, Coding]:
    """Each message's codec, and what follows from it."""
    names, costs = np.full(len(speeds), RAW, object), np.tile([1.0, 0.0, 0.0], (len(speeds), 1))
    counted, chunks = np.zeros(len(speeds), bool), np.ones(len(speeds))
    steps = np.round(np.log(np.maximum(speeds, 1)) / _STEP)
    for number in np.unique(messages.payload):
        payload, own = payloads[number], (messages.payload == number) & (speeds > 0)
        if payload.bytes < SMALLEST_BYTES or not payload.costs:
            continue
        counted[own], chunks[own] = payload.zero_share is not None, chunks_in(payload.bytes)
        for step in np.unique(steps[own]):
            if (codec := codec_for(payload, float(np.exp(step * _STEP)), table)) != RAW:
                alike = own & (steps == step)
                names[alike], costs[alike] = codec, per_byte(payload.costs[codec])
    coded: Bools = names != RAW
    sent, encode_s, decode_s = costs.T * messages.bytes
    return names, Coding(coded, counted * messages.bytes / count_bytes_per_s, sent, encode_s, decode_s, chunks)
