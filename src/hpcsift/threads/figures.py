"""The figures of `threads`."""

import numpy as np
import polars as pl
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from hpcsift.core.words import percent, plural, shorten
from hpcsift.report import style
from hpcsift.threads.frames import MOST_DRAWN_CLUSTERS
from hpcsift.threads.result import ThreadsResult

_MOST_TICKS = 16


def cluster_legend(figure: Figure, result: ThreadsResult) -> None:
    sizes = result.clusters["size"]
    entries = [
        (Patch(color=style.colour(cluster)), f"cluster {cluster} ({plural(size, 'thread')})")
        for cluster, size in enumerate(sizes[:MOST_DRAWN_CLUSTERS])
    ]
    style.legend(figure, entries + [(Patch(color=style.GREY), "smaller clusters")] * (len(sizes) > len(entries)))


def ecdfs(figure: Figure, result: ThreadsResult) -> None:
    counters = result.ecdfs["counter"].unique(maintain_order=True).to_list()
    grid = figure.subplots(2, len(counters), sharey=True, squeeze=False)
    for (counter, view), curves in result.ecdfs.group_by("counter", "view", maintain_order=True):
        axes = grid[int(view == "weighted"), counters.index(counter)]
        for (cluster,), curve in curves.group_by("cluster", maintain_order=True):
            colour = style.colour(cluster)
            axes.fill_between(curve["value"], 100 * curve["low"], 100 * curve["high"], color=colour, alpha=0.25, lw=0)
            axes.plot(curve["value"], 100 * curve["median"], color=colour)
        if curves["value"][0] > 0:
            axes.set_xscale("log")
        axes.set_xlabel(f"{shorten(counter, 26)} per {result.sample_kind.removesuffix('s')}")
        style.with_unit(axes.xaxis, most_ticks=14 // len(counters) + 1)
        style.with_unit(axes.yaxis, "%")
    grid[0, 0].set_ylabel(f"{result.sample_kind} up to here")
    grid[1, 0].set_ylabel("weight up to here")
    cluster_legend(figure, result)


def totals(figure: Figure, result: ThreadsResult) -> None:
    sums = result.threads["totals"].struct.unnest()
    names = [name for name in result.counters if name in sums.columns][:3] or sums.columns[:1]
    grid = figure.subplots(len(names), 1, sharex=True, squeeze=False)[:, 0]
    labels = result.threads["cluster"].to_numpy()
    size = float(np.clip(300 / len(labels), 1.5, 6))
    for axes, name in zip(grid, names, strict=True):
        values = sums[name].cast(pl.Float64).to_numpy()
        for cluster in range(labels.max() + 1):
            own = np.flatnonzero(labels == cluster)
            axes.plot(own, values[own], "o", ms=size, color=style.colour(cluster), rasterized=len(labels) > 300)
        axes.set_title(shorten(name, 80))
        axes.set_ylim(min(0, 1.1 * np.nanmin(values)), max(0, 1.12 * np.nanmax(values)) or 1)
        style.with_unit(axes.yaxis)
    ticks = np.arange(0, len(labels), -(-len(labels) // _MOST_TICKS))
    grid[-1].set_xticks(
        ticks, [shorten(name, 16) for name in result.threads["id"].gather(ticks)], rotation=30, ha="right"
    )
    grid[-1].set_xlabel("thread")
    cluster_legend(figure, result)


def time_split(figure: Figure, result: ThreadsResult) -> None:
    time, axes = result.time, figure.subplots()
    parts = [
        ("parallel work", time.parallel_share, style.GREEN),
        ("serial", time.serial_share, style.PURPLE),
        ("imbalance", time.imbalance_share, style.RED),
        ("other waiting", time.waiting_share, style.GREY),
    ]
    left = 0.0
    for _, share, colour in parts:
        seconds = (share or 0.0) * (time.elapsed_s or 0.0)
        axes.barh(0, seconds, left=left, color=colour)
        left += seconds
    axes.set(yticks=[], xlim=(0, left), xlabel="elapsed time")
    axes.spines["left"].set_visible(False)
    style.with_unit(axes.xaxis, "s")
    style.legend(figure, [(Patch(color=colour), f"{name} {percent(share or 0.0)}") for name, share, colour in parts])


def evidence(figure: Figure, result: ThreadsResult) -> None:
    rows = result.evidence.with_columns(strength=pl.col("distance") / pl.col("threshold").clip(1e-9))
    rows = rows if rows.height <= 24 else rows.top_k(24, by="strength")
    strength, axes = rows["strength"].to_numpy(), figure.subplots()
    # A counter with no noise at all is infinitely far past its threshold.
    reach = float(np.clip(strength.max() * 1.05, 1.2, 10))
    axes.barh(range(rows.height), np.minimum(strength, reach), color=np.where(strength > 1, style.RED, style.GREY))
    axes.axvline(1, color=style.INK, lw=1)
    style.name_rows(axes, [f"{counter}, {view}" for counter, view in rows.select("counter", "view").iter_rows()])
    axes.set(xlim=(0, reach), xlabel="distance beyond the tolerance, over its threshold")


def distances(figure: Figure, result: ThreadsResult) -> None:
    threads = result.threads[result.compared]
    order = np.argsort(threads["cluster"].to_numpy(), kind="stable")
    axes = figure.subplots()
    image = axes.imshow(result.distances[np.ix_(order, order)], cmap=style.HEAT, vmin=0, interpolation="nearest")
    for edge in np.flatnonzero(np.diff(threads["cluster"].to_numpy()[order])) + 0.5:
        axes.axhline(edge, color="white", lw=0.8)
        axes.axvline(edge, color="white", lw=0.8)
    ticks = np.arange(0, len(order), -(-len(order) // _MOST_TICKS))
    names = [shorten(name, 16) for name in threads["id"].gather(order[ticks])]
    axes.set_xticks(ticks, names, rotation=90)
    axes.set_yticks(ticks, names)
    axes.grid(visible=False)
    figure.colorbar(image, label="distance")
