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

FILE = "heuristics.json"
FORMAT = "hpcsift.compress.heuristics"
FORMAT_VERSION = 1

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
        # A speed of zero or infinity would have no logarithm.
        speed = min(max(bit_per_s, 1e-9), 1e30)
        nearest = min(self.loads, key=lambda level: (abs(math.log(level.bit_per_s / speed)), level.load))
        return nearest.load

    def choose(self, dtype: DTypeLike, nbytes: int, zero_share: float, load: float) -> str:
        """The codec, or `raw`, of the nearest entry."""
        if nbytes < SMALLEST_BYTES:
            return RAW
        loads, sizes, shares = self._axes
        kind = type_of(np.dtype(dtype))
        # Only a message of nothing but zeros takes the short cut that the entries for 100% were timed with.
        if zero_share < 1 and shares[-1] == 1 and len(shares) > 1:
            shares = shares[:-1]
        return self._codecs[_nearest(loads, load), kind, _nearest(sizes, nbytes), _nearest(shares, zero_share)]

    @cached_property
    def _codecs(self) -> dict[tuple[float, str, float, float], str]:
        return {(entry.load, entry.type, entry.bytes, entry.redundancy): entry.codec for entry in self.entries}

    @cached_property
    def _axes(self) -> tuple[list[float], list[float], list[float]]:
        """The loads, sizes and shares of zeros that the table has, each in rising order."""
        return (
            sorted({level.load for level in self.loads}),
            sorted({entry.bytes for entry in self.entries}),
            sorted({entry.redundancy for entry in self.entries}),
        )


def _nearest(values: Sequence[float], wanted: float) -> float:
    """The values are sorted. Of two that are equally near, the lower is taken."""
    above = min(bisect.bisect_left(values, wanted), len(values) - 1)
    if above > 0 and wanted - values[above - 1] <= values[above] - wanted:
        return values[above - 1]
    return values[above]


def read(source: PathLike) -> Heuristics:
    """A heuristics.json, or the folder that holds one."""
    table, path = read_versioned(source, FILE, FORMAT, FORMAT_VERSION, Heuristics)
    if not table.loads or not table.entries:
        raise InputError("has no loads or no entries. Run `hpcsift compress simulate` again.", path)
    unknown = {entry.codec for entry in table.entries} - {*CODECS, RAW}
    if unknown:
        raise InputError(f"chooses the codec {min(unknown)!r}, which this hpcsift lacks.", path)
    if len(table._codecs) < len(table.entries):
        raise InputError("has two entries for the same load, type, size and redundancy.", path)
    loads, sizes, shares = table._axes
    for load, kind, size, share in itertools.product(loads, TYPES, sizes, shares):
        if (load, kind, size, share) not in table._codecs:
            raise InputError(f"has no entry for load {load}, type {kind}, {size} bytes and redundancy {share}.", path)
    return table


def write(path: PathLike, table: Heuristics) -> None:
    write_versioned(path, FORMAT, FORMAT_VERSION, table)
