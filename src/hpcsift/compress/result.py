"""What `compress` found."""

from dataclasses import dataclass, field

import polars as pl

from hpcsift.report.shown import ShownResult

# The column of `links` in which each stream has its best codec.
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
    # The one that was named to the recorder.
    mpicc: str | None = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CompressResult(ShownResult):
    """Whether compressing pays. The verdict is `compress` or `raw`.

    Attributes:
        link_bit_per_s: What one rank gets of the link.
        speedup: Of all transfers over the network, when each stream has its best codec.
        processor: The one on which the codecs were timed.
        streams: Each array or call site, with its best codec and with what every codec gains on it.
        codecs: The same as a table, with a row for every codec on every stream.
        links: The speed-up of all transfers at other link speeds: with the `best` codec for each stream, and in a
            column for each codec, with that one for all.
        network: The link, latency, load and sharing from which `link_bit_per_s` follows.
        run: The whole run of a recorded program. None for arrays.
        runs: The time of that run at other link speeds, as `raw_s` and `compressed_s`. Empty for arrays.
    """

    format = "hpcsift.compress"

    link_bit_per_s: float
    speedup: float
    processor: str
    streams: tuple[StreamResult, ...]
    codecs: pl.DataFrame
    links: pl.DataFrame
    network: LinkResult | None = None
    run: RunResult | None = None
    runs: pl.DataFrame = field(default_factory=pl.DataFrame)
