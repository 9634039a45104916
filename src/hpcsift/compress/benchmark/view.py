"""The report of `compress bench`."""

from functools import partial

from hpcsift.compress.benchmark import wording
from hpcsift.compress.benchmark.frames import means
from hpcsift.compress.benchmark.result import BenchResult
from hpcsift.compress.view import factor_cell
from hpcsift.core.words import si
from hpcsift.report.model import Cell, Listing, Number, Plot, Report

_METHOD = (
    "Each codec was timed on one core of this machine ({processor}), in chunks of 128 KiB, and what it gave back was "
    "compared bit for bit. A time is the median of three. The messages are those of Núñez, Filgueira and Merayo, "
    "SANComSim: 5 types, 4 sizes from 100 kB to 1.5 MB, and 5 shares of zeros at random places among values in no "
    "order. Real arrays are smoother, and often shrink more. Means are geometric, and leave out the messages of "
    "nothing but zeros, which no codec sees."
)


def report(result: BenchResult) -> Report:
    method = _METHOD.format(processor=result.processor)
    if result.quick:
        method += " This was a quick run, in which the smallest size stands for all four."
    return Report(
        question="What do the codecs cost on this node?",
        summary=result.summary,
        advice=result.advice,
        table=_table(result),
        make_plots=partial(_plots, result),
        method=method,
        badge="Codecs and link timed" if result.network else "Codecs timed",
    )


def _table(result: BenchResult) -> Listing:
    fastest_first = means(result.cases).sort("encode_bytes_per_s", descending=True)
    rows: list[list[Cell]] = []
    for codec, ratio, encoding, decoding in fastest_first.rows():
        speeds = [Number(si(speed, "B/s"), speed) for speed in (encoding, decoding)]
        rows.append([codec, factor_cell(ratio), *speeds])
    return Listing("Codecs", ["codec", "ratio", "compresses", "decompresses"], rows)


def _plots(result: BenchResult) -> list[Plot]:
    from hpcsift.compress.benchmark import figures

    return [
        Plot(
            "speeds",
            wording.fastest_codec(result.cases),
            "Speeds count the uncompressed bytes. A codec that is slower than the link cannot pay.",
            partial(figures.speeds, result=result),
            5.4,
        ),
        Plot(
            "ratios",
            wording.best_ratio(result.cases),
            "A message's size over its compressed size, for each type of value and share of zeros.",
            partial(figures.ratios, result=result),
        ),
    ]
