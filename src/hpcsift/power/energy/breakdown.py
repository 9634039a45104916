"""The total energy of a run, its peak power, and each device's share of it."""

from collections.abc import Iterable
from dataclasses import dataclass

from hpcsift.power.energy.peak_power import Peak, find_peak, summed
from hpcsift.power.measurements import Channel, Trace

# The kinds of device, with their names in a sentence. Whatever else the total holds is "other".
PART_NAMES = {"gpu": "GPU", "cpu": "CPU", "memory": "memory", "other": "other"}
# A smaller share of the total is left over only by rounding.
_LEAST_OTHER_SHARE = 1e-6


@dataclass(frozen=True)
class Breakdown:
    start_s: float
    end_s: float
    is_window: bool  # --start or --end leaves out some of the run
    total: Channel
    energy_j: float
    peak: Peak | None
    device_energy_j: dict[str, float]  # by channel, the largest first
    part_energy_j: dict[str, float]  # by kind of device

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s

    @property
    def mean_w(self) -> float:
        return self.energy_j / self.duration_s


def break_down(trace: Trace, start: float, end: float) -> Breakdown:
    end = min(end, trace.duration_s)
    counted = [channel for channel in trace.channels if channel.counted]
    energy_j = sum(channel.energy(start, end) for channel in counted)
    total = summed(counted)
    devices = [(channel, channel.energy(start, end)) for channel in part_channels(trace)]
    devices.sort(key=lambda device: -device[1])
    return Breakdown(
        start_s=start,
        end_s=end,
        is_window=start > 0 or end < trace.duration_s,
        total=total,
        energy_j=energy_j,
        peak=find_peak(total, start, end),
        device_energy_j={channel.name: joules for channel, joules in devices},
        part_energy_j=by_part(devices, energy_j),
    )


def by_part(devices: Iterable[tuple[Channel, float]], total_j: float) -> dict[str, float]:
    """The devices' joules, summed by kind. The largest comes first, and the rest of the total last, as "other"."""
    known: dict[str, float] = {}
    for channel, joules in devices:
        if channel.part in ("gpu", "cpu", "memory"):
            known[channel.part] = known.get(channel.part, 0) + joules
    parts = dict(sorted(known.items(), key=lambda item: -item[1]))
    other_j = total_j - sum(known.values())
    if other_j > _LEAST_OTHER_SHARE * total_j:
        parts["other"] = other_j
    return parts


def part_channels(trace: Trace) -> list[Channel]:
    """The channels that add up inside a board's total, or else those of the total."""
    counted = [channel for channel in trace.channels if channel.counted]
    hosts_with_a_board = {channel.host for channel in counted if channel.part == "board"}
    parts = [channel for channel in trace.channels if channel.part != "board" and not channel.is_inner]
    added = [channel for channel in parts if channel.counted or channel.host in hosts_with_a_board]
    return added or counted
