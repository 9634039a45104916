"""The figures of `power`, drawn from its result."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from hpcsift.core.words import shorten, si, significant
from hpcsift.power.result import RESIDUAL, ChannelResult, PowerResult
from hpcsift.report import style

_PHASES = {
    "idle": style.GREY,
    "startup": style.YELLOW,
    "compute": style.SKY,
    "wait": style.RED,
    "teardown": style.PURPLE,
}
_SHADE = 0.22


def _of(frame: pl.DataFrame, channel: ChannelResult) -> pl.DataFrame:
    return frame.filter(pl.col("channel") == channel.name)


def _title(axes: Axes, channel: ChannelResult) -> None:
    axes.set_title(style.printable(shorten(channel.name, 60)), pad=3)


def _line(axes: Axes, rows: pl.DataFrame, colour: str) -> None:
    axes.fill_between(rows["time_s"], rows["low_w"], rows["high_w"], color=colour, alpha=0.45, lw=0, rasterized=True)
    axes.plot(rows["time_s"], rows["mean_w"], color=colour, linewidth=0.7, rasterized=rows.height > 300)


def _time_axis(axes: Axes, start: float, end: float) -> None:
    axes.set(xlim=(start, end), xlabel="time (s)")


def trace(figure: Figure, result: PowerResult, channels: Sequence[ChannelResult]) -> None:
    panels = figure.subplots(len(channels), sharex=True, squeeze=False)[:, 0]
    for axes, channel in zip(panels, channels, strict=True):
        for phase in channel.phases:
            axes.axvspan(phase.start_s, phase.end_s, color=_PHASES[phase.label], alpha=_SHADE, linewidth=0)
        rows = _of(result.power, channel)
        _line(axes, rows, style.INK)
        if span := channel.decomposed:
            axes.hlines(0.02, span.start_s, span.end_s, style.BLUE, linewidth=3, transform=axes.get_xaxis_transform())
        axes.set_ylim(0, 1.08 * float(rows["high_w"].to_numpy().max()) or 1)
        style.with_unit(axes.yaxis, "W", 4)
        _title(axes, channel)
    found = [phase for channel in channels for phase in channel.phases]
    _time_axis(panels[-1], min(phase.start_s for phase in found), max(phase.end_s for phase in found))
    labels = [label for label in _PHASES if any(phase.label == label for phase in found)]
    style.legend(figure, [(Patch(color=_PHASES[label], alpha=_SHADE + 0.1), label) for label in labels])


def histogram(figure: Figure, result: PowerResult, channels: Sequence[ChannelResult]) -> None:
    panels = figure.subplots(len(channels), sharex=True, squeeze=False)[:, 0]
    spans = [channel.decomposed for channel in channels if channel.decomposed]
    for axes, channel, span in zip(panels, channels, spans, strict=True):
        rows = _of(result.histogram, channel)
        cells = rows["intensity_w"].to_numpy().reshape(rows["time_s"].n_unique(), -1).T
        extent = (span.start_s, span.start_s + cells.shape[1] * span.time_bin_s, 0, len(cells) * span.frequency_bin_hz)
        norm = PowerNorm(0.6, 0, float(np.quantile(cells, 0.99)) or float(cells.max()) or 1)
        image = axes.imshow(
            cells, style.HEAT, norm, aspect="auto", origin="lower", extent=extent, interpolation="nearest"
        )
        for band in channel.bands:
            axes.hlines([band.low_hz, band.high_hz], span.start_s, span.end_s, "white", "dashed", linewidth=1)
        axes.set_ylim(0, channel.max_frequency_hz)
        axes.grid(visible=False)
        style.with_unit(axes.yaxis, "Hz", 5)
        figure.colorbar(image, label="intensity (W)", extend="max", aspect=9, pad=0.015)
        _title(axes, channel)
    _time_axis(panels[-1], min(span.start_s for span in spans), max(span.end_s for span in spans))


def spectrum(figure: Figure, result: PowerResult, channels: Sequence[ChannelResult]) -> None:
    looks = {
        "persistent_w2": (Line2D([], [], color=style.BLUE, marker="."), "measured"),
        "threshold_w2": (Line2D([], [], color=style.RED, linestyle="--"), "beyond chance"),
        "noise_w2": (Line2D([], [], color=style.GREY), "noise"),
    }
    for place, channel in enumerate(channels, 1):
        axes = figure.add_subplot((len(channels) + 1) // 2, min(2, len(channels)), place)
        rows = _of(result.spectrum, channel)
        least = float(rows["threshold_w2"].to_numpy().min()) / 1e4
        for column, (look, _) in looks.items():
            amplitudes = np.sqrt(2 * np.maximum(rows[column].to_numpy(), least))
            axes.loglog(
                rows["frequency_hz"], amplitudes, c=look.get_color(), ls=look.get_linestyle(), marker=look.get_marker()
            )
        for band in channel.bands:
            axes.axvspan(band.low_hz, band.high_hz, color=style.ORANGE, alpha=0.3, linewidth=0)
        style.with_unit(axes.xaxis, "Hz", 6)
        style.with_unit(axes.yaxis, "W", 5)
        _title(axes, channel)
    style.legend(figure, [*looks.values(), (Patch(color=style.ORANGE, alpha=0.3), "band")])


def modes(figure: Figure, result: PowerResult, channel: ChannelResult) -> None:
    panels = figure.subplots(len(channel.modes) + 1, sharex=True, squeeze=False)[:, 0]
    rows, span = _of(result.modes, channel), channel.decomposed
    assert span is not None
    for axes, mode in zip(panels, channel.modes, strict=False):
        _line(axes, rows.filter(pl.col("mode") == mode.number), style.GREY if mode.dropped else style.BLUE)
        speed = f"{significant(mode.frequency_hz, 2)} Hz" if mode.frequency_hz else "unresolved"
        axes.set_ylabel(f"{mode.number}: {speed}\n{si(mode.rms_w, 'W', 2)} rms", rotation=0, ha="right", va="center")
        axes.set_yticks([])
    residual = rows.filter(pl.col("mode") == RESIDUAL)
    times, trend = residual["time_s"].to_numpy(), span.trend
    fitted = np.polyval([trend.curve_w_per_s2, trend.slope_w_per_s, trend.constant_w], times - span.start_s)
    _line(panels[-1], residual, style.INK)
    panels[-1].plot(times, fitted, color=style.ORANGE, linestyle="--")
    panels[-1].set_ylabel(f"trend\n{si(fitted[0], 'W')} to {si(fitted[-1], 'W')}", rotation=0, ha="right", va="center")
    panels[-1].set_yticks([])
    _time_axis(panels[-1], span.start_s, span.end_s)


def frequencies(figure: Figure, result: PowerResult, channel: ChannelResult) -> None:
    axes, rows, span = figure.subplots(), _of(result.modes, channel), channel.decomposed
    assert span is not None
    largest = sorted((mode for mode in channel.modes if mode.frequency_hz), key=lambda mode: -mode.rms_w)[:5]
    entries = []
    for index, mode in enumerate(sorted(largest, key=lambda mode: mode.number)):
        own = rows.filter(pl.col("mode") == mode.number)
        axes.scatter(own["time_s"], own["frequency_hz"], s=3, color=style.colour(index), linewidths=0, rasterized=True)
        entries.append((Line2D([], [], color=style.colour(index), marker="o", linestyle=""), f"mode {mode.number}"))
    axes.set(yscale="log", ylim=(min(mode.frequency_hz or 1 for mode in largest) / 4, channel.max_frequency_hz))
    style.with_unit(axes.yaxis, "Hz")
    _time_axis(axes, span.start_s, span.end_s)
    style.legend(figure, entries)
