"""The figures of `compress`, drawn from its result, and how a codec looks in these and in those of its verbs."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle

from hpcsift.compress.coding.codecs import CODECS
from hpcsift.compress.result import BEST, CompressResult, StreamResult
from hpcsift.compress.wording import saved_s
from hpcsift.core.words import significant
from hpcsift.report import style

# There are more codecs than colours in the palette. The last codecs, which are chosen most, get its first colours.
_CODEC_COLOURS = dict(zip(reversed(CODECS), (*style.PALETTE, style.INK, style.GREY), strict=False))
_CODEC_MARKERS = dict(zip(CODECS, "x+*v^<>so", strict=False))
_RAW_COLOUR = "#EEF1F4"
# The second part of a stacked bar is pale, so that the eye compares the first parts.
_SECOND_PART_COLOUR = "#CFD4DA"
# Of the distance between two rows.
BAR_HEIGHT = 0.65
# More curves than these would hide each other.
_MOST_CURVES = 4


def colour_of(codec: str) -> str:
    return _CODEC_COLOURS.get(codec, _RAW_COLOUR)


def marker_of(codec: str) -> str:
    return _CODEC_MARKERS.get(codec, ".")


def links(figure: Figure, result: CompressResult) -> None:
    """The speed-up against the link's speed, with the codecs that gain most over all speeds."""
    axes = figure.subplots()
    curves = result.links
    speeds = curves["link_bit_per_s"]
    (best_line,) = axes.plot(speeds, curves[BEST], color=style.INK, linewidth=2.4, zorder=3)
    entries = [(best_line, "the best codec for each")]

    codec_names = curves.drop("link_bit_per_s", BEST).columns
    by_gain = sorted(codec_names, key=lambda codec: -curves[codec].clip(1).log().sum())
    for codec in by_gain[:_MOST_CURVES]:
        (line,) = axes.plot(speeds, curves[codec], color=colour_of(codec))
        entries.append((line, f"always {codec}"))

    axes.axhline(1, color=style.GREY)
    highest = float(curves[BEST].to_numpy().max())
    axes.set(yscale="log", ylim=(0.5, 1.25 * highest), ylabel="speed-up")
    style.with_unit(axes.yaxis, "x")
    _link_axis(axes, result)
    style.legend(figure, [*entries, _mark_link(axes, result)])


def run(figure: Figure, result: CompressResult, computing_s: float) -> None:
    """The time of the whole run against the link's speed."""
    axes = figure.subplots()
    speeds, raw_s, compressed_s = result.runs.to_numpy().T
    (raw_line,) = axes.plot(speeds, raw_s, color=style.ORANGE, linewidth=2)
    (compressed_line,) = axes.plot(speeds, compressed_s, color=style.BLUE, linewidth=2)
    computing_line = axes.axhline(computing_s, color=style.GREY, linestyle="--")
    axes.set(yscale="log", ylabel="time of the whole run")
    style.with_unit(axes.yaxis, "s")
    _link_axis(axes, result)
    entries = [
        (raw_line, "uncompressed"),
        (compressed_line, "compressed"),
        (computing_line, "computing alone"),
        _mark_link(axes, result),
    ]
    style.legend(figure, entries)


def sites(figure: Figure, streams: Sequence[StreamResult]) -> None:
    """Each call site's time on the network, and how much of it compression saves."""
    remaining = [(stream.raw_s or 0) / stream.speedup for stream in streams]
    saved = [saved_s(stream) for stream in streams]
    axes = _stacked_bars(figure, streams, {"remains": remaining, "saved by compressing": saved}, "s")
    axes.set(xlabel="time on the network")


def volumes(figure: Figure, streams: Sequence[StreamResult]) -> None:
    """Each call site's bytes, and how many of them leave their host."""
    between_hosts = [float(stream.network_bytes or 0) for stream in streams]
    within_host = [float(stream.bytes - (stream.network_bytes or 0)) for stream in streams]
    axes = _stacked_bars(figure, streams, {"between hosts": between_hosts, "within a host": within_host}, "B")
    axes.set(xlabel="sent")


def break_even(figure: Figure, result: CompressResult, streams: Sequence[StreamResult]) -> None:
    """A bar for each stream, up to the fastest link on which some codec pays."""
    axes = figure.subplots()
    _link_axis(axes, result)
    style.legend(figure, [_mark_link(axes, result)])
    limits = [stream.break_even_bit_per_s or 0 for stream in streams]
    colours = [style.BLUE if stream.speedup > 1 else style.GREY for stream in streams]
    axes.barh(range(len(streams)), limits, BAR_HEIGHT, color=colours)
    _name_streams(axes, streams)


def codecs(figure: Figure, streams: Sequence[StreamResult]) -> None:
    """A cell for every codec on every stream, shaded by its speed-up from a quarter to four times."""
    axes = figure.subplots()
    names = [codec.name for codec in streams[0].codecs]
    rows = []
    for stream in streams:
        rows.append([codec.speedup for codec in stream.codecs])
    speedups = np.array(rows)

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
    """The ratio against the speed of encoding, with a point for every codec on every stream."""
    axes = figure.subplots()
    entries = []
    for number, name in enumerate(codec.name for codec in streams[0].codecs):
        speeds = [8 * stream.codecs[number].encode_bytes_per_s for stream in streams]
        ratios = [stream.codecs[number].ratio for stream in streams]
        (points,) = axes.loglog(speeds, ratios, marker_of(name), color=colour_of(name), markersize=5)
        entries.append((points, name))
    entries.append(_mark_link(axes, result))
    axes.set(xlabel="speed of compressing", ylabel="compression ratio")
    style.with_unit(axes.xaxis, "b/s")
    style.with_unit(axes.yaxis, "x")
    style.legend(figure, entries)


def _link_axis(axes: Axes, result: CompressResult) -> None:
    speeds = result.links["link_bit_per_s"]
    axes.set(xscale="log", xlim=(speeds[0], speeds[-1]), xlabel="link speed of one rank")
    style.with_unit(axes.xaxis, "b/s")


def _mark_link(axes: Axes, result: CompressResult) -> tuple[Line2D, str]:
    """Draw a line at the given link's speed, and return its entry for the legend."""
    line = axes.axvline(result.link_bit_per_s, color=style.INK, linestyle=":", linewidth=1.2)
    return line, "this link"


def _name_streams(axes: Axes, streams: Sequence[StreamResult]) -> None:
    # A call site has a longer name than an array.
    width = 56 if streams[0].call else 36
    style.name_rows(axes, [stream.name for stream in streams], width)


def _stacked_bars(figure: Figure, streams: Sequence[StreamResult], parts: dict[str, list[float]], unit: str) -> Axes:
    """A bar for each stream. `parts` are its two lengths, by their labels."""
    axes = figure.subplots()
    rows = range(len(streams))
    (first_label, first), (second_label, second) = parts.items()
    first_bars = axes.barh(rows, first, BAR_HEIGHT, color=style.BLUE)
    second_bars = axes.barh(rows, second, BAR_HEIGHT, left=first, color=_SECOND_PART_COLOUR)
    longest = max(np.add(first, second))
    axes.set_xlim(0, 1.03 * longest or 1)
    _name_streams(axes, streams)
    style.with_unit(axes.xaxis, unit, 6)
    drawn = [(first_bars, first_label), (second_bars, second_label)]
    style.legend(figure, [(bars, label) for bars, label in drawn if any(parts[label])] or drawn)
    return axes
