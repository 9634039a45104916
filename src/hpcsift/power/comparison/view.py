"""The report of `power compare`."""

from collections.abc import Iterator
from functools import partial

from hpcsift.core.words import listing, percent, shorten, si, signed
from hpcsift.power.comparison.result import CompareResult, Configuration
from hpcsift.power.comparison.wording import OBJECTIVE_NAMES
from hpcsift.power.energy.breakdown import PART_NAMES
from hpcsift.power.rhythm.sentences import hertz
from hpcsift.power.tariff import kilowatt_hours, mass
from hpcsift.report.model import Cell, Listing, Number, Plot, Report

METHOD = (
    "Energy is each run's total, less any idle time that the recorder added. Means are compared by Welch's t test, at "
    "5% for all pairs together. A single run needs a difference of three times the noise, which is taken to be 2% or "
    "more. Of configurations that tie, a clearly faster one wins. The distances are mean absolute log2 ratios: of 19 "
    "quantiles of the power (level), of the time (duration), and of the power's swings in each octave of frequency "
    "(shape). After Lawson, Sosonkina, Ezer and Shen, Applying EMD/HHT analysis to power traces."
)


def report(result: CompareResult) -> Report:
    return Report(
        "Which configuration should be used?",
        result.summary,
        result.advice,
        _table(result),
        partial(_plots, result),
        METHOD,
        badge=_badge(result),
        notes=result.notes,
    )


def _badge(result: CompareResult) -> str:
    """The verdict is "tie" also where the winner clearly beats the baseline, and ties only with a third."""
    if len(result.configurations) == 1:
        return "Nothing to compare"
    if result.winner == result.baseline:
        return f"Stay with {shorten(result.winner)}"
    if result.baseline in result.shortlist:
        return f"No clear difference in {OBJECTIVE_NAMES[result.objective]}"
    return f"Use {shorten(result.winner)}"


def _table(result: CompareResult) -> Listing:
    by_name = {configuration.name: configuration for configuration in result.configurations}
    baseline = by_name[result.baseline]
    parts = [part for part in _split_parts(result) if part in ("cpu", "gpu")]
    rows = []
    for configuration in result.configurations:
        row: list[Cell] = [
            configuration.name,
            Number.whole(configuration.runs),
            Number(si(configuration.energy_j, "J", 4), configuration.energy_j),
            _change(configuration.energy_j / baseline.energy_j),
            Number(si(configuration.time_s, "s"), configuration.time_s),
            _change(configuration.time_s / baseline.time_s),
            Number.of(configuration.energy_j / configuration.time_s, partial(si, unit="W")),
            *(_share(configuration, part) for part in parts),
            _standing(configuration, result),
        ]
        rows.append(row)
    part_names = [PART_NAMES[part] for part in parts]
    headers = ["name", "runs", "energy", "change", "time", "change", "mean power", *part_names, "verdict"]
    return Listing("Configurations", headers, rows)


def _details(result: CompareResult) -> Listing:
    """What a terminal has no room for. A column that is empty throughout is left out."""
    columns: dict[str, list[Cell]] = {}
    for configuration in result.configurations:
        cells: dict[str, Cell] = {
            "name": configuration.name,
            "energy": Number.of(configuration.energy_j, kilowatt_hours),
            "cost": Number.of(configuration.cost, result.tariff.money, ""),
            "CO2": Number.of(configuration.co2_g, mass, ""),
            "Pareto front": "yes" if configuration.pareto else "no",
            "rhythms": listing([hertz(band.peak_hz) for band in configuration.bands], 4),
        }
        for header, cell in cells.items():
            columns.setdefault(header, []).append(cell)
    filled = {header: column for header, column in columns.items() if any(map(_text, column))}
    return Listing("Per run", list(filled), list(zip(*filled.values(), strict=True)))


def _text(cell: Cell) -> str:
    return cell.text if isinstance(cell, Number) else cell


def _split_parts(result: CompareResult) -> list[str]:
    """The kinds of device that were measured, or none if there is only one."""
    measured = {part for configuration in result.configurations for part in configuration.part_energy_j}
    if len(measured) < 2:
        return []
    return [part for part in PART_NAMES if part in measured]


def _share(configuration: Configuration, part: str) -> Number:
    joules = configuration.part_energy_j.get(part)
    return Number.of(None if joules is None else joules / configuration.energy_j, percent)


def _change(ratio: float) -> Number:
    text = "" if ratio == 1 else signed(ratio - 1)
    return Number(text, ratio)


def _standing(configuration: Configuration, result: CompareResult) -> str:
    if configuration.name == result.winner:
        return "winner"
    if configuration.name in result.shortlist:
        return "tie"
    if not configuration.allowed:
        return "too slow"
    if configuration.name == result.baseline:
        return "baseline"
    return ""


def _plots(result: CompareResult) -> Iterator[Plot]:
    from hpcsift.power.comparison import figures

    yield _pareto(result)
    drawn = result.configurations[: figures.MOST_DRAWN]
    if parts := _split_parts(result):
        yield Plot(
            "devices",
            "Where each configuration spends its energy",
            "The energy of one run, by kind of device.",
            partial(figures.devices, configurations=drawn, parts=parts),
            1.1 + 0.3 * len(drawn),
        )
    if len(result.configurations) > 1:
        yield _distances(result)
    if panels := result.histograms["name"].n_unique():
        rhythmic = [shorten(configuration.name, 24) for configuration in result.configurations if configuration.bands]
        yield Plot(
            "histograms",
            f"The power has a rhythm in {listing(rhythmic, 4)}" if rhythmic else "No rhythm was confirmed",
            "A bright cell is a strong swing of the power at that time and frequency. Noise makes single cells "
            "bright too, mostly in the lowest rows. Each panel shows a configuration's first run.",
            partial(figures.histograms, result=result),
            0.6 + 1.35 * panels,
            found_nothing=not rhythmic,
        )


def _pareto(result: CompareResult) -> Plot:
    from hpcsift.power.comparison import figures

    front = [shorten(configuration.name, 24) for configuration in result.configurations if configuration.pareto]
    title = f"Nothing clearly beats {listing(front, 4, 'or')} in both energy and time"
    caption = "Each point is a run. Lower and further left is better."
    if any(configuration.runs > 1 for configuration in result.configurations):
        caption = "A large point is a mean, and small ones are its runs. Lower and further left is better."
    if len(result.configurations) == 1:
        title = f"The energy and time of each run of {front[0]}"
    elif result.configurations[0].energy_margin is not None:
        caption += " Where an error bar overlaps the winner's, the difference may be noise."
    if len(front) > 1:
        caption += " The grey line joins the best trade-offs."
    return Plot("pareto", title, caption, partial(figures.pareto, result=result), 4.4, _details(result))


def _distances(result: CompareResult) -> Plot:
    from hpcsift.power.comparison import figures

    drawn = result.configurations[: figures.MOST_DRAWN]
    meanings = {"level": "how high the power is", "duration": "how long a run takes", "shape": "how the power swings"}
    kinds = figures.known_distances(drawn)
    compared = listing([f"{meanings[kind]} ({kind})" for kind in kinds])
    caption = f"The bars compare {compared}. A length of 1 is a factor of two."
    if any(configuration.runs > 1 for configuration in drawn):
        caption += " A red mark is the same distance among repeats, so a bar that ends before it may be noise."
    return Plot(
        "distances",
        f"How much each differs from {shorten(result.baseline)}",
        caption,
        partial(figures.distances, shown=drawn),
        1.3 + 0.28 * len(drawn),
    )
