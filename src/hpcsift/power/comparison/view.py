"""The report of `power compare`."""

from hpcsift.core.words import listing, shorten, si, signed
from hpcsift.power.comparison.result import CompareResult
from hpcsift.power.wording import hertz
from hpcsift.report.model import Cell, Listing, Number, Plot, Report, drawn_by

MOST_DRAWN = 20
METHOD = (
    "Energy is each run's total, less any idle padding that a recording marks. A gap within two standard deviations "
    "of the repeats, or under 3% for single runs, is a tie, and the faster wins it. The distances are mean absolute "
    "log2 ratios: of 19 quantiles of the power (level), of the time (duration), and of the modes' Hilbert RMS in each "
    "octave (shape). After Lawson, Sosonkina, Ezer and Shen, Applying EMD/HHT analysis to power traces."
)


def report(result: CompareResult) -> Report:
    return Report(
        "Which configuration should be used?",
        result.summary,
        result.advice,
        _table(result),
        lambda: _plots(result),
        METHOD,
    )


def _change(ratio: float) -> Number:
    return Number("" if ratio == 1 else signed(ratio - 1), ratio)


def _table(result: CompareResult) -> Listing:
    base = next(one for one in result.configurations if one.name == result.baseline)
    rows: list[list[Cell]] = [
        [
            one.name,
            Number.whole(one.runs),
            Number(si(one.energy_j, "J", 4), one.energy_j),
            _change(one.energy_j / base.energy_j),
            Number(si(one.time_s, "s"), one.time_s),
            _change(one.time_s / base.time_s),
            listing([hertz(band.peak_hz) for band in one.bands], 2),
            "yes" if one.pareto else "",
            "winner"
            if one.name == result.winner
            else "tie"
            if one.name in result.shortlist
            else ""
            if one.allowed
            else "too slow",
        ]
        for one in result.configurations
    ]
    return Listing(
        "Configurations", ["name", "runs", "energy", "change", "time", "change", "bands", "Pareto", "verdict"], rows
    )


def _plots(result: CompareResult) -> list[Plot]:
    draw = drawn_by("hpcsift.power.comparison.figures", result)
    front = listing([shorten(one.name, 24) for one in result.configurations if one.pareto], 4)
    plots = [
        Plot(
            "pareto",
            f"The Pareto front is {front}",
            "A large point is a mean, and small ones are its repeats.",
            draw("pareto"),
            4.4,
        ),
        Plot(
            "distances",
            f"How far each is from {shorten(result.baseline)}",
            "1 is a factor of two. A mark is the same distance among repeats: a bar that ends before it shows nothing.",
            draw("distances"),
            1.3 + 0.28 * min(MOST_DRAWN, len(result.configurations)),
        ),
    ]
    if count := result.histograms["name"].n_unique():
        caption = "The modes' amplitudes in the active part of each configuration's first run. Single cells are noisy."
        plots.append(Plot("histograms", "The rhythms, on one scale", caption, draw("histograms"), 0.6 + 1.35 * count))
    return plots
