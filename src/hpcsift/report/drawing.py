"""From a Plot to a figure, and from that to a file.

Matplotlib spends most of its time on ticks, each time that it measures or draws an axis. So a figure is laid out once
and drawn once.
"""

import io
import itertools
import re
import textwrap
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
# A title in capitals has this many characters an inch.
_TITLE_CHARACTERS = 11
# Shorter lines would break common words.
_LEAST_TITLE_LINE = 7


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
        if style.is_narrow(figure) and _untangle(figure):
            layout.execute(figure)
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


def _untangle(figure: Figure) -> bool:
    """Mend the text that has no room on a phone. Says whether the figure must be laid out again."""
    wrapped = [_wrap_title(axes, figure.dpi) for axes in figure.axes]
    turned = [_separate_labels(axes, figure.dpi) for axes in figure.axes]
    figure.set_figheight(figure.get_figheight() + max(wrapped, default=0) + max(turned, default=0))
    return any(wrapped + turned)


def _wrap_title(axes: Axes, dpi: float) -> float:
    """Break a title that is wider than its panel. Gives the inches of height that this takes."""
    title = axes.get_title("left")
    lines = textwrap.wrap(title, max(_LEAST_TITLE_LINE, round(_TITLE_CHARACTERS * axes.bbox.width / dpi)))
    if len(lines) < 2:
        return 0
    axes.set_title("\n".join(lines), loc="left")
    return (len(lines) - 1) * style.LINE_HEIGHT


def _separate_labels(axes: Axes, dpi: float) -> float:
    """Where labels collide along the x axis, set names upright, or keep every few numbers. Gives the inches taken."""
    labels = _level_labels(axes)
    step = _step_that_fits(labels)
    if step == 1:
        return 0
    has_names = not all(label.get_text()[0].isdigit() for label in labels)
    if has_names and isinstance(axes.xaxis.get_major_locator(), FixedLocator):
        longest = max(label.get_window_extent().width for label in labels)
        axes.tick_params(axis="x", labelrotation=90)
        return longest / dpi
    kept = labels[::step]
    axes.set_xticks([label.get_position()[0] for label in kept], [label.get_text() for label in kept])
    return 0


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
