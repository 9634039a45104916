"""The figures of `threads`, drawn from its result: what the clusters are and cost, and then the publication's.

They are drawn once, at the width of a phone. Each tick costs time, so axes have few.
"""

import math

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from hpcsift.core.arrays import Floats, Ints
from hpcsift.core.words import percent, plural, printable, shorten
from hpcsift.report import style
from hpcsift.threads.findings.naming import Naming
from hpcsift.threads.result import MOST_DRAWN_CLUSTERS, ThreadsResult

# A longer chart of the evidence would fill the screen, so it shows the strongest views.
_MOST_EVIDENCE_ROWS = 24
# More thread names than this would overlap on an axis.
_MOST_TICKS = 8
# Longer names are slanted, so that they do not overlap.
_LONGEST_LEVEL_NAME = 4
# Each counter's totals have a panel of their own, one below the other.
_MOST_TOTALS = 3
# More points than this are drawn as an image, which keeps the page small.
_MOST_VECTOR_POINTS = 300
# Lines between more cells than this would hide the cells.
_MOST_RULED_CELLS = 64
# With more counters, a cell of the correlations has room for only one decimal.
_MOST_PRECISE_COUNTERS = 8

_TIME_SHARES = {
    "parallel_share": ("parallel work", style.GREEN),
    "serial_share": ("serial", style.PURPLE),
    "imbalance_share": ("imbalance", style.RED),
    "waiting_share": ("other waiting", style.GREY),
}
# The last part of an id counts the threads of a rank.
_RANK_OF_ID = pl.col("id").str.replace(r"\.[^.]*$", "")
_DISTANCE_KINDS = {"within": "within the run", "between": "between runs", "other": "to the other program"}


def ecdfs(figure: Figure, result: ThreadsResult) -> None:
    """A row for each counter, with the plain ECDFs left of the weighted ones."""
    counters = result.ecdfs["counter"].unique(maintain_order=True).to_list()
    panels = figure.subplots(len(counters), result.ecdfs["view"].n_unique(), sharey=True, squeeze=False)
    for (counter, view), curves in result.ecdfs.group_by("counter", "view", maintain_order=True):
        column = 1 if view == "weighted" else 0
        axes = panels[counters.index(counter), column]
        for (cluster,), curve in curves.group_by("cluster", maintain_order=True):
            colour = style.colour(cluster)
            axes.fill_between(curve["value"], 100 * curve["low"], 100 * curve["high"], color=colour, alpha=0.25, lw=0)
            axes.plot(curve["value"], 100 * curve["median"], color=colour)
        if curves["value"][0] > 0:
            axes.set_xscale("log")
        axes.set_xlabel(f"{_label(counter, 18)} per {result.sample_kind.removesuffix('s')}")
        style.with_unit(axes.xaxis, most_ticks=4)
        style.with_unit(axes.yaxis, "%", 3)
    for axes, title in zip(panels[0], [f"share of the {result.sample_kind}", "weighted by size"], strict=False):
        axes.set_title(title)
    _cluster_legend(figure, result)


def totalled_counters(result: ThreadsResult) -> list[str]:
    """The counters whose totals are drawn. Where only ratios were clustered on, it is the run's first counter."""
    with_totals = result.threads["totals"].struct.fields
    clustered_on = [counter for counter in result.counters if counter in with_totals]
    return clustered_on[:_MOST_TOTALS] or with_totals[:1]


def totals(figure: Figure, result: ThreadsResult) -> None:
    """Each thread's total as a point, in the colour of its cluster."""
    counters = totalled_counters(result)
    panels = figure.subplots(len(counters), 1, sharex=True, squeeze=False)[:, 0]
    labels = result.threads["cluster"].to_numpy()
    point_size = float(np.clip(300 / len(labels), 1.5, 6))
    as_image = len(labels) > _MOST_VECTOR_POINTS
    sums = result.threads["totals"].struct.unnest()
    for axes, counter in zip(panels, counters, strict=True):
        values = sums[counter].cast(pl.Float64).to_numpy()
        for cluster in range(labels.max() + 1):
            members = np.flatnonzero(labels == cluster)
            axes.plot(members, values[members], "o", ms=point_size, color=style.colour(cluster), rasterized=as_image)
        axes.set_title(_label(counter, 48))
        bottom = min(0, 1.1 * np.nanmin(values))
        top = max(0, 1.12 * np.nanmax(values))
        axes.set_ylim(bottom, top or 1)
        style.with_unit(axes.yaxis, most_ticks=4)
    ticks = _spaced_ticks(len(labels))
    names = _tick_names(result, result.threads["id"].gather(ticks))
    if max(map(len, names)) > _LONGEST_LEVEL_NAME:
        panels[-1].set_xticks(ticks, names, rotation=30, ha="right")
    else:
        panels[-1].set_xticks(ticks, names)
    panels[-1].set_xlabel(_naming(result).heading)
    _cluster_legend(figure, result)


