"""The drawings of `job`. Each also fits the width of a phone."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import Colormap, LinearSegmentedColormap, to_rgb
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from hpcsift.core.arrays import Floats
from hpcsift.core.words import percent, si
from hpcsift.job.result import JobResult
from hpcsift.job.showing.terms import PART_NAMES
from hpcsift.recording.job.contents import WINDOW_PARTS
from hpcsift.report import style
from hpcsift.report.series import Part, Series, Timeline

# Computing is the darkest and the usual waits are light, so they differ in print without colours too.
_PART_COLOURS = {
    "compute": style.BLUE,
    "queue": style.RED,
    "blocked": style.PURPLE,
    "mpi": style.ORANGE,
    "waiting": style.SKY,
    "setup": style.GREY,
}
# More rows than this have no room for a name each.
MOST_NAMED_ROWS = 24
# A figure is about a thousand pixels wide, so more columns could not be told apart.
MOST_COLUMNS = 400
# A row of the map of hosts is then still two pixels high.
_MOST_IMAGE_ROWS = 200
# A part with a smaller share cannot be seen, and gets no place in the legend.
_LEAST_VISIBLE = 0.002
# A piece of a bar has room for its number from this share of the axis on.
_LEAST_LABELLED = 0.12
# Up to this many ranks on a host, and named hosts, each cell of the map has room for its rank's number.
_MOST_NUMBERED_COLUMNS = 8
# A row of the timeline is this many pixels high, which is the resolution of its shares.
_ROW_PIXELS = 40
# Characters of a function's or a call's name beside its bar.
_NAME_WIDTH = 48


def split(figure: Figure, names: Sequence[str], seconds: pl.DataFrame) -> None:
    """A stacked bar for each row of `seconds`, which has a column for some of the parts."""
    _bars(figure.subplots(), names, seconds)
    _part_legend(figure, _parts_of(seconds))


def split_of_many(figure: Figure, noun: str, numbers: Floats, seconds: pl.DataFrame) -> None:
    """The same for rows that are too many to name. One of thousands would be missed, so the extreme one has a bar."""
    bar_axes, axes = figure.subplots(2, height_ratios=[1, 2.6])
    own_s = seconds.select("compute", "queue", "blocked").sum_horizontal().to_numpy()
    order = np.argsort(own_s)
    extreme, median = int(order[-1]), int(order[len(order) // 2])
    _bars(bar_axes, [f"{noun} {numbers[extreme]}", f"the median {noun}"], seconds[[extreme, median]])

    groups = np.array_split(np.arange(seconds.height), min(seconds.height, MOST_COLUMNS))
    shown = seconds[[int(group[own_s[group].argmax()]) for group in groups]]
    edges = np.append([numbers[group[0]] for group in groups], numbers[-1] + 1) - 0.5
    parts = _parts_of(shown)
    _stack(axes, edges, {part: shown[part].to_numpy() for part in parts})
    axes.set(xlabel=noun, ylabel="time", xlim=(edges[0], edges[-1]), ylim=(0, _longest_s(shown)))
    axes.xaxis.set_major_locator(MaxNLocator(_most_ticks(axes), steps=[1, 2, 5, 10], integer=True))
    style.with_unit(axes.yaxis, "s", 6)
    _part_legend(figure, parts)


def _bars(axes: Axes, names: Sequence[str], seconds: pl.DataFrame) -> None:
    longest_s = _longest_s(seconds)
    totals_s = seconds.sum_horizontal().to_numpy()
    left_s = np.zeros(seconds.height)
    for part in _parts_of(seconds):
        part_s = seconds[part].to_numpy()
        bars = axes.barh(np.arange(len(names)), part_s, 0.75, left_s, color=_PART_COLOURS[part])
        labels = []
        for piece_s, total_s in zip(part_s, totals_s, strict=True):
            labels.append(percent(piece_s / total_s) if piece_s >= _LEAST_LABELLED * longest_s else "")
        ink = "white" if part in ("compute", "queue") else style.INK
        axes.bar_label(bars, labels, label_type="center", color=ink, fontsize=8.5)
        left_s = left_s + part_s
    style.name_rows(axes, names, _NAME_WIDTH)
    axes.set_xlim(0, longest_s)
    _time_axis(axes, "")


def _longest_s(seconds: pl.DataFrame) -> float:
    return float(seconds.sum_horizontal().to_numpy().max()) or 1.0


def _parts_of(seconds: pl.DataFrame) -> list[str]:
    longest_s = _longest_s(seconds)
    return _visible_parts({part: float(seconds[part].to_numpy().max()) / longest_s for part in seconds.columns})


def shares(figure: Figure, names: Sequence[str], values: Sequence[float], marked: str) -> None:
    """A bar up to 100% for each name. The marked one stands out."""
    axes = figure.subplots()
    colours = [style.RED if name == marked else style.BLUE for name in names]
    bars = axes.barh(np.arange(len(names)), 100 * np.array(values), 0.65, color=colours)
    axes.bar_label(bars, [percent(value) for value in values], padding=3)
    style.name_rows(axes, names, _NAME_WIDTH)
    axes.set_xlim(0, 115)
    style.with_unit(axes.xaxis, "%", _most_ticks(axes))
    axes.set_xticks([0, 25, 50, 75, 100])


def amounts(figure: Figure, names: Sequence[str], series: Mapping[str, Sequence[float]], unit: str, label: str) -> None:
    """For each name, a bar of each series. The unit is "%" for shares, "s", or "" for counts."""
    axes = figure.subplots()
    scale = 100 if unit == "%" else 1
    height = 0.8 / len(series)
    entries = []
    for index, (title, values) in enumerate(series.items()):
        places = np.arange(len(names)) - 0.4 + (index + 0.5) * height
        bars = axes.barh(places, scale * np.array(values), 0.92 * height, color=style.colour(index))
        axes.bar_label(bars, [_amount_text(value, unit) for value in values], padding=3, fontsize=8.5)
        entries.append((bars, title))
    style.name_rows(axes, names, _NAME_WIDTH)
    largest = max(max(values) for values in series.values())
    room_for_numbers = 1.3 if style.is_narrow(figure) else 1.12
    axes.set_xlim(0, room_for_numbers * scale * largest or 1)
    axes.set_xlabel(label, loc="right")
    if unit:
        style.with_unit(axes.xaxis, unit, _most_ticks(axes))
    else:
        axes.xaxis.set_major_locator(MaxNLocator(_most_ticks(axes), integer=True))
    if len(series) > 1:
        style.legend(figure, entries)


def hosts(figure: Figure, ranks: pl.DataFrame, part: str, at_fault: Sequence[int]) -> None:
    """A row for each host, and in it a cell for each rank, coloured by its time in `part`."""
    axes = figure.subplots()
    names = ranks["host"].unique(maintain_order=True).to_list()
    cells = ranks.select(
        "rank",
        seconds=f"{part}_s",
        row=pl.col("host").replace_strict(names, range(len(names))),
        column=pl.int_range(pl.len()).over("host"),
    )
    width = int(cells["column"].to_numpy().max()) + 1
    grid = np.full((len(names), width), np.nan)
    grid[cells["row"].to_numpy(), cells["column"].to_numpy()] = cells["seconds"].to_numpy()
    largest_s = float(np.nanmax(grid)) or 1.0
    # Where hosts outnumber the pixels, a row shows the worst of its hosts, so that none is skipped.
    grid = np.fmax.reduceat(grid, np.arange(0, len(names), -(-len(names) // _MOST_IMAGE_ROWS)))
    extent = (-0.5, width - 0.5, len(names) - 0.5, -0.5)
    image = axes.imshow(
        grid, cmap=_shades(part), vmin=0, vmax=largest_s, extent=extent, interpolation="nearest", aspect="auto"
    )

    is_small = len(names) <= MOST_NAMED_ROWS and width <= _MOST_NUMBERED_COLUMNS
    _name_some_rows(axes, names)
    if is_small:
        for rank, seconds, row, column in cells.rows():
            ink = "white" if seconds > 0.7 * largest_s else style.INK
            number = f"{rank}*" if rank in at_fault else str(rank)
            axes.text(column, row, number, color=ink, ha="center", va="center")
        axes.vlines(np.arange(1, width) - 0.5, -0.5, len(names) - 0.5, color="white")
        axes.hlines(np.arange(1, len(names)) - 0.5, -0.5, width - 0.5, color="white")
        axes.set_xticks([])
    else:
        axes.xaxis.set_major_locator(MaxNLocator(_most_ticks(axes), steps=[1, 2, 5, 10], integer=True))
        axes.set_xlabel("rank within its host")
        _mark_few(figure, axes, cells.filter(pl.col("rank").is_in(at_fault)))
    bar = figure.colorbar(image, location="bottom", aspect=45, pad=0.02, label=f"time {PART_NAMES[part]}")
    style.with_unit(bar.ax.xaxis, "s", _most_ticks(axes))


def timeline(figure: Figure, result: JobResult) -> None:
    """Each row is filled from below with the shares of its parts, window by window."""
    axes = figure.subplots()
    colours = np.array([*(to_rgb(_PART_COLOURS[part]) for part in WINDOW_PARTS), to_rgb("white")])
    tops = np.cumsum(result.timeline, axis=2)  # [row, window, part]
    # From the top down. Heights above 1 stay white, which sets the rows apart.
    heights = np.linspace(1.12, 0, _ROW_PIXELS, endpoint=False) - 0.56 / _ROW_PIXELS
    part_at = (tops[:, np.newaxis] < heights[:, np.newaxis, np.newaxis]).sum(axis=3)  # [row, height, window]
    pixels = colours[np.concatenate(list(part_at))]
    edges_s = result.timeline_edges_s
    axes.imshow(pixels, extent=(edges_s[0], edges_s[-1], len(tops) - 0.5, -0.5), interpolation="nearest", aspect="auto")
    _name_some_rows(axes, result.timeline_rows["label"].to_list())
    _time_axis(axes, "time since the start")
    _part_legend(figure, _timeline_parts(result))


def timeline_of_many(figure: Figure, result: JobResult) -> None:
    """Above, the mean of all rows. Below, the share of each in which it computes."""
    mean_axes, row_axes = figure.subplots(2, sharex=True, height_ratios=[1, 2.4])
    edges_s = result.timeline_edges_s
    parts = _timeline_parts(result)
    mean_percent = 100 * result.timeline.mean(axis=0)
    _stack(mean_axes, edges_s, {part: mean_percent[:, WINDOW_PARTS.index(part)] for part in parts})
    mean_axes.set(ylim=(0, 100), ylabel="all")
    style.with_unit(mean_axes.yaxis, "%", 3)

    computing = 100 * result.timeline[:, :, WINDOW_PARTS.index("compute")]
    extent = (edges_s[0], edges_s[-1], len(computing) - 0.5, -0.5)
    image = row_axes.imshow(
        computing, cmap=_shades("compute"), vmin=0, vmax=100, extent=extent, interpolation="nearest", aspect="auto"
    )
    _name_some_rows(row_axes, result.timeline_rows["label"].to_list())
    _time_axis(row_axes, "time since the start")
    bar = figure.colorbar(image, ax=row_axes, location="bottom", aspect=45, pad=0.02, label="share spent computing")
    style.with_unit(bar.ax.xaxis, "%", _most_ticks(row_axes))
    _part_legend(figure, parts)


def timeline_series(result: JobResult) -> Series:
    """Either timeline, to zoom and read off."""
    parts = _visible_parts(dict(zip(WINDOW_PARTS, result.timeline.max(axis=(0, 1)), strict=True)))
    shares = result.timeline[:, :, [WINDOW_PARTS.index(part) for part in parts]]
    legend = [Part(PART_NAMES[part], _PART_COLOURS[part]) for part in parts]
    panels = [Timeline(result.timeline_rows["label"].to_list(), result.timeline_edges_s, shares, legend)]
    if len(shares) > MOST_NAMED_ROWS:
        panels.insert(0, Timeline(["all"], result.timeline_edges_s, shares.mean(axis=0, keepdims=True), legend))
    return Series(panels, x_label="time since the start")


def pages(figure: Figure, noun: str, shares: pl.DataFrame) -> None:
    """Two bars for each rank, divided among the NUMA nodes: its CPU time, and its pages."""
    axes = figure.subplots()
    ranks = shares["rank"].unique(maintain_order=True).to_list()
    left = np.zeros(2 * len(ranks))
    entries = []
    for index, node in enumerate(shares["node"].unique().sort()):
        widths = np.zeros(2 * len(ranks))
        for rank, cpu_share, page_share in shares.filter(node=node).select("rank", "cpu_share", "page_share").rows():
            widths[2 * ranks.index(rank)] = 100 * cpu_share
            widths[2 * ranks.index(rank) + 1] = 100 * page_share
        colour = style.PALETTE[index % len(style.PALETTE)]
        entries.append((axes.barh(np.arange(len(left)), widths, 0.75, left, color=colour, ec="white"), f"node {node}"))
        left = left + widths
    style.name_rows(axes, [f"{noun} {rank}: {what}" for rank in ranks for what in ("CPU time", "pages")])
    axes.set_xlim(0, 100)
    style.with_unit(axes.xaxis, "%", _most_ticks(axes))
    style.legend(figure, entries[: len(style.PALETTE) + 1])


def _shades(part: str) -> Colormap:
    """From a grey that differs from an empty cell's white to the part's own colour."""
    return LinearSegmentedColormap.from_list(part, ["#EEF1F4", _PART_COLOURS[part]])


def _mark_few(figure: Figure, axes: Axes, cells: pl.DataFrame) -> None:
    """A ring finds one cell among thousands. Many rings would only hide the colours."""
    if not 0 < cells.height <= MOST_NAMED_ROWS:
        return
    ring = Line2D(cells["column"], cells["row"], ls="", marker="o", ms=9, mfc="none", mec=style.INK, mew=1.6)
    ring.set_clip_on(False)
    axes.add_line(ring)
    style.legend(figure, [(ring, "at fault")])


def _stack(axes: Axes, edges: Floats, heights: Mapping[str, Floats]) -> None:
    bottom = np.zeros(len(edges) - 1)
    for part, height in heights.items():
        axes.stairs(bottom + height, edges, baseline=bottom, fill=True, color=_PART_COLOURS[part], linewidth=0)
        bottom = bottom + height


def _timeline_parts(result: JobResult) -> list[str]:
    return _visible_parts(dict(zip(WINDOW_PARTS, result.timeline.mean(axis=1).max(axis=0), strict=True)))


def _visible_parts(largest_shares: Mapping[str, float]) -> list[str]:
    return [part for part in WINDOW_PARTS if part == "compute" or largest_shares.get(part, 0) >= _LEAST_VISIBLE]


def _part_legend(figure: Figure, parts: Sequence[str]) -> None:
    handles = [Patch(color=_PART_COLOURS[part], label=PART_NAMES[part]) for part in parts]
    columns = 2 if style.is_narrow(figure) else len(parts)
    figure.legend(handles=handles, loc="outside upper left", ncols=columns, handlelength=1, columnspacing=1.2)


def _amount_text(value: float, unit: str) -> str:
    if unit == "%":
        return percent(value)
    return si(value, unit) if unit else f"{value:,.0f}"


def _name_some_rows(axes: Axes, names: Sequence[str]) -> None:
    """The rows of an image: all of them, or some at even distances."""
    count = len(names) if len(names) <= MOST_NAMED_ROWS else MOST_NAMED_ROWS // 2
    rows = np.linspace(0, len(names) - 1, count).round().astype(int)
    style.name_rows(axes, [names[row] for row in rows], 24 if _is_narrow(axes) else 48)
    axes.set_yticks(rows, [label.get_text() for label in axes.get_yticklabels()])
    axes.set_ylim(len(names) - 0.5, -0.5)
    axes.grid(visible=False)
    axes.spines[:].set_visible(False)


def _time_axis(axes: Axes, label: str) -> None:
    axes.set_xlabel(label)
    style.with_unit(axes.xaxis, "s", _most_ticks(axes))


def _most_ticks(axes: Axes) -> int:
    return 3 if _is_narrow(axes) else 8


def _is_narrow(axes: Axes) -> bool:
    figure = axes.get_figure(root=True)
    return figure is not None and style.is_narrow(figure)
