"""What `compress` found."""

from dataclasses import dataclass

import polars as pl

from hpcsift.report.model import Report
from hpcsift.report.shown import ShownResult


@dataclass(frozen=True)
class CodecResult:
    """A ratio is raw over encoded, and speeds are of raw bytes."""

    name: str
    ratio: float
    encode_bytes_per_s: float
    decode_bytes_per_s: float
    speedup: float
    break_even_bit_per_s: float | None


@dataclass(frozen=True)
class StreamResult:
    """`codec` is the best on the given link, or `raw`. Some codec pays on any link up to the break-even speed."""

    name: str
    dtype: str
    bytes: int
    measured_bytes: int
    codec: str
    ratio: float
    speedup: float
    break_even_bit_per_s: float | None
    codecs: tuple[CodecResult, ...]


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CompressResult(ShownResult):
    """The verdict is `compress` or `raw`. `speedup` is of sending every stream once, each with its best codec."""

    format = "hpcsift.compress"

    link_bit_per_s: float
    speedup: float
    processor: str
    streams: tuple[StreamResult, ...]
    # Every codec on every stream, flat.
    codecs: pl.DataFrame
    # The speed-up of all streams together on other links: with the best codec for each, and with one codec for all.
    links: pl.DataFrame

    def report(self) -> Report:
        from hpcsift.compress.view import report

        return report(self)
