"""From a Plot to a figure, and from that to a file.

Matplotlib spends most of its time on ticks, each time that it measures or draws an axis. So a figure is laid out once
and drawn once.
"""

import io
import itertools
import re
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator, NullLocator

from hpcsift.report import style
from hpcsift.report.model import Plot, Report

# Dense layers are rasterised at this resolution, which keeps a page small whatever the input.
_PAGE_DPI = 130
_PAPER_DPI = 200
# Characters that a name may hold and XML may not, even escaped.
_NOT_XML = re.compile(rb"[\x00-\x08\x0b\x0c\x0e-\x1f]|\xef\xbf[\xbe\xbf]")
_UNDATED: dict[str, Any] = {"svg": dict.fromkeys(["Date", "Creator", "Format", "Type"]), "pdf": {"CreationDate": None}}
# Two labels that are closer than this many pixels read as one.
_LEAST_GAP = 6


def width_of(report: Report) -> float:
    return style.NARROW_WIDTH if report.compact else style.WIDTH


def draw(plot: Plot, width: float) -> Figure:
    """The figure with its layout fixed, ready for `render`."""
    with style.applied(plot.name):
        layout = ConstrainedLayoutEngine()
        figure = Figure(figsize=(width, plot.height), layout=layout)
        plot.draw(figure)
        for axes in figure.axes:
            axes.xaxis.set_minor_locator(NullLocator())
            axes.yaxis.set_minor_locator(NullLocator())
            # A spine reaches no further than its axis' ticks, which it would compute again.
            axes.spines[:].set_in_layout(False)
        layout.execute(figure)
        if style.is_narrow(figure):
            _untangle(figure, layout)
        # With any engine, even "none", saving draws the figure twice.
        figure.set_layout_engine(None)
    return figure


def finished(plot: Plot, width: float) -> Figure:
    """The figure for a user, who saves it outside our style. Drawing it once fixes the look of its labels."""
    figure = draw(plot, width)
    with style.applied(plot.name):
        figure.draw_without_rendering()
    return figure


def render(figure: Figure, name: str, kind: str) -> bytes:
    """The figure as svg, png or pdf, the same bytes every time."""
    file = io.BytesIO()
    with style.applied(name):
        figure.savefig(file, format=kind, dpi=_PAGE_DPI if kind == "svg" else _PAPER_DPI, metadata=_UNDATED.get(kind))
    return _NOT_XML.sub(b" ", file.getvalue()) if kind == "svg" else file.getvalue()


def svg(plot: Plot, width: float) -> bytes:
    return render(draw(plot, width), plot.name, "svg")


def _untangle(figure: Figure, layout: ConstrainedLayoutEngine) -> None:
    """Where labels collide along an x axis, names are set upright, and of a scale only every few are kept."""
    for axes in figure.axes:
        labels = _level_labels(axes)
        step = _step_that_fits(labels)
        if step == 1:
            continue
        has_names = not all(label.get_text()[:1].isdigit() for label in labels)
        if has_names and isinstance(axes.xaxis.get_major_locator(), FixedLocator):
            longest = max(label.get_window_extent().width for label in labels)
            figure.set_figheight(figure.get_figheight() + longest / figure.dpi)
            axes.tick_params(axis="x", labelrotation=90)
            layout.execute(figure)
        else:
            kept = labels[::step]
            axes.set_xticks([label.get_position()[0] for label in kept], [label.get_text() for label in kept])


def _level_labels(axes: Axes) -> list[Text]:
    low, high = sorted(axes.get_xlim())
    labels = [label for label in axes.get_xticklabels() if low <= label.get_position()[0] <= high]
    return [label for label in labels if label.get_text() and not label.get_rotation()]


def _step_that_fits(labels: list[Text]) -> int:
    """1 if no labels collide, 2 if none do of every second, and so on."""
    boxes = [label.get_window_extent() for label in labels]
    step = 1
    while any(right.x0 - left.x1 < _LEAST_GAP for left, right in itertools.pairwise(boxes[::step])):
        step += 1
    return step
