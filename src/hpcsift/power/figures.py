"""The figures of `power`, drawn from its result."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from hpcsift.core.arrays import Floats
from hpcsift.core.words import percent, printable, shorten, si, significant
from hpcsift.power import frames
from hpcsift.power.result import RESIDUAL, ChannelResult, Decomposed, Phase, PowerResult
from hpcsift.report import style
from hpcsift.report.series import Curve, Series, Span

_PHASE_COLOURS = {
    "idle": style.GREY,
    "startup": style.YELLOW,
    "compute": style.SKY,
    "wait": style.RED,
    "teardown": style.PURPLE,
}
# Light enough for the trace to stand out on it.
_PHASE_ALPHA = 0.22
# Each curve of the spectrum: its column, its name in the legend, and its look.
_SPECTRUM_CURVES: tuple[tuple[str, str, dict[str, Any]], ...] = (
    ("persistent_w2", "measured", {"color": style.BLUE, "marker": "."}),
    ("threshold_w2", "threshold", {"color": style.RED, "linestyle": "--"}),
    ("noise_w2", "typical noise", {"color": style.GREY}),
)
_BEAT_LOOK: dict[str, Any] = {"color": style.PURPLE, "linestyle": ":"}
# A line of more points is drawn as an image, which keeps the page small.
_MOST_VECTOR_POINTS = 300
# The frequencies of more modes would cover each other.
_MOST_MODES = 5
# A node with eight GPUs and two sockets, each with its memory, has this many devices.
_MOST_BARS = 12
# A smaller share of the total would be a bar with no width.
_LEAST_BAR_SHARE = 0.001


class Bar(NamedTuple):
    name: str
    joules: float
    colour: str


def trace(figure: Figure, result: PowerResult, channels: Sequence[ChannelResult]) -> None:
    """The power of the total and of each channel over time, on the colours of its phases."""
    traces = _traces(result, channels)
    panels = _panels(figure, len(traces))
    for axes, (name, rows, phases) in zip(panels, traces, strict=True):
        for phase in phases:
            axes.axvspan(phase.start_s, phase.end_s, color=_PHASE_COLOURS[phase.label], alpha=_PHASE_ALPHA, linewidth=0)
        _line_with_range(axes, frames.for_drawing(rows), style.INK)
        highest_w = float(rows["high_w"].to_numpy().max())
        axes.set_ylim(0, 1.08 * highest_w or 1)
        style.with_unit(axes.yaxis, "W", 4)
        _title(axes, name)

    all_phases = [phase for channel in channels for phase in channel.phases]
    _time_axis(panels[-1], min(phase.start_s for phase in all_phases), max(phase.end_s for phase in all_phases))
    labels = {phase.label for phase in all_phases}
    entries = []
    for label, colour in _PHASE_COLOURS.items():
        if label in labels:
            entries.append((Patch(color=colour, alpha=_PHASE_ALPHA + 0.1), label))
    style.legend(figure, entries)


def trace_series(result: PowerResult, channels: Sequence[ChannelResult]) -> Series:
    """What `trace` draws, with all the detail that the result has."""
    curves = []
    for name, rows, phases in _traces(result, channels):
        spans = [Span(phase.start_s, phase.end_s, phase.label, _PHASE_COLOURS[phase.label]) for phase in phases]
        curve = Curve(name, rows["time_s"].to_numpy(), rows["mean_w"].to_numpy(), spans=spans)
        if not rows["low_w"].equals(rows["high_w"]):
            curve = replace(curve, low=rows["low_w"].to_numpy(), high=rows["high_w"].to_numpy())
        curves.append(curve)
    return Series(curves, y_unit="W")


def _traces(result: PowerResult, channels: Sequence[ChannelResult]) -> list[tuple[str, pl.DataFrame, Sequence[Phase]]]:
    """Each panel's name, rows and phases. A total of several channels comes first, and has no phases."""
    traces = [(channel.name, _rows_of(result.power, channel), channel.phases) for channel in channels]
    if result.total_power.height:
        return [("total", result.total_power, ()), *traces]
    return list(traces)


