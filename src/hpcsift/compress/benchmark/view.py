"""The report of `compress bench`."""

from collections.abc import Iterator

import polars as pl

from hpcsift.compress.benchmark.metrics import MeasuredLink
from hpcsift.compress.benchmark.result import BenchResult
from hpcsift.core.words import si, significant
from hpcsift.report.model import Cell, Listing, Number, Plot, Report, drawn_by

METHOD = (
    "Each codec was timed on one core of this machine ({processor}), in chunks of 128 KiB, and what it gave back was "
    "compared bit for bit. A time is the median of three. The messages are those of Núñez, Filgueira and Merayo, "
    "SANComSim: 5 types, 4 sizes from 100 kB to 1.5 MB, and 5 shares of zeros at random places among values in no "
    "order. Real arrays are smoother, and often shrink more. Means are geometric, and leave out the messages of "
    "nothing but zeros, which no codec sees.{quick}"
)
_QUICK = " This was a quick run, in which the smallest size stands for all four."
_COSTS = ("ratio", "encode_bytes_per_s", "decode_bytes_per_s")


def means(cases: pl.DataFrame, *by: str) -> pl.DataFrame:
    coded = cases.filter(pl.col("redundancy") < 1)
    return coded.group_by("codec", *by, maintain_order=True).agg(pl.col(_COSTS).log().mean().exp())


def _extremes(cases: pl.DataFrame) -> tuple[str, str]:
    fast, tight = (means(cases).sort(cost).row(-1) for cost in ("encode_bytes_per_s", "ratio"))
    return (
        f"{fast[0]} encodes fastest, at {si(fast[2], 'B/s', 2)}",
        f"{tight[0]} shrinks most, {significant(tight[1], 2)} times at {si(tight[2], 'B/s', 2)}",
    )


def summary(cases: pl.DataFrame, link: MeasuredLink | None) -> str:
    codecs, (fast, tight) = cases["codec"].n_unique(), _extremes(cases)
    text = f"Of {codecs} codecs on {cases.height // codecs} kinds of message, {fast}, and {tight}."
    if link is None:
        return text
    return f"The link carries {si(link.bit_per_s, 'b/s')}, with a latency of {si(link.latency_s, 's', 2)}. {text}"


def advice(link: MeasuredLink | None) -> Iterator[str]:
    if link is not None:
        yield "Put the link into a model: `hpcsift compress model --metrics DIR -o cluster.toml`, with the DIR of -o."
    yield "Simulate with these timings: `hpcsift compress simulate --model MODEL --metrics DIR`, with the DIR of -o."


def report(result: BenchResult) -> Report:
    rows: list[list[Cell]] = [
        [codec, Number(f"{significant(ratio)}x", ratio), *(Number(si(speed, "B/s"), speed) for speed in speeds)]
        for codec, ratio, *speeds in means(result.cases).sort("encode_bytes_per_s", descending=True).rows()
    ]
    draw, (fast, tight) = drawn_by("hpcsift.compress.benchmark.figures", result), _extremes(result.cases)
    plots = [
        Plot("speeds", fast, "Of raw bytes. A codec that is slower than the link cannot pay.", draw("speeds"), 5.4),
        Plot("ratios", tight, "Raw over encoded, as the mean over the sizes.", draw("ratios")),
    ]
    return Report(
        "What do the codecs cost on this node?",
        result.summary,
        result.advice,
        Listing("Codecs", ["codec", "ratio", "encodes", "decodes"], rows),
        lambda: plots,
        METHOD.format(processor=result.processor, quick=_QUICK * result.quick),
    )
