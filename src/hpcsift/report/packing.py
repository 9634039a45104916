"""A Series as the page's scripts take it, thinned to the room that the page has left."""

import base64
import json
from typing import Any, NamedTuple

import numpy as np
from markupsafe import escape

from hpcsift.core.arrays import Array, Floats
from hpcsift.core.words import printable, shorten
from hpcsift.report.series import Curve, Part, Points, Series, Timeline
from hpcsift.report.style import BLUE, RED

# In base64: a time in double precision with a value in single and a mark, or with three values.
_SAMPLE_BYTES = 18
_STRETCH_BYTES = 27


class Packed(NamedTuple):
    json: str
    names: list[str]  # of the panels
    legend: list[Part]
    remark: str  # on what was left out


def pack(series: Series, most_bytes: int) -> Packed:
    panel_bytes = most_bytes // len(series.panels)
    panels = []
    legend: dict[str, str] = {}
    remark = ""
    for panel in series.panels:
        if isinstance(panel, Timeline):
            panels.append(_timeline(panel))
            legend |= dict(panel.parts)
        elif isinstance(panel, Curve):
            panels.append(_curve(panel, panel_bytes))
            legend |= {span.name: span.colour for span in panel.spans}
        else:
            kept = extremes(panel, panel_bytes // _SAMPLE_BYTES)
            panels.append(_points(kept))
            if len(kept.x) < len(panel.x):
                remark = "Of each few neighbours, the page keeps only the lowest and the highest."
            if panel.marked is not None and panel.marked.any():
                legend[panel.mark] = RED
    axes = {"xLabel": series.x_label, "xUnit": series.x_unit, "yUnit": series.y_unit, "logarithmic": series.logarithmic}
    names = ["" if isinstance(panel, Timeline) else printable(shorten(panel.name, 90)) for panel in series.panels]
    parts = [Part(name, colour) for name, colour in legend.items()]
    return Packed(json.dumps({**axes, "panels": panels}), names, parts, remark)


def thinned(curve: Curve, most_points: int) -> Curve:
    """The mean and the extremes of equal stretches of time. A break in the line stays, unless it lies within one."""
    if len(curve.x) <= most_points:
        return curve
    known = np.flatnonzero(np.isfinite(curve.y))
    if not len(known):
        return Curve(curve.name, curve.x[[0, -1]], curve.y[[0, -1]], spans=curve.spans)
    # Each break takes a point.
    stretches = most_points if len(known) == len(curve.y) else most_points // 2
    x = curve.x[known]
    edges = np.linspace(x[0], x[-1], stretches + 1)
    starts = np.unique(np.searchsorted(x, edges[:-1]))
    counts = np.diff(starts, append=len(x))
    lows = curve.y if curve.low is None else curve.low
    highs = curve.y if curve.high is None else curve.high

    mean_x = np.add.reduceat(x, starts, dtype=float) / counts
    mean_y = np.add.reduceat(curve.y[known], starts, dtype=float) / counts
    low = np.fmin.reduceat(lows[known], starts, dtype=float)
    high = np.fmax.reduceat(highs[known], starts, dtype=float)

    after_break = 1 + np.flatnonzero(known[starts[1:]] - known[starts[1:] - 1] > 1)
    mean_x = np.insert(mean_x, after_break, curve.x[known[starts[after_break]] - 1])
    mean_y, low, high = (np.insert(values, after_break, np.nan) for values in (mean_y, low, high))
    return Curve(curve.name, mean_x, mean_y, low, high, curve.spans)


def extremes(points: Points, most_points: int) -> Points:
    """The lowest and the highest of each few neighbours. All that stay are real measurements."""
    if len(points.x) <= most_points:
        return points
    places: set[int] = set()
    for group in np.array_split(np.arange(len(points.x)), most_points // 2):
        values = points.y[group]
        places.update((group[values.argmin()], group[values.argmax()]))
    kept = sorted(places)
    marked = None if points.marked is None else points.marked[kept]
    return Points(points.name, points.x[kept], points.y[kept], marked, points.mark)


def _curve(curve: Curve, most_bytes: int) -> dict[str, Any]:
    """The longest spans get about a quarter of the room."""
    longest_first = sorted(curve.spans, key=lambda span: span.start - span.end)
    spans = []
    room = most_bytes
    for span in longest_first:
        if room < 0.75 * most_bytes:
            break
        spans.append((float(span.start), float(span.end), span.name, span.colour))
        room -= len(escape(json.dumps(spans[-1]))) + len(", ")
    fits_whole = curve.low is None and len(curve.x) * _SAMPLE_BYTES <= room
    kept = curve if fits_whole else thinned(curve, room // _STRETCH_BYTES)
    packed = {"kind": "curve", **_coordinates(kept.x, kept.y), "spans": spans}
    if kept.low is not None and kept.high is not None:
        packed |= {"low": _base64(kept.low, "<f4"), "high": _base64(kept.high, "<f4")}
    return packed


def _points(points: Points) -> dict[str, Any]:
    marked = np.zeros(len(points.x)) if points.marked is None else points.marked
    marks = {"marked": _base64(marked, "u1"), "mark": points.mark, "colours": [BLUE, RED]}
    return {"kind": "points", **_coordinates(points.x, points.y), **marks}


def _timeline(timeline: Timeline) -> dict[str, Any]:
    """It needs no thinning, since a recording has a fixed number of windows."""
    return {
        "kind": "timeline",
        "rows": [printable(shorten(row, 48)) for row in timeline.rows],
        "edges": _base64(timeline.edges, "<f8"),
        "percents": _base64(np.rint(100 * timeline.shares), "u1"),
        "parts": [part._asdict() for part in timeline.parts],
    }


def _coordinates(x: Floats, y: Floats) -> dict[str, Any]:
    return {"x": _base64(x, "<f8"), "y": _base64(y, "<f4")}


def _base64(values: Array, dtype: str) -> str:
    with np.errstate(over="ignore"):
        return base64.b64encode(np.asarray(values).astype(dtype).tobytes()).decode()
