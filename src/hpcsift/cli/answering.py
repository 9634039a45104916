"""What every analysis command does around its analysis."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from hpcsift.cli.options import Common
from hpcsift.cli.remarks import warn
from hpcsift.core.compute import libraries, progress
from hpcsift.core.compute.workers import Workers
from hpcsift.core.files.output import check_destination

if TYPE_CHECKING:
    from hpcsift.report.shown import ShownResult


@contextmanager
def working(common: Common, kind: str | None = None, inputs: Iterable[Path | str | None] = ()) -> Iterator[Workers]:
    """Refuse a bad -o before the work, show the block's progress and give it workers. Import the analysis in it."""
    libraries.prepare(common.workers)
    if common.output is not None and kind is not None:
        check_destination(common.output, kind, [source for source in inputs if source is not None])
    with ExitStack() as stack:
        if not common.quiet:
            from hpcsift.cli.display import StderrDisplay

            stack.enter_context(progress.shown_on(StderrDisplay()))
        if common.scheduler is None:
            yield common.workers
        else:
            from hpcsift.core.compute import dask_cluster

            yield stack.enter_context(dask_cluster.connected(common.scheduler))


def answer(result: "ShownResult", common: Common) -> None:
    """Save first, so that an answer on stdout means that its files are there."""
    from hpcsift.report import terminal

    page = None if common.output is None else result.save(common.output, common.figures)
    for warning in () if common.quiet else result.warnings:
        warn(terminal.literal(warning.message).plain)
    if common.json:
        print(result.to_json())
        return
    print(terminal.text(result.report()), end="")
    if page is not None:
        print(f"\nThe page is {page}")
