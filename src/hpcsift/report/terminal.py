"""A report as plain lines. It works from the Report's text alone, and never draws a figure."""

import re

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from hpcsift.core.words import shorten
from hpcsift.report.model import Listing, Number, Report

MOST_ROWS = 16
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")
# A command that is broken over lines cannot be pasted. So its line is left to the terminal, which adds no line ends.
_COMMAND = re.compile(r"(?<![^\s(])`[^`\s]+ [^`]*`|\n")


def literal(words: str, style: str = "") -> Text:
    """Text that is shown as it is: neither markup nor a terminal's escape codes act."""
    return Text(_CONTROL.sub("\N{REPLACEMENT CHARACTER}", words), style=style)


def text(report: Report) -> str:
    """The report for stdout. In a pipe or a job's log, sentences stay on one line and the table keeps its width."""
    console = Console()
    unwrapped = not console.is_terminal
    if unwrapped:
        console.width = 240

    def stays_whole(line: str) -> bool:
        return unwrapped or _COMMAND.search(line) is not None

    with console.capture() as captured:
        console.print(literal(report.summary, "bold"), soft_wrap=unwrapped)
        for number, line in enumerate(report.advice, 1):
            console.print(literal(f"{number}. {line}" if report.ranked else line), soft_wrap=stays_whole(line))
        for line in report.notes:
            console.print(literal(line), soft_wrap=stays_whole(line))
        if report.table.rows:
            console.print()
            console.print(_table(report.table))
        if (hidden := len(report.table.rows) - MOST_ROWS) > 0:
            console.print(literal(f"and {hidden:,} more: see --json or -o DIR", "dim"))
        for section in (*report.sections, *report.gaps):
            console.print()
            console.print(literal(section.title, "bold"), soft_wrap=unwrapped)
            for line in section.lines:
                console.print(literal(f"- {line}"), soft_wrap=stays_whole(line))
    return "".join(line.rstrip() + "\n" for line in captured.get().splitlines())


def _table(listing: Listing) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for header, numeric in zip(listing.headers, listing.numeric(), strict=True):
        table.add_column(literal(header), justify="right" if numeric else "left", overflow="fold")
    for row in listing.rows[:MOST_ROWS]:
        table.add_row(*(literal(cell.text if isinstance(cell, Number) else shorten(cell, 90)) for cell in row))
    return table
