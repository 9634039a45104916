"""The figures of `power compare`."""

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from hpcsift.core.words import shorten
from hpcsift.power.comparison.result import CompareResult
from hpcsift.power.comparison.view import MOST_DRAWN
from hpcsift.report import style


def pareto(figure: Figure, result: CompareResult) -> None:
    axes = figure.subplots()
    front = sorted((one.time_s, one.energy_j) for one in result.configurations if one.pareto)
    (line,) = axes.plot(*zip(*front, strict=True), color=style.GREY, drawstyle="steps-post")
    entries = []
    own = [one for at, one in enumerate(result.configurations) if at < MOST_DRAWN or one.name == result.winner]
    # Thousands could not be told apart by their looks, and a layer for each takes minutes.
    if (rest := result.runs.filter(~result.runs["name"].is_in([one.name for one in own]))).height:
        axes.scatter(rest["time_s"], rest["energy_j"], 14, color=style.GREY, alpha=0.6, rasterized=True)
    for index, one in enumerate(own):
        look = {"color": style.colour(index), "marker": "os^Dv<>"[index % 7]}
        repeats = result.runs.filter(result.runs["name"] == one.name)
        axes.scatter(repeats["time_s"], repeats["energy_j"], 14, alpha=0.6, **look)  # type: ignore[arg-type]
        entries.append((axes.scatter(one.time_s, one.energy_j, 70, zorder=3, **look), one.name))  # type: ignore[arg-type]
        if one.name == result.winner:
            ring = axes.scatter(one.time_s, one.energy_j, 300, facecolors="none", edgecolors=style.INK)
    axes.margins(0.08)
    axes.set(xlabel="time", ylabel="energy")
    style.with_unit(axes.xaxis, "s")
    style.with_unit(axes.yaxis, "J")
    style.legend(figure, [*entries[: len(style.PALETTE)], (line, "Pareto front"), (ring, "winner")])


def distances(figure: Figure, result: CompareResult) -> None:
    shown, panels = result.configurations[:MOST_DRAWN], figure.subplots(1, 3, sharey=True)
    for axes, kind in zip(panels, ("level", "duration", "shape"), strict=True):
        apart, among = np.array([list(vars(getattr(one, kind)).values()) for one in shown], float).T
        axes.barh(range(len(shown)), np.nan_to_num(apart), 0.65, color=style.BLUE)
        axes.plot(among, range(len(shown)), "|", color=style.RED, markersize=12, markeredgewidth=2)
        axes.set(title=kind, xlabel="|log2 ratio|", xlim=(0, None))
        style.name_rows(axes, [one.name for one in shown], 28)
    if any(one.runs > 1 for one in shown):
        style.legend(
            figure, [(Line2D([], [], color=style.RED, marker="|", linestyle="", markersize=12), "among repeats")]
        )


def histograms(figure: Figure, result: CompareResult) -> None:
    parts, every = (
        result.histograms.partition_by("name", maintain_order=True),
        result.histograms["intensity_w"].to_numpy(),
    )
    panels = figure.subplots(len(parts), sharex=True, sharey=True, squeeze=False)[:, 0]
    norm = PowerNorm(0.6, 0, float(np.quantile(every, 0.99)) or float(every.max()) or 1)
    for axes, rows in zip(panels, parts, strict=True):
        times, frequencies = (rows[name].unique().sort().to_numpy() for name in ("time_s", "frequency_hz"))
        edges = [np.append(own, own[-1] + (own[1] - own[0] if len(own) > 1 else 1)) for own in (times, frequencies)]
        image = axes.pcolormesh(
            *edges,
            rows["intensity_w"].to_numpy().reshape(len(times), -1).T,
            cmap=style.HEAT,
            norm=norm,
            rasterized=True,
        )
        axes.set_title(style.printable(shorten(rows["name"][0], 70)), pad=3)
        axes.grid(visible=False)
    style.with_unit(panels[0].yaxis, "Hz", 3)
    panels[-1].set_xlabel("time (s)")
    figure.colorbar(image, ax=panels, label="intensity (W)", extend="max", aspect=8 * len(parts), pad=0.015)
