"""What a view returns: everything that is shown of a result, and nothing about how."""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from hpcsift.report.series import Series


class Number(NamedTuple):
    """A table cell that is shown as text and sorted by value."""

    text: str
    value: float

    @classmethod
    def of(cls, value: float | None, show: Callable[[float], str], missing: str = "-") -> "Number":
        return cls(missing, 0.0) if value is None else cls(show(value), value)

    @classmethod
    def whole(cls, value: int) -> "Number":
        return cls(f"{value:,}", value)


Cell = str | Number


@dataclass(frozen=True)
class Listing:
    """A table, with the rows that matter most first."""

    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[Cell]]

    def numeric(self) -> list[bool]:
        return [any(isinstance(row[i], Number) for row in self.rows) for i in range(len(self.headers))]


@dataclass(frozen=True)
class Plot:
    """A figure that is drawn only when it is wanted. Its title is its finding; its caption says how to read it.

    Set `found_nothing` for a check that came out empty: the page folds it away, with its table, unless it is the
    first plot. With `series`, a browser shows that in the figure's place, to zoom and read off, so the caption must
    fit both. The figure stays for print, for `figures/`, and for a browser without scripts.
    """

    name: str
    title: str
    caption: str
    draw: Callable[["Figure"], None]
    height: float = 3.6  # inches
    table: Listing | None = None  # follows the figure on the page
    found_nothing: bool = False
    series: "Series | None" = None


@dataclass(frozen=True)
class Section:
    """Sentences under a title. Text between backticks is a command or a name to copy.

    Set `found_nothing` for a check that came out empty: the page folds it away. A terminal shows it like any other.
    """

    name: str
    title: str
    lines: Sequence[str]
    found_nothing: bool = False


class Link(NamedTuple):
    """To the page of another result, which lies in the folder `name`. With no `summary`, there is only a `problem`."""

    name: str
    question: str = ""
    summary: str = ""
    problem: str = ""


@dataclass(frozen=True)
class Report:
    """An answer, in the order in which it is read.

    `badge` is the verdict in a few common words, such as "Keep the defaults". It stands above the summary and in the
    page's title, and must agree with the summary. Without one, the verdict's code is shown.

    `advice` holds only actions. `notes` are sentences that inform, usually `result.notes`. They follow the advice on
    a terminal, and stand apart from "What to do" on the page. Backticks mark names in both.
    """

    question: str
    summary: str
    advice: Sequence[str]  # text between backticks is a command or a name to copy
    table: Listing
    make_plots: Callable[[], Iterable[Plot]]  # imports matplotlib, which an answer on the terminal does without
    method: str
    sections: Sequence[Section] = ()  # beside the answer: after the table on a terminal, and the first figure on a page
    gaps: Sequence[Section] = ()  # what the answer lacks, which comes last
    compact: bool = False  # whether its plots are drawn only at a phone's width, and shown so on any screen
    summary_has_code: bool = False  # whether its backticks mark names, as in the advice
    ranked: bool = False  # whether the advice is in the order of its worth, and so is numbered
    badge: str = ""
    notes: Sequence[str] = ()

    @functools.cached_property
    def plots(self) -> list[Plot]:
        """The first proves the summary."""
        return list(self.make_plots())
