"""The figures of `numa`, drawn from its result."""

import textwrap
from pathlib import PurePath
from typing import NamedTuple

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.image import AxesImage
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator, PercentFormatter

from hpcsift.core.words import percent, printable, shorten
from hpcsift.numa.placing.rules import ruled_sites
from hpcsift.numa.result import NumaResult
from hpcsift.numa.wording import POLICY_NAMES
from hpcsift.report import style

# With more, the bars of one policy get too thin for their labels.
MOST_OTHER_RUNS = 4
# With more, the figure outgrows a screen.
MOST_RULES_DRAWN = 24
# On a phone a line holds this many letters, and three such lines take this many inches.
_NARROW_LINE = 50
_NARROW_ROW_INCHES = 0.55


class _Mark(NamedTuple):
    colour: str
    marker: str


_POLICY_MARKS = {
    "host": _Mark(style.GREY, "."),
    "best_node": _Mark(style.YELLOW, "+"),
    "interleave": _Mark(style.PURPLE, "v"),
    "first_touch": _Mark(style.ORANGE, "x"),
    "next_touch": _Mark(style.RED, "^"),
    "balanced": _Mark(style.GREEN, "s"),
    "best_page": _Mark(style.BLUE, "o"),
}
# Where a page lives, on the map of a site.
_BASELINE_HOME = _Mark(style.ORANGE, "x")
_RULED_HOME = _Mark(style.RED, ".")


def policies(figure: Figure, result: NumaResult) -> None:
    """A bar for each policy's local share, on this run and on those of the validation."""
    axes = figure.subplots()
    shown = [policy for policy in POLICY_NAMES if policy in result.policies]
    runs = [("this run", result.policies)]
    for run in result.validation[:MOST_OTHER_RUNS]:
        runs.append((PurePath(run.trace).name, run.policies))

    highlights = {"rules": style.BLUE, result.baseline: style.ORANGE}
    policy_colours = [highlights.get(policy, style.GREY) for policy in shown]
    bar_height = 0.75 / len(runs)
    for index, (_, scores) in enumerate(runs):
        shares = [1 - scores[policy].remote_share if policy in scores else np.nan for policy in shown]
        labels = ["" if np.isnan(share) else percent(share) for share in shares]
        shift = (index - (len(runs) - 1) / 2) * bar_height
        colours = style.colour(index) if result.validation else policy_colours
        bars = axes.barh(np.arange(len(shown)) + shift, shares, bar_height, color=colours)
        axes.bar_label(bars, labels, padding=3, fontsize=8.5)

    style.name_rows(axes, [POLICY_NAMES[policy] for policy in shown])
    axes.set(xlim=(0, 1.06), xlabel=f"local {result.event_kind}")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    if result.validation:
        style.legend(figure, [(Patch(color=style.colour(index)), name) for index, (name, _) in enumerate(runs)])


def rules(figure: Figure, result: NumaResult) -> None:
    """A bar for each rule's gain, with the rule written on it."""
    axes = figure.subplots()
    shown = result.rules[:MOST_RULES_DRAWN]
    gains = [rule.gain_share for rule in shown]
    axes.barh(range(len(shown)), gains, 0.8, color=style.SKY, alpha=0.6)
    is_narrow = style.is_narrow(figure)
    if is_narrow:
        figure.set_figheight(0.8 + _NARROW_ROW_INCHES * len(shown))
    for row, rule in enumerate(shown):
        text = printable(shorten(rule.text, 110))
        if is_narrow:
            text = textwrap.fill(text, _NARROW_LINE)
        axes.text(0.008, row, text, va="center", transform=axes.get_yaxis_transform())
    style.name_rows(axes, [percent(gain) for gain in gains])
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    axes.set_xlabel(f"{result.event_kind} made local")


def sites(figure: Figure, result: NumaResult) -> None:
    """A panel for each mapped site."""
    maps = result.maps.partition_by("site", maintain_order=True)
    panels = figure.subplots(len(maps), squeeze=False)[:, 0]
    for axes, stretches in zip(panels, maps, strict=True):
        image = _site_map(axes, stretches, result)
    panels[-1].set_xlabel("the pages that were used, in order")
    figure.colorbar(image, ax=panels, format=PercentFormatter(1), aspect=12 * len(maps), pad=0.015)

    entries = [(_legend_mark(_BASELINE_HOME), POLICY_NAMES[result.baseline])]
    if ruled_sites(result.rules, result.maps["site"]):
        entries.append((_legend_mark(_RULED_HOME), POLICY_NAMES["rules"]))
    style.legend(figure, entries)


