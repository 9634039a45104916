"""The figures of `pick`, drawn from its result."""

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
from hpcsift.core.words import printable, shorten, signed, significant
from hpcsift.pick.estimates.methods import METHODS
from hpcsift.pick.result import LEADERS, PickResult
from hpcsift.report import style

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
# Characters of a candidate's name beside its row.
_NAME_WIDTH = 48


def estimates(figure: Figure, result: PickResult) -> None:
    """Each leader's estimate, with its interval."""
    axes = figure.subplots()
    leaders = _in_focus(result).head(LEADERS)
    places = np.arange(leaders.height)
    colours = [style.BLUE if is_shortlisted else style.GREY for is_shortlisted in leaders["shortlisted"]]
    axes.hlines(places, leaders["low_s"].to_numpy(), leaders["high_s"].to_numpy(), colors=colours, linewidth=2)
    axes.scatter(leaders["estimate_s"], places, c=colours, s=42, zorder=3)
    entries = [(_symbol(style.BLUE), "on the shortlist"), (_symbol(style.GREY), "not on it")]
    if (leaders["delayed_share"] > 0).any():
        axes.scatter(leaders["body_s"], places, marker="|", color=style.ORANGE, s=70, zorder=4)
        entries.append((_symbol(style.ORANGE, "|"), "without its delayed rounds"))
    style.name_rows(axes, leaders["name"].to_list(), _NAME_WIDTH)
    _times_along_x(axes, leaders.select("body_s", "estimate_s").to_numpy())
    axes.set_xlabel("time of one round")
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
    axes.set(xlim=(0, right_end), xlabel="regret")
    axes.xaxis.set_major_formatter(PercentFormatter(1))


def field(figure: Figure, result: PickResult) -> None:
    """The estimates of all candidates, by their place."""
    axes = figure.subplots()
    times = _in_focus(result)["estimate_s"].to_numpy()
    axes.plot(np.arange(1, len(times) + 1), times, color=style.BLUE, drawstyle="steps-mid")
    _times_along_y(axes, times, most_ticks=6)
    axes.set(xlabel="place", ylabel="estimate")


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
        axes.scatter(rounds["time_s"], heights, c=colours, s=size, alpha=alpha, linewidths=0, rasterized=True)
        box_width = leader["q75_s"] - leader["q25_s"]
        axes.add_patch(Rectangle((leader["q25_s"], place - 0.36), box_width, 0.72, fill=False, linewidth=0.8))
        axes.vlines(leader["q50_s"], place - 0.36, place + 0.36, color=style.INK)
    style.name_rows(axes, leaders["name"].to_list(), _NAME_WIDTH)
    _times_along_x(axes, result.rounds["time_s"].to_numpy())
    axes.set_xlabel("time of one round")
    style.legend(figure, [(_symbol(style.BLUE), "round"), (_symbol(style.RED), "delayed round")])


def order(figure: Figure, result: PickResult) -> None:
    """The first few candidates' rounds in the order of measuring, on the clock that they share if there is one."""
    names = _in_focus(result)["name"].head(MOST_PANELS).to_list()
    shown = result.rounds.filter(pl.col("name").is_in(names))
    clock = "sequence"
    clock_label = "place in the sequence of all measurements"
    if shown["sequence"].null_count():
        clock = "round"
        clock_label = "round"

    panels = figure.subplots(len(names), sharex=True, sharey=True, squeeze=False)[:, 0]
    for axes, name in zip(panels, names, strict=True):
        rounds = shown.filter(pl.col("name") == name)
        size = 5 if rounds.height > _MOST_LARGE_POINTS else 16
        colours = np.where(rounds["delayed"], style.RED, style.BLUE)
        axes.scatter(rounds[clock], rounds["time_s"], c=colours, s=size, lw=0, rasterized=True)
        axes.set_title(printable(shorten(name, 90)), fontsize=9, pad=2)
    _times_along_y(panels[0], shown["time_s"].to_numpy(), most_ticks=3)
    panels[-1].xaxis.set_major_locator(MaxNLocator(integer=True))
    panels[-1].set_xlabel(clock_label)


