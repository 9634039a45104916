"""The figures of `compress simulate`, drawn from its result."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from hpcsift.compress.cluster.sharing import rank_link
from hpcsift.compress.coding.codecs import CODECS, RAW
from hpcsift.compress.criteria.message_grid import LOADS, SIZES, TYPES, ZERO_SHARES
from hpcsift.compress.figures import BAR_HEIGHT, colour_of
from hpcsift.compress.simulation.result import SimulatedStream, SimulateResult
from hpcsift.compress.simulation.wording import brief
from hpcsift.core.words import percent, si
from hpcsift.report import style

# More phases than these would run out of colours, so the shorter ones are drawn as one.
_MOST_PHASES = 6
# A marker for each process count.
_MARKERS = "os^vD<>PX*ph"
# What stands in place of the codec for a message of nothing but zeros, on which all codecs tie.
_ANY_CODEC = "any: zeros are not sent"
_ANY_CODEC_COLOUR = "#C5CBD2"
# The loads at which a rank's link is marked, each with its style of line.
_MARKED_LOADS = {0.0: "-", 0.5: "--", 1.0: ":"}


def speedups(figure: Figure, result: SimulateResult) -> None:
    """The speed-up against the load, with a darker curve for more ranks."""
    axes = figure.subplots()
    curves = result.runs.partition_by("ranks")
    shades = colormaps[style.HEAT](np.linspace(0, 0.85, len(curves))[::-1])
    entries = []
    for runs, shade, marker in zip(curves, shades, _MARKERS, strict=False):
        (line,) = axes.plot(100 * runs["load"], runs["speedup"], color=shade, marker=marker, markersize=4.5)
        entries.append((line, f"{runs['ranks'][0]:,} ranks"))
    axes.axhline(1, color=style.GREY, zorder=1)
    low, high = axes.get_ylim()
    axes.set(ylabel="speed-up", ylim=(min(low, 0.95), max(high, 1.1)))
    style.with_unit(axes.yaxis, "x")
    _load_axis(axes)
    style.legend(figure, entries)


def phases(figure: Figure, result: SimulateResult) -> None:
    """Two stacks of phases at each load: raw on the left, and compressed on the right."""
    axes = figure.subplots()
    times = result.phases.filter(pl.col("ranks") == result.ranks, pl.col("load").is_in(LOADS))
    totals = times.group_by("phase").agg(pl.sum("raw_s")).sort("raw_s", "phase")
    longest = totals["phase"].tail(_MOST_PHASES).to_list()
    # The other phases have no name here, and so fall into one group.
    named = times.with_columns(shown=pl.when(pl.col("phase").is_in(longest)).then("phase"))

    places = 100 * np.array(LOADS)[:, None] + [-2, 2]
    bottoms = np.zeros((len(LOADS), 2))
    entries: list[tuple[Any, str]] = []
    for (name,), part in named.partition_by("shown", as_dict=True).items():
        by_load = part.group_by("load").agg(pl.sum("raw_s", "compressed_s")).sort("load")
        heights = by_load.select("raw_s", "compressed_s").to_numpy()
        if name is None:
            label = "all others"
            colour = style.GREY
        else:
            label = brief(name)
            colour = style.colour(len(entries))
        bars = axes.bar(places.ravel(), heights.ravel(), 3.6, bottom=bottoms.ravel(), color=colour)
        entries.append((bars, label))
        bottoms = bottoms + heights

    axes.set(ylabel="time of the run", ylim=(0, 1.05 * bottoms.max()))
    axes.grid(axis="x", visible=False)
    style.with_unit(axes.yaxis, "s")
    _load_axis(axes)
    style.legend(figure, entries)


def codecs(figure: Figure, result: SimulateResult) -> None:
    """The table of best codecs: a panel for each share of zeros, a row for each message, a column for each load."""
    chosen = {}
    for load, kind, size, zero_share, codec, *_ in result.entries.rows():
        all_tie = zero_share == 1 and codec != RAW
        chosen[load, kind, size, zero_share] = _ANY_CODEC if all_tie else codec
    colours = {codec: colour_of(codec) for codec in (RAW, *CODECS) if codec in chosen.values()}
    if _ANY_CODEC in chosen.values():
        colours[_ANY_CODEC] = _ANY_CODEC_COLOUR

    panels = figure.subplots(1, len(ZERO_SHARES), sharey=True)
    rows = list(itertools.product(TYPES, SIZES))
    between_types = np.arange(1, len(TYPES)) * len(SIZES) - 0.5
    for axes, zero_share in zip(panels, ZERO_SHARES, strict=True):
        cells = []
        for kind, size in rows:
            cells.append([to_rgb(colours[chosen[load, kind, size, zero_share]]) for load in LOADS])
        axes.pcolormesh(100 * np.array(LOADS), np.arange(len(rows)), np.array(cells), edgecolor="white", lw=0.4)
        axes.hlines(between_types, -5, 105, color="white", linewidth=3)
        axes.set(title=f"{percent(zero_share)} zeros", xticks=[0, 50, 100], xlabel="load, %")
        style.name_rows(axes, [f"{kind}, {si(size, 'B')}" for kind, size in rows])
        axes.grid(visible=False)
        axes.spines[:].set_visible(False)
    style.legend(figure, [(Patch(color=colour), label) for label, colour in colours.items()])


def break_even(figure: Figure, result: SimulateResult, streams: Sequence[SimulatedStream]) -> None:
    """A bar for each stream, up to the fastest link on which some codec pays, beside what a rank gets."""
    axes = figure.subplots()
    limits = [stream.break_even_bit_per_s or 0.0 for stream in streams]
    axes.barh(range(len(streams)), limits, BAR_HEIGHT, color=style.BLUE)

    shown_speeds = [limit for limit in limits if limit]
    entries = []
    for load, linestyle in _MARKED_LOADS.items():
        speed = rank_link(result.cluster, load).bit_per_s
        line = axes.axvline(speed, color=style.INK, linestyle=linestyle, linewidth=1.2)
        entries.append((line, f"at {percent(load)} load"))
        shown_speeds.append(speed)

    slowest = min(shown_speeds)
    axes.set(xscale="log", xlim=(slowest / 3, max(shown_speeds) * 2), xlabel="link speed of one rank")
    for row, limit in enumerate(limits):
        if not limit:
            axes.text(slowest / 2.8, row, "never", va="center", color=style.GREY)
    style.with_unit(axes.xaxis, "b/s", 6)
    style.name_rows(axes, [brief(stream.name) for stream in streams], 48)
    style.legend(figure, entries)


def _load_axis(axes: Axes) -> None:
    ticks = [100 * load for load in LOADS]
    labels = [percent(load) for load in LOADS]
    axes.set(xlabel="network load", xticks=ticks, xticklabels=labels)
