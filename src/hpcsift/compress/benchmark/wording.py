"""The answer of `compress bench` in sentences."""

import shlex
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from hpcsift.compress.benchmark.frames import means
from hpcsift.compress.benchmark.metrics import FILE, MeasuredLink
from hpcsift.core.words import si, significant


def fastest_codec(cases: pl.DataFrame) -> str:
    fastest = means(cases).sort("encode_bytes_per_s").row(-1, named=True)
    return f"{fastest['codec']} compresses fastest, at {si(fastest['encode_bytes_per_s'], 'B/s', 2)}"


def best_ratio(cases: pl.DataFrame) -> str:
    best = means(cases).sort("ratio").row(-1, named=True)
    speed = si(best["encode_bytes_per_s"], "B/s", 2)
    return f"{best['codec']} shrinks the messages most, {significant(best['ratio'], 2)} times at {speed}"


def summary(cases: pl.DataFrame, link: MeasuredLink | None) -> str:
    codecs = cases["codec"].n_unique()
    text = f"Of {codecs} codecs on generated messages, {fastest_codec(cases)}, and {best_ratio(cases)}."
    if link is None:
        return text
    return f"The link carries {si(link.bit_per_s, 'b/s')}, with a latency of {si(link.latency_s, 's', 2)}. {text}"


def advice(link: MeasuredLink | None, folder: Path | None = None) -> Iterator[str]:
    """`folder` is where the result is saved, if that is known."""
    timings = shlex.quote(str(folder or FILE))
    where = "" if folder else f" `-o` writes {FILE}."
    model = "cloud"
    if link is not None:
        model = "cluster.toml"
        yield f"Put the link into a model: `hpcsift compress model --metrics {timings} -o {model}`."
    command = f"hpcsift compress simulate --model {model} --metrics {timings}"
    yield f"Simulate a cluster with these timings: `{command}`.{where}"
