"""The report of `power`."""

from collections.abc import Iterator, Sequence
from functools import partial

from hpcsift.core.words import listing, percent, plural, shorten, si, significant
from hpcsift.power.result import ChannelResult, PowerResult
from hpcsift.power.rhythm.sentences import hertz, is_too_short, strongest_band
from hpcsift.power.tariff import kilowatt_hours
from hpcsift.power.wording import shares
from hpcsift.report.model import Cell, Listing, Number, Plot, Report

# Each channel needs a panel of its own, and more do not fit a screen.
_MOST_PANELS = 4
# The time of a peak that is closer to the mean is chance.
_CLEAR_PEAK_RATIO = 1.05
# A smaller share of the amplitude is not missed in the histogram.
_NOTABLE_LOST_SHARE = 0.01
METHOD = (
    "Energy is integrated from the raw readings, and where sensors overlap only one counts. Peak power is the highest "
    "mean over a second, or over the slowest sensor's period if that is longer. Phases lie between change points of "
    "the mean power. The part from the first to the last computing is split into oscillations, called modes, by "
    "empirical mode decomposition, and the Hilbert transform gives each one's amplitude and frequency over time. A "
    "rhythm is reported if a third of an octave stands above its neighbours for three quarters of the run, by more "
    "than simulated noise does, or if the power switches between two levels at regular times. Artefacts of a sensor's "
    "averaging and of polling a counter are ruled out. After Lawson, Sosonkina, Ezer and Shen, Applying EMD/HHT "
    "analysis to power traces."
)


def report(result: PowerResult) -> Report:
    return Report(
        "How much energy did the run use, and where?",
        result.summary,
        result.advice,
        _table(result),
        partial(_plots, result),
        METHOD,
        badge=f"{kilowatt_hours(result.total_energy_j)} used",
        notes=result.notes,
    )


def _table(result: PowerResult) -> Listing:
    """The channels of the total first, and each kind by falling energy."""
    headers = ["channel", "energy", "share", "mean", "peak", "updated", "in total"]
    has_rhythm = any(channel.bands for channel in result.channels)
    if has_rhythm:
        headers.append("rhythm")
    rows = []
    for channel in sorted(result.channels, key=lambda channel: (not channel.in_total, -channel.energy_j)):
        share = channel.energy_j / result.total_energy_j if result.total_energy_j else None
        row: list[Cell] = [
            channel.name,
            Number(si(channel.energy_j, "J", 4), channel.energy_j),
            Number.of(share, percent),
            Number(si(channel.mean_w, "W"), channel.mean_w),
            Number.of(channel.peak_w, partial(si, unit="W")),
            Number(si(channel.update_s, "s", 2), channel.update_s),
            "yes" if channel.in_total else "no",
        ]
        if has_rhythm:
            row.append(_rhythm_cell(channel))
        rows.append(row)
    return Listing("Channels", headers, rows)


def _rhythm_cell(channel: ChannelResult) -> str:
    if strongest := strongest_band([channel]):
        _, band = strongest
        return hertz(band.peak_hz)
    return "none" if channel.decomposed else ""


def _plots(result: PowerResult) -> Iterator[Plot]:
    analysed = [channel for channel in result.channels if channel.analysed]
    analysed.sort(key=lambda channel: -channel.energy_j)
    shown = _strongest_rhythm_first(analysed)[:_MOST_PANELS]
    yield _trace(result, shown)
    if len(result.device_energy_j) > 1 and result.total_energy_j:
        yield _devices(result)

    decomposed = [channel for channel in shown if channel.decomposed]
    if not decomposed:
        return
    rhythmic = [channel for channel in decomposed if channel.bands]
    quiet = [channel for channel in decomposed if not channel.bands]
    yield _histogram(result, rhythmic or quiet)
    yield _spectrum("spectrum", result, rhythmic or quiet)
    yield from _modes(result, decomposed[0])
    if rhythmic and quiet:
        yield _spectrum("other_spectra", result, quiet)


def _strongest_rhythm_first(channels: list[ChannelResult]) -> list[ChannelResult]:
    strongest = strongest_band(channels)
    if strongest is None:
        return channels
    first, _ = strongest
    return [first, *(channel for channel in channels if channel is not first)]


def _trace(result: PowerResult, channels: Sequence[ChannelResult]) -> Plot:
    from hpcsift.power import figures

    mean_w = result.total_energy_j / result.duration_s
    title = f"The power averages {si(mean_w, 'W')}"
    caption = "Power over time. The background shows each channel's phases, which are named by their level of power."
    if result.total_power.height:
        caption += " The top panel is the total."
    if len(channels) < len(result.channels):
        caption += f" Of the {len(result.channels):,} channels, the figure shows {len(channels)}."
    if result.peak_w is not None and result.peak_start_s is not None and result.peak_window_s is not None:
        title += f", and peaks at {si(result.peak_w, 'W')}"
        if result.peak_w > _CLEAR_PEAK_RATIO * mean_w:
            title += f" near {si(result.peak_start_s + result.peak_window_s / 2, 's')}"
        caption += f" The peak is a mean over {si(result.peak_window_s, 's', 2)}, so single readings may be higher."
    series = figures.trace_series(result, channels)
    draw = partial(figures.trace, result=result, channels=channels)
    return Plot("trace", title, caption, draw, 1.1 + 1.5 * len(series.panels), series=series)


