"""The answer in sentences."""

import math
from collections.abc import Iterator, Mapping, Sequence

from hpcsift.core.words import listing, percent, si
from hpcsift.power.energy.breakdown import PART_NAMES, Breakdown
from hpcsift.power.energy.faults.gaps import interpolated_joules
from hpcsift.power.energy.faults.notices import LARGE_SHARE
from hpcsift.power.measurements import Trace
from hpcsift.power.readers.log import Stretch
from hpcsift.power.result import ChannelResult
from hpcsift.power.rhythm import sentences as rhythm
from hpcsift.power.tariff import Tariff, kilowatt_hours, mass

# A smaller share of the energy outside computing, or outside the recorded command, is not worth a sentence.
_NOTABLE_SHARE = 0.05


def summary(channels: Sequence[ChannelResult], breakdown: Breakdown, trace: Trace, tariff: Tariff) -> str:
    sentences = [_energy(breakdown, trace)]
    interpolated_j = interpolated_joules(trace.channels, breakdown.start_s, breakdown.end_s)
    if interpolated_j > LARGE_SHARE * breakdown.energy_j:
        sentences.append(
            f"Of that energy, {si(interpolated_j, 'J')} is interpolated across gaps and was never measured."
        )
    sentences += _split(breakdown)
    sentences += _bill(breakdown.energy_j, tariff)
    if strongest := rhythm.strongest_band(channels):
        sentences.append(rhythm.finding(*strongest))
    return " ".join(sentences)


def advice(channels: Sequence[ChannelResult], breakdown: Breakdown, trace: Trace) -> Iterator[str]:
    analysed = _analysed(channels)
    yield from _outside_computing(analysed[0], _command(trace))
    yield from _largest_part(breakdown)
    yield from rhythm.advice(analysed)


def notes(channels: Sequence[ChannelResult], breakdown: Breakdown, trace: Trace, tariff: Tariff) -> Iterator[str]:
    yield from _what_the_total_is(trace)
    yield from _what_the_peak_is(channels, breakdown)
    yield from _idle_padding(breakdown, trace)
    yield from what_the_bill_covers(tariff)
    yield from rhythm.notes(_analysed(channels))


def _span(start: float, end: float) -> str:
    """`5 s to 6 s`, with enough digits to tell the two apart."""
    digits = 3 + int(math.log10(end / (end - start)))
    return f"{si(start, 's', digits)} to {si(end, 's', digits)}"


def shares(part_energy_j: Mapping[str, float], total_j: float) -> str:
    """`GPU 68%, CPU 20%, other 12%`."""
    return ", ".join(f"{PART_NAMES[part]} {percent(joules / total_j)}" for part, joules in part_energy_j.items())


def what_the_bill_covers(tariff: Tariff) -> Iterator[str]:
    if tariff != Tariff():
        yield "Cooling and the site's other overhead (PUE) are not included."


def _analysed(channels: Sequence[ChannelResult]) -> list[ChannelResult]:
    return sorted((channel for channel in channels if channel.analysed), key=lambda channel: -channel.energy_j)


def _energy(breakdown: Breakdown, trace: Trace) -> str:
    energy = f"{si(breakdown.energy_j, 'J')} ({kilowatt_hours(breakdown.energy_j)})"
    power = f"at a mean of {si(breakdown.mean_w, 'W')}"
    if breakdown.peak:
        power += f" and a peak of {si(breakdown.peak.watts, 'W')}"
    if breakdown.is_window:
        return f"From {_span(breakdown.start_s, breakdown.end_s)}, the run used {energy}{_nodes(trace)}, {power}."
    return f"The run used {energy} in {si(breakdown.duration_s, 's')}{_nodes(trace)}, {power}."


def _nodes(trace: Trace) -> str:
    measured = len({channel.host for channel in trace.channels})
    if trace.job_hosts is not None and trace.job_hosts > 1:
        return f" on {measured:,} of the job's {trace.job_hosts:,} nodes"
    if measured > 1:
        return f" on {measured:,} nodes"
    return ""


