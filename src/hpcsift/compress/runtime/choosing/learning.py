"""The default policy: keep what each codec really cost on a stream, and take the one that is fastest on this link."""

import math
from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hpcsift.compress.coding.chunks import CHUNK_BYTES
from hpcsift.compress.coding.codecs import RAW
from hpcsift.compress.criteria.thresholds import PAYS
from hpcsift.core.arrays import Bytes

MOST_STREAMS = 1024
# Each with the fastest link, in bits per second, that its encoder can outrun. The likeliest winner comes first.
CANDIDATES = {"shuffle-lz4": 5e9, "lz4": 5e9, "shuffle-zstd": 2e9, "zstd": 2e9}
# All four get a turn within 100 messages. A prime does not fall in step with a program that sends its fields in turn.
RETRY_EVERY = 17
_RELEARN_AT_MOST_EVERY = 32
# What Python spends on a coded message at both ends, beside the codec.
_OVERHEAD_S = 25e-6
# These codecs decode 2 to 7 times as fast as they encode, so decoding never sets the pace and is not reported back.
_DECODE_PER_ENCODE = 0.4
# Coding that hides behind the link still takes the processor from the program and from the network stack.
_PRICE_OF_PROCESSOR = 0.1
_WEIGHT = 0.25
# It is a surprise if the ratio moves by 15%, beyond four times what it usually does.
_CHANGE, _SPREADS = math.log(1.15), 4


@dataclass(slots=True)
class Cost:
    """Moving averages, for each raw byte."""

    share: float
    encode_s: float
    used_at: int
    surprise: float | None = None  # the last share, if it was far from the average

    def seconds(self, size: int, bit_per_s: float) -> float:
        """The slowest of the three stages sets the pace, and the others show only in the first and last chunk."""
        link, coding = 8 * self.share / bit_per_s, (1 + _DECODE_PER_ENCODE) * self.encode_s
        slowest = max(link, self.encode_s)
        ends = (link + coding - slowest) * min(size, CHUNK_BYTES)
        return (slowest + _PRICE_OF_PROCESSOR * coding) * size + ends + _OVERHEAD_S


class Learner:
    """Of one stream."""

    __slots__ = ("_changed", "_costs", "_count", "_relearnt_at", "_spread")

    def __init__(self) -> None:
        self._costs: dict[str, Cost] = {}
        self._count = self._relearnt_at = 0
        self._spread = 0.0
        self._changed = False

    def choose(self, data: Bytes, dtype: np.dtype[Any], bit_per_s: float) -> str:
        self._count += 1
        if self._changed and self._count >= self._relearnt_at + _RELEARN_AT_MOST_EVERY:
            self._costs = {codec: cost for codec, cost in self._costs.items() if cost.used_at == self._count - 1}
            self._changed, self._relearnt_at = False, self._count
        costs, size = self._costs, len(data)
        candidates = [codec for codec, fastest in CANDIDATES.items() if bit_per_s <= fastest]
        best, least = RAW, 8 * size / bit_per_s / PAYS
        for codec in candidates:
            if codec not in costs:
                return codec
            if (seconds := costs[codec].seconds(size, bit_per_s)) < least:
                best, least = codec, seconds
        if self._count % RETRY_EVERY == 0:
            return min(candidates, key=lambda codec: (codec == best, costs[codec].used_at), default=best)
        return best

    def learn(self, codec: str, raw_bytes: int, sent_bytes: int, encode_s: float) -> None:
        share, encode_s = max(sent_bytes, 1) / raw_bytes, encode_s / raw_bytes
        if (cost := self._costs.get(codec)) is None:
            self._costs[codec] = Cost(share, encode_s, self._count)
            return
        moved = abs(math.log(share / cost.share))
        # One surprise may be another field under the same tag. The same one twice in a row is a change.
        changed = cost.surprise is not None and abs(math.log(share / cost.surprise)) < _CHANGE
        cost.surprise = share if not changed and moved > _CHANGE + _SPREADS * self._spread else None
        self._spread += _WEIGHT * (moved - self._spread)
        self._changed |= changed
        # What is old counts for less, so a retry all but replaces it. Not so where unlike fields share the stream.
        weight = 1 - (1 - _WEIGHT) ** max(self._count - cost.used_at, 1)
        weight = 1.0 if changed else weight / (1 + self._spread / _CHANGE)
        cost.share += weight * (share - cost.share)
        cost.encode_s += weight * (encode_s - cost.encode_s)
        cost.used_at = self._count


class Learning:
    needs_speed = True

    def __init__(self) -> None:
        self._learners: OrderedDict[Hashable, Learner] = OrderedDict()

    def ceiling(self, size: int) -> float:
        """A message that travels in four times our overhead has next to nothing to gain."""
        return min(max(CANDIDATES.values()), 8 * size / (4 * _OVERHEAD_S))

    def chooser(self, peer: int, tag: int | str, dtype: np.dtype[Any], size: int) -> Learner:
        """A stream's first message goes with the earliest stream of its kind, since its tag may never come again."""
        kind = dtype, size.bit_length()
        if known := self._learners.get((peer, tag, kind)):
            return self._kept((peer, tag, kind), known)
        return self._kept(kind, self._kept((peer, tag, kind), Learner()))

    def _kept(self, key: Hashable, if_new: Learner) -> Learner:
        learner = self._learners.setdefault(key, if_new)
        self._learners.move_to_end(key)
        if len(self._learners) > MOST_STREAMS:
            self._learners.popitem(last=False)
        return learner