def _site_map(axes: Axes, stretches: pl.DataFrame, result: NumaResult) -> AxesImage:
    """Each node's share of each stretch of pages as a shade, and where the stretch lives as a mark."""
    site = stretches["site"][0]
    starts = stretches["page"].to_numpy()
    length = starts[1] if len(starts) > 1 else 1
    events = np.array(stretches["events"].to_list(), float)
    shares = events / events.sum(axis=1, keepdims=True)
    extent = (0, starts[-1] + length, -0.5, result.nodes - 0.5)
    image = axes.imshow(
        shares.T, "Blues", vmin=0, vmax=1, aspect="auto", origin="lower", extent=extent, interpolation="nearest"
    )

    marks = {"before": _BASELINE_HOME}
    if ruled_sites(result.rules, pl.Series([site])):
        marks["by_rules"] = _RULED_HOME
    middles = starts + length / 2
    for column, mark in marks.items():
        axes.scatter(middles, stretches[column], 12, mark.colour, marker=mark.marker, linewidths=0.7, rasterized=True)

    axes.set_title(printable(shorten(site, 70)), pad=3)
    axes.set_ylabel("node")
    _name_nodes(axes.yaxis, result, most_ticks=4)
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.grid(visible=False)
    return image


def _legend_mark(mark: _Mark) -> Line2D:
    return Line2D([], [], color=mark.colour, marker=mark.marker, linestyle="")


def classes(figure: Figure, result: NumaResult) -> None:
    """One stacked bar of the exclusive, dominated and shared pages."""
    axes = figure.subplots()
    found = result.page_classes
    counts = {"one node only": found.exclusive, "mostly one node": found.dominated, "shared": found.shared}
    colours = [style.BLUE, style.SKY, style.ORANGE]
    widths = np.array(list(counts.values()))
    axes.barh(0, widths, left=np.cumsum(widths) - widths, color=colours)
    axes.set(xlim=(0, result.pages), yticks=[], xlabel="pages")
    axes.grid(visible=False)

    entries = []
    for colour, (name, count) in zip(colours, counts.items(), strict=True):
        entries.append((Patch(color=colour), f"{name}: {count:,}"))
    style.legend(figure, entries)


def traffic(figure: Figure, result: NumaResult) -> None:
    """A matrix of events from node to node under the baseline, and one under the rules, on one scale."""
    shown = [result.baseline]
    if result.rules:
        shown.append("rules")
    panels = style.side_by_side(figure, len(shown))
    largest_share = result.traffic["events"].to_numpy().max() / result.events

    for axes, policy in zip(panels, shown, strict=True):
        rows = result.traffic.filter(policy=policy)
        shares = np.zeros((result.nodes, result.nodes))
        shares[rows["source"].to_numpy(), rows["home"].to_numpy()] = rows["events"] / result.events
        image = axes.imshow(shares, style.HEAT, vmin=0, vmax=largest_share, interpolation="nearest")
        axes.set(title=POLICY_NAMES[policy], xlabel="node of the page", ylabel="node of the thread")
        _name_nodes(axes.xaxis, result, most_ticks=8)
        _name_nodes(axes.yaxis, result, most_ticks=8)
        axes.grid(visible=False)
    figure.colorbar(image, ax=panels, format=PercentFormatter(1), label=f"share of the {result.event_kind}")


def _name_nodes(axis: Axis, result: NumaResult, most_ticks: int) -> None:
    """Label the ticks with Linux's numbers."""
    ids = dict(enumerate(result.node_ids or range(result.nodes)))

    def label(tick: float, _position: int) -> str:
        return str(ids.get(round(tick), ""))

    axis.set_major_locator(MaxNLocator(most_ticks, integer=True, min_n_ticks=1))
    axis.set_major_formatter(FuncFormatter(label))


def scaling(figure: Figure, result: NumaResult, column: str, label: str) -> None:
    """A line for each policy over the number of nodes. Policies often agree, so the marks are open and differ."""
    axes = figure.subplots()
    entries = []
    for policy, mark in _POLICY_MARKS.items():
        rows = result.scaling.filter(policy=policy)
        if rows.is_empty():
            continue
        (line,) = axes.plot(rows["nodes"], rows[column], color=mark.colour, marker=mark.marker, ms=6, mfc="none")
        entries.append((line, POLICY_NAMES[policy]))

    node_counts = result.scaling["nodes"].unique().to_list()
    axes.set(xscale="log", xlabel="nodes", ylabel=label)
    axes.set_xticks(node_counts, map(str, node_counts))
    axes.xaxis.set_minor_locator(NullLocator())
    axes.yaxis.set_major_formatter("{x:g}x" if column == "speedup" else PercentFormatter(1))
    style.legend(figure, entries)
