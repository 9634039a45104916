"""Progress on stderr. A bar appears only on a terminal."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from hpcsift.core.compute.progress import Reach


class StderrDisplay:
    def __init__(self) -> None:
        self._busy = False

    def note(self, text: str) -> None:
        print(text, file=sys.stderr)

    @contextmanager
    def task(self, label: str, total: float) -> Iterator[Reach]:
        """Only the outermost task has a bar."""
        if self._busy or not sys.stderr.isatty():
            yield lambda _: None
            return
        from rich.console import Console
        from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            TaskProgressColumn(),
            TimeRemainingColumn(),
        )
        self._busy = True
        try:
            with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
                bar = bars.add_task(label, total=total)
                yield lambda done: bars.update(bar, completed=done)
        finally:
            self._busy = False
