"""What a codec costs on a node of the model."""

import math
from typing import NamedTuple

import numpy as np

from hpcsift.compress.benchmark.metrics import Metrics
from hpcsift.compress.cluster.hardware import Cluster
from hpcsift.compress.coding.chunks import CHUNK_BYTES
from hpcsift.compress.criteria.message_grid import DTYPES
from hpcsift.compress.prediction.codec_speeds import ChunkCosts
from hpcsift.compress.simulation.workloads.workload import Payload


class ByteCosts(NamedTuple):
    """What a codec sends and takes for each raw byte."""

    sent_bytes: float
    encode_s: float
    decode_s: float


def chunks_in(size: float) -> int:
    return max(1, math.ceil(round(size) / CHUNK_BYTES))


def even_chunks(size: int, ratio: float, encode_bytes_per_s: float, decode_bytes_per_s: float) -> ChunkCosts:
    """A message whose chunks are all alike."""
    count = chunks_in(size)
    raw = np.full(count, size / count)
    return ChunkCosts(raw, raw / ratio, raw / encode_bytes_per_s, raw / decode_bytes_per_s)


def from_grid(name: str, kind: str, size: float, zero_share: float, metrics: Metrics, cluster: Cluster) -> Payload:
    """A payload that costs what the nearest message of the grid does."""
    whole_size = max(1, round(size))
    costs = {}
    for case in metrics.at(kind, whole_size, zero_share):
        encoding = cluster.codec_speed * case.encode_bytes_per_s
        decoding = cluster.codec_speed * case.decode_bytes_per_s
        costs[case.codec] = even_chunks(whole_size, case.ratio, encoding, decoding)
    return Payload(name, DTYPES[kind].name, whole_size, costs, zero_share)


def per_byte(costs: ChunkCosts) -> ByteCosts:
    raw_bytes = float(costs.raw.sum())
    return ByteCosts(
        sent_bytes=float(costs.packed.sum()) / raw_bytes,
        encode_s=float(costs.encode_s.sum()) / raw_bytes,
        decode_s=float(costs.decode_s.sum()) / raw_bytes,
    )
