"""The figure of a sweep over ranks or threads: the speed-up over the cores, and what each setting costs."""

from collections.abc import Sequence
from dataclasses import asdict
from functools import partial

import polars as pl
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from hpcsift.core.words import percent, plural, printable, significant
from hpcsift.pick.figures import label_rows
from hpcsift.pick.result import Scaled
from hpcsift.report import style
from hpcsift.report.model import Listing, Plot

# More bars do not fit a screen.
_MOST_BARS = 30
# The labels of more numbers of cores would overlap.
_MOST_TICKS = 12
# Inches, of the upper panel.
_SPEEDUP_HEIGHT = 2.8


def plot(rows: Sequence[Scaled], work: str | None, table: Listing) -> Plot:
    """`work` is what the core-hours are spent on. Without it there are none, and the bars are efficiencies."""
    bars = f"the core-hours per {work}, and their labels the efficiency" if work else "the efficiency"
    caption = f"The bars show {bars}."
    if len(rows) > _MOST_BARS:
        caption += f" They are the first {_MOST_BARS} of {len(rows):,}."
    height = _bars_height(rows)
    if _cores_vary(rows):
        caption = f"The points show the speed-up over the fewest cores, and the dashed line perfect scaling. {caption}"
        height += _SPEEDUP_HEIGHT
    return Plot("scaling", _title(rows), caption, partial(_draw, rows=rows, work=work), height, table)


def _title(rows: Sequence[Scaled]) -> str:
    if not _cores_vary(rows):
        cheapest = min(rows, key=lambda row: row.core_hours or 1 / row.speedup)
        return f"{cheapest.full_label} makes the most of {plural(cheapest.cores, 'core')}"
    least_efficient = min(rows, key=lambda row: row.efficiency)
    if round(least_efficient.efficiency, 2) < 1:
        return f"The efficiency falls to {percent(least_efficient.efficiency)} at {least_efficient.full_label}"
    return "The efficiency holds as cores are added"


def _cores_vary(rows: Sequence[Scaled]) -> bool:
    return len({row.cores for row in rows}) > 1


def _bars_height(rows: Sequence[Scaled]) -> float:
    return 1.0 + 0.26 * min(len(rows), _MOST_BARS)


def _draw(figure: Figure, rows: Sequence[Scaled], work: str | None) -> None:
    if _cores_vary(rows):
        above, axes = figure.subplots(2, height_ratios=[_SPEEDUP_HEIGHT, _bars_height(rows)])
        _speedups(above, rows)
    else:
        axes = figure.subplots()
    _costs(axes, rows[:_MOST_BARS], work)
    axes.xaxis.set_major_locator(MaxNLocator(2 if style.is_narrow(figure) else 6))


def _speedups(axes: Axes, rows: Sequence[Scaled]) -> None:
    """Each series in the colour of its bars. Of several settings with as many cores, the line takes the fastest."""
    table = pl.DataFrame([asdict(row) for row in rows])
    for index, series in enumerate(table.partition_by("series")):
        fastest = series.group_by("cores", maintain_order=True).agg(pl.max("speedup"))
        perfect = fastest["cores"] / fastest["cores"][0]
        axes.plot(fastest["cores"], perfect, color=style.GREY, linestyle="--", zorder=1)
        axes.plot(fastest["cores"], fastest["speedup"], color=style.colour(index))
        marker = style.MARKERS[index % len(style.MARKERS)]
        axes.scatter(series["cores"], series["speedup"], color=style.colour(index), marker=marker, zorder=3)
    axes.set(xscale="log", yscale="log", xlabel="cores", ylabel="speed-up")
    style.with_unit(axes.yaxis, "x", most_ticks=6)
    counts = sorted(set(table["cores"]))
    ticks = counts[:: len(counts) // _MOST_TICKS + 1]
    axes.set_xticks(ticks, [f"{count:,}" for count in ticks])
    axes.set_xticks([], minor=True)


def _costs(axes: Axes, rows: Sequence[Scaled], work: str | None) -> None:
    all_series = list(dict.fromkeys(row.series for row in rows))
    colours = [style.colour(all_series.index(row.series)) for row in rows]
    bars = axes.barh(range(len(rows)), [row.core_hours or row.efficiency for row in rows], 0.65, color=colours)
    axes.bar_label(bars, [percent(row.efficiency) for row in rows], padding=4)
    label_rows(axes, [row.full_label for row in rows])
    axes.margins(x=0.15)
    if work:
        axes.xaxis.set_major_formatter(lambda value, _: significant(value))
        axes.set_xlabel(printable(f"core-hours per {work}"))
    else:
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.set_xlabel("efficiency")
