"""The figures of `pick`, drawn from its result."""

import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator, PercentFormatter

from hpcsift.core.arrays import Floats, Ints
from hpcsift.core.words import printable, shorten
from hpcsift.pick.estimates.methods import METHODS
from hpcsift.pick.labels import across_groups, shortened
from hpcsift.pick.quantities import Measure
from hpcsift.pick.result import LEADERS, PickResult
from hpcsift.report import style
from hpcsift.report.series import Points, Series

# Each candidate's rounds need a panel of their own, and more do not fit a screen.
MOST_PANELS = 5
# Nor do more rows of measurements that have no rivals.
MOST_UNRANKED = 30
# The names of more groups would overlap.
_MOST_GROUPS = 40
# The names of more groups fit only if they are slanted.
_MOST_LEVEL_LABELS = 5
# Up to 16 ranks are each labelled.
_MOST_RANK_LABELS = 17
# More points than this are drawn smaller, since they would cover each other.
_MOST_LARGE_POINTS = 60
# Characters of a label in a legend, and under an axis.
_LEGEND_LABEL_WIDTH = 40
_TICK_LABEL_WIDTH = 28
# A phone has room for this many characters over a panel.
_NARROW_TITLE_WIDTH = 48


def estimates(figure: Figure, result: PickResult) -> None:
    """Each leader's estimate, with its interval."""
    axes = figure.subplots()
    leaders = _in_focus(result).head(LEADERS)
    places = np.arange(leaders.height)
    colours = [style.BLUE if is_shortlisted else style.GREY for is_shortlisted in leaders["shortlisted"]]
    axes.hlines(places, _shown(leaders["low_s"], result), _shown(leaders["high_s"], result), colors=colours, lw=2)
    axes.scatter(_shown(leaders["estimate_s"], result), places, c=colours, s=42, zorder=3)
    entries = []
    if style.BLUE in colours:
        entries.append((_symbol(style.BLUE), "may be the fastest"))
        if style.GREY in colours:
            entries.append((_symbol(style.GREY), "set aside"))
    if (leaders["delayed_share"] > 0).any():
        axes.scatter(_shown(leaders["body_s"], result), places, marker="|", color=style.ORANGE, s=70, zorder=4)
        entries.append((_symbol(style.ORANGE, "|"), "without its delayed rounds"))
    label_rows(axes, leaders["label"].to_list())
    _along_x(figure, axes, _shown(pl.concat([leaders["body_s"], leaders["estimate_s"]]), result), result)
    if entries:
        style.legend(figure, entries)


def validation(figure: Figure, result: PickResult) -> None:
    """Each method's mean regret in the long runs, labelled with its mean rank."""
    regrets = []
    labels = []
    for method in METHODS:
        picks = [pick for pick in result.validation if pick.method == method and pick.regret is not None]
        if picks:
            regrets.append(float(np.mean([pick.regret or 0 for pick in picks])))
            labels.append(f"rank {np.mean([pick.rank or 0 for pick in picks]):.3g}")
        else:
            regrets.append(0.0)
            labels.append("not run")
    colours = [style.BLUE if method == result.method else style.GREY for method in METHODS]

    axes = figure.subplots()
    bars = axes.barh(range(len(METHODS)), regrets, 0.7, color=colours)
    axes.bar_label(bars, labels, padding=4)
    style.name_rows(axes, METHODS)
    # The labels need room beyond the longest bar, and the axis needs a length even if no method has any regret.
    right_end = 1.15 * max(regrets) or 0.01
    axes.set(xlim=(0, right_end), xlabel="longer than the fastest")
    axes.xaxis.set_major_formatter(PercentFormatter(1))


def field(figure: Figure, result: PickResult) -> None:
    """The estimates of all candidates, by their place."""
    axes = figure.subplots()
    values = _shown(_in_focus(result)["estimate_s"], result)
    axes.plot(np.arange(1, len(values) + 1), values, color=style.BLUE, drawstyle="steps-mid")
    _along_y(axes, values, result, most_ticks=6)
    axes.set(xlabel="place", ylabel=_axis_label(result))


