"""Telling the user that work goes on. Silent until a display is installed, as the command line does."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Protocol

Reach = Callable[[float], None]


class Display(Protocol):
    def note(self, text: str) -> None: ...

    def task(self, label: str, total: float) -> AbstractContextManager[Reach]: ...


_displays: list[Display] = []


@contextmanager
def shown_on(display: Display) -> Iterator[None]:
    _displays.append(display)
    try:
        yield
    finally:
        _displays.remove(display)


def note(text: str) -> None:
    if _displays:
        _displays[-1].note(text)


def task(label: str, total: float) -> AbstractContextManager[Reach]:
    """A stretch of work. Call what it yields with the amount done so far."""
    return _displays[-1].task(label, total) if _displays else nullcontext(lambda _: None)
