"""The options of the decomposition, checked and in seconds and hertz."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from hpcsift.core.compute.workers import Workers
from hpcsift.core.errors import UsageError, check_range
from hpcsift.core.units import Quantity, parse_duration, parse_frequency
from hpcsift.power.measurements import Channel
from hpcsift.power.rhythm.decomposition import MAX_MEMBERS, check_sifting

# Ten sifts make the decomposition a dyadic filter bank (Wu and Huang 2009).
_USUAL_SIFTS = 10


@dataclass(frozen=True)
class Settings:
    start: float = 0.0
    end: float = math.inf
    whole: bool = False
    sifts: int = _USUAL_SIFTS
    sd: float | None = None
    members: int | None = None
    dropped_modes: Sequence[int] = ()
    time_bin: float | None = None
    frequency_bin: float | None = None
    seed: int = 0
    workers: Workers = None

    @classmethod
    def of(
        cls,
        start: Quantity | None,
        end: Quantity | None,
        whole: bool,
        sifts: int | None,
        sd: float | None,
        members: int | None,
        drop_modes: str | Sequence[int],
        time_bin: Quantity | None,
        frequency_bin: Quantity | None,
        seed: int,
        workers: Workers,
    ) -> "Settings":
        """From the options as a user gives them."""
        if sifts is not None and sd is not None:
            raise UsageError("give --sifts or --sd, not both.")
        if members is not None:
            check_range("--members", members, 1, MAX_MEMBERS)
        settings = cls(
            start=parse_duration(start or 0, "--start"),
            end=math.inf if end is None else parse_duration(end, "--end"),
            whole=whole,
            sifts=_USUAL_SIFTS if sifts is None else sifts,
            sd=sd,
            members=members,
            dropped_modes=_mode_numbers(drop_modes),
            time_bin=None if time_bin is None else parse_duration(time_bin, "--time-bin"),
            frequency_bin=None if frequency_bin is None else parse_frequency(frequency_bin, "--frequency-bin"),
            seed=seed,
            workers=workers,
        )
        check_sifting(settings.sifts, sd)
        if settings.start >= settings.end:
            raise UsageError("--start must come before --end.")
        return settings

    def window(self, channel: Channel) -> tuple[float, float]:
        """The start and end of the channel's readings that count. If there are none, the end does not come later."""
        start = max(self.start, float(channel.times[0]))
        end = min(self.end, float(channel.times[-1]))
        return start, end


def _mode_numbers(modes: str | Sequence[int]) -> list[int]:
    words = modes.replace(",", " ").split() if isinstance(modes, str) else [str(mode) for mode in modes]
    if not all(word.isdecimal() and int(word) > 0 for word in words):
        raise UsageError(f"--drop-modes cannot be {modes!r}. Write it like 1,2; the fastest mode is 1.")
    return [int(word) for word in words]
