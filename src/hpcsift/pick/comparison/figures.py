"""The drawing of `pick compare`."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from hpcsift.core.words import significant
from hpcsift.pick.comparison.changes import Change, Overall
from hpcsift.report import style

# The colour, marker and legend of each verdict.
_LOOKS = {
    "regression": (style.RED, ">", "slower"),
    "inconclusive": (style.GREY, "o", "unclear"),
    "no_change": (style.BLUE, "s", "no change"),
    "improvement": (style.GREEN, "<", "faster"),
}
# Ratios that span more than this factor get a logarithmic axis.
_MOST_LINEAR_SPAN = 4.0


def changes(figure: Figure, shown: Sequence[Change], overall: Overall | None, threshold: float) -> None:
    """Each change with its interval, over the band that the threshold allows."""
    axes = figure.subplots()
    rows: list[Change | Overall] = list(shown)
    names = [change.name for change in shown]
    if overall:
        axes.axhline(len(rows) - 0.5, color=style.GREY, linewidth=0.8)
        rows.append(overall)
        names.append("geometric mean of all")
    ratios = 1 + np.array([[row.low, row.change, row.high] for row in rows], float)
    for place, (row, (low, ratio, high)) in enumerate(zip(rows, ratios, strict=True)):
        colour, marker, _ = _LOOKS[row.verdict]
        axes.hlines(place, low, high, color=colour, linewidth=2)
        axes.plot(ratio, place, marker=marker, color=colour, markersize=7)
    band = axes.axvspan(1 - threshold, 1 + threshold, color=style.SKY, alpha=0.18, linewidth=0, zorder=0)
    axes.axvline(1, color=style.INK, linewidth=0.8, zorder=1)

    is_narrow = style.is_narrow(figure)
    style.name_rows(axes, names, 22 if is_narrow else 48)
    _ratios_along_x(axes, min(ratios.min(), 1), max(ratios.max(), 1), 3 if is_narrow else 8)
    entries: list[tuple[object, str]] = [(band, "within the threshold")]
    for verdict, (colour, marker, label) in _LOOKS.items():
        if any(row.verdict == verdict for row in rows):
            entries.append((Line2D([], [], color=colour, marker=marker, linestyle=""), label))
    style.legend(figure, entries)


def _ratios_along_x(axes: Axes, lowest: float, highest: float, most_ticks: int) -> None:
    if highest > _MOST_LINEAR_SPAN * lowest:
        axes.set(xscale="log", xlabel="new time over old")
        style.with_unit(axes.xaxis, "x", most_ticks)
        return
    axes.set_xlabel("change in time")
    axes.xaxis.set_major_locator(MaxNLocator(most_ticks, steps=[1, 2, 5, 10]))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda ratio, _: _as_change(ratio)))


def _as_change(ratio: float) -> str:
    percents = round(100 * (ratio - 1), 6)
    return f"{'+' if percents > 0 else ''}{significant(percents + 0.0)}%"
