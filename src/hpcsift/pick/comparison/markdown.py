"""The check as a comment for a pull request, in the Markdown of GitHub and GitLab."""

import re
from collections.abc import Iterator, Sequence

from hpcsift.core.errors import Notice
from hpcsift.core.words import plural, printable, shorten
from hpcsift.pick.comparison import wording
from hpcsift.pick.comparison.changes import Comparison
from hpcsift.pick.comparison.tables import table
from hpcsift.pick.quantities import Measure
from hpcsift.report.model import Cell, Listing, Number

# A table of up to this many rows is shown whole. Of a longer one, the rows with no finding are folded away.
_MOST_OPEN_ROWS = 10
# These limits keep a comment under GitHub's 65,536 characters.
_MOST_ROWS = 100
_MOST_WARNINGS = 10
_WARNING_WIDTH = 400


def comment(
    comparison: Comparison,
    measure: Measure,
    added: Sequence[str],
    failed_before: Sequence[str],
    warnings: Sequence[Notice],
) -> str:
    paragraphs = [
        f"### Benchmarks: {wording.BADGES[comparison.verdict].lower()}",
        wording.summary(comparison, _name),
        *wording.advice(comparison),
        *_tables(comparison, measure),
        *wording.notes(comparison, added, failed_before, _name),
    ]
    for warning in warnings[:_MOST_WARNINGS]:
        paragraphs.append(f"Warning: {_code(shorten(warning.message, _WARNING_WIDTH))}")
    if len(warnings) > _MOST_WARNINGS:
        paragraphs.append(f"Not shown: {plural(len(warnings) - _MOST_WARNINGS, 'more warning')}.")
    return "\n\n".join(paragraphs) + "\n"


def _tables(comparison: Comparison, measure: Measure) -> Iterator[str]:
    listing = table(comparison, measure.text)
    shown = []
    folded = []
    for change, row in zip(comparison.changes, listing.rows, strict=True):
        is_finding = change.verdict in ("regression", "improvement") or (change.change or 0) > comparison.threshold
        if is_finding or len(listing.rows) <= _MOST_OPEN_ROWS:
            shown.append(row)
        else:
            folded.append(row)
    if shown:
        yield _table(listing, shown)
    if folded:
        title = plural(len(folded), "other benchmark" if shown else "benchmark")
        yield f"<details><summary>{title}</summary>\n\n{_table(listing, folded)}\n\n</details>"


def _table(listing: Listing, rows: Sequence[Sequence[Cell]]) -> str:
    lines = [_line(listing.headers), _line(["--:" if numeric else ":--" for numeric in listing.numeric()])]
    for name, *cells in rows[:_MOST_ROWS]:
        texts = [cell.text if isinstance(cell, Number) else cell for cell in cells]
        # A bar ends a cell even inside code.
        lines.append(_line([_name(str(name)).replace("|", "\\|"), *texts]))
    if len(rows) > _MOST_ROWS:
        lines.append(f"\nNot shown: {plural(len(rows) - _MOST_ROWS, 'more row')}.")
    return "\n".join(lines)


def _line(cells: Sequence[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _name(name: str) -> str:
    return _code(wording.plain(name))


def _code(text: str) -> str:
    """Only in code does `@name` notify nobody, and `#12` link nowhere. Backslashes would not stop either."""
    longest_backticks = max(map(len, re.findall("`+", text)), default=0)
    fence = "`" * (longest_backticks + 1)
    padding = " " if longest_backticks or not text else ""
    return f"{fence}{padding}{printable(text)}{padding}{fence}"
