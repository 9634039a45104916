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

# A program may use a new tag for every message, so only the streams that were used last are remembered.
MOST_STREAMS = 1024
# Each codec with the fastest link, in bits per second, that its encoder can outrun. The likeliest winner comes first.
CANDIDATES = {"shuffle-lz4": 5e9, "lz4": 5e9, "shuffle-zstd": 2e9, "zstd": 2e9}
# All four get a turn within 100 messages. A prime does not fall in step with a program that sends its fields in turn.
RETRY_EVERY = 17
# Trying all codecs anew costs several messages, so data that keeps changing does not cause it more often than this.
_RELEARN_AT_MOST_EVERY = 32
# What Python spends on a coded message at both ends, beside the codec.
_OVERHEAD_S = 25e-6
# These codecs decode 2 to 7 times as fast as they encode, so decoding never sets the pace and is not reported back.
_DECODE_PER_ENCODE = 0.4
# Coding that hides behind the link still takes the processor from the program and from the network stack.
_PRICE_OF_PROCESSOR = 0.1
# The newest message's weight in a moving average, which so follows a drift within about ten messages.
_WEIGHT = 0.25
# A ratio is an outlier if its logarithm is this far from the average, which is 15%,
_CHANGE = math.log(1.15)
# plus this many times the stream's usual deviation.
_DEVIATIONS = 4


@dataclass(slots=True)
class Cost:
    """One codec's moving averages on one stream. Both are for each raw byte."""

    sent_share: float
    encode_s: float
    # The number of the message that last used the codec.
    used_at: int
    # The last share, if it was far from the average.
    outlier: float | None = None

    def seconds(self, size: int, bit_per_s: float) -> float:
        """The predicted time of a transfer, with a price for the processor.

        Of encoder, link and decoder, the slowest sets the pace. The others show only in the first and last chunk.
        """
        link_s = 8 * self.sent_share / bit_per_s
        coding_s = (1 + _DECODE_PER_ENCODE) * self.encode_s
        slowest_s = max(link_s, self.encode_s)
        ends_s = (link_s + coding_s - slowest_s) * min(size, CHUNK_BYTES)
        return (slowest_s + _PRICE_OF_PROCESSOR * coding_s) * size + ends_s + _OVERHEAD_S


class Learner:
    """Chooses the codecs of one stream."""

    __slots__ = ("_costs", "_deviation", "_has_changed", "_messages", "_relearnt_at")

    def __init__(self) -> None:
        self._costs: dict[str, Cost] = {}
        self._messages = 0
        self._relearnt_at = 0
        # The moving average of how far the logarithm of a ratio lies from its codec's average.
        self._deviation = 0.0
        self._has_changed = False

    def choose(self, data: Bytes, dtype: np.dtype[Any], bit_per_s: float) -> str:
        """A codec that was never tried, or one whose retry is due, or else the fastest."""
        self._messages += 1
        if self._has_changed and self._messages >= self._relearnt_at + _RELEARN_AT_MOST_EVERY:
            self._forget_all_but_the_last()
        costs = self._costs
        size = len(data)
        candidates = [codec for codec, fastest_link in CANDIDATES.items() if bit_per_s <= fastest_link]

        best = RAW
        time_to_beat_s = 8 * size / bit_per_s / PAYS
        for codec in candidates:
            if codec not in costs:
                return codec
            seconds = costs[codec].seconds(size, bit_per_s)
            if seconds < time_to_beat_s:
                best = codec
                time_to_beat_s = seconds

        if self._messages % RETRY_EVERY == 0:
            losers = [codec for codec in candidates if codec != best]
            return min(losers, key=lambda codec: costs[codec].used_at, default=best)
        return best

    def learn(self, codec: str, raw_bytes: int, sent_bytes: int, encode_s: float) -> None:
        sent_share = max(sent_bytes, 1) / raw_bytes
        encode_s_per_byte = encode_s / raw_bytes
        cost = self._costs.get(codec)
        if cost is None:
            self._costs[codec] = Cost(sent_share, encode_s_per_byte, self._messages)
            return

        # One outlier may be another field under the same tag. The same one twice in a row is a change.
        deviation = abs(math.log(sent_share / cost.sent_share))
        has_changed = cost.outlier is not None and abs(math.log(sent_share / cost.outlier)) < _CHANGE
        if not has_changed and deviation > _CHANGE + _DEVIATIONS * self._deviation:
            cost.outlier = sent_share
        else:
            cost.outlier = None
        self._deviation += _WEIGHT * (deviation - self._deviation)

        if has_changed:
            self._has_changed = True
            weight = 1.0
        else:
            # An old average counts for less, so a retry all but replaces it.
            age = max(self._messages - cost.used_at, 1)
            weight = 1 - (1 - _WEIGHT) ** age
            # Where unlike fields share the stream, one message says less.
            weight /= 1 + self._deviation / _CHANGE
        cost.sent_share += weight * (sent_share - cost.sent_share)
        cost.encode_s += weight * (encode_s_per_byte - cost.encode_s)
        cost.used_at = self._messages

    def _forget_all_but_the_last(self) -> None:
        last_message = self._messages - 1
        self._costs = {codec: cost for codec, cost in self._costs.items() if cost.used_at == last_message}
        self._has_changed = False
        self._relearnt_at = self._messages


class Learning:
    """The policy that keeps a `Learner` for each stream."""

    needs_speed = True

    def __init__(self) -> None:
        # By stream, and by kind of message. The one that was used longest ago comes first.
        self._learners: OrderedDict[Hashable, Learner] = OrderedDict()

    def ceiling(self, size: int) -> float:
        """A message that travels in four times our overhead has next to nothing to gain."""
        too_quick_to_gain = 8 * size / (4 * _OVERHEAD_S)
        return min(max(CANDIDATES.values()), too_quick_to_gain)

    def chooser(self, peer: int, tag: int | str, dtype: np.dtype[Any], size: int) -> Learner:
        """A stream's first message goes with the earliest stream of its kind, since its tag may never come again."""
        kind = dtype, size.bit_length()
        stream = peer, tag, kind
        learner = self._learners.get(stream)
        if learner is not None:
            self._learners.move_to_end(stream)
            return learner
        new_learner = self._remembered(stream, Learner())
        return self._remembered(kind, new_learner)

    def _remembered(self, key: Hashable, if_new: Learner) -> Learner:
        learner = self._learners.setdefault(key, if_new)
        self._learners.move_to_end(key)
        if len(self._learners) > MOST_STREAMS:
            self._learners.popitem(last=False)
        return learner
