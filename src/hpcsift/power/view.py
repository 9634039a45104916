"""The report of `power`."""

from collections.abc import Iterator

from hpcsift.core.words import listing, percent, plural, shorten, si, significant
from hpcsift.power.result import ChannelResult, PowerResult
from hpcsift.power.wording import hertz, strongest_band
from hpcsift.report.model import Cell, Listing, Number, Plot, Report, drawn_by

MOST_PANELS = 4
METHOD = (
    "Energy comes from the raw readings, each joule once. Phases are change points of the mean power. The active part "
    "is put on an even grid at the sensor's true period and decomposed into modes by sifting; the Hilbert transform "
    "gives each mode's amplitude and frequency, which the histogram sums. A band is a third of an octave whose power "
    "stays above its flanks for three quarters of the run, by more than surrogates of noise reach. After Lawson, "
    "Sosonkina, Ezer and Shen, Applying EMD/HHT analysis to power traces."
)


def report(result: PowerResult) -> Report:
    question = "Where do the joules go, and at what rhythm?"
    return Report(question, result.summary, result.advice, _table(result), lambda: _plots(result), METHOD)


def _table(result: PowerResult) -> Listing:
    rows: list[list[Cell]] = [
        [
            one.name,
            Number.of(one.energy_j, lambda joules: si(joules, "J", 4)),
            Number.of(one.energy_j / result.total_energy_j if result.total_energy_j else None, percent),
            Number.of(one.mean_w, lambda watts: si(watts, "W")),
            Number.of(one.update_s, lambda seconds: si(seconds, "s", 2)),
            "yes" if one.in_total else "",
            listing([hertz(band.peak_hz) for band in one.bands], 4) or ("none" if one.decomposed else ""),
        ]
        for one in sorted(result.channels, key=lambda one: (not one.in_total, -one.energy_j))
    ]
    return Listing("Channels", ["channel", "energy", "of total", "mean", "updated", "in total", "bands"], rows)


def _plots(result: PowerResult) -> Iterator[Plot]:
    draw = drawn_by("hpcsift.power.figures", result)
    analysed = sorted((one for one in result.channels if one.analysed), key=lambda one: -one.energy_j)
    best = strongest_band(analysed)
    shown = sorted(analysed, key=lambda one: best is None or one is not best[0])[:MOST_PANELS]
    main = analysed[0]
    computing = sum(phase.energy_j for phase in main.phases if phase.label == "compute")
    share = percent(computing / main.energy_j) if main.energy_j else "none"
    caption = "Power over time, on the colour of its phase. The bar under a trace marks the part that was decomposed."
    title = f"Computing takes {share} of the energy of {shorten(main.name)}"
    yield Plot("trace", title, caption, draw("trace", shown), 1.1 + 1.5 * len(shown))
    decomposed = [one for one in shown if one.decomposed]
    if not decomposed:
        return
    found = f"{shorten(best[0].name)} has a band at {hertz(best[1].peak_hz)}" if best else "No frequency stays hot"
    lost = percent(max(one.decomposed.lost_amplitude_share for one in decomposed if one.decomposed))
    dropped = [str(mode.number) for mode in decomposed[0].modes if mode.dropped]
    caption = (
        f"The modes' amplitudes, summed in each cell{f', without mode {listing(dropped)}' * bool(dropped)}. Dashes "
        f"frame the bands that passed the test; noise alone also heats the lowest row. Up to {lost} of the amplitude "
        "lies outside what the sensor resolves."
    )
    yield Plot("histogram", found, caption, draw("histogram", decomposed), 0.7 + 2.0 * len(decomposed))
    count = sum(len(one.bands) for one in decomposed)
    title = (
        f"{plural(count, 'band stands', 'bands stand')} out of the noise"
        if count
        else "The spectrum stays within its noise"
    )
    caption = "The amplitude that each third of an octave keeps for three quarters of the run."
    yield Plot("spectrum", title, caption, draw("spectrum", decomposed), 1.0 + 2.1 * ((len(decomposed) + 1) // 2))
    yield from _modes(result, decomposed[0])


def _modes(result: PowerResult, channel: ChannelResult) -> Iterator[Plot]:
    draw = drawn_by("hpcsift.power.figures", result)
    title = f"{shorten(channel.name)} is {plural(len(channel.modes), 'mode')} and a trend"
    caption = (
        "The fastest mode is at the top, each on its own scale. The last row is the residual, with a quadratic fit."
    )
    yield Plot("modes", title, caption, draw("modes", channel), 1.2 + 0.5 * len(channel.modes))
    if seen := [mode for mode in channel.modes if mode.frequency_hz]:
        largest = max(seen, key=lambda mode: mode.rms_w)
        title = f"The largest mode that the sensor resolves, number {largest.number}, is near "
        title += f"{significant(largest.frequency_hz or 0, 2)} Hz"
        caption = (
            "The instantaneous frequency of the largest modes. In noise each has about half that of the one before."
        )
        yield Plot("frequencies", title, caption, draw("frequencies", channel), 3.4)