def device_bars(result: PowerResult) -> list[Bar]:
    """The largest devices, then the sum of the smaller ones, and then what the total has beyond its devices."""
    bars = [Bar(name, joules, style.BLUE) for name, joules in result.device_energy_j.items()]
    rest_j = result.total_energy_j - sum(bar.joules for bar in bars)
    if len(bars) > _MOST_BARS:
        smaller = bars[_MOST_BARS - 1 :]
        bars[_MOST_BARS - 1 :] = [Bar(f"{len(smaller):,} more", sum(bar.joules for bar in smaller), style.SKY)]
    if rest_j > _LEAST_BAR_SHARE * result.total_energy_j:
        bars.append(Bar("other", rest_j, style.GREY))
    return bars


def devices(figure: Figure, bars: Sequence[Bar], total_j: float) -> None:
    axes = figure.subplots()
    drawn = axes.barh(range(len(bars)), [bar.joules for bar in bars], 0.65, color=[bar.colour for bar in bars])
    axes.bar_label(drawn, [percent(bar.joules / total_j) for bar in bars], padding=3)
    axes.margins(x=0.15)
    style.name_rows(axes, [bar.name for bar in bars], 24)
    style.with_unit(axes.xaxis, "J", 4)


def histogram(figure: Figure, result: PowerResult, channels: Sequence[ChannelResult]) -> None:
    """Each channel's Hilbert histogram, with its bands between dashes."""
    panels = _panels(figure, len(channels))
    parts = [_decomposed_part(channel) for channel in channels]
    for axes, channel, part in zip(panels, channels, parts, strict=True):
        table = _rows_of(result.histogram, channel)
        columns = table["time_s"].n_unique()
        cells = table["intensity_w"].to_numpy().reshape(columns, -1).T
        right_s = part.start_s + columns * part.time_bin_s
        top_hz = len(cells) * part.frequency_bin_hz
        image = axes.imshow(
            cells,
            cmap=style.HEAT,
            norm=intensity_scale(cells),
            aspect="auto",
            origin="lower",
            extent=(part.start_s, right_s, 0, top_hz),
            interpolation="nearest",
        )
        for band in channel.bands:
            axes.hlines([band.low_hz, band.high_hz], part.start_s, part.end_s, "white", "dashed", linewidth=1)
        axes.set_ylim(0, channel.max_frequency_hz)
        axes.grid(visible=False)
        style.with_unit(axes.yaxis, "Hz", 5)
        figure.colorbar(image, label="intensity (W)", extend="max", aspect=9, pad=0.015)
        _title(axes, channel.name)
    _time_axis(panels[-1], min(part.start_s for part in parts), max(part.end_s for part in parts))


def intensity_scale(intensities: Floats) -> PowerNorm:
    """The hottest 1% of the cells are off the scale, since they would leave all others dark."""
    top = float(np.quantile(intensities, 0.99))
    if not top:
        top = float(intensities.max()) or 1
    return PowerNorm(0.6, 0, top)


def spectrum(figure: Figure, result: PowerResult, channels: Sequence[ChannelResult]) -> None:
    """Each channel's persistent power beside the noise and the threshold, all as the amplitudes of sines."""
    for place, channel in enumerate(channels, 1):
        axes = figure.add_subplot(rows_of_two(len(channels)), min(2, len(channels)), place)
        rows = _rows_of(result.spectrum, channel)
        # The logarithmic axis ends at a hundredth of the lowest threshold's amplitude.
        least_power = float(rows["threshold_w2"].to_numpy().min()) / 1e4
        for column, _, look in _SPECTRUM_CURVES:
            powers = np.maximum(rows[column].to_numpy(), least_power)
            axes.loglog(rows["frequency_hz"], np.sqrt(2 * powers), **look)
        for band in channel.bands:
            axes.axvspan(band.low_hz, band.high_hz, color=style.ORANGE, alpha=0.3, linewidth=0)
            axes.plot(band.peak_hz, band.amplitude_w, color=style.INK, marker="D", markersize=3)
        if channel.beat_hz:
            axes.axvline(channel.beat_hz, **_BEAT_LOOK)
        style.with_unit(axes.xaxis, "Hz", 3 if style.is_narrow(figure) else 6)
        style.with_unit(axes.yaxis, "W", 5)
        _title(axes, channel.name)
    entries: list[tuple[Any, str]] = [(Line2D([], [], **look), label) for _, label, look in _SPECTRUM_CURVES]
    if any(channel.beat_hz for channel in channels):
        entries.append((Line2D([], [], **_BEAT_LOOK), "may come from polling"))
    if any(channel.bands for channel in channels):
        entries.append((Patch(color=style.ORANGE, alpha=0.3), "rhythm"))
    style.legend(figure, entries)


