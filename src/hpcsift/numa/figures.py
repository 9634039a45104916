"""The figures of `numa`, drawn from its result."""

from dataclasses import asdict
from pathlib import PurePath

import numpy as np
import polars as pl
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator, PercentFormatter

from hpcsift.core.words import percent, shorten
from hpcsift.numa.result import NumaResult
from hpcsift.numa.wording import NAMES
from hpcsift.report import style

_LOOKS = {
    "host": (style.GREY, "."),
    "best_node": (style.YELLOW, "+"),
    "interleave": (style.PURPLE, "v"),
    "first_touch": (style.ORANGE, "x"),
    "next_touch": (style.RED, "^"),
    "balanced": (style.GREEN, "s"),
    "best_page": (style.BLUE, "o"),
}


def policies(figure: Figure, result: NumaResult) -> None:
    axes = figure.subplots()
    names = [name for name in NAMES if name in result.policies]
    runs = [("this run", result.policies), *((PurePath(one.trace).name, one.policies) for one in result.validation[:4])]
    height = 0.75 / len(runs)
    for index, (_, scores) in enumerate(runs):
        shares = [scores[name].remote_share if name in scores else np.nan for name in names]
        alone = [{"rules": style.BLUE, result.baseline: style.ORANGE}.get(name, style.GREY) for name in names]
        places = np.arange(len(names)) + (index - (len(runs) - 1) / 2) * height
        bars = axes.barh(places, shares, height, color=style.colour(index) if result.validation else alone)
        axes.bar_label(bars, ["" if np.isnan(share) else percent(share) for share in shares], padding=3, fontsize=8.5)
    style.name_rows(axes, [NAMES[name] for name in names])
    axes.set(xlim=(0, 1.06), xlabel=f"remote {result.event_kind}")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    if result.validation:
        style.legend(figure, [(Patch(color=style.colour(index)), name) for index, (name, _) in enumerate(runs)])


def rules(figure: Figure, result: NumaResult) -> None:
    axes, shown = figure.subplots(), result.rules[:24]
    axes.barh(range(len(shown)), [rule.gain_share for rule in shown], 0.8, color=style.SKY, alpha=0.6)
    for place, rule in enumerate(shown):
        text = style.printable(shorten(rule.text, 110))
        axes.text(0.008, place, text, va="center", transform=axes.get_yaxis_transform())
    style.name_rows(axes, [percent(rule.gain_share) for rule in shown])
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xlabel(f"{result.event_kind} made local")


def sites(figure: Figure, result: NumaResult) -> None:
    maps = result.maps.partition_by("site", maintain_order=True)
    panels = figure.subplots(len(maps), squeeze=False)[:, 0]
    looks = {"before": (style.ORANGE, "x", NAMES[result.baseline]), "by_rules": (style.RED, ".", NAMES["rules"])}
    for axes, rows in zip(panels, maps, strict=True):
        events, starts = np.array(rows["events"].to_list(), float), rows["page"].to_numpy()
        step = starts[1] if len(starts) > 1 else 1
        extent = (0, starts[-1] + step, -0.5, result.nodes - 0.5)
        shares = (events / events.sum(axis=1, keepdims=True)).T
        image = axes.imshow(
            shares, "Blues", vmin=0, vmax=1, aspect="auto", origin="lower", extent=extent, interpolation="nearest"
        )
        ruled = any(rule.site == rows["site"][0] for rule in result.rules)
        for column, (colour, marker, _) in list(looks.items())[: 1 + ruled]:
            axes.scatter(starts + step / 2, rows[column], 12, colour, marker=marker, linewidths=0.7, rasterized=True)
        axes.set_title(style.printable(shorten(rows["site"][0], 70)), pad=3)
        axes.set_ylabel("node")
        _name_nodes(axes.yaxis, result, 4)
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(visible=False)
    panels[-1].set_xlabel("the pages that were used, in order")
    figure.colorbar(image, ax=panels, format=PercentFormatter(1), aspect=12 * len(maps), pad=0.015)
    entries = [
        (Line2D([], [], color=colour, marker=marker, linestyle=""), name) for colour, marker, name in looks.values()
    ]
    style.legend(figure, entries[: 1 + bool(result.rules)])


def classes(figure: Figure, result: NumaResult) -> None:
    axes, counts = figure.subplots(), asdict(result.page_classes)
    colours = [style.BLUE, style.SKY, style.ORANGE]
    widths = np.array(list(counts.values()))
    axes.barh(0, widths, left=np.cumsum(widths) - widths, color=colours)
    axes.set(xlim=(0, result.pages), yticks=[], xlabel="pages")
    axes.grid(visible=False)
    style.legend(
        figure,
        [(Patch(color=c), f"{name}: {count:,}") for c, (name, count) in zip(colours, counts.items(), strict=True)],
    )


def traffic(figure: Figure, result: NumaResult) -> None:
    names = [result.baseline, *["rules"] * bool(result.rules)]
    panels = figure.subplots(1, len(names), squeeze=False)[0]
    top = result.traffic["events"].to_numpy().max() / result.events
    for axes, name in zip(panels, names, strict=True):
        rows, cells = result.traffic.filter(pl.col("policy") == name), np.zeros((result.nodes, result.nodes))
        cells[rows["source"].to_numpy(), rows["home"].to_numpy()] = rows["events"] / result.events
        image = axes.imshow(cells, style.HEAT, vmin=0, vmax=top, interpolation="nearest")
        axes.set(title=NAMES[name], xlabel="node of the page", ylabel="node of the thread")
        for axis in (axes.xaxis, axes.yaxis):
            _name_nodes(axis, result, 8)
        axes.grid(visible=False)
    figure.colorbar(image, ax=panels, format=PercentFormatter(1), label=f"share of the {result.event_kind}")


def _name_nodes(axis: Axis, result: NumaResult, most_ticks: int) -> None:
    ids = dict(enumerate(result.node_ids or range(result.nodes)))
    axis.set_major_locator(MaxNLocator(most_ticks, integer=True, min_n_ticks=1))
    axis.set_major_formatter(FuncFormatter(lambda place, _: str(ids.get(round(place), ""))))


def scaling(figure: Figure, result: NumaResult, column: str, label: str) -> None:
    """Policies often agree, so the marks are open and differ in shape."""
    axes, entries = figure.subplots(), []
    for name, (colour, marker) in _LOOKS.items():
        if (rows := result.scaling.filter(policy=name)).height:
            (line,) = axes.plot(rows["nodes"], rows[column], color=colour, marker=marker, ms=6, mfc="none")
            entries.append((line, NAMES[name]))
    counts = result.scaling["nodes"].unique().to_list()
    axes.set(xscale="log", xlabel="nodes", ylabel=label)
    axes.set_xticks(counts, map(str, counts))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter("{x:g}x" if column == "speedup" else PercentFormatter(1))
    style.legend(figure, entries)
