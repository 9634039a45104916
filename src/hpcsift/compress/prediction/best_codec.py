"""What each codec gains on one stream at one link speed, and which gains most."""

from dataclasses import replace
from functools import partial

import numpy as np

from hpcsift.compress.coding.codecs import RAW
from hpcsift.compress.measurements import SiteStream
from hpcsift.compress.prediction import transfer
from hpcsift.compress.prediction.traffic import CHOICES, Traffic
from hpcsift.compress.result import CodecResult, StreamResult


def judge_stream(traffic: Traffic, bit_per_s: float) -> StreamResult:
    stream = traffic.stream
    codecs = {name: _judge_codec(traffic, name, bit_per_s) for name in traffic.costs}
    seconds, chosen = traffic.choices(np.array([bit_per_s]))
    best = codecs.get(CHOICES[chosen[0]])
    result = StreamResult(
        name=stream.name,
        dtype=str(stream.dtype),
        bytes=stream.bytes,
        measured_bytes=sum(len(chunk) for chunk in stream.chunks),
        codec=best.name if best else RAW,
        ratio=best.ratio if best else 1.0,
        speedup=best.speedup if best else 1.0,
        break_even_bit_per_s=transfer.highest_break_even(codec.break_even_bit_per_s for codec in codecs.values()),
        codecs=tuple(codecs.values()),
        network_bytes=sum(batch.bytes for batch in traffic.batches),
        raw_s=float(seconds[0, 0]),
    )
    if not isinstance(stream, SiteStream):
        return result
    site = stream.recording.sites[stream.site]
    return replace(result, messages=stream.messages, call=site.call, language=site.language, reduction=site.reduces)


def _judge_codec(traffic: Traffic, codec: str, bit_per_s: float) -> CodecResult:
    costs = traffic.costs[codec]
    return CodecResult(
        name=codec,
        ratio=costs.ratio,
        encode_bytes_per_s=costs.encode_bytes_per_s,
        decode_bytes_per_s=costs.decode_bytes_per_s,
        speedup=float(traffic.speedup(codec, np.array([bit_per_s]))[0]),
        break_even_bit_per_s=transfer.fastest_paying(partial(traffic.speedup, codec)),
    )
