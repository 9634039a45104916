"""The figures of `compress bench`: a panel for each type, and a line for each codec."""

from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from hpcsift.compress.benchmark.frames import means
from hpcsift.compress.benchmark.result import BenchResult
from hpcsift.compress.criteria.message_grid import TYPES
from hpcsift.compress.figures import colour_of, marker_of
from hpcsift.report import style


class _Row(NamedTuple):
    """A row of panels shows one column of the cases."""

    column: str
    label: str
    unit: str


def speeds(figure: Figure, result: BenchResult) -> None:
    rows = [_Row("encode_bytes_per_s", "compressing", "B/s"), _Row("decode_bytes_per_s", "decompressing", "B/s")]
    _panels(figure, result, rows)


def ratios(figure: Figure, result: BenchResult) -> None:
    _panels(figure, result, [_Row("ratio", "ratio", "x")])


def _panels(figure: Figure, result: BenchResult, rows: Sequence[_Row]) -> None:
    panels = figure.subplots(len(rows), len(TYPES), sharex=True, sharey="row", squeeze=False)
    curves = means(result.cases, "type", "redundancy").partition_by("codec", "type", as_dict=True)
    lines: dict[str, Line2D] = {}
    for row_panels, row in zip(panels, rows, strict=True):
        for (codec, kind), curve in curves.items():
            axes = row_panels[TYPES.index(kind)]
            (lines[codec],) = axes.semilogy(
                100 * curve["redundancy"],
                curve[row.column],
                color=colour_of(codec),
                marker=marker_of(codec),
                markersize=4,
                linewidth=1.1,
            )
        row_panels[0].set_ylabel(row.label)
        style.with_unit(row_panels[0].yaxis, row.unit)
    for kind, top, bottom in zip(TYPES, panels[0], panels[-1], strict=True):
        top.set_title(kind)
        bottom.set(xticks=[0, 25, 50, 75], xlabel="zeros, %")
    style.legend(figure, [(line, codec) for codec, line in lines.items()])
