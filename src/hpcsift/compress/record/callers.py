"""The text file in which a rank names its host and its call sites."""

from pathlib import Path
from typing import NamedTuple

from hpcsift.compress.record.layout import damaged, size_of


class Caller(NamedTuple):
    """A Python file and line, or a binary with a return address in it, its size and its date."""

    language: str
    call: str
    path: str
    place: int
    stamp: str


def read_callers(folder: Path) -> tuple[str, dict[int, Caller]]:
    """The host, and the callers by the rank's own numbers."""
    size_of(path := folder / "sites")
    lines = path.read_text("utf-8", "replace").split("\n")[:-1]
    if not lines or not lines[0].startswith("host\t"):
        raise damaged(path, 1)
    callers = {}
    for number, line in enumerate(lines[1:], 2):
        try:
            language, site, call, file, place, stamp = line.split("\t")
            callers[int(site)] = Caller(language, call, file, int(place), stamp)
        except ValueError:
            raise damaged(path, number) from None
    return lines[0].removeprefix("host\t"), callers
