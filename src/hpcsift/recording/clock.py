"""One clock for all parts of a host's recording."""

import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Clock:
    """It tells the time of day, which hosts share, but runs steadily: setting the date does not move it.

    Processes of one host that have the same `offset_s` read the same clock.
    """

    offset_s: float  # from the host's monotonic clock to seconds since 1970

    @classmethod
    def started(cls) -> "Clock":
        return cls(time.time() - time.monotonic())

    def now(self) -> float:
        return self.offset_s + time.monotonic()
