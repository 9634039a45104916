"""The figures of `pick`, drawn from its result."""

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.colors import Normalize
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator, PercentFormatter

from hpcsift.core.arrays import Floats
from hpcsift.core.words import shorten, signed, significant
from hpcsift.pick.estimates.methods import METHODS
from hpcsift.pick.frames import LEADERS
from hpcsift.pick.result import PickResult
from hpcsift.report import style

_MOST_GROUPS = 40


def _focus(result: PickResult) -> pl.DataFrame:
    return result.candidates.filter(pl.col("group") == result.focus)


def _dot(colour: str, marker: str = "o") -> Line2D:
    return Line2D([], [], color=colour, marker=marker, linestyle="")


def _time_axis(axes: Axes, values: Floats, along: str = "x", most_ticks: int = 9) -> None:
    """Logarithmic where the times span more than a factor of five."""
    if values.max() > 5 * values.min() > 0:
        axes.set(**{f"{along}scale": "log"})
    style.with_unit(axes.xaxis if along == "x" else axes.yaxis, "s", most_ticks)


def estimates(figure: Figure, result: PickResult) -> None:
    axes, rows = figure.subplots(), _focus(result).head(LEADERS)
    colours = [style.BLUE if listed else style.GREY for listed in rows["shortlisted"]]
    places = np.arange(rows.height)
    axes.hlines(places, rows["low_s"].to_numpy(), rows["high_s"].to_numpy(), colors=colours, linewidth=2)
    axes.scatter(rows["estimate_s"], places, c=colours, s=42, zorder=3)
    entries = [(_dot(style.BLUE), "on the shortlist"), (_dot(style.GREY), "not on it")]
    if (rows["delayed_share"] > 0).any():
        axes.scatter(rows["body_s"], places, marker="|", color=style.ORANGE, s=70, zorder=4)
        entries.append((_dot(style.ORANGE, "|"), "without its delayed rounds"))
    style.name_rows(axes, rows["name"].to_list(), 48)
    _time_axis(axes, rows.select("body_s", "estimate_s").to_numpy())
    axes.set_xlabel("time of one round")
    style.legend(figure, entries)


def validation(figure: Figure, result: PickResult) -> None:
    axes = figure.subplots()
    rows = [[one for one in result.validation if one.method == method and one.regret is not None] for method in METHODS]
    regrets = [float(np.mean([one.regret or 0 for one in own] or [0])) for own in rows]
    ranks = [f"rank {np.mean([one.rank or 0 for one in own]):.3g}" if own else "not run" for own in rows]
    bars = axes.barh(
        range(len(METHODS)), regrets, 0.7, color=[style.BLUE if m == result.method else style.GREY for m in METHODS]
    )
    axes.bar_label(bars, ranks, padding=4)
    style.name_rows(axes, METHODS)
    axes.set(xlim=(0, 1.15 * max(regrets) or 0.01), xlabel="regret")
    axes.xaxis.set_major_formatter(PercentFormatter(1))


def field(figure: Figure, result: PickResult) -> None:
    axes, rows = figure.subplots(), _focus(result)
    axes.plot(np.arange(1, rows.height + 1), rows["estimate_s"], color=style.BLUE, drawstyle="steps-mid")
    _time_axis(axes, rows["estimate_s"].to_numpy(), "y", 6)
    axes.set(xlabel="place", ylabel="estimate")


def distributions(figure: Figure, result: PickResult) -> None:
    axes, rows = figure.subplots(), _focus(result).head(LEADERS)
    rng = np.random.default_rng(0)
    for place, row in enumerate(rows.iter_rows(named=True)):
        own = result.rounds.filter(pl.col("name") == row["name"])
        colours = np.where(own["delayed"], style.RED, style.BLUE)
        look = {"s": 5 if own.height > 60 else 14, "alpha": 0.35 if own.height > 60 else 0.7, "linewidths": 0}
        axes.scatter(own["time_s"], place + rng.uniform(-0.28, 0.28, own.height), c=colours, rasterized=True, **look)  # type: ignore[arg-type]
        axes.add_patch(Rectangle((row["q25_s"], place - 0.36), row["q75_s"] - row["q25_s"], 0.72, fill=False, lw=0.8))
        axes.vlines(row["q50_s"], place - 0.36, place + 0.36, color=style.INK)
    style.name_rows(axes, rows["name"].to_list(), 48)
    _time_axis(axes, result.rounds["time_s"].to_numpy())
    axes.set_xlabel("time of one round")
    style.legend(figure, [(_dot(style.BLUE), "round"), (_dot(style.RED), "delayed round")])


def order(figure: Figure, result: PickResult) -> None:
    names = _focus(result)["name"].head(5).to_list()
    shown = result.rounds.filter(pl.col("name").is_in(names))
    clock = "round" if shown["sequence"].null_count() else "sequence"
    panels = figure.subplots(len(names), sharex=True, sharey=True, squeeze=False)[:, 0]
    for axes, name in zip(panels, names, strict=True):
        own = shown.filter(pl.col("name") == name)
        colours = np.where(own["delayed"], style.RED, style.BLUE)
        axes.scatter(own[clock], own["time_s"], c=colours, s=5 if own.height > 60 else 16, lw=0, rasterized=True)
        axes.set_title(style.printable(shorten(name, 90)), fontsize=9, pad=2)
    _time_axis(panels[0], shown["time_s"].to_numpy(), "y", 3)
    panels[-1].xaxis.set_major_locator(MaxNLocator(integer=True))
    panels[-1].set_xlabel("round" if clock == "round" else "place in the sequence of all measurements")


