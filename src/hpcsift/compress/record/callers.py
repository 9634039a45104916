"""The text file in which a rank names its host and its call sites. native/messages/site_numbers.c writes it."""

from pathlib import Path
from typing import NamedTuple

from hpcsift.compress.record.layout import damaged, size_of

# The recorder keeps a site's number in 16 bits.
_MAX_SITE_NUMBER = 2**16 - 1


class Caller(NamedTuple):
    """A Python file and line, or a binary and a return address in it."""

    language: str  # "python" or "native"
    call: str  # such as MPI_Isend
    path: str
    place: int  # the line, or the address
    stamp: str  # a binary's size and date when it ran


def read_callers(folder: Path) -> tuple[str, dict[int, Caller]]:
    """The host, and the callers by the rank's own numbers."""
    path = folder / "sites"
    size_of(path)
    # What follows the last line end is empty, or was cut off.
    lines = path.read_text("utf-8", "replace").split("\n")[:-1]
    if not lines or not lines[0].startswith("host\t"):
        raise damaged(path, 1)
    host = lines[0].removeprefix("host\t")

    callers = {}
    for line_number, line in enumerate(lines[1:], 2):
        try:
            language, site, call, file, place, stamp = line.split("\t")
            site_number = int(site)
            callers[site_number] = Caller(language, call, file, int(place), stamp)
        except ValueError:
            raise damaged(path, line_number) from None
        if not 0 < site_number <= _MAX_SITE_NUMBER:
            raise damaged(path, line_number)
    return host, callers
