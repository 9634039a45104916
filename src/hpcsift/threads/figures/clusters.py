"""What the clusters are, where they are, and what they cost."""

import numpy as np
import polars as pl
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from hpcsift.core.words import percent, plural, shorten
from hpcsift.report import style
from hpcsift.threads.frames import MOST_DRAWN_CLUSTERS
from hpcsift.threads.result import ThreadsResult

MOST_TICKS = 16
_PARTS = {
    "parallel_share": ("parallel work", style.GREEN),
    "serial_share": ("serial", style.PURPLE),
    "imbalance_share": ("imbalance", style.RED),
    "waiting_share": ("other waiting", style.GREY),
}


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
    ticks = np.arange(0, len(labels), -(-len(labels) // MOST_TICKS))
    grid[-1].set_xticks(
        ticks, [shorten(name, 16) for name in result.threads["id"].gather(ticks)], rotation=30, ha="right"
    )
    grid[-1].set_xlabel("thread")
    cluster_legend(figure, result)


def time_split(figure: Figure, result: ThreadsResult) -> None:
    axes, before = figure.subplots(), result.baseline
    splits = {"before": before.time} if before and before.time.elapsed_s else {}
    for row, time in enumerate((splits := splits | {"this run": result.time}).values()):
        seconds = np.array([getattr(time, key) for key in _PARTS]) * (time.elapsed_s or 0.0)
        axes.barh(row, seconds, left=np.cumsum(seconds) - seconds, color=[colour for _, colour in _PARTS.values()])
    style.name_rows(axes, list(splits) if len(splits) > 1 else [""])
    axes.set(xlim=(0, max(time.elapsed_s or 0.0 for time in splits.values())), xlabel="elapsed time")
    axes.spines["left"].set_visible(False)
    style.with_unit(axes.xaxis, "s")
    shares = {key: percent(getattr(result.time, key)) for key in _PARTS}
    style.legend(figure, [(Patch(color=colour), f"{name} {shares[key]}") for key, (name, colour) in _PARTS.items()])


def placement(figure: Figure, result: ThreadsResult) -> None:
    """Rows are nodes; else ranks, if they have teams; else stretches of the input's order."""
    axes, threads = figure.subplots(), result.threads.with_row_index()
    rank = pl.col("id").str.replace(r"\.[^.]*$", "")
    if threads["node"].n_unique() > 1:
        row = pl.col("node")
    elif 1 < threads.select(rank).n_unique() < threads.height:
        row = rank
    else:
        row = pl.col("id").first().over(pl.col("index") // max(64, 4 * int(threads.height**0.5))) + " on"
    cells = threads.select("cluster", row=row).with_columns(column=pl.int_range(pl.len()).over("row"))
    names = cells["row"].unique(maintain_order=True)
    grid = np.full((len(names), cells["column"].to_numpy().max() + 1), np.nan)
    grid[cells["row"].cast(pl.Enum(names)).to_physical().to_numpy(), cells["column"].to_numpy()] = cells["cluster"]
    colours = ListedColormap([style.colour(index) for index in range(MOST_DRAWN_CLUSTERS + 1)])
    extent = (0.5, grid.shape[1] + 0.5, len(names) - 0.5, -0.5)
    axes.imshow(grid, colours, vmin=-0.5, vmax=colours.N - 0.5, aspect="auto", interpolation="nearest", extent=extent)
    if max(grid.shape) <= 64:
        axes.vlines(np.arange(1.5, grid.shape[1]), -0.5, len(names) - 0.5, "white", linewidth=1)
        axes.hlines(np.arange(0.5, len(names) - 1), 0.5, grid.shape[1] + 0.5, "white", linewidth=1)
    ticks = np.arange(0, len(names), -(-len(names) // MOST_TICKS)) if len(names) > 1 else np.empty(0, int)
    axes.set_yticks(ticks, [style.printable(shorten(name, 24)) for name in names.gather(ticks)])
    axes.xaxis.set_major_locator(MaxNLocator(MOST_TICKS, integer=True))
    axes.set_xlabel("thread of the row")
    axes.grid(visible=False)
    cluster_legend(figure, result)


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