def ranks(figure: Figure, result: PickResult) -> None:
    axes = figure.subplots()
    excess = result.ranks.with_columns((pl.col("mean_s") / pl.col("mean_s").mean().over("name") - 1).fill_nan(0))
    names, labels = (excess[column].unique(maintain_order=True) for column in ("name", "rank"))
    cells = np.full((len(names), len(labels)), np.nan)
    places = tuple(excess[of.name].cast(pl.Enum(of)).to_physical().to_numpy() for of in (names, labels))
    cells[places] = excess["mean_s"]
    reach = max(0.05, float(np.nanmax(np.abs(cells))))
    image = axes.imshow(cells, aspect="auto", cmap="cividis_r", vmin=-reach, vmax=reach, interpolation="nearest")
    ticks = range(0, len(labels), len(labels) // 17 + 1)
    axes.set_xticks(ticks, [style.printable(shorten(labels[at], 9)) for at in ticks])
    style.name_rows(axes, names.to_list(), 48)
    axes.set_xlabel("rank")
    axes.grid(visible=False)
    figure.colorbar(image, format=PercentFormatter(1), label="over the mean", aspect=12)


def methods(figure: Figure, result: PickResult) -> None:
    axes, rows = figure.subplots(), _focus(result)
    values = rows.select(f"{method}_s" for method in METHODS).to_numpy()
    picks = values.argmin(axis=0)
    shown = sorted({*picks, *[at for at in range(rows.height) if at not in picks][: LEADERS - len(set(picks))]})
    behind = np.divide(values, values.min(axis=0), out=np.full_like(values, np.nan), where=values.min(axis=0) > 0) - 1
    top = max(0.05, min(1.0, float(np.nan_to_num(behind[shown]).max())))
    axes.imshow(behind[shown], aspect="auto", cmap="Blues_r", norm=Normalize(-0.9 * top, top), interpolation="nearest")
    for (place, column), share in np.ndenumerate(behind[shown]):
        picked = shown[place] == picks[column]
        gap = "" if np.isnan(share) else f"{significant(share + 1, 2)}x" if share >= 1 else signed(share)
        axes.text(column, place, "pick" if picked else gap, ha="center", va="center", fontsize=8.5)
        if picked:
            axes.add_patch(Rectangle((column - 0.47, place - 0.45), 0.94, 0.9, fill=False, lw=1.5, color=style.INK))
    axes.set_xticks(range(len(METHODS)), METHODS)
    axes.xaxis.tick_top()
    style.name_rows(axes, rows["name"].gather(shown).to_list())
    axes.grid(visible=False)


def groups(figure: Figure, result: PickResult) -> None:
    axes = figure.subplots()
    contested = [group.name for group in result.groups if group.winner]
    names = contested[:: (len(contested) - 1) // _MOST_GROUPS + 1]
    rows = result.candidates.filter(pl.col("group").is_in(names)).with_columns(
        ratio=(pl.col("estimate_s") / pl.col("estimate_s").min().over("group")).fill_nan(1),
        place=pl.col("group").cast(pl.Enum(names)).to_physical(),
    )
    rows = rows.filter(pl.col("ratio").is_finite())
    leading = rows.group_by("key", maintain_order=True).agg(wins=(pl.col("ratio") == 1).sum(), mean=pl.mean("ratio"))
    entries = []
    for index, key in enumerate(leading.sort(-pl.col("wins").cast(pl.Int64), "mean")["key"].head(len(style.PALETTE))):
        look = {"color": style.colour(index), "marker": "os^Dv<>"[index], "markersize": 4.5}
        for own in rows.filter(pl.col("key") == key).partition_by("series"):
            axes.plot(own["place"], own["ratio"], **look)  # type: ignore[arg-type]
        entries.append((Line2D([], [], **look), key))  # type: ignore[arg-type]
    axes.set_yscale("log")
    style.with_unit(axes.yaxis, "x")
    labels = [style.printable(shorten(name, 28)) for name in names]
    axes.set_xticks(
        range(len(names)), labels, rotation=50 * (len(names) > 5), ha="right" if len(names) > 5 else "center"
    )
    axes.set(ylabel="time over the best", xlim=(-0.4, len(names) - 0.6))
    style.legend(figure, entries)


def unranked(figure: Figure, result: PickResult) -> None:
    axes, rows = figure.subplots(), result.candidates.head(30)
    axes.hlines(range(rows.height), rows["q00_s"], rows["q100_s"], color=style.GREY)
    axes.scatter(rows["estimate_s"], range(rows.height), color=style.BLUE, zorder=3)
    style.name_rows(axes, rows["group"].to_list(), 48)
    _time_axis(axes, rows["estimate_s"].to_numpy())
    axes.set_xlabel("estimate, and the range of the measurements")