def time_split(figure: Figure, result: ThreadsResult) -> None:
    """The four shares of the elapsed time as one bar, below that of the baseline if it has times."""
    axes = figure.subplots()
    bars = {"": result.time}
    if result.baseline and result.baseline.time.elapsed_s:
        bars = {"before": result.baseline.time, "this run": result.time}
    colours = [colour for _, colour in _TIME_SHARES.values()]
    longest_s = 0.0
    for row, split in enumerate(bars.values()):
        elapsed_s = split.elapsed_s or 0.0
        seconds = np.array([getattr(split, share) for share in _TIME_SHARES]) * elapsed_s
        axes.barh(row, seconds, left=np.cumsum(seconds) - seconds, color=colours)
        longest_s = max(longest_s, elapsed_s)
    style.name_rows(axes, list(bars))
    axes.set(xlim=(0, longest_s), xlabel="elapsed time")
    axes.spines["left"].set_visible(False)
    style.with_unit(axes.xaxis, "s", 5)
    entries = []
    for share, (name, colour) in _TIME_SHARES.items():
        entries.append((Patch(color=colour), f"{name} {percent(getattr(result.time, share))}"))
    style.legend(figure, entries)


def placement(figure: Figure, result: ThreadsResult) -> None:
    """A cell for each thread, in the colour of its cluster."""
    axes = figure.subplots()
    row_keys, clusters = _cluster_map(result.threads)
    rows, columns = clusters.shape
    colours = ListedColormap([style.colour(cluster) for cluster in range(MOST_DRAWN_CLUSTERS + 1)])
    extent = (-0.5, columns - 0.5, rows - 0.5, -0.5)
    highest = colours.N - 0.5
    axes.imshow(clusters, colours, vmin=-0.5, vmax=highest, aspect="auto", interpolation="nearest", extent=extent)
    if max(rows, columns) <= _MOST_RULED_CELLS:
        axes.vlines(np.arange(0.5, columns - 1), -0.5, rows - 0.5, "white", linewidth=1)
        axes.hlines(np.arange(0.5, rows - 1), -0.5, columns - 0.5, "white", linewidth=1)
    ticks = _spaced_ticks(rows, 2 * _MOST_TICKS) if rows > 1 else np.empty(0, int)
    axes.set_yticks(ticks, [_label(name, 24) for name in _row_names(result, row_keys.gather(ticks))])
    axes.set_ylabel(map_row_kind(result.threads) or "")
    axes.xaxis.set_major_locator(MaxNLocator(_MOST_TICKS, integer=True))
    axes.set_xlabel(f"{result.noun}s, counted from the start of the row")
    axes.grid(visible=False)
    _cluster_legend(figure, result)


def _cluster_map(threads: pl.DataFrame) -> tuple[pl.Series, Floats]:
    """The keys of the map's rows, and the cluster in each cell. A row that is shorter than others ends in NaN."""
    cells = threads.with_row_index().select("cluster", row=_map_row(threads))
    cells = cells.with_columns(column=pl.int_range(pl.len()).over("row"))
    row_keys = cells["row"].unique(maintain_order=True)
    rows = cells["row"].cast(pl.Enum(row_keys)).to_physical().to_numpy()
    columns = cells["column"].to_numpy()
    clusters = np.full((len(row_keys), columns.max() + 1), np.nan)
    clusters[rows, columns] = cells["cluster"]
    return row_keys, clusters


