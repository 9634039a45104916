"""Where do the joules go, and at what rhythm?"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from hpcsift.core.compute import memory
from hpcsift.core.compute import workers as pool
from hpcsift.core.compute.workers import Workers
from hpcsift.core.errors import InputError, Notice, UsageError, check_range, suggestion
from hpcsift.core.result import Provenance
from hpcsift.core.tables.columns import key_of, split_title
from hpcsift.core.units import Quantity, parse_duration, parse_frequency
from hpcsift.core.words import listing, si
from hpcsift.power import frames, wording
from hpcsift.power.energy.cleaning import adding_up
from hpcsift.power.measurements import Channel, Trace
from hpcsift.power.reading import read
from hpcsift.power.result import ChannelResult, PowerResult
from hpcsift.power.rhythm.channel import Settings, study, totals
from hpcsift.power.rhythm.decomposition import MAX_MEMBERS, MAX_SAMPLES, SAMPLE_BYTES, check_sifting

MOST_ANALYSED = 16


def analyze(
    source: Any,
    *,
    channels: Sequence[str] = (),
    start: Quantity | None = None,
    end: Quantity | None = None,
    whole: bool = False,
    interval: Quantity | None = None,
    sifts: int | None = None,
    sd: float | None = None,
    members: int | None = None,
    drop_modes: str | Sequence[int] = (),
    time_bin: Quantity | None = None,
    frequency_bin: Quantity | None = None,
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    decimal: str | None = None,
    dates: str | None = None,
    workers: Workers = None,
    seed: int = 0,
) -> PowerResult:
    """The energy, phases and rhythm of a run, given as for `read`. The keywords are the flags of `hpcsift power`."""
    channels = [channels] if isinstance(channels, str) else channels
    if sifts is not None and sd is not None:
        raise UsageError("give --sifts or --sd, not both.")
    check_range("--members", 1 if members is None else members, 1, MAX_MEMBERS)
    settings = Settings(
        start=parse_duration(start or 0, "--start"),
        end=math.inf if end is None else parse_duration(end, "--end"),
        whole=whole,
        sifts=10 if sifts is None else sifts,
        sd=sd,
        members=members,
        dropped=_numbers(drop_modes),
        time_bin=None if time_bin is None else parse_duration(time_bin, "--time-bin"),
        frequency_bin=None if frequency_bin is None else parse_frequency(frequency_bin, "--frequency-bin"),
        seed=seed,
        workers=workers,
    )
    check_sifting(settings.sifts, sd)
    if settings.start >= settings.end:
        raise UsageError("--start must come before --end.")
    reading: dict[str, Any] = {"channels": channels, "interval": interval, "format": format, "columns": columns}
    reading |= {"units": units, "decimal": decimal, "dates": dates}
    trace = read(source, **reading)
    if len(trace.stretches) > 1 and start is None and end is None:
        raise InputError(f"holds {len(trace.stretches):,} runs. Give it to `hpcsift power compare`.", trace.origin)
    chosen, notices = _chosen(trace, channels, settings)
    # An ensemble keeps the workers busy by itself.
    one = partial(study, settings=settings if members else replace(settings, workers=1))
    each = SAMPLE_BYTES * min(MAX_SAMPLES, max(len(channel.times) for channel in chosen))
    studied = pool.map(one, chosen, 1 if members else memory.fitting(workers, each), "Decomposing")
    by_name = {one.channel.name: one.channel for one in studied}
    results = tuple(by_name.get(channel.name) or totals(channel, settings) for channel in trace.channels)
    energy = sum(one.energy_j for one in results if one.in_total)
    duration = min(settings.end, trace.duration_s) - settings.start
    shares = _shares(trace, results, energy)
    options = {"start": start, "end": end, "whole": whole, "sifts": sifts, "sd": sd, "members": members}
    options |= {
        "drop_modes": ",".join(map(str, settings.dropped)) or None,
        "time_bin": time_bin,
        "frequency_bin": frequency_bin,
    }
    decomposed = [one for one in results if one.decomposed]
    return PowerResult(
        verdict="bands" if any(one.bands for one in decomposed) else "no_bands" if decomposed else "inconclusive",
        summary=wording.summary(results, shares, energy, duration, trace),
        advice=tuple(wording.advice(results, shares)),
        warnings=(
            *trace.notices,
            *notices,
            *(n for one in studied for n in one.notices),
            *wording.notices(results, trace),
        ),
        provenance=Provenance.of([trace.origin], seed, **options, **reading),
        total_energy_j=energy,
        duration_s=duration,
        hosts=len({channel.host for channel in trace.channels}),
        job_hosts=trace.job_hosts,
        channels=results,
        **frames.joined([one.tables for one in studied]),
    )


def _numbers(modes: str | Sequence[int]) -> list[int]:
    words = modes.replace(",", " ").split() if isinstance(modes, str) else [str(mode) for mode in modes]
    if not all(word.isdecimal() and int(word) > 0 for word in words):
        raise UsageError(f"--drop-modes cannot be {modes!r}. Write it like 1,2; the fastest mode is 1.")
    return [int(word) for word in words]


def _parts(trace: Trace) -> list[Channel]:
    """The channels that add up inside a board's total, or else those of the total."""
    total = [one for one in trace.channels if one.counted]
    inside = adding_up([one for one in trace.channels if one.part != "board"])
    return inside if inside and total[0].part == "board" else total


def _shares(trace: Trace, results: Sequence[ChannelResult], total: float) -> dict[str, float]:
    energies = {one.name: one.energy_j for one in results}
    shares: dict[str, float] = {}
    for channel in _parts(trace) if total > 0 else ():
        shares[channel.part] = shares.get(channel.part, 0) + energies[channel.name] / total
    return {part: round(share, 9) for part, share in sorted(shares.items(), key=lambda item: -item[1])}


def _chosen(trace: Trace, names: Sequence[str], settings: Settings) -> tuple[list[Channel], list[Notice]]:
    usual = [one for one in trace.channels if one.counted] + [
        one for one in _parts(trace) if one.part in ("cpu", "gpu")
    ]
    wanted = {one.name: one for name in names for one in _called(trace, name)} or {one.name: one for one in usual}
    chosen = [one for one in wanted.values() if settings.window(one)[0] < settings.window(one)[1]]
    if not chosen:
        raise InputError(
            f"no reading lies between --start and --end. The run lasts {si(trace.duration_s, 's')}.", trace.origin
        )
    if names or len(chosen) <= MOST_ANALYSED:
        return chosen, []
    message = (
        f"of {len(chosen):,} channels the {MOST_ANALYSED} with the most energy were analysed. Choose with --channel."
    )
    return sorted(chosen, key=lambda one: -one.joules[-1])[:MOST_ANALYSED], [Notice("many_channels", message)]


def _called(trace: Trace, name: str) -> list[Channel]:
    """By its whole name, with or without a unit, or else all that have it between colons."""
    keys = {key_of(name), key_of(split_title(name)[0])}
    found = [one for one in trace.channels if key_of(one.name) in keys]
    found = found or [one for one in trace.channels if keys & set(map(key_of, one.name.split(":")))]
    if not found:
        known = [one.name for one in trace.channels]
        raise InputError(
            f"no channel is called {name!r} (found: {listing(known, 12)}).{suggestion(name, known)}", trace.origin
        )
    return found
