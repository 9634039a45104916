"""The publication's pictures."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import PercentFormatter

from hpcsift.core.words import shorten
from hpcsift.report import style
from hpcsift.threads.figures.clusters import MOST_TICKS
from hpcsift.threads.result import ThreadsResult

_KINDS = {"within": "within the run", "between": "between runs", "other": "to the other program"}


def matrix(figure: Figure, result: ThreadsResult) -> None:
    threads = result.threads[result.compared]
    order = np.argsort(threads["cluster"].to_numpy(), kind="stable")
    axes = figure.subplots()
    image = axes.imshow(result.distances[np.ix_(order, order)], cmap=style.HEAT, vmin=0, interpolation="nearest")
    for edge in np.flatnonzero(np.diff(threads["cluster"].to_numpy()[order])) + 0.5:
        axes.axhline(edge, color="white", lw=0.8)
        axes.axvline(edge, color="white", lw=0.8)
    ticks = np.arange(0, len(order), -(-len(order) // MOST_TICKS))
    names = [shorten(name, 16) for name in threads["id"].gather(order[ticks])]
    axes.set_xticks(ticks, names, rotation=90)
    axes.set_yticks(ticks, names)
    axes.grid(visible=False)
    figure.colorbar(image, label="distance")


def spreads(figure: Figure, result: ThreadsResult) -> None:
    kinds = result.spreads.partition_by("kind", maintain_order=True)
    curves, boxes = figure.subplots(1, 2, sharey=True, width_ratios=[6, len(kinds)])
    entries = []
    for place, rows in enumerate(kinds):
        colour, values = style.colour(place), rows["distance"].to_numpy()
        curves.plot(rows["share"], values, ".", color=colour, markersize=2.5 if rows.height > 200 else 6)
        low, first, middle, third, high = np.quantile(values, [0, 0.25, 0.5, 0.75, 1])
        boxes.vlines(place, low, high, colour)
        boxes.bar(place, third - first, 0.6, first, color=colour, zorder=2)
        boxes.hlines(middle, place - 0.3, place + 0.3, style.INK, zorder=3)
        entries.append((Line2D([], [], color=colour, marker="o", linestyle=""), _KINDS[rows["kind"][0]]))
    if result.threshold.value is not None:
        lines = [axes.axhline(result.threshold.value, color=style.RED, linestyle="--") for axes in (curves, boxes)]
        entries.append((lines[0], "threshold"))
    curves.set(xlabel="share of the pairs", ylabel="distance", ylim=(0, None))
    curves.xaxis.set_major_formatter(PercentFormatter(1))
    boxes.set(xticks=[], xlim=(-0.6, len(kinds) - 0.4))
    style.legend(figure, entries)


def quantiles(figure: Figure, result: ThreadsResult) -> None:
    counters = result.quantiles.partition_by("counter", maintain_order=True)
    entries = []
    for axes, rows in zip(figure.subplots(1, len(counters), squeeze=False)[0], counters, strict=True):
        reference, *others = rows.partition_by("place", maintain_order=True)
        values = rows["value"].to_numpy()
        axes.plot(*[[values.min(), values.max()]] * 2, color=style.GREY, linewidth=1)
        entries = [
            (axes.plot(reference["value"], own["value"], ".", color=style.colour(place), ms=4)[0], own["thread"][0])
            for place, own in enumerate(others, 1)
        ]
        if values.min() > 0:
            axes.set(xscale="log", yscale="log")
        axes.set(
            title=style.printable(shorten(rows["counter"][0], 26)),
            xlabel=style.printable(shorten(reference["thread"][0], 26)),
        )
        style.with_unit(axes.xaxis, most_ticks=12 // len(counters) + 1)
        style.with_unit(axes.yaxis, most_ticks=6)
    style.legend(figure, entries)


def correlations(figure: Figure, result: ThreadsResult) -> None:
    axes = figure.subplots()
    names = result.correlations["first"].unique(maintain_order=True).to_list()
    cells = result.correlations.select(pl.col("correlation").fill_null(np.nan)).to_numpy().reshape(len(names), -1)
    axes.imshow(cells, "PuOr", vmin=-2, vmax=2, aspect="auto", interpolation="nearest")
    for (row, column), value in np.ndenumerate(cells):
        axes.text(column, row, "" if np.isnan(value) else f"{value:.2f}", ha="center", va="center", fontsize=8.5)
    axes.set_xticks(range(len(names)), [style.printable(shorten(name, 22)) for name in names], rotation=25, ha="right")
    style.name_rows(axes, names, 30)
    axes.grid(visible=False)