def map_row_kind(threads: pl.DataFrame) -> str | None:
    """A row is a node; else a rank, if ranks have teams; else only a stretch of the input's order."""
    if threads["node"].n_unique() > 1:
        return "node"
    if 1 < threads.select(_RANK_OF_ID).n_unique() < threads.height:
        return "rank"
    return None


def _map_row(threads: pl.DataFrame) -> pl.Expr:
    """A row's node, or the id of its first thread."""
    kind = map_row_kind(threads)
    if kind == "node":
        return pl.col("node")
    if kind == "rank":
        return pl.col("id").first().over(_RANK_OF_ID)
    row_length = max(64, 4 * math.isqrt(threads.height))
    return pl.col("id").first().over(pl.col("index") // row_length)


def _row_names(result: ThreadsResult, keys: pl.Series) -> list[str]:
    kind = map_row_kind(result.threads)
    if kind == "node":
        return keys.to_list()
    labels = [_naming(result).label(thread_id) for thread_id in keys]
    if kind == "rank":
        return [label.rpartition(".")[0] or label for label in labels]
    return [f"from {label}" for label in labels]


def drawn_evidence(result: ThreadsResult) -> pl.DataFrame:
    views = result.evidence.with_columns(strength=pl.col("distance") / pl.col("threshold").clip(1e-9))
    if views.height > _MOST_EVIDENCE_ROWS:
        return views.top_k(_MOST_EVIDENCE_ROWS, by="strength")
    return views


def evidence(figure: Figure, result: ThreadsResult) -> None:
    """A bar for each view: its widest gap, as a multiple of that gap's threshold."""
    axes = figure.subplots()
    views = drawn_evidence(result)
    strength = views["strength"].to_numpy()
    # A counter with no noise at all is infinitely far past its threshold.
    axis_end = float(np.clip(strength.max() * 1.05, 1.2, 10))
    colours = np.where(strength > 1, style.RED, style.GREY)
    axes.barh(range(views.height), np.minimum(strength, axis_end), color=colours)
    axes.axvline(1, color=style.INK, lw=1)
    style.name_rows(axes, [f"{counter}, {view}" for counter, view in views.select("counter", "view").iter_rows()])
    axes.set_xlim(0, axis_end)
    axes.set_xlabel("difference, as a multiple of the noise", loc="right")


def distance_matrix(figure: Figure, result: ThreadsResult) -> None:
    """The distances as a heat map, with the threads ordered by cluster."""
    axes = figure.subplots()
    threads = result.threads[result.compared]
    labels = threads["cluster"].to_numpy()
    order = np.argsort(labels, kind="stable")
    distances = result.distances[np.ix_(order, order)]
    image = axes.imshow(distances, cmap=style.HEAT, vmin=0, aspect="auto", interpolation="none")
    for boundary in np.flatnonzero(np.diff(labels[order])) + 0.5:
        axes.axhline(boundary, color="white", lw=0.8)
        axes.axvline(boundary, color="white", lw=0.8)
    ticks = _spaced_ticks(len(order), 2 * _MOST_TICKS)
    names = _tick_names(result, threads["id"].gather(order[ticks]))
    axes.set_xticks(ticks, names, rotation=90)
    axes.set_yticks(ticks, names)
    axes.set_xlabel(_naming(result).heading)
    axes.grid(visible=False)
    figure.colorbar(image, label="distance")


def spreads(figure: Figure, result: ThreadsResult) -> None:
    """Each kind of distance as a sorted curve, and beside it as a box."""
    kinds = result.spreads.partition_by("kind", maintain_order=True)
    curves, boxes = figure.subplots(1, 2, sharey=True, width_ratios=[6, len(kinds)])
    entries = []
    for place, pairs in enumerate(kinds):
        colour = style.colour(place)
        distances = pairs["distance"].to_numpy()
        point_size = 2.5 if pairs.height > 200 else 6
        curves.plot(pairs["share"], distances, ".", color=colour, markersize=point_size)
        _box(boxes, place, distances, colour)
        marker = Line2D([], [], color=colour, marker="o", linestyle="")
        entries.append((marker, _DISTANCE_KINDS[pairs["kind"][0]]))
    if result.threshold.value is not None:
        line = curves.axhline(result.threshold.value, color=style.RED, linestyle="--")
        boxes.axhline(result.threshold.value, color=style.RED, linestyle="--")
        entries.append((line, "threshold"))
    curves.set(xlabel="share of the pairs", ylabel="distance", ylim=(0, None))
    curves.xaxis.set_major_formatter(PercentFormatter(1))
    boxes.set(xticks=[], xlim=(-0.6, len(kinds) - 0.4))
    style.legend(figure, entries)


def _box(axes: Axes, place: int, values: Floats, colour: str) -> None:
    lowest, lower_quartile, median, upper_quartile, highest = np.quantile(values, [0, 0.25, 0.5, 0.75, 1])
    axes.vlines(place, lowest, highest, colour)
    axes.bar(place, upper_quartile - lower_quartile, width=0.6, bottom=lower_quartile, color=colour, zorder=2)
    axes.hlines(median, place - 0.3, place + 0.3, style.INK, zorder=3)


def quantiles(figure: Figure, result: ThreadsResult) -> None:
    """For each counter, a Q-Q plot of the other threads against the medoid of cluster 0."""
    counters = result.quantiles.partition_by("counter", maintain_order=True)
    grid = figure.add_gridspec(math.ceil(len(counters) / 2), min(len(counters), 2))
    # Every panel shows the same threads, so the legend has one entry for each place.
    entries = {}
    for index, rows in enumerate(counters):
        axes = figure.add_subplot(grid[index])
        reference, *others = rows.partition_by("place", maintain_order=True)
        values = rows["value"].to_numpy()
        diagonal = [values.min(), values.max()]
        axes.plot(diagonal, diagonal, color=style.GREY, linewidth=1)
        for place, other in enumerate(others, 1):
            (points,) = axes.plot(reference["value"], other["value"], ".", color=style.colour(place), ms=4)
            entries[place] = (points, _naming(result).name(other["thread"][0]))
        if values.min() > 0:
            axes.set(xscale="log", yscale="log")
        axes.set(title=_label(rows["counter"][0], 20), xlabel=_label(_naming(result).name(reference["thread"][0]), 24))
        style.with_unit(axes.xaxis, most_ticks=4)
        style.with_unit(axes.yaxis, most_ticks=4)
    style.legend(figure, list(entries.values()))


def correlations(figure: Figure, result: ThreadsResult) -> None:
    """The matrix of correlations, with the number in each cell."""
    axes = figure.subplots()
    counters = result.correlations["first"].unique(maintain_order=True).to_list()
    cells = result.correlations["correlation"].fill_null(np.nan).to_numpy().reshape(len(counters), -1)
    # Only the pale middle of the colour map is used, on which the numbers can be read.
    axes.imshow(cells, "PuOr", vmin=-2, vmax=2, aspect="auto", interpolation="none")
    decimals = 2 if len(counters) <= _MOST_PRECISE_COUNTERS else 1
    for (row, column), correlation in np.ndenumerate(cells):
        text = "" if np.isnan(correlation) else f"{correlation:.{decimals}f}".replace("0.", ".")
        axes.text(column, row, text, ha="center", va="center", fontsize=8.5, in_layout=False)
    axes.set_xticks(range(len(counters)), [_label(counter, 18) for counter in counters], rotation=40, ha="right")
    style.name_rows(axes, counters, 18)
    axes.grid(visible=False)


def _cluster_legend(figure: Figure, result: ThreadsResult) -> None:
    sizes = result.clusters["size"]
    entries = []
    for cluster, size in enumerate(sizes[:MOST_DRAWN_CLUSTERS]):
        entries.append((Patch(color=style.colour(cluster)), f"cluster {cluster} ({plural(size, result.noun)})"))
    if len(sizes) > MOST_DRAWN_CLUSTERS:
        entries.append((Patch(color=style.GREY), "smaller clusters"))
    style.legend(figure, entries)


def _naming(result: ThreadsResult) -> Naming:
    return Naming(result.noun, result.numbering)


def _tick_names(result: ThreadsResult, ids: pl.Series) -> list[str]:
    return [shorten(_naming(result).label(thread_id), 16) for thread_id in ids]


def _spaced_ticks(count: int, most: int = _MOST_TICKS) -> Ints:
    """Evenly spaced indices below `count`, few enough to label."""
    return np.arange(0, count, math.ceil(count / most))


def _label(name: str, width: int) -> str:
    return printable(shorten(name, width))
