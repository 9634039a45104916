"""The figures of `compress bench`: a panel for each type, and a line for each codec."""

from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure

from hpcsift.compress.benchmark.result import BenchResult
from hpcsift.compress.benchmark.view import means
from hpcsift.compress.codec_style import colour_of, marker_of
from hpcsift.compress.criteria.message_grid import TYPES
from hpcsift.report import style


def speeds(figure: Figure, result: BenchResult) -> None:
    _panels(figure, result, [("encode_bytes_per_s", "encoding", "B/s"), ("decode_bytes_per_s", "decoding", "B/s")])


def ratios(figure: Figure, result: BenchResult) -> None:
    _panels(figure, result, [("ratio", "ratio", "x")])


def _panels(figure: Figure, result: BenchResult, rows: Sequence[tuple[str, str, str]]) -> None:
    panels = figure.subplots(len(rows), len(TYPES), sharex=True, sharey="row", squeeze=False)
    lines: dict[str, Any] = {}
    curves = means(result.cases, "type", "redundancy").partition_by("codec", "type", as_dict=True)
    for row, (column, label, unit) in zip(panels, rows, strict=True):
        for (codec, kind), curve in curves.items():
            look = {"color": colour_of(codec), "marker": marker_of(codec), "markersize": 4, "linewidth": 1.1}
            (lines[codec],) = row[TYPES.index(kind)].semilogy(100 * curve["redundancy"], curve[column], **look)
        row[0].set_ylabel(label)
        style.with_unit(row[0].yaxis, unit)
    for kind, top, bottom in zip(TYPES, panels[0], panels[-1], strict=True):
        top.set_title(kind)
        bottom.set(xticks=[0, 25, 50, 75], xlabel="zeros, %")
    style.legend(figure, [(line, codec) for codec, line in lines.items()])
