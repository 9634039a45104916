"""One look for every figure."""

import math
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib as mpl
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import AutoLocator, FuncFormatter, LogLocator, MaxNLocator, NullFormatter

from hpcsift.core.words import printable, shorten, si, significant

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY, YELLOW = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
    "#C9B800",
)
PALETTE = (BLUE, ORANGE, GREEN, RED, PURPLE, SKY, YELLOW)
GREY, INK = "#9AA1A9", "#1D2329"
# Shapes tell series apart in print, and where there are more than colours.
MARKERS = "os^Dv<>"
HEAT = "viridis"
WIDTH = 9.0  # inches
# At this width, labels are as large on a phone as the page's small text.
NARROW_WIDTH = 4.7
# A line of a legend has room for this many characters an inch.
_LEGEND_CHARACTERS = 105 / WIDTH
# On a phone, a row's name is broken after this many characters, to leave half of the width to the data.
_NARROW_NAME = 24
# Inches for a line of a label or a legend, and for a panel that is put below another.
LINE_HEIGHT = 0.19
_STACKED_HEIGHT = 2.2

_STYLE: dict[Any, Any] = {
    "axes.axisbelow": True,
    "axes.edgecolor": GREY,
    "axes.formatter.useoffset": False,
    "axes.grid": True,
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titley": 1.0,  # spares the search for a free place
    "font.family": "sans-serif",
    "font.sans-serif": ["DejaVu Sans", "Verdana", "Arial"],
    "font.size": 9.5,
    "grid.color": "#E6E9EC",
    "legend.frameon": False,
    "lines.linewidth": 1.4,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "text.hinting": "no_hinting",  # as in a browser, where labels would otherwise be wider than their room
    "text.parse_math": False,  # a user's $x^2$ is a name
}


def colour(index: int) -> str:
    return PALETTE[index] if index < len(PALETTE) else GREY


@contextmanager
def applied(salt: str) -> Iterator[None]:
    """Our style in place of the user's. The salt keeps the names in one figure's SVG apart from another's."""
    defaults: dict[Any, Any] = {key: value for key, value in mpl.rcParamsDefault.items() if key != "backend"}
    with mpl.rc_context({**defaults, **_STYLE, "svg.hashsalt": salt}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from font")
        yield


def is_narrow(figure: Figure) -> bool:
    return figure.get_figwidth() < WIDTH


def side_by_side(figure: Figure, count: int, sharey: bool = False) -> list[Axes]:
    """Panels in a row. On a phone they stand one below the other, so give each its own labels."""
    if not is_narrow(figure) or count == 1:
        return list(figure.subplots(1, count, sharey=sharey, squeeze=False)[0])
    figure.set_figheight(max(figure.get_figheight(), count * _STACKED_HEIGHT))
    return list(figure.subplots(count, sharey=sharey))


def with_unit(axis: Axis, unit: str = "", most_ticks: int = 9) -> None:
    """Label ticks as `20 ms` or `1.5M`. Call it after choosing the scale and the limits."""
    plain = unit in ("%", "x", "Hz")
    space = " " if unit == "Hz" else ""
    axis.set_major_formatter(FuncFormatter(lambda v, _: significant(v, 4) + space + unit if plain else si(v, unit, 4)))
    axis.set_minor_formatter(NullFormatter())
    low, high = sorted(axis.get_view_interval())
    if axis.get_scale() != "log" or high < 4 * low:
        axis.set_major_locator(
            MaxNLocator(most_ticks, steps=[1, 2, 5, 10], min_n_ticks=3)
            if most_ticks < 9 or axis.get_scale() == "log"
            else AutoLocator()
        )
    elif 3 * math.log10(high / low) < most_ticks:
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    elif high < 100 * low:
        # Powers of ten alone might leave a single label.
        axis.set_major_locator(LogLocator(subs=(1, 3), numticks=9))
    else:
        axis.set_major_locator(LogLocator(numticks=most_ticks))


def name_rows(axes: Axes, names: Sequence[str], width: int = 36) -> None:
    """One named row for each of `names`, the first at the top."""
    labels = [printable(shorten(name, width)) for name in names]
    figure = axes.get_figure(root=True)
    if figure is not None and is_narrow(figure) and max(map(len, labels), default=0) > _NARROW_NAME:
        labels = [textwrap.fill(label, _NARROW_NAME) for label in labels]
        most_lines = 1 + max(label.count("\n") for label in labels)
        _heighten(figure, (most_lines - 1) * len(labels))
    axes.set_yticks(range(len(names)), labels)
    axes.set_ylim(len(names) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="y", visible=False)


def legend(figure: Figure, entries: Sequence[tuple[Any, str]]) -> None:
    """A legend above the plots. Entries are explicit, since matplotlib hides a name that starts with `_`."""
    labels = [" " + printable(shorten(label, 44)) for _, label in entries]
    # The last column needs no gap after it.
    room = round(_LEGEND_CHARACTERS * figure.get_figwidth()) + 3
    columns = max(1, min(len(labels), room // (max(map(len, labels), default=1) + 7)))
    if is_narrow(figure):
        _heighten(figure, max(0, math.ceil(len(labels) / columns) - 1))
    figure.legend([handle for handle, _ in entries], labels, loc="outside upper left", ncols=columns, handletextpad=0.3)


def _heighten(figure: Figure, lines: int) -> None:
    """Make room for more lines of text, which would else be taken from the data."""
    figure.set_figheight(figure.get_figheight() + lines * LINE_HEIGHT)