def distributions(figure: Figure, result: PickResult) -> None:
    """Each leader's rounds as points, under a box of their quartiles."""
    axes = figure.subplots()
    leaders = _in_focus(result).head(LEADERS)
    rng = np.random.default_rng(0)
    for place, leader in enumerate(leaders.iter_rows(named=True)):
        rounds = result.rounds.filter(pl.col("name") == leader["name"])
        heights = place + rng.uniform(-0.28, 0.28, rounds.height)
        size, alpha = (5, 0.35) if rounds.height > _MOST_LARGE_POINTS else (14, 0.7)
        colours = np.where(rounds["delayed"], style.RED, style.BLUE)
        values = _shown(rounds["time_s"], result)
        axes.scatter(values, heights, c=colours, s=size, alpha=alpha, linewidths=0, rasterized=True)
        start, median, end = _shown(pl.Series([leader["q25_s"], leader["q50_s"], leader["q75_s"]]), result)
        axes.add_patch(Rectangle((start, place - 0.36), end - start, 0.72, fill=False, linewidth=0.8))
        axes.vlines(median, place - 0.36, place + 0.36, color=style.INK)
    label_rows(axes, leaders["label"].to_list())
    _along_x(figure, axes, _shown(result.rounds["time_s"], result), result)
    if result.rounds["delayed"].any():
        style.legend(figure, [(_symbol(style.BLUE), "round"), (_symbol(style.RED), "delayed round")])


def order_series(result: PickResult) -> Series:
    """The first few candidates' rounds in the order of measuring, on the clock that they share if there is one."""
    leaders = _in_focus(result).head(MOST_PANELS)
    shown = result.rounds.filter(pl.col("name").is_in(leaders["name"].to_list()))
    clock = "round" if shown["sequence"].null_count() else "sequence"
    # A rate's unit may have a prefix already, and so goes with the name.
    unit = f" ({result.rate_unit})" if result.rate_unit else ""
    panels = []
    for name, label in zip(leaders["name"], shortened(leaders["label"].to_list()), strict=True):
        rounds = shown.filter(pl.col("name") == name).sort(clock)
        places = rounds[clock].cast(pl.Float64).to_numpy()
        values = _shown(rounds["time_s"], result)
        panels.append(Points(label + unit, places, values, rounds["delayed"].to_numpy(), "delayed"))
    return Series(
        panels,
        x_label="round" if clock == "round" else "order of measuring",
        x_unit="",
        y_unit=_tick_unit(result),
        logarithmic=_needs_log_scale(shown["time_s"].to_numpy()),
    )


def order(figure: Figure, result: PickResult) -> None:
    series = order_series(result)
    all_points = [panel for panel in series.panels if isinstance(panel, Points)]
    panels = figure.subplots(len(all_points), sharex=True, sharey=True, squeeze=False)[:, 0]
    for axes, points in zip(panels, all_points, strict=True):
        size = 5 if len(points.x) > _MOST_LARGE_POINTS else 16
        colours = np.where(np.asarray(points.marked), style.RED, style.BLUE)
        axes.scatter(points.x, points.y, c=colours, s=size, lw=0, rasterized=True)
        title = printable(points.name)
        axes.set_title(
            textwrap.fill(title, _NARROW_TITLE_WIDTH) if style.is_narrow(figure) else title, fontsize=9, pad=2
        )
    _along_y(panels[0], np.concatenate([points.y for points in all_points]), result, most_ticks=3)
    panels[-1].xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    panels[-1].set_xlabel(series.x_label)


def rank_excess(result: PickResult) -> pl.DataFrame:
    """How much longer each rank takes than its candidate's mean on all ranks, as a share."""
    candidate_mean = pl.col("mean_s").mean().over("name")
    return result.ranks.with_columns(excess=(pl.col("mean_s") / candidate_mean - 1).fill_nan(0))


