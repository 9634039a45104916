"""The paper's table: for each load, type, size and redundancy, the best codec. It is read inside users' ranks."""

import bisect
import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Annotated

import numpy as np
from msgspec import Meta
from numpy.typing import DTypeLike

from hpcsift.compress.coding.codecs import CODECS, RAW
from hpcsift.compress.criteria.message_grid import TYPES, type_of
from hpcsift.compress.criteria.thresholds import SMALLEST_BYTES
from hpcsift.core.errors import InputError
from hpcsift.core.files.opening import PathLike
from hpcsift.core.files.versions import read_versioned, write_versioned

FILE, FORMAT, FORMAT_VERSION = "heuristics.json", "hpcsift.compress.heuristics", 1

Share = Annotated[float, Meta(ge=0, le=1)]
Positive = Annotated[float, Meta(gt=0, lt=1e30)]


@dataclass(frozen=True)
class Level:
    """The speed that a lone transfer gets under a load."""

    load: Share
    bit_per_s: Positive


@dataclass(frozen=True)
class Entry:
    """`redundancy` is the share of zeros. `times_s` is the transfer's time with each codec, `raw` included."""

    load: Share
    type: str
    bytes: Annotated[int, Meta(gt=0, lt=2**62)]
    redundancy: Share
    codec: str
    times_s: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Heuristics:
    """`bit_per_s` is the link without load. `entries` cover every load with every type, size and redundancy."""

    bit_per_s: Positive
    loads: tuple[Level, ...]
    entries: tuple[Entry, ...]
    cluster: str = ""
    processor: str = ""

    def load_at(self, bit_per_s: float) -> float:
        """The load under which a transfer gets the speed that is nearest to this one."""
        speed = min(max(bit_per_s, 1e-9), 1e30)
        return min(self.loads, key=lambda level: (abs(math.log(level.bit_per_s / speed)), level.load)).load

    def choose(self, dtype: DTypeLike, nbytes: int, zero_share: float, load: float) -> str:
        """The codec, or `raw`, of the nearest entry."""
        if nbytes < SMALLEST_BYTES:
            return RAW
        loads, sizes, shares = self._axes
        kind = type_of(np.dtype(dtype))
        # Only a message of nothing but zeros takes the short cut that the entries for 100% were timed with.
        share = _nearest(shares[:-1] if zero_share < 1 == shares[-1] and len(shares) > 1 else shares, zero_share)
        return self._codecs[_nearest(loads, load), kind, _nearest(sizes, nbytes), share]

    @cached_property
    def _codecs(self) -> dict[tuple[float, str, float, float], str]:
        return {(one.load, one.type, one.bytes, one.redundancy): one.codec for one in self.entries}

    @cached_property
    def _axes(self) -> tuple[list[float], list[float], list[float]]:
        return (
            sorted({level.load for level in self.loads}),
            sorted({one.bytes for one in self.entries}),
            sorted({one.redundancy for one in self.entries}),
        )


def _nearest(values: Sequence[float], wanted: float) -> float:
    above = min(bisect.bisect_left(values, wanted), len(values) - 1)
    return values[above - 1] if above and wanted - values[above - 1] <= values[above] - wanted else values[above]


def read(source: PathLike) -> Heuristics:
    """A heuristics.json, or the folder that holds one."""
    table, path = read_versioned(source, FILE, FORMAT, FORMAT_VERSION, Heuristics)
    if not table.loads or not table.entries:
        raise InputError("has no loads or no entries. Run `hpcsift compress simulate` again.", path)
    if unknown := {one.codec for one in table.entries} - {*CODECS, RAW}:
        raise InputError(f"chooses the codec {min(unknown)!r}, which this hpcsift lacks.", path)
    if len(table._codecs) < len(table.entries):
        raise InputError("has two entries for the same load, type, size and redundancy.", path)
    loads, sizes, shares = table._axes
    for case in itertools.product(loads, TYPES, sizes, shares):
        if case not in table._codecs:
            raise InputError("has no entry for load {}, type {}, {} bytes and redundancy {}.".format(*case), path)
    return table


def write(path: PathLike, table: Heuristics) -> None:
    write_versioned(path, FORMAT, FORMAT_VERSION, table)
