"""The changes as a table, for the terminal, the page and Markdown."""

from collections.abc import Callable

from hpcsift.core.words import signed
from hpcsift.pick.comparison import wording
from hpcsift.pick.comparison.changes import Comparison
from hpcsift.report.model import Cell, Listing, Number

_HEADERS = ("benchmark", "old", "new", "change", "90% interval", "verdict")


def table(comparison: Comparison, show_time: Callable[[float], str]) -> Listing:
    rows = []
    for change in comparison.changes:
        row: list[Cell] = [
            change.name,
            Number.of(change.old_s, show_time),
            Number.of(change.new_s, show_time),
            Number.of(change.change, signed),
            Number(wording.interval(change), change.low or 0.0),
            wording.verdict(change),
        ]
        rows.append(row)
    return Listing("Each benchmark's change in time, the worst first", _HEADERS, rows)
