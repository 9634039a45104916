"""The figures of `compress simulate`, drawn from its result."""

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
from hpcsift.compress.codec_style import colour_of
from hpcsift.compress.coding.codecs import CODECS, RAW
from hpcsift.compress.criteria.message_grid import LOADS, SIZES, TYPES, ZERO_SHARES
from hpcsift.compress.simulation.result import SimulatedStream, SimulateResult
from hpcsift.compress.simulation.wording import brief
from hpcsift.core.words import percent, si
from hpcsift.report import style

_MOST_PHASES = 6
_ZEROS, _ZEROS_COLOUR = "zeros alone", "#C5CBD2"


def _load_axis(axes: Axes) -> None:
    axes.set(xlabel="network load", xticks=[100 * load for load in LOADS], xticklabels=[percent(at) for at in LOADS])


def speedups(figure: Figure, result: SimulateResult) -> None:
    axes, entries = figure.subplots(), []
    curves = result.runs.partition_by("ranks")
    shades = colormaps[style.HEAT](np.linspace(0, 0.85, len(curves))[::-1])
    for number, (runs, shade) in enumerate(zip(curves, shades, strict=True)):
        look: dict[str, Any] = {"color": shade, "marker": "os^vD<>PX*ph"[number], "markersize": 4.5}
        entries.append((axes.plot(100 * runs["load"], runs["speedup"], **look)[0], f"{runs['ranks'][0]:,} ranks"))
    axes.axhline(1, color=style.GREY, zorder=1)
    low, high = axes.get_ylim()
    axes.set(ylabel="speed-up", ylim=(min(low, 0.95), max(high, 1.1)))
    style.with_unit(axes.yaxis, "x")
    _load_axis(axes)
    style.legend(figure, entries)


def phases(figure: Figure, result: SimulateResult) -> None:
    axes = figure.subplots()
    entries: list[tuple[Any, str]] = []
    times = result.phases.filter(pl.col("ranks") == result.ranks, pl.col("load").is_in(LOADS))
    longest = times.group_by("phase").agg(pl.sum("raw_s")).sort("raw_s", "phase")["phase"].tail(_MOST_PHASES)
    named = times.with_columns(shown=pl.when(pl.col("phase").is_in(longest.to_list())).then("phase"))
    places, bottom = 100 * np.array(LOADS)[:, None] + [-2, 2], np.zeros((len(LOADS), 2))
    for (name,), part in named.partition_by("shown", as_dict=True).items():
        heights = part.group_by("load").agg(pl.sum("raw_s", "compressed_s")).sort("load").drop("load").to_numpy()
        colour = style.GREY if name is None else style.colour(len(entries))
        bars = axes.bar(places.ravel(), heights.ravel(), 3.6, bottom=bottom.ravel(), color=colour)
        entries.append((bars, "all others" if name is None else brief(name)))
        bottom = bottom + heights
    axes.set(ylabel="time of the run", ylim=(0, 1.05 * bottom.max()))
    axes.grid(axis="x", visible=False)
    style.with_unit(axes.yaxis, "s")
    _load_axis(axes)
    style.legend(figure, entries)


def codecs(figure: Figure, result: SimulateResult) -> None:
    panels = figure.subplots(1, len(ZERO_SHARES), sharey=True)
    rows = [(kind, size) for kind in TYPES for size in SIZES]
    chosen = {
        (load, kind, size, share): _ZEROS if share == 1 and codec != RAW else codec
        for load, kind, size, share, codec, *_ in result.entries.rows()
    }
    colours = {name: colour_of(name) for name in (RAW, *CODECS) if name in chosen.values()}
    colours |= {_ZEROS: _ZEROS_COLOUR} if _ZEROS in chosen.values() else {}
    for axes, share in zip(panels, ZERO_SHARES, strict=True):
        cells = [[to_rgb(colours[chosen[load, *row, share]]) for load in LOADS] for row in rows]
        axes.pcolormesh(100 * np.array(LOADS), np.arange(len(rows)), np.array(cells), edgecolor="white", lw=0.4)
        axes.hlines(np.arange(1, len(TYPES)) * len(SIZES) - 0.5, -5, 105, color="white", linewidth=3)
        axes.set(title=f"{percent(share)} zeros", xticks=[0, 50, 100], xlabel="load, %")
        style.name_rows(axes, [f"{kind}, {si(size, 'B')}" for kind, size in rows])
        axes.grid(visible=False)
        axes.spines[:].set_visible(False)
    names = {_ZEROS: "any: zeros are not sent"}
    style.legend(figure, [(Patch(color=colour), names.get(name, name)) for name, colour in colours.items()])


def break_even(figure: Figure, result: SimulateResult, streams: Sequence[SimulatedStream]) -> None:
    axes, limits = figure.subplots(), [one.break_even_bit_per_s or 0.0 for one in streams]
    axes.barh(range(len(streams)), limits, 0.65, color=style.BLUE)
    speeds = {load: rank_link(result.cluster, load).bit_per_s for load in (0.0, 0.5, 1.0)}
    entries = [
        (axes.axvline(speed, color=style.INK, linestyle=dashes, linewidth=1.2), f"at {percent(load)} load")
        for (load, speed), dashes in zip(speeds.items(), ("-", "--", ":"), strict=True)
    ]
    shown = [*speeds.values(), *filter(None, limits)]
    axes.set(xscale="log", xlim=(min(shown) / 3, max(shown) * 2), xlabel="link speed of one rank")
    for row in np.flatnonzero(np.equal(limits, 0)):
        axes.text(min(shown) / 2.8, float(row), "never", va="center", color=style.GREY)
    style.with_unit(axes.xaxis, "b/s", 6)
    style.name_rows(axes, [brief(one.name) for one in streams], 48)
    style.legend(figure, entries)