def ranks(figure: Figure, result: PickResult) -> None:
    """A heat map of each rank's mean over its candidate's mean on all ranks."""
    candidate_mean = pl.col("mean_s").mean().over("name")
    table = result.ranks.with_columns(excess=(pl.col("mean_s") / candidate_mean - 1).fill_nan(0))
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
    style.name_rows(axes, names, _NAME_WIDTH)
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
        text = "pick" if is_pick else _gap_text(share)
        axes.text(column, row, text, ha="center", va="center", fontsize=8.5)
        if is_pick:
            frame = Rectangle((column - 0.47, row - 0.45), 0.94, 0.9, fill=False, linewidth=1.5, color=style.INK)
            axes.add_patch(frame)
    axes.set_xticks(range(len(METHODS)), METHODS)
    axes.xaxis.tick_top()
    style.name_rows(axes, candidates["name"].gather(shown).to_list())
    axes.grid(visible=False)


def _picks_and_leaders(picks: set[int], candidates: int) -> list[int]:
    """The places of every method's pick, and of as many of the best others as there are rows left for."""
    others = [place for place in range(candidates) if place not in picks]
    return sorted([*picks, *others[: LEADERS - len(picks)]])


def _gap_text(share: float) -> str:
    if np.isnan(share):
        return ""
    if share >= 1:
        return f"{significant(share + 1, 2)}x"
    return signed(share)


def groups(figure: Figure, result: PickResult) -> None:
    """The most successful candidates' estimates over the best of each group. Lines join the sizes of one series."""
    contests = [group.name for group in result.groups if group.winner]
    step = (len(contests) - 1) // _MOST_GROUPS + 1
    names = contests[::step]
    best_in_group = pl.col("estimate_s").min().over("group")
    table = result.candidates.filter(pl.col("group").is_in(names))
    table = table.with_columns(
        ratio=(pl.col("estimate_s") / best_in_group).fill_nan(1),
        place=pl.col("group").cast(pl.Enum(names)).to_physical(),
    )
    table = table.filter(pl.col("ratio").is_finite())

    axes = figure.subplots()
    entries = []
    for index, key in enumerate(_most_successful(table)):
        look: dict[str, Any] = {"color": style.colour(index), "marker": style.MARKERS[index], "markersize": 4.5}
        for series in table.filter(pl.col("key") == key).partition_by("series"):
            axes.plot(series["place"], series["ratio"], **look)
        entries.append((Line2D([], [], **look), key))
    axes.set_yscale("log")
    style.with_unit(axes.yaxis, "x")
    labels = [printable(shorten(name, 28)) for name in names]
    if len(names) > _MOST_LEVEL_LABELS:
        axes.set_xticks(range(len(names)), labels, rotation=50, ha="right")
    else:
        axes.set_xticks(range(len(names)), labels)
    axes.set(ylabel="time over the best", xlim=(-0.4, len(names) - 0.6))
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
    axes.hlines(range(shown.height), shown["q00_s"], shown["q100_s"], color=style.GREY)
    axes.scatter(shown["estimate_s"], range(shown.height), color=style.BLUE, zorder=3)
    style.name_rows(axes, shown["group"].to_list(), _NAME_WIDTH)
    _times_along_x(axes, shown["estimate_s"].to_numpy())
    axes.set_xlabel("estimate, and the range of the measurements")


def _in_focus(result: PickResult) -> pl.DataFrame:
    """The candidates of the group in focus, the fastest first."""
    return result.candidates.filter(pl.col("group") == result.focus)


def _symbol(colour: str, marker: str = "o") -> Line2D:
    """For a legend."""
    return Line2D([], [], color=colour, marker=marker, linestyle="")


def _times_along_x(axes: Axes, times: Floats) -> None:
    if _needs_log_scale(times):
        axes.set_xscale("log")
    style.with_unit(axes.xaxis, "s")


def _times_along_y(axes: Axes, times: Floats, most_ticks: int) -> None:
    if _needs_log_scale(times):
        axes.set_yscale("log")
    style.with_unit(axes.yaxis, "s", most_ticks)


def _needs_log_scale(times: Floats) -> bool:
    """Whether the times are positive and span more than a factor of five."""
    return bool(times.max() > 5 * times.min() > 0)
