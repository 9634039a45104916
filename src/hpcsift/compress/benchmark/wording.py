"""The answer of `compress bench` in sentences."""

from collections.abc import Iterator

import polars as pl

from hpcsift.compress.benchmark.frames import means
from hpcsift.compress.benchmark.metrics import MeasuredLink
from hpcsift.core.words import si, significant


def fastest_codec(cases: pl.DataFrame) -> str:
    fastest = means(cases).sort("encode_bytes_per_s").row(-1, named=True)
    return f"{fastest['codec']} encodes fastest, at {si(fastest['encode_bytes_per_s'], 'B/s', 2)}"


def best_ratio(cases: pl.DataFrame) -> str:
    best = means(cases).sort("ratio").row(-1, named=True)
    speed = si(best["encode_bytes_per_s"], "B/s", 2)
    return f"{best['codec']} shrinks most, {significant(best['ratio'], 2)} times at {speed}"


def summary(cases: pl.DataFrame, link: MeasuredLink | None) -> str:
    codecs = cases["codec"].n_unique()
    messages = cases.height // codecs
    text = f"Of {codecs} codecs on {messages} kinds of message, {fastest_codec(cases)}, and {best_ratio(cases)}."
    if link is None:
        return text
    return f"The link carries {si(link.bit_per_s, 'b/s')}, with a latency of {si(link.latency_s, 's', 2)}. {text}"


def advice(link: MeasuredLink | None) -> Iterator[str]:
    if link is not None:
        yield "Put the link into a model: `hpcsift compress model --metrics DIR -o cluster.toml`, with the DIR of -o."
    yield "Simulate with these timings: `hpcsift compress simulate --model MODEL --metrics DIR`, with the DIR of -o."
