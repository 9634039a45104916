"""The figures of `power compare`, drawn from its result."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from hpcsift.core.arrays import Floats
from hpcsift.core.words import printable, shorten
from hpcsift.power.comparison.result import CompareResult, Configuration, Distance
from hpcsift.power.energy.breakdown import PART_NAMES
from hpcsift.power.figures import intensity_scale
from hpcsift.report import style

# More configurations could not be told apart by their looks, and a layer for each of thousands takes minutes.
MOST_DRAWN = 20
# The axes reach this share of their range beyond the runs, for the error bars.
_ROOM_FOR_BARS = 0.15
# A bar of this log ratio leaves any plot, and a longer one could overflow.
_WIDEST_MARGIN = 10
_PART_COLOURS = {"gpu": style.GREEN, "cpu": style.BLUE, "memory": style.ORANGE, "other": style.GREY}


def pareto(figure: Figure, result: CompareResult) -> None:
    """Energy over time, with a point for each run and for each configuration's mean."""
    axes = figure.subplots()
    front = [configuration for configuration in result.configurations if configuration.pareto]
    front.sort(key=lambda configuration: configuration.time_s)
    front_times = [configuration.time_s for configuration in front]
    # One that is behind the others only by noise is on the front, but does not raise its line.
    front_energies = np.minimum.accumulate([configuration.energy_j for configuration in front])
    (front_line,) = axes.plot(front_times, front_energies, color=style.GREY, drawstyle="steps-post")

    drawn = list(result.configurations[:MOST_DRAWN])
    drawn += [later for later in result.configurations[MOST_DRAWN:] if later.name == result.winner]
    drawn_names = [configuration.name for configuration in drawn]
    other_runs = result.runs.filter(~pl.col("name").is_in(drawn_names))
    if other_runs.height:
        axes.scatter(other_runs["time_s"], other_runs["energy_j"], 14, color=style.GREY, alpha=0.6, rasterized=True)

    entries = []
    for index, configuration in enumerate(drawn):
        look: dict[str, Any] = {"color": style.colour(index), "marker": style.MARKERS[index % len(style.MARKERS)]}
        repeats = result.runs.filter(pl.col("name") == configuration.name)
        axes.scatter(repeats["time_s"], repeats["energy_j"], 14, alpha=0.6, **look)
        mean = axes.scatter(configuration.time_s, configuration.energy_j, 70, zorder=3, **look)
        entries.append((mean, configuration.name))
        if configuration.name == result.winner:
            ring = axes.scatter(
                configuration.time_s, configuration.energy_j, 300, facecolors="none", edgecolors=style.INK
            )
    axes.margins(0.08)
    # The bars of two noisy runs may be so long that the points would shrink to one.
    axes.set(xlim=_widened(axes.get_xlim()), ylim=_widened(axes.get_ylim()))
    for index, configuration in enumerate(drawn):
        _error_bars(axes, configuration, style.colour(index))
    axes.set(xlabel="time", ylabel="energy")
    style.with_unit(axes.xaxis, "s")
    style.with_unit(axes.yaxis, "J")
    coloured: list[tuple[Any, str]] = entries[: len(style.PALETTE)]
    if len(front) > 1:
        coloured.append((front_line, "Pareto front"))
    style.legend(figure, [*coloured, (ring, "winner")])


def _widened(limits: tuple[float, float]) -> tuple[float, float]:
    low, high = limits
    room = _ROOM_FOR_BARS * (high - low)
    return max(0.0, low - room), high + room


def _error_bars(axes: Axes, configuration: Configuration, colour: str) -> None:
    if configuration.energy_margin is None or configuration.time_margin is None:
        return
    margins = np.minimum([configuration.time_margin, configuration.energy_margin], _WIDEST_MARGIN)
    time_factors, energy_factors = np.exp(np.outer(margins, [-1, 1]))
    look: dict[str, Any] = {"color": colour, "linewidth": 1, "marker": "+"}
    axes.plot(configuration.time_s * time_factors, [configuration.energy_j] * 2, **look)
    axes.plot([configuration.time_s] * 2, configuration.energy_j * energy_factors, **look)