def ranks(figure: Figure, result: PickResult) -> None:
    """A heat map of each rank's mean over its candidate's mean on all ranks."""
    table = rank_excess(result)
    names, rows = _numbered(table["name"])
    rank_names, columns = _numbered(table["rank"])
    cells = np.full((len(names), len(rank_names)), np.nan)
    cells[rows, columns] = table["excess"]
    # Differences of a percent or two must not fill the scale of colours.
    reach = max(0.05, float(np.nanmax(np.abs(cells))))

    axes = figure.subplots()
    image = axes.imshow(cells, aspect="auto", cmap="cividis_r", vmin=-reach, vmax=reach, interpolation="nearest")
    ticks = range(0, len(rank_names), len(rank_names) // _MOST_RANK_LABELS + 1)
    axes.set_xticks(ticks, [printable(shorten(rank_names[tick], 9)) for tick in ticks])
    label_rows(axes, _in_focus(result)["label"].head(LEADERS).to_list())
    axes.set_xlabel("rank")
    axes.grid(visible=False)
    figure.colorbar(image, format=PercentFormatter(1), label="over the mean", aspect=12)


def _numbered(column: pl.Series) -> tuple[list[str], Ints]:
    """The distinct values in the order of their first rows, and each row's place among them."""
    distinct = column.unique(maintain_order=True)
    return distinct.to_list(), column.cast(pl.Enum(distinct)).to_physical().to_numpy()


def methods(figure: Figure, result: PickResult) -> None:
    """A table of how far each method puts each leader behind its own pick."""
    candidates = _in_focus(result)
    times = candidates.select(f"{method}_s" for method in METHODS).to_numpy()
    picks = times.argmin(axis=0)
    best_times = times.min(axis=0)
    shown = _picks_and_leaders(set(picks.tolist()), candidates.height)
    ratios = np.divide(times, best_times, out=np.full_like(times, np.nan), where=best_times > 0)
    behind = ratios[shown] - 1
    # The colours span 5% at least and a factor of two at most, in the lighter half of their scale.
    reach = float(np.clip(np.nan_to_num(behind).max(), 0.05, 1.0))

    axes = figure.subplots()
    axes.imshow(behind, aspect="auto", cmap="Blues_r", norm=Normalize(-0.9 * reach, reach), interpolation="nearest")
    for (row, column), share in np.ndenumerate(behind):
        is_pick = shown[row] == picks[column]
        text = "pick" if is_pick else _gap_text(share, result)
        # On a phone a cell has room only for its shade.
        if not style.is_narrow(figure):
            axes.text(column, row, text, ha="center", va="center", fontsize=8.5)
        if is_pick:
            frame = Rectangle((column - 0.47, row - 0.45), 0.94, 0.9, fill=False, linewidth=1.5, color=style.INK)
            axes.add_patch(frame)
    axes.set_xticks(range(len(METHODS)), METHODS, fontsize=8.5, rotation=90 if style.is_narrow(figure) else 0)
    axes.xaxis.tick_top()
    label_rows(axes, candidates["label"].gather(shown).to_list())
    axes.grid(visible=False)


def _picks_and_leaders(picks: set[int], candidates: int) -> list[int]:
    """The places of every method's pick, and of as many of the best others as there are rows left for."""
    others = [place for place in range(candidates) if place not in picks]
    return sorted([*picks, *others[: LEADERS - len(picks)]])


def _gap_text(share: float, result: PickResult) -> str:
    return "" if np.isnan(share) else Measure(result.rate_unit).gap(share + 1)


def groups(figure: Figure, result: PickResult) -> None:
    """The most successful candidates' estimates over the best of each group. Lines join the sizes of one series."""
    contests = [group.name for group in result.groups if group.winner]
    step = (len(contests) - 1) // _MOST_GROUPS + 1
    names = contests[::step]
    best_in_group = pl.col("estimate_s").min().over("group")
    table = _labelled(result).filter(pl.col("group").is_in(names))
    table = table.with_columns(
        ratio=(pl.col("estimate_s") / best_in_group).fill_nan(1),
        place=pl.col("group").cast(pl.Enum(names)).to_physical(),
    )
    table = table.filter(pl.col("ratio").is_finite())

    axes = figure.subplots()
    entries = []
    keys = _most_successful(table)
    key_labels = across_groups(table.select("key", "label").rows())
    legend_labels = shortened([key_labels[key] for key in keys], _LEGEND_LABEL_WIDTH)
    for index, key in enumerate(keys):
        look: dict[str, Any] = {"color": style.colour(index), "marker": style.MARKERS[index], "markersize": 4.5}
        for series in table.filter(pl.col("key") == key).partition_by("series"):
            axes.plot(series["place"], series["ratio"], **look)
        entries.append((Line2D([], [], **look), legend_labels[index]))
    axes.set_yscale("log")
    style.with_unit(axes.yaxis, "x")
    labels = [printable(name) for name in shortened(names, _TICK_LABEL_WIDTH)]
    if len(names) > _MOST_LEVEL_LABELS or style.is_narrow(figure):
        axes.set_xticks(range(len(names)), labels, rotation=50, ha="right")
    else:
        axes.set_xticks(range(len(names)), labels)
    axes.set(ylabel="time over the fastest", xlim=(-0.4, len(names) - 0.6))
    style.legend(figure, entries)


def _most_successful(table: pl.DataFrame) -> list[str]:
    """As many candidates as there are colours: by their wins, and then by their mean ratio to the best."""
    wins = (pl.col("ratio") == 1).sum().cast(pl.Int64)
    records = table.group_by("key", maintain_order=True).agg(wins=wins, mean_ratio=pl.mean("ratio"))
    ranked = records.sort(-pl.col("wins"), "mean_ratio")
    return ranked["key"].head(len(style.PALETTE)).to_list()


def unranked(figure: Figure, result: PickResult) -> None:
    """The estimate and range of measurements that have no rivals."""
    axes = figure.subplots()
    shown = result.candidates.head(MOST_UNRANKED)
    values = _shown(shown["estimate_s"], result)
    axes.hlines(range(shown.height), _shown(shown["q00_s"], result), _shown(shown["q100_s"], result), color=style.GREY)
    axes.scatter(values, range(shown.height), color=style.BLUE, zorder=3)
    label_rows(axes, shown["group"].to_list())
    _along_x(figure, axes, values, result)
    if (shown["samples"] > 1).any():
        axes.set_xlabel(f"{_axis_label(result)}, with its range")


def _labelled(result: PickResult) -> pl.DataFrame:
    """All candidates. The frame of an earlier result has no labels."""
    labels = [candidate.label for group in result.groups for candidate in group.candidates]
    return result.candidates.with_columns(label=pl.Series(labels))


def _in_focus(result: PickResult) -> pl.DataFrame:
    """The candidates of the group in focus, the fastest first."""
    return _labelled(result).filter(pl.col("group") == result.focus)


def label_rows(axes: Axes, labels: Sequence[str]) -> None:
    """Long labels lose what those beside them share."""
    short_labels = shortened(labels)
    style.name_rows(axes, short_labels, max(map(len, short_labels)))


def _symbol(colour: str, marker: str = "o") -> Line2D:
    """For a legend."""
    return Line2D([], [], color=colour, marker=marker, linestyle="")


def _shown(seconds: pl.Series, result: PickResult) -> Floats:
    """As times, or as the rates that they stand for. An interval that starts at 0 s has no highest rate."""
    measure = Measure(result.rate_unit)
    if measure.is_rate:
        seconds = seconds.replace(0.0, None)
    return measure.shown(seconds.to_numpy())


def _tick_unit(result: PickResult) -> str:
    return "s" if result.rate_unit is None else ""


def _axis_label(result: PickResult) -> str:
    if result.rate_unit is None:
        return "time of one round"
    return printable(f"{result.rate_unit or 'score'} (more is better)")


def _along_x(figure: Figure, axes: Axes, values: Floats, result: PickResult) -> None:
    if _needs_log_scale(values):
        axes.set_xscale("log")
    style.with_unit(axes.xaxis, _tick_unit(result), most_ticks=3 if style.is_narrow(figure) else 7)
    axes.set_xlabel(_axis_label(result))


def _along_y(axes: Axes, values: Floats, result: PickResult, most_ticks: int) -> None:
    if _needs_log_scale(values):
        axes.set_yscale("log")
    style.with_unit(axes.yaxis, _tick_unit(result), most_ticks)


def _needs_log_scale(times: Floats) -> bool:
    """Whether the times are positive and span more than a factor of five."""
    return bool(times.max() > 5 * times.min() > 0)
