"""What `compress` found."""

from dataclasses import dataclass, field

import polars as pl

from hpcsift.report.shown import ShownResult

BEST = "best"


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
    """`codec` is the best on the given link, or `raw`. Some codec pays on any link up to the break-even speed.

    Of a recording it is a call site. Its `speedup` and `raw_s` are then of the messages that leave their host.
    """

    name: str
    dtype: str
    bytes: int
    measured_bytes: int
    codec: str
    ratio: float
    speedup: float
    break_even_bit_per_s: float | None
    codecs: tuple[CodecResult, ...]
    messages: int = 1
    network_bytes: int | None = None
    raw_s: float | None = None
    call: str | None = None
    language: str | None = None
    reduction: bool = False


@dataclass(frozen=True)
class LinkResult:
    """A node's link, before it is shared."""

    model: str | None
    bit_per_s: float
    latency_s: float
    load: float
    ranks_per_link: int
    codec_speed: float


@dataclass(frozen=True)
class RunResult:
    """A recorded program from MPI_Init to MPI_Finalize, as it would run on the given network."""

    speedup: float
    raw_s: float
    compressed_s: float
    computing_s: float
    recorded_s: float
    ranks: int
    hosts: int
    as_recorded: bool
    messages: int
    bytes: int
    network_bytes: int
    command: tuple[str, ...]
    # Where all ranks share one host: the speed-up of the transfers with a host for each.
    spread_speedup: float | None = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CompressResult(ShownResult):
    """The verdict is `compress` or `raw`. `speedup` is of sending every stream once, each with its best codec."""

    format = "hpcsift.compress"

    # What one rank gets.
    link_bit_per_s: float
    speedup: float
    processor: str
    streams: tuple[StreamResult, ...]
    # Every codec on every stream, flat.
    codecs: pl.DataFrame
    # The speed-up of all streams together on other links: with the best codec for each, and with one codec for all.
    links: pl.DataFrame
    network: LinkResult | None = None
    run: RunResult | None = None
    # The whole run's time on other links, raw and compressed.
    runs: pl.DataFrame = field(default_factory=pl.DataFrame)
