"""The present speed of the link to a peer, from real transfers that are timed now and then."""

import math
import time
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

# A timed message costs three short ones more, so only one in this many is timed.
TIME_EVERY = 16
# Where all messages go raw it also costs a copy, so there it is rarer.
TIME_EVERY_IF_FAST = 61
# This is more than the buffers on the way can hold, so a sender that got rid of it has seen it delivered.
_SURELY_DELIVERED_BYTES = 16 * 2**20
# A sample that is off from the estimate by this factor is a new speed or an accident, and the next message tells which.
_OUTLIER_FACTOR = 2.0
# The estimate is the median of this many samples, the fewest that outvote one accident.
_RECENT_SAMPLES = 3
# The wait for a coded message shows the link's speed only if it is this many times the encoder's time,
_LINK_PER_ENCODER = 2.0
# and longer than that by what Python may add.
_MARGIN_S = 100e-6
# A shorter round trip may be nothing but Python at both ends.
_SHORTEST_TRIP_S = 250e-6
# The speed that is reported for a transfer that nobody had to wait for.
_FASTEST_BIT_PER_S = 2e11
# Shared memory is as slow as this while it touches new pages.
_NEARLY_FAST_BIT_PER_S = 3e9
# Shared memory is faster than this even for the shortest messages that are timed.
_CLEARLY_SLOW_BIT_PER_S = 3e8


class Timing(NamedTuple):
    """A timed transfer. Its seconds are differences on one rank's clock, so clocks need not agree."""

    sent_bytes: int
    # The receiver's wait from the envelope to the last timed piece.
    waited_s: float
    # The encoder's time, or None if the pieces went uncoded.
    encode_s: float | None = None
    ratio: float = 1.0
    # Until the pieces had left, the sender spent so long waiting for messages,
    present_s: float = 0.0
    # and so long outside MPI, where they may stand still.
    absent_s: float = 0.0
    # The receiver's wait including that for the envelope.
    whole_wait_s: float = 0.0
    # The sender's wait for the report.
    unanswered_s: float = 0.0

    @property
    def link_s(self) -> float:
        """The time that the link needed: the longest of the estimates, each of which may miss a part of it."""
        without_absence_s = self.waited_s - self.absent_s
        both_waiting_s = min(self.waited_s, self.present_s)
        # A short message may arrive in one burst with its envelope. That leaves two upper bounds on the transfer time:
        # the receiver's whole wait, and the sender's wait for the report. A late peer inflates only one of them.
        trip_s = min(self.whole_wait_s, self.unanswered_s - self.absent_s)
        if trip_s <= _SHORTEST_TRIP_S:
            trip_s = 0.0
        return max(without_absence_s, both_waiting_s, trip_s, 8 * self.sent_bytes / _FASTEST_BIT_PER_S)


class Link:
    """To one peer, for messages of one size class: latency and bursts make short ones a poor guide to long ones."""

    def __init__(
        self, ceiling: float, stated: float | None = None, clock: Callable[[], float] = time.monotonic
    ) -> None:
        """Above `ceiling` bits per second it is `fast`, and no codec is tried. A `stated` speed is never timed."""
        self.bit_per_s = stated
        self.fast = stated is not None and stated > ceiling
        # So many messages remain until one is timed, and that one starts uncoded if `time_uncoded`.
        self.until_timed = 0 if stated is None else math.inf
        self.time_uncoded = True
        self._ceiling = ceiling
        self._clock = clock
        self._interval = TIME_EVERY
        self._timed_at = clock()
        self._bytes_since_timed = 0
        self._samples: deque[float] = deque(maxlen=2 * _RECENT_SAMPLES)

    def start_from(self, other: "Link | None") -> None:
        """If the link is clearly slow for another size, this one need not begin with an uncoded message."""
        if other and other.bit_per_s and other.bit_per_s < min(self._ceiling, _CLEARLY_SLOW_BIT_PER_S):
            self.bit_per_s = other.bit_per_s
            self.time_uncoded = False

    def is_due(self, size: int) -> bool:
        """Count a message, and say whether to time it."""
        self.until_timed -= 1
        if self.until_timed <= 0 and self.fast and self._traffic_shows_it_fast():
            self.start_timing()
        self._bytes_since_timed += size
        return self.until_timed <= 0

    def expire(self) -> None:
        """Have the next message timed, unless the speed was stated."""
        if self.until_timed < math.inf:
            self.until_timed = 0

    def start_timing(self) -> None:
        self.until_timed = self._interval
        self._timed_at = self._clock()
        self._bytes_since_timed = 0

    def learn(self, timing: Timing) -> None:
        """Update the speed from a timed transfer, and decide when and how to time the next."""
        link_s = timing.link_s
        was_coded = timing.encode_s is not None
        if timing.encode_s is not None and link_s < _LINK_PER_ENCODER * timing.encode_s + _MARGIN_S:
            self._plan_probe(timing.ratio)
            return

        sample = 8 * timing.sent_bytes / link_s
        self._samples.append(sample)
        estimate = self._estimate()
        was_fast = self.fast
        self.bit_per_s = estimate
        self.fast = estimate > self._ceiling

        # An outlier does not matter if it lies above the ceiling together with the estimate.
        is_outlier = not 1 / _OUTLIER_FACTOR < sample / estimate < _OUTLIER_FACTOR
        in_doubt = is_outlier and min(sample, estimate) <= self._ceiling
        self.time_uncoded = self.fast or (in_doubt and not was_coded)

        # To a receiver that came late any link seems fast, so trust in that grows step by step.
        if not self.fast:
            self._interval = TIME_EVERY
        elif was_fast:
            self._interval = min(4 * self._interval, TIME_EVERY_IF_FAST)
        else:
            self._interval = 1
        if in_doubt or len(self._samples) == 1 or was_fast != self.fast:
            self.until_timed = 0
        else:
            self.until_timed = self._interval

    def _estimate(self) -> float:
        """The median of the recent samples.

        An accident only ever delays. So of two samples it is the faster, and a link that has long been fast gets the
        fastest.
        """
        recent = sorted(list(self._samples)[-_RECENT_SAMPLES:])
        if self.fast and self._interval >= TIME_EVERY:
            return recent[-1]
        return recent[len(recent) // 2]

    def _plan_probe(self, ratio: float) -> None:
        """The encoder set the pace, so only an uncoded message can show the link's speed."""
        self.time_uncoded = True
        suspicious_speed = _NEARLY_FAST_BIT_PER_S if len(self._samples) == 1 else self._ceiling
        if max(self._samples, default=0) > suspicious_speed:
            self.until_timed = 0  # this may be shared memory on a busy node
            return
        # A probe costs as much as `ratio` coded messages, so it is rarer where they shrink more.
        interval = round(TIME_EVERY * ratio / 2)
        self.until_timed = min(max(interval, TIME_EVERY), TIME_EVERY_IF_FAST)

    def _traffic_shows_it_fast(self) -> bool:
        """A program that sends so much, which is the one that timing would slow, shows the link to be fast anyway."""
        seconds = self._clock() - self._timed_at
        sent_bytes = self._bytes_since_timed
        return sent_bytes >= _SURELY_DELIVERED_BYTES and 8 * sent_bytes > self._ceiling * seconds