def _bill(joules: float, tariff: Tariff) -> Iterator[str]:
    """The rates are repeated, so that a misread one shows."""
    clauses = []
    if (cost := tariff.cost(joules)) is not None:
        clauses.append(f"costs {tariff.money(cost)} at {tariff.money(tariff.price_per_kwh or 0)}/kWh")
    if (grams := tariff.co2_g(joules)) is not None:
        clauses.append(f"emits {mass(grams)} of CO2 at {mass(tariff.co2_g_per_kwh or 0)}/kWh")
    if clauses:
        yield f"The energy {', and '.join(clauses)}."


def _split(breakdown: Breakdown) -> Iterator[str]:
    """By kind of device, or where all are of one kind, by device."""
    if not breakdown.energy_j:
        return
    if len(breakdown.part_energy_j) > 1:
        yield f"Energy by device: {shares(breakdown.part_energy_j, breakdown.energy_j)}."
        return
    devices = [(name, percent(joules / breakdown.energy_j)) for name, joules in breakdown.device_energy_j.items()]
    if len(devices) == 1:
        return
    largest, largest_share = devices[0]
    smallest, smallest_share = devices[-1]
    if largest_share == smallest_share:
        yield f"Each of the {len(devices):,} devices took {largest_share} of the energy."
    elif len(devices) == 2:
        yield f"Energy by device: {largest} {largest_share}, {smallest} {smallest_share}."
    else:
        yield (
            f"Of the {len(devices):,} devices, {largest} took the most energy ({largest_share}) and {smallest} the "
            f"least ({smallest_share})."
        )


def _command(trace: Trace) -> Stretch | None:
    """When the command of a recording ran. Before and after it, the recorder idles on purpose."""
    return trace.stretches[0] if len(trace.stretches) == 1 else None


def _outside_computing(channel: ChannelResult, command: Stretch | None) -> Iterator[str]:
    first, last = (command.start, command.end) if command else (0, math.inf)
    pauses = []
    for phase in channel.phases:
        start = max(phase.start_s, first)
        end = min(phase.end_s, last)
        if phase.label != "compute" and start < end:
            pauses.append((phase.mean_w * (end - start), phase.label, start, end))
    energy = sum(joules for joules, *_ in pauses)
    if energy > _NOTABLE_SHARE * channel.energy_j:
        _, label, start, end = max(pauses)
        yield (
            f"Look at the {label} phase from {_span(start, end)}. In all, {channel.name} spends "
            f"{percent(energy / channel.energy_j)} of its energy outside computing."
        )


def _largest_part(breakdown: Breakdown) -> Iterator[str]:
    parts = breakdown.part_energy_j
    for part in ("gpu", "cpu"):
        if len(parts) > 1 and parts.get(part, 0) > breakdown.energy_j / 2:
            yield (
                f"Try a lower clock or a power cap on the {PART_NAMES[part]}, which takes most of the energy. "
                "Then give both runs to `hpcsift power compare`."
            )


def _what_the_total_is(trace: Trace) -> Iterator[str]:
    counted = [channel for channel in trace.channels if channel.counted]
    names = listing([channel.name for channel in counted], 5)
    text = f"The total is the sum of {names}" if len(counted) > 1 else f"The total comes from {names}"
    if len(counted) < len(trace.channels):
        text += ", without the other channels"
    if all(channel.part in ("gpu", "cpu", "memory") for channel in counted):
        yield f"{text}. It does not cover the whole node."
    elif len(trace.channels) > 1:
        yield f"{text}."


def _idle_padding(breakdown: Breakdown, trace: Trace) -> Iterator[str]:
    command = _command(trace)
    if command is None or breakdown.is_window or command.end <= command.start:
        return
    joules = breakdown.total.energy(command.start, command.end)
    if joules < (1 - _NOTABLE_SHARE) * breakdown.energy_j:
        yield (
            f"The command itself ran from {_span(max(0, command.start), command.end)}, and used {si(joules, 'J')}. "
            "The rest is the recorder's idle time before and after it."
        )


def _what_the_peak_is(channels: Sequence[ChannelResult], breakdown: Breakdown) -> Iterator[str]:
    if breakdown.peak is None:
        return
    text = f"The peak is the highest mean over {si(breakdown.peak.window_s, 's', 2)}"
    if sum(channel.in_total for channel in channels) > 1:
        text += " of that sum, with the channels interpolated to the same times"
    yield f"{text}. Shorter spikes can be higher, and a sensor that averages hides them."