def devices(figure: Figure, configurations: Sequence[Configuration], parts: Sequence[str]) -> None:
    """A bar for each configuration, stacked by kind of device."""
    axes = figure.subplots()
    rows = range(len(configurations))
    lefts = np.zeros(len(configurations))
    entries = []
    for part in parts:
        joules = [configuration.part_energy_j.get(part, 0.0) for configuration in configurations]
        entries.append((axes.barh(rows, joules, 0.65, lefts, color=_PART_COLOURS[part]), PART_NAMES[part]))
        lefts += joules
    style.name_rows(axes, [configuration.name for configuration in configurations], 24)
    style.with_unit(axes.xaxis, "J", 4)
    style.legend(figure, entries)


def known_distances(shown: Sequence[Configuration]) -> dict[str, list[Distance]]:
    """By kind. Runs that have only totals have no shape."""
    by_kind = {
        "level": [configuration.level for configuration in shown],
        "duration": [configuration.duration for configuration in shown],
        "shape": [configuration.shape for configuration in shown],
    }
    known = {}
    for kind, kind_distances in by_kind.items():
        if kind == "duration" or any(distance.to_baseline for distance in kind_distances):
            known[kind] = kind_distances
    return known


def distances(figure: Figure, shown: Sequence[Configuration]) -> None:
    """A bar for each distance to the baseline, and a mark for the same distance among repeats."""
    by_kind = known_distances(shown)
    panels = figure.subplots(1, len(by_kind), sharey=True, squeeze=False)[0]
    rows = range(len(shown))
    for axes, (kind, kind_distances) in zip(panels, by_kind.items(), strict=True):
        to_baseline = [distance.to_baseline or 0.0 for distance in kind_distances]
        # None becomes NaN, which is not drawn.
        among_repeats = np.array([distance.among_repeats for distance in kind_distances], float)
        axes.barh(rows, to_baseline, 0.65, color=style.BLUE)
        axes.plot(among_repeats, rows, "|", color=style.RED, markersize=12, markeredgewidth=2)
        axes.set(title=kind, xlabel="|log2 ratio|", xlim=(0, None))
        style.name_rows(axes, [configuration.name for configuration in shown], 28)
    if any(configuration.runs > 1 for configuration in shown):
        mark = Line2D([], [], color=style.RED, marker="|", linestyle="", markersize=12)
        style.legend(figure, [(mark, "among repeats")])


def histograms(figure: Figure, result: CompareResult) -> None:
    """The leading configurations' Hilbert histograms, on one scale of colours."""
    tables = result.histograms.partition_by("name", maintain_order=True)
    scale = intensity_scale(result.histograms["intensity_w"].to_numpy())
    panels = figure.subplots(len(tables), sharex=True, sharey=True, squeeze=False)[:, 0]
    for axes, table in zip(panels, tables, strict=True):
        time_edges = _edges(table["time_s"])
        frequency_edges = _edges(table["frequency_hz"])
        cells = table["intensity_w"].to_numpy().reshape(len(time_edges) - 1, -1).T
        image = axes.pcolormesh(time_edges, frequency_edges, cells, cmap=style.HEAT, norm=scale, rasterized=True)
        axes.set_title(printable(shorten(table["name"][0], 70)), pad=3)
        axes.grid(visible=False)
    style.with_unit(panels[0].yaxis, "Hz", 3)
    panels[-1].set_xlabel("time (s)")
    figure.colorbar(image, ax=panels, label="intensity (W)", extend="max", aspect=8 * len(tables), pad=0.015)


def _edges(column: pl.Series) -> Floats:
    """The cells' lower edges, and the last one's upper edge."""
    lower_edges = column.unique().sort().to_numpy()
    width = lower_edges[1] - lower_edges[0] if len(lower_edges) > 1 else 1
    return np.append(lower_edges, lower_edges[-1] + width)
