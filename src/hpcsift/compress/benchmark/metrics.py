"""metrics.json: what each codec costs on one core, for every case of the grid."""

import itertools
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated

from msgspec import Meta

from hpcsift.compress.coding.codecs import CODECS
from hpcsift.compress.criteria.message_grid import SIZES, TYPES, ZERO_SHARES
from hpcsift.core.errors import InputError
from hpcsift.core.files.opening import PathLike
from hpcsift.core.files.versions import read_versioned, write_versioned

FILE = "metrics.json"
FORMAT = "hpcsift.compress.metrics"
FORMAT_VERSION = 1

Speed = Annotated[float, Meta(ge=1, le=1e15)]


@dataclass(frozen=True)
class Case:
    """`redundancy` is the share of zeros. A ratio is raw over encoded, and speeds are of raw bytes."""

    codec: str
    type: str
    bytes: int
    redundancy: float
    ratio: Annotated[float, Meta(ge=1e-3, le=1e9)]
    encode_bytes_per_s: Speed
    decode_bytes_per_s: Speed


@dataclass(frozen=True)
class MeasuredLink:
    """The link between two ranks, one way."""

    bit_per_s: Speed
    latency_s: Annotated[float, Meta(ge=0, le=10)]
    hosts: tuple[str, str]


@dataclass(frozen=True, kw_only=True)
class Metrics:
    processor: str
    quick: bool
    # How fast a message's zeros are counted, which the table's user pays for whether it then compresses or not.
    count_bytes_per_s: Speed
    network: MeasuredLink | None = None
    cases: tuple[Case, ...]

    def at(self, kind: str, size: float, zero_share: float) -> list[Case]:
        """Every codec's case at this type and redundancy of the grid, and at the nearest size."""
        nearest_size = min(SIZES, key=lambda grid_size: abs(grid_size - size))
        return self._by_message[kind, nearest_size, zero_share]

    @cached_property
    def _by_message(self) -> dict[tuple[str, int, float], list[Case]]:
        """Codecs that a newer hpcsift timed and this one lacks are left out."""
        found: dict[tuple[str, int, float], list[Case]] = {}
        for case in self.cases:
            if case.codec in CODECS:
                found.setdefault((case.type, case.bytes, case.redundancy), []).append(case)
        return found


def read(source: PathLike) -> Metrics:
    """A metrics.json, or the folder that holds one."""
    metrics, path = read_versioned(source, FILE, FORMAT, FORMAT_VERSION, Metrics)
    _check_complete(metrics, path)
    return metrics


def _check_complete(metrics: Metrics, path: PathLike) -> None:
    """Each codec that was timed at all has exactly one case for every message of the grid."""
    codecs = {case.codec for case in metrics.cases if case.codec in CODECS}
    if not codecs:
        # A file with no usable case is refused for lacking the first.
        codecs = {CODECS[0]}
    for kind, size, share in itertools.product(TYPES, SIZES, ZERO_SHARES):
        counts = Counter(case.codec for case in metrics._by_message.get((kind, size, share), []))
        for codec in sorted(codecs):
            if counts[codec] != 1:
                raise InputError(
                    f"has {counts[codec] or 'no'} cases for {codec} on type {kind}, {size} bytes and redundancy "
                    f"{share}. Run `hpcsift compress bench` again.",
                    path,
                )


def write(path: PathLike, metrics: Metrics) -> None:
    write_versioned(path, FORMAT, FORMAT_VERSION, metrics)
