"""What a codec costs on a node of the model."""

import numpy as np

from hpcsift.compress.benchmark.metrics import Metrics
from hpcsift.compress.cluster.hardware import Cluster
from hpcsift.compress.coding.chunks import CHUNK_BYTES
from hpcsift.compress.criteria.message_grid import DTYPES
from hpcsift.compress.prediction.codec_speeds import ChunkCosts
from hpcsift.compress.simulation.workloads.workload import Payload


def chunks_in(size: float) -> int:
    return max(1, -(-round(size) // CHUNK_BYTES))


def even_chunks(size: int, ratio: float, encode_bytes_per_s: float, decode_bytes_per_s: float) -> ChunkCosts:
    """A message whose chunks are all alike."""
    raw = np.full(chunks_in(size), size / chunks_in(size))
    return ChunkCosts(raw, raw / ratio, raw / encode_bytes_per_s, raw / decode_bytes_per_s)


def from_grid(name: str, kind: str, size: float, zero_share: float, metrics: Metrics, cluster: Cluster) -> Payload:
    size, speed = max(1, round(size)), cluster.codec_speed
    costs = {
        case.codec: even_chunks(size, case.ratio, speed * case.encode_bytes_per_s, speed * case.decode_bytes_per_s)
        for case in metrics.at(kind, size, zero_share)
    }
    return Payload(name, DTYPES[kind].name, size, costs, zero_share)


def per_byte(cost: ChunkCosts) -> tuple[float, float, float]:
    """The bytes sent, and the seconds of encoding and of decoding, for each raw byte."""
    raw = float(cost.raw.sum())
    return float(cost.packed.sum()) / raw, float(cost.encode_s.sum()) / raw, float(cost.decode_s.sum()) / raw
