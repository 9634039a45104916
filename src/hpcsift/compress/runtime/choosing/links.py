"""The present speed of the link to a peer, from real transfers that are timed now and then."""

import math
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

# A timed message costs three short ones more. Where all goes raw it also costs a copy, so there it is rarer.
TIME_EVERY, TIME_EVERY_IF_FAST = 16, 61
# More than the buffers on the way can hold.
_SURELY_DELIVERED_BYTES = 16 * 2**20
# A sample this far from the estimate is a new speed or an accident, and the next message tells which.
_SURPRISE = 2.0
_RECENT = 3
# The wait for a coded message shows the link's speed only if the encoder was well ahead of the link.
_AHEAD, _AHEAD_S = 2.0, 100e-6
# A shorter round trip may be nothing but Python at both ends.
_SHORTEST_TRIP_S = 250e-6
# What is reported for a transfer that nobody had to wait for.
_FASTEST = 2e11
# In bits per second: what shared memory shows while it touches new pages.
_NEARLY_FAST = 3e9
# Shared memory is above this even for the shortest messages that are timed.
_CLEARLY_SLOW = 3e8


class Timing(NamedTuple):
    """A timed transfer. Its seconds are differences on one rank's clock, so clocks need not agree."""

    sent_bytes: int
    waited_s: float  # by the receiver, from the envelope to the last timed piece
    encode_s: float | None = None  # None if it went uncoded
    ratio: float = 1.0
    # While the pieces had not left, the sender was waiting for them, or else outside MPI, where they may stand still.
    present_s: float = 0.0
    absent_s: float = 0.0
    # A short message may arrive in one burst with its envelope. What is left then are two times that are too long: the
    # receiver's whole wait if the sender was late, and the sender's for the report if the receiver was. Not both were.
    whole_wait_s: float = 0.0
    unanswered_s: float = 0.0

    @property
    def link_s(self) -> float:
        trip_s = min(self.whole_wait_s, self.unanswered_s - self.absent_s)
        return max(
            self.waited_s - self.absent_s,
            min(self.waited_s, self.present_s),
            trip_s if trip_s > _SHORTEST_TRIP_S else 0.0,
            8 * self.sent_bytes / _FASTEST,
        )


class Link:
    """To one peer, for messages of one size class: latency and bursts make short ones a poor guide to long ones."""

    def __init__(
        self, ceiling: float, stated: float | None = None, clock: Callable[[], float] = time.monotonic
    ) -> None:
        """Above `ceiling` bits per second it is `fast`, and no codec is tried. A `stated` speed is never timed."""
        self.bit_per_s = stated
        self.fast = stated is not None and stated > ceiling
        self.until_timed = 0 if stated is None else math.inf
        self.time_uncoded = True
        self._ceiling, self._clock = ceiling, clock
        self._interval = TIME_EVERY
        self._timed_at, self._bytes_since = clock(), 0
        self._samples: deque[float] = deque(maxlen=2 * _RECENT)

    def start_from(self, other: "Link | None") -> None:
        """If it is clearly slow for another size, this one need not begin with an uncoded message."""
        if other and other.bit_per_s and other.bit_per_s < min(self._ceiling, _CLEARLY_SLOW):
            self.bit_per_s, self.time_uncoded = other.bit_per_s, False

    def is_due(self, size: int) -> bool:
        """Count a message, and say whether to time it."""
        self.until_timed -= 1
        if self.until_timed <= 0 and self.fast and self._kept_pace():
            self.start_timing()
        self._bytes_since += size
        return self.until_timed <= 0

    def expire(self) -> None:
        if self.until_timed < math.inf:
            self.until_timed = 0

    def start_timing(self) -> None:
        self.until_timed = self._interval
        self._timed_at, self._bytes_since = self._clock(), 0

    def learn(self, timing: Timing) -> None:
        if timing.encode_s is not None and timing.link_s < _AHEAD * timing.encode_s + _AHEAD_S:
            self._plan_probe(timing.ratio)
            return
        sample = 8 * timing.sent_bytes / timing.link_s
        self._samples.append(sample)
        # The median. An accident only ever delays, so of two it is the faster, and a link long fast gets the fastest.
        recent = sorted(list(self._samples)[-_RECENT:])
        self.bit_per_s = recent[-1 if self.fast and self._interval >= TIME_EVERY else len(recent) // 2]
        was_fast, self.fast = self.fast, self.bit_per_s > self._ceiling
        matters = min(sample, self.bit_per_s) <= self._ceiling
        doubted = matters and not 1 / _SURPRISE < sample / self.bit_per_s < _SURPRISE
        self.time_uncoded = self.fast or (doubted and timing.encode_s is None)
        # To a receiver that came late any link seems fast, so trust in that grows step by step.
        if self.fast:
            self._interval = min(4 * self._interval, TIME_EVERY_IF_FAST) if was_fast else 1
        else:
            self._interval = TIME_EVERY
        self.until_timed = 0 if doubted or len(self._samples) == 1 or was_fast != self.fast else self._interval

    def _plan_probe(self, ratio: float) -> None:
        """It costs as much as `ratio` coded messages. It goes at once if this may be shared memory on a busy node."""
        self.time_uncoded = True
        suspect = max(self._samples, default=0) > (_NEARLY_FAST if len(self._samples) == 1 else self._ceiling)
        self.until_timed = 0 if suspect else min(max(round(TIME_EVERY * ratio / 2), TIME_EVERY), TIME_EVERY_IF_FAST)

    def _kept_pace(self) -> bool:
        """A program that sends so much, which is the one that timing would slow, shows the link to be fast anyway."""
        seconds = self._clock() - self._timed_at
        return self._bytes_since >= _SURELY_DELIVERED_BYTES and 8 * self._bytes_since > self._ceiling * seconds
