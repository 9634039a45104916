"""What every analysis command does around its analysis."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from hpcsift.cli.options import Common
from hpcsift.core.compute import machine, progress
from hpcsift.core.files.output import check_destination

if TYPE_CHECKING:
    from hpcsift.report.shown import ShownResult


@contextmanager
def working(common: Common, kind: str | None = None, inputs: Iterable[Path | str | None] = ()) -> Iterator[None]:
    """Refuse a bad -o before the work, and show the progress of the block. Import the analysis inside it."""
    machine.prepare(common.workers)
    if common.output is not None and kind is not None:
        check_destination(common.output, kind, [source for source in inputs if source is not None])
    if common.quiet:
        yield
        return
    from hpcsift.cli.display import StderrDisplay

    with progress.shown_on(StderrDisplay()):
        yield


def answer(result: "ShownResult", common: Common) -> None:
    """Save first, so that an answer on stdout means that its files are there."""
    from hpcsift.report import terminal

    page = None if common.output is None else result.save(common.output, common.figures)
    for warning in () if common.quiet else result.warnings:
        print(f"warning: {terminal.literal(warning.message).plain}", file=sys.stderr)
    if common.json:
        print(result.to_json())
        return
    print(terminal.text(result.report()), end="")
    if page is not None:
        print(f"\nThe page is {page}")
