"""What was measured: times, or a rate.

The methods know only times, so a rate is ranked by the time of one unit of its work: 48 ns/day by 1,800 s for one ns.
The mean of those times gives the harmonic mean of the rates, which is the rate of a long run. People see the rate.
"""

import re
from dataclasses import dataclass
from typing import TypeVar

from hpcsift.core.arrays import Floats
from hpcsift.core.units import seconds_per
from hpcsift.core.words import percent, si, signed, significant

Values = TypeVar("Values", float, Floats)

# As in GFLOPS, MLUPS, Gbps and kHz, which have their second within the word.
_PER_SECOND = re.compile(r"(\w*(?:flop|[gtmk]op|iop|lup|up|tep))s|(\w+)ps|\w?hz", re.IGNORECASE)


@dataclass(frozen=True)
class Measure:
    """Times, unless there is a `rate_unit`. That is empty for a score that has no unit."""

    rate_unit: str | None = None

    @property
    def is_rate(self) -> bool:
        return self.rate_unit is not None

    @property
    def noun(self) -> str:
        return "rate" if self.is_rate else "time"

    @property
    def verb(self) -> str:
        """As in `takes 3 s` and `reaches 48 ns/day`."""
        return "reaches" if self.is_rate else "takes"

    @property
    def work(self) -> str | None:
        """What one time is the time of: `run`, or `ns` for ns/day. None for a score that is not per unit of time."""
        if self.rate_unit is None:
            return "run"
        amount, _, period = self.rate_unit.rpartition("/")
        if seconds_per(period) is not None:
            return amount if amount not in ("", "1") else "unit of work"
        if found := _PER_SECOND.fullmatch(self.rate_unit):
            return found[1] or "unit of work"
        return None

    def shown(self, seconds: Values) -> Values:
        """The number that people see. The same division turns a rate into its seconds."""
        if self.rate_unit is None:
            return seconds
        period_s = seconds_per(self.rate_unit.rpartition("/")[2]) or 1.0
        return period_s / seconds

    def rate(self, seconds: float | None) -> float | None:
        """None for times, and for an interval's end of 0 s, which bounds no rate."""
        return self.shown(seconds) if self.is_rate and seconds else None

    def text(self, seconds: float) -> str:
        if self.rate_unit is None:
            return si(seconds, "s")
        return f"{significant(self.shown(seconds))} {self.rate_unit}".rstrip()

    def gap(self, ratio: float) -> str:
        """For a table: how far behind a candidate is that takes `ratio` times as long as the best."""
        if self.is_rate:
            return signed(1 / ratio - 1)
        return f"{significant(ratio)}x" if ratio >= 2 else signed(ratio - 1)

    def behind(self, ratio: float) -> str:
        """What a candidate does that takes `ratio` times as long as another."""
        if self.is_rate:
            return f"reaches {percent(1 - 1 / ratio)} less"
        if ratio >= 2:
            return f"takes {significant(ratio, 2)} times as long"
        return f"takes {percent(ratio - 1)} longer"
