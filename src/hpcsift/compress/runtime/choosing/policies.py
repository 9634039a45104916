"""The ways to choose a message's codec, and the options of `Comm` that select one."""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, Self

import numpy as np

from hpcsift.compress.coding.chunks import width_of
from hpcsift.compress.coding.codecs import CODECS, RAW
from hpcsift.compress.runtime.choosing.learning import Learning
from hpcsift.core.arrays import Bytes
from hpcsift.core.errors import UsageError, check_choice
from hpcsift.core.units import Quantity, parse_rate

if TYPE_CHECKING:
    from hpcsift.compress.criteria.heuristics import Heuristics
    from hpcsift.core.files.opening import PathLike

# This many values give the share of zeros to 3%, and the table's steps are 25%.
_SAMPLED_VALUES = 1024
# A peer this much faster than the table's idle link is reached some other way, as through shared memory.
_OTHER_LINK_FACTOR = 2


class Chooser(Protocol):
    """Chooses the codecs of one stream, and is told what each cost."""

    def choose(self, data: Bytes, dtype: np.dtype[Any], bit_per_s: float) -> str: ...

    def learn(self, codec: str, raw_bytes: int, sent_bytes: int, encode_s: float) -> None: ...


class Policy(Protocol):
    """Gives each stream its chooser."""

    # Whether the choice depends on the link's speed, which must then be stated or measured.
    needs_speed: bool

    def ceiling(self, size: int) -> float:
        """The speed of a link, in bits per second, above which messages of this size go raw without a choice."""

    def chooser(self, peer: int, tag: int | str, dtype: np.dtype[Any], size: int) -> Chooser: ...


class _Rule:
    """A policy that is its own chooser for every stream, and learns nothing."""

    def ceiling(self, size: int) -> float:
        return math.inf

    def chooser(self, peer: int, tag: int | str, dtype: np.dtype[Any], size: int) -> Self:
        return self

    def learn(self, codec: str, raw_bytes: int, sent_bytes: int, encode_s: float) -> None:
        pass


class Always(_Rule):
    """One codec for every message."""

    needs_speed = False

    def __init__(self, codec: str) -> None:
        self.codec = codec

    def ceiling(self, size: int) -> float:
        return -math.inf if self.codec == RAW else math.inf

    def choose(self, data: Bytes, dtype: np.dtype[Any], bit_per_s: float) -> str:
        return self.codec


class Table(_Rule):
    """The paper's fourth step: find the load and the redundancy, and look up the codec."""

    needs_speed = True

    def __init__(self, heuristics: "Heuristics") -> None:
        self._heuristics = heuristics

    def ceiling(self, size: int) -> float:
        return _OTHER_LINK_FACTOR * self._heuristics.bit_per_s

    def choose(self, data: Bytes, dtype: np.dtype[Any], bit_per_s: float) -> str:
        width = math.gcd(width_of(dtype), len(data))
        values = data.view(f"u{width}")
        # An odd stride does not stay in one column of an array whose rows are a power of two long.
        stride = (len(values) // _SAMPLED_VALUES) | 1
        sample = values[::stride]
        zeros = len(sample) - int(np.count_nonzero(sample))
        # The share stays below 1, since a message of nothing but zeros takes its short cut before it gets here.
        zero_share = zeros / (len(sample) + 1)
        load = self._heuristics.load_at(bit_per_s)
        return self._heuristics.choose(dtype, len(data), zero_share, load)


class Options(NamedTuple):
    """The checked options of a `Comm`, which it hands on to the communicators that are derived from it."""

    new_policy: Callable[[], Policy]
    bit_per_s: float | None


def options(link: Quantity | None, heuristics: "PathLike | None", codec: str | None) -> Options:
    bit_per_s = None if link is None else parse_rate(link, "link")
    if bit_per_s == 0:
        raise UsageError("link cannot be 0. Write it like 1Gb/s, or leave it out to have it measured.")
    if codec is not None:
        if heuristics is not None:
            raise UsageError("codec and heuristics both say how to choose. Give one of them.")
        check_choice("codec", codec, (*CODECS, RAW))
        return Options(lambda: Always(codec), bit_per_s)
    if heuristics is None:
        return Options(Learning, bit_per_s)
    from hpcsift.compress.criteria.heuristics import read

    table = read(heuristics)
    return Options(lambda: Table(table), bit_per_s)
