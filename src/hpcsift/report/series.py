"""A series over time, which a page lets one zoom and read off. A view gives it as `Plot.series`.

Give all the detail that the result has, and more than the static figure can show. The page thins what does not fit
into it, and keeps the peaks. Colours are written as `#0072B2`; take those of the static figure.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from hpcsift.core.arrays import Bools, Floats


class Span(NamedTuple):
    """A stretch of time that is shaded behind a curve, such as a phase. The legend and the read-off name it."""

    start: float
    end: float
    name: str
    colour: str


@dataclass(frozen=True)
class Curve:
    """Values joined by a line, with `x` ascending. A value that is NaN breaks the line.

    If each point stands for several samples, `y` is their mean, and `low` and `high` are their extremes. The read-off
    then says so. Leave both out if the points are the samples themselves.
    """

    name: str
    x: Floats
    y: Floats
    low: Floats | None = None
    high: Floats | None = None
    spans: Sequence[Span] = ()


@dataclass(frozen=True)
class Points:
    """Single measurements, with `x` ascending. Those where `marked` is true are red, and are called `mark`."""

    name: str
    x: Floats
    y: Floats
    marked: Bools | None = None
    mark: str = ""


class Part(NamedTuple):
    name: str
    colour: str


@dataclass(frozen=True)
class Timeline:
    """Rows filled with the shares of their time. `shares` is [row, window, part], and `edges` bound the windows."""

    rows: Sequence[str]
    edges: Floats
    shares: Floats
    parts: Sequence[Part]


@dataclass(frozen=True)
class Series:
    """Panels one above the other, on one axis of time. Give as many as the static figure has.

    A curve's scale starts at zero until one zooms. Points share one scale, which spans the values in view.

    Attributes:
        panels: One for each channel or candidate.
        x_label: What the axis is, such as "time" or "round".
        x_unit: "s", or "" where `x` counts.
        y_unit: A unit without a prefix, such as "W" or "s".
        logarithmic: Whether the points' scale is. Their values must then be positive.
    """

    panels: Sequence[Curve | Points | Timeline]
    x_label: str = "time"
    x_unit: str = "s"
    y_unit: str = ""
    logarithmic: bool = False
