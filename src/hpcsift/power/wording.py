"""The answer in sentences."""

from collections.abc import Iterator, Sequence

from hpcsift.core.errors import Notice
from hpcsift.core.words import listing, percent, si, significant
from hpcsift.power.measurements import Trace
from hpcsift.power.result import Band, ChannelResult

_PARTS = {"gpu": "GPU", "cpu": "CPU", "memory": "memory"}
# Of a channel's energy: less outside computing is not worth a sentence.
_NOTABLE = 0.05


def hertz(value: float) -> str:
    return f"{significant(value)} Hz"


def summary(
    channels: Sequence[ChannelResult], shares: dict[str, float], energy: float, duration: float, trace: Trace
) -> str:
    hosts = len({one.host for one in trace.channels})
    nodes = f" on {hosts:,} of the job's {trace.job_hosts:,} nodes" if (trace.job_hosts or 1) > 1 else ""
    nodes = nodes or f" on {hosts:,} nodes" * (hosts > 1)
    text = f"The run used {si(energy, 'J')} in {si(duration, 's')}{nodes}, {si(energy / duration, 'W')} on average"
    named = [f"{_PARTS[part]} {percent(share)}" for part, share in shares.items() if part in _PARTS and share < 1]
    return f"{text}{': ' * bool(named)}{', '.join(named)}. {_rhythm([one for one in channels if one.analysed])}"


def strongest(channels: Sequence[ChannelResult]) -> tuple[ChannelResult, Band] | None:
    return max(
        ((one, band) for one in channels for band in one.bands), key=lambda pair: pair[1].amplitude_w, default=None
    )


def _rhythm(channels: Sequence[ChannelResult]) -> str:
    if best := strongest(channels):
        channel, band = best
        overtones = [
            one for one in channel.bands if any(one.low_hz <= k * band.peak_hz <= one.high_hz for k in range(2, 9))
        ]
        others = [hertz(one.peak_hz) for one in channel.bands if one is not band and one not in overtones]
        return (
            f"{channel.name} swings by \N{PLUS-MINUS SIGN}{si(band.amplitude_w, 'W', 2)} every "
            f"{si(1 / band.peak_hz, 's')} ({hertz(band.peak_hz)}{', with overtones' * bool(overtones)})"
            + (f", and less at {listing(others, 4)}." if others else ".")
        )
    if spans := [(one.decomposed.min_frequency_hz, one.max_frequency_hz) for one in channels if one.decomposed]:
        low, high = min(low for low, _ in spans), max(high for _, high in spans)
        return f"No rhythm between {significant(low, 2)} and {significant(high, 2)} Hz persists beyond the noise."
    return f"{channels[0].name} was not decomposed: {channels[0].reason}."


def advice(channels: Sequence[ChannelResult], shares: dict[str, float]) -> Iterator[str]:
    analysed = [one for one in channels if one.analysed]
    main = max(analysed, key=lambda one: one.energy_j)
    outside = [phase for phase in main.phases if phase.label != "compute"]
    if (energy := sum(phase.energy_j for phase in outside)) > _NOTABLE * main.energy_j:
        longest = max(outside, key=lambda phase: phase.energy_j)
        yield (
            f"{percent(energy / main.energy_j)} of the energy of {main.name} is spent outside computing. Look first at "
            f"the {longest.label} phase from {si(longest.start_s, 's')} to {si(longest.end_s, 's')}."
        )
    if best := strongest(analysed):
        yield f"Look for what repeats every {si(1 / best[1].peak_hz, 's')}: a time step, an exchange or a write."
    leader = max(shares, key=shares.__getitem__, default=None)
    if leader in ("gpu", "cpu") and 0.5 <= shares[leader] < 1:
        yield f"The {_PARTS[leader]} takes the most, so try a lower clock or a power cap there first."
    total = [one.name for one in channels if one.in_total]
    if len(channels) > 1:
        yield f"The total is {listing(total, 5)}" + (
            ", so that no joule counts twice." if len(total) < len(channels) else "."
        )


def notices(channels: Sequence[ChannelResult], trace: Trace) -> Iterator[Notice]:
    analysed = [one for one in channels if one.analysed]
    if slow := [one for one in analysed if one.update_s > one.poll_s]:
        one = slow[0]
        yield Notice(
            "slow_sensor",
            f"{listing([one.name for one in slow], 3)} changes every {si(one.update_s, 's', 2)} but was polled every "
            f"{si(one.poll_s, 's', 2)}, so nothing above {significant(one.max_frequency_hz, 2)} Hz can be seen, and a "
            "faster rhythm may show as a slow one.",
        )
    if any(one.decomposed for one in analysed):
        yield from (
            Notice("not_decomposed", f"{one.name} was not decomposed: {one.reason}.") for one in analysed if one.reason
        )
    boards = [one.name for one in trace.channels if one.part == "board"]
    if boards and not any(one.counted for one in trace.channels if one.part == "board"):
        yield Notice(
            "board_too_low", f"{boards[0]} reads less than the parts that it should hold, so those were summed."
        )
