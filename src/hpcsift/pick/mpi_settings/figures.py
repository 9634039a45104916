"""The drawings of `pick mpi`."""

from collections.abc import Sequence

import polars as pl
from matplotlib.figure import Figure

from hpcsift.pick.mpi_settings.result import CallShare
from hpcsift.pick.mpi_settings.search import UNCHANGED
from hpcsift.pick.mpi_settings.trials import DEFAULTS
from hpcsift.report import style

_BAR_HEIGHT = 0.6


def times(figure: Figure, options: pl.DataFrame) -> None:
    axes = figure.subplots()
    names = []
    for row, option in enumerate(options.iter_rows(named=True)):
        names.append(f"{option['option']} (failed)" if option["has_failed"] else option["option"])
        if not option["times"]:
            continue
        colour = style.GREY if option["option"] in (UNCHANGED, DEFAULTS.label) else style.SKY
        axes.barh(row, option["median_s"], _BAR_HEIGHT, color=colour)
        axes.plot(option["times"], [row] * len(option["times"]), "o", color=style.INK, markersize=4)
    axes.set_xlim(left=0)
    axes.set_xlabel("time of a run")
    style.with_unit(axes.xaxis, "s", 6)
    style.name_rows(axes, names)


def shares(figure: Figure, calls: Sequence[CallShare]) -> None:
    axes = figure.subplots()
    axes.barh(range(len(calls)), [100 * call.share for call in calls], _BAR_HEIGHT, color=style.BLUE)
    axes.set_xlabel("share of the run")
    style.with_unit(axes.xaxis, "%", 6)
    style.name_rows(axes, [call.name for call in calls])