def rows_of_two(panels: int) -> int:
    return math.ceil(panels / 2)


def modes(figure: Figure, result: PowerResult, channel: ChannelResult) -> None:
    """Each mode over time, and last the residual with its fitted trend."""
    *mode_panels, trend_axes = _panels(figure, len(channel.modes) + 1)
    rows = _rows_of(result.modes, channel)
    for axes, mode in zip(mode_panels, channel.modes, strict=True):
        colour = style.GREY if mode.dropped else style.BLUE
        _line_with_range(axes, rows.filter(pl.col("mode") == mode.number), colour)
        frequency = f"{significant(mode.frequency_hz, 2)} Hz" if mode.frequency_hz else "unresolved"
        _side_label(axes, f"{mode.number}: {frequency}\n{si(mode.rms_w, 'W', 2)} rms")

    part = _decomposed_part(channel)
    residual = rows.filter(pl.col("mode") == RESIDUAL)
    times = residual["time_s"].to_numpy()
    coefficients = [part.trend.curve_w_per_s2, part.trend.slope_w_per_s, part.trend.constant_w]
    fitted = np.polyval(coefficients, times - part.start_s)
    _line_with_range(trend_axes, residual, style.INK)
    trend_axes.plot(times, fitted, color=style.ORANGE, linestyle="--")
    _side_label(trend_axes, f"trend: {si(fitted[0], 'W')}\nto {si(fitted[-1], 'W')}")
    _time_axis(trend_axes, part.start_s, part.end_s)


def frequencies(figure: Figure, result: PowerResult, channel: ChannelResult) -> None:
    """The instantaneous frequency of the largest modes that the sensor resolves."""
    resolved = [mode for mode in channel.modes if mode.frequency_hz]
    largest = sorted(resolved, key=lambda mode: -mode.rms_w)[:_MOST_MODES]
    largest.sort(key=lambda mode: mode.number)

    axes = figure.subplots()
    all_rows = _rows_of(result.modes, channel)
    entries = []
    for index, mode in enumerate(largest):
        rows = all_rows.filter(pl.col("mode") == mode.number)
        colour = style.colour(index)
        axes.scatter(rows["time_s"], rows["frequency_hz"], s=3, color=colour, linewidths=0, rasterized=True)
        entries.append((Line2D([], [], color=colour, marker="o", linestyle=""), f"mode {mode.number}"))
    slowest_hz = min(mode.frequency_hz for mode in largest if mode.frequency_hz)
    axes.set(yscale="log", ylim=(slowest_hz / 4, channel.max_frequency_hz))
    style.with_unit(axes.yaxis, "Hz")
    part = _decomposed_part(channel)
    _time_axis(axes, part.start_s, part.end_s)
    style.legend(figure, entries)


def _panels(figure: Figure, count: int) -> list[Axes]:
    """One above the other, on one axis of time."""
    return list(figure.subplots(count, sharex=True, squeeze=False)[:, 0])


def _rows_of(frame: pl.DataFrame, channel: ChannelResult) -> pl.DataFrame:
    return frame.filter(pl.col("channel") == channel.name)


def _decomposed_part(channel: ChannelResult) -> Decomposed:
    assert channel.decomposed is not None, "the view asks for this figure only for channels that were decomposed"
    return channel.decomposed


def _title(axes: Axes, name: str) -> None:
    axes.set_title(printable(shorten(name, 60)), pad=3)


def _side_label(axes: Axes, text: str) -> None:
    """In place of the scale."""
    axes.set_ylabel(text, rotation=0, ha="right", va="center")
    axes.set_yticks([])


def _line_with_range(axes: Axes, rows: pl.DataFrame, colour: str) -> None:
    """The mean of each thinned stretch, inside the range of its samples."""
    axes.fill_between(rows["time_s"], rows["low_w"], rows["high_w"], color=colour, alpha=0.45, lw=0, rasterized=True)
    is_dense = rows.height > _MOST_VECTOR_POINTS
    axes.plot(rows["time_s"], rows["mean_w"], color=colour, linewidth=0.7, rasterized=is_dense)


def _time_axis(axes: Axes, start: float, end: float) -> None:
    axes.set(xlim=(start, end), xlabel="time (s)")
