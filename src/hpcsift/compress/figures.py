"""The figures of `compress`, drawn from its result."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from hpcsift.compress.codec_style import marker_of
from hpcsift.compress.coding.codecs import CODECS
from hpcsift.compress.result import CompressResult, StreamResult
from hpcsift.compress.wording import saved_s
from hpcsift.core.words import significant
from hpcsift.report import style

_LINK: dict[str, Any] = {"color": style.INK, "linestyle": ":", "linewidth": 1.2}


def _colour(codec: str) -> str:
    return style.colour(CODECS[::-1].index(codec)) if codec in CODECS else style.GREY


def _link_axis(axes: Axes, result: CompressResult) -> tuple[Line2D, str]:
    speeds = result.links["link_bit_per_s"]
    axes.set(xscale="log", xlim=(speeds[0], speeds[-1]), xlabel="link speed of one rank")
    style.with_unit(axes.xaxis, "b/s")
    return axes.axvline(result.link_bit_per_s, **_LINK), "this link"


def links(figure: Figure, result: CompressResult) -> None:
    axes, curves = figure.subplots(), result.links
    entries = [
        (axes.plot(curves[:, 0], curves["best"], color=style.INK, linewidth=2.4, zorder=3)[0], "the best for each")
    ]
    for codec in sorted(curves.columns[2:], key=lambda codec: -curves[codec].clip(1).log().sum())[:4]:
        entries.append((axes.plot(curves[:, 0], curves[codec], color=_colour(codec))[0], f"always {codec}"))
    axes.axhline(1, color=style.GREY)
    axes.set(yscale="log", ylim=(0.5, 1.25 * float(curves["best"].to_numpy().max())), ylabel="speed-up")
    style.with_unit(axes.yaxis, "x")
    style.legend(figure, [*entries, _link_axis(axes, result)])


def run(figure: Figure, result: CompressResult) -> None:
    assert result.run is not None
    axes, (speeds, raw, compressed) = figure.subplots(), result.runs.to_numpy().T
    entries = [
        (axes.plot(speeds, raw, color=style.ORANGE, linewidth=2)[0], "raw"),
        (axes.plot(speeds, compressed, color=style.BLUE, linewidth=2)[0], "the best codec for each site"),
        (axes.axhline(result.run.computing_s, color=style.GREY, linestyle="--"), "computation alone"),
    ]
    axes.set(yscale="log", ylabel="time of the whole run")
    style.with_unit(axes.yaxis, "s")
    style.legend(figure, [*entries, _link_axis(axes, result)])


def _name_streams(axes: Axes, streams: Sequence[StreamResult]) -> None:
    style.name_rows(axes, [one.name for one in streams], 56 if streams[0].call else 36)


def _stacked(figure: Figure, streams: Sequence[StreamResult], parts: dict[str, list[float]], unit: str) -> Axes:
    axes, rows, (first, second) = figure.subplots(), range(len(streams)), parts.values()
    bars = axes.barh(rows, first, 0.65, color=style.BLUE), axes.barh(rows, second, 0.65, first, color="#CFD4DA")
    axes.set_xlim(0, 1.03 * max(np.add(first, second)) or 1)
    _name_streams(axes, streams)
    style.with_unit(axes.xaxis, unit, 6)
    style.legend(figure, list(zip(bars, parts, strict=True)))
    return axes


def sites(figure: Figure, result: CompressResult, streams: Sequence[StreamResult]) -> None:
    left, saved = [(one.raw_s or 0) / one.speedup for one in streams], [saved_s(one) for one in streams]
    _stacked(figure, streams, {"with the best codec": left, "saved": saved}, "s").set(xlabel="time on the network")


def volumes(figure: Figure, result: CompressResult, streams: Sequence[StreamResult]) -> None:
    far = [float(one.network_bytes or 0) for one in streams]
    near = [one.bytes - away for one, away in zip(streams, far, strict=True)]
    _stacked(figure, streams, {"between hosts": far, "within a host": near}, "B").set(xlabel="sent")


def break_even(figure: Figure, result: CompressResult, streams: Sequence[StreamResult]) -> None:
    axes = figure.subplots()
    style.legend(figure, [_link_axis(axes, result)])
    limits = [one.break_even_bit_per_s or 0 for one in streams]
    axes.barh(
        range(len(streams)), limits, 0.65, color=[style.BLUE if one.speedup > 1 else style.GREY for one in streams]
    )
    _name_streams(axes, streams)


def codecs(figure: Figure, result: CompressResult, streams: Sequence[StreamResult]) -> None:
    axes, names = figure.subplots(), [codec.name for codec in streams[0].codecs]
    speedups = np.array([[codec.speedup for codec in one.codecs] for one in streams])
    shades = LinearSegmentedColormap.from_list("gain", [style.ORANGE, "white", style.SKY])
    axes.imshow(np.log2(speedups), shades, vmin=-2, vmax=2, aspect="auto", interpolation="nearest")
    for (row, column), speedup in np.ndenumerate(speedups):
        axes.text(column, row, significant(speedup, 2), ha="center", va="center", fontsize=8.5)
        if names[column] == streams[row].codec:
            axes.add_patch(Rectangle((column - 0.47, row - 0.45), 0.94, 0.9, fill=False, lw=1.5, color=style.INK))
    axes.set_xticks(range(len(names)), [name.replace("-", "-\n") for name in names])
    axes.xaxis.tick_top()
    _name_streams(axes, streams)
    axes.grid(visible=False)


def tradeoff(figure: Figure, result: CompressResult, streams: Sequence[StreamResult]) -> None:
    axes, entries = figure.subplots(), []
    for same in zip(*(one.codecs for one in streams), strict=True):
        speeds, ratios = [8 * codec.encode_bytes_per_s for codec in same], [codec.ratio for codec in same]
        (points,) = axes.loglog(speeds, ratios, marker_of(same[0].name), color=_colour(same[0].name), markersize=5)
        entries.append((points, same[0].name))
    entries.append((axes.axvline(result.link_bit_per_s, **_LINK), "this link"))
    axes.set(xlabel="encoding speed", ylabel="ratio")
    style.with_unit(axes.xaxis, "b/s")
    style.with_unit(axes.yaxis, "x")
    style.legend(figure, entries)