def _devices(result: PowerResult) -> Plot:
    from hpcsift.power import figures

    largest = next(iter(result.device_energy_j))
    percents = [percent(joules / result.total_energy_j) for joules in result.device_energy_j.values()]
    if len(result.part_energy_j) > 1:
        title = f"Energy by device: {shares(result.part_energy_j, result.total_energy_j)}"
    elif percents[0] == percents[-1]:
        title = "The devices take equal shares of the energy"
    else:
        title = f"{shorten(largest)} takes the most energy, {percents[0]}"
    bars = figures.device_bars(result)
    draw = partial(figures.devices, bars=bars, total_j=result.total_energy_j)
    return Plot("devices", title, "Each device's energy, and its share of the total.", draw, 0.7 + 0.3 * len(bars))


def _histogram(result: PowerResult, channels: Sequence[ChannelResult]) -> Plot:
    from hpcsift.power import figures

    title = "How strongly the power swings at each frequency"
    caption = "A bright cell is a strong swing at that time and frequency."
    if strongest := strongest_band(channels):
        channel, band = strongest
        title = f"{shorten(channel.name)} keeps a rhythm at {hertz(band.peak_hz)}"
        caption += " Dashes frame each rhythm that passed the test."
    parts = [channel.decomposed for channel in channels if channel.decomposed]
    slowest_hz = min(part.min_frequency_hz for part in parts)
    caption += f" Swings below {significant(slowest_hz, 2)} Hz come too few times to be tested against the noise."
    if dropped := [str(mode.number) for mode in channels[0].modes if mode.dropped]:
        caption += f" --drop-modes left out {listing(dropped)}."
    lost_share = max(part.lost_amplitude_share for part in parts)
    if lost_share >= _NOTABLE_LOST_SHARE:
        caption += (
            f" Up to {percent(lost_share)} of the amplitude lies beyond what the sensor resolves, and is not drawn."
        )
    draw = partial(figures.histogram, result=result, channels=channels)
    return Plot("histogram", title, caption, draw, 0.7 + 2.0 * len(channels), found_nothing=strongest is None)


def _spectrum(name: str, result: PowerResult, channels: Sequence[ChannelResult]) -> Plot:
    from hpcsift.power import figures

    names = listing([shorten(channel.name) for channel in channels], 3)
    has_rhythm = any(channel.bands for channel in channels)
    has_beat = any(channel.beat_hz for channel in channels)
    caption = "The amplitude that each frequency keeps for three quarters of the run, beside what noise can reach."
    if has_rhythm:
        title = f"A rhythm stands out of the noise in {names}"
        caption += (
            " A diamond marks each rhythm. One that was found by its regular switches or its overtones may lie below "
            "the threshold."
        )
    elif has_beat:
        title = f"What stands out in {names} may come from polling a counter"
    elif all(is_too_short(channel) for channel in channels):
        title = "The run is too short to test more than a narrow range of frequencies"
    else:
        title = f"No rhythm stands out of the noise in {names}"
    if has_beat:
        caption += " The dotted line marks a swing that polling a counter can cause, which does not count."
    draw = partial(figures.spectrum, result=result, channels=channels)
    height = 1.0 + 2.1 * figures.rows_of_two(len(channels))
    return Plot(name, title, caption, draw, height, found_nothing=not has_rhythm)


def _modes(result: PowerResult, channel: ChannelResult) -> Iterator[Plot]:
    from hpcsift.power import figures

    yield Plot(
        "modes",
        f"The power of {shorten(channel.name)}, split into {plural(len(channel.modes), 'oscillation')} and a trend",
        "Each oscillation, or mode, has a row with its own scale, the fastest first. The last row is what remains, "
        "with a dashed quadratic fit.",
        partial(figures.modes, result=result, channel=channel),
        1.2 + 0.5 * len(channel.modes),
        found_nothing=not channel.bands,
    )
    resolved = [mode for mode in channel.modes if mode.frequency_hz]
    if not resolved:
        return
    largest = max(resolved, key=lambda mode: mode.rms_w)
    caption = "Each point is a mode's frequency at one moment. A steady rhythm makes a level line."
    if len(resolved) > 1:
        caption += " In mere noise, each mode has about half the frequency of the one before."
    yield Plot(
        "frequencies",
        f"The largest oscillation that the sensor resolves is near {significant(largest.frequency_hz or 0, 2)} Hz",
        caption,
        partial(figures.frequencies, result=result, channel=channel),
        3.4,
        found_nothing=not channel.bands,
    )
