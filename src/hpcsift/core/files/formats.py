"""Recognising a file by its contents."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from hpcsift.core.errors import InputError, check_choice
from hpcsift.core.files.decoding import head_text
from hpcsift.core.files.opening import read_head

Reader = TypeVar("Reader")

_JSON_START = re.compile(r'\A\s*\{|^\{\s*"', re.MULTILINE)
# A tool prints no more than this above its JSON.
_PREAMBLE_CHARACTERS = 8192

# Files that are easily given to the wrong command, by how they start.
_KNOWN = {
    b"#Paraver": "a Paraver trace, which `hpcsift threads` reads",
    b"# geopm_version": "a GEOPM trace, which `hpcsift power` reads",
    b"GEOPM Version": "a GEOPM report; `hpcsift power` reads the trace beside it",
    b"\x93NUMPY": "a NumPy array, which `hpcsift compress` reads",
    b"PAR1": "a Parquet file",
    b"PK\x03\x04": "a zip archive or a workbook; save a sheet as CSV",
    b"\xd0\xcf\x11\xe0": "an Office document; save a sheet as CSV",
    b"\x7fELF": "a program, not its measurements",
    b"%PDF": "a PDF document",
    b"{": "JSON",
    b"<": "XML or HTML",
}


class UnknownFormatError(InputError):
    """None of an analysis' formats recognises the file."""


@dataclass(frozen=True)
class Head:
    """The start of a file after decompression: as bytes, and as text, which is empty if no encoding fits."""

    data: bytes
    text: str

    @classmethod
    def of(cls, path: Path, encoding: str | None = None) -> "Head":
        data = read_head(path)
        return cls(data, plain_blanks(head_text(data, encoding)))

    def is_json_with(self, *keys: str) -> bool:
        """Also below other text, such as a tool's messages, so that it is refused for the right reason."""
        if not _JSON_START.search(self.text[:_PREAMBLE_CHARACTERS]):
            return False
        return all(f'"{key}"' in self.text for key in keys)


@dataclass(frozen=True)
class Format(Generic[Reader]):
    name: str
    sniff: Callable[[Head], bool]
    read: Reader


def detect(
    path: Path, formats: Sequence[Format[Reader]], name: str | None = None, encoding: str | None = None
) -> Format[Reader]:
    """The format called `name`, or else the first of `formats` that recognises the file."""
    check_name(path)
    by_name = {known.name: known for known in formats}
    if name is not None:
        check_choice("--format", name, by_name)
        return by_name[name]
    head = Head.of(path, encoding)
    for known in formats:
        if known.sniff(head):
            return known
    kind = known_kind(head) or "a file of an unknown kind"
    raise UnknownFormatError(f"this is {kind}. The formats read here are: {', '.join(by_name)}.", path)


def check_name(path: Path) -> None:
    """A result names its inputs, and neither JSON nor a page can hold bytes that are no text."""
    try:
        str(path).encode()
    except UnicodeEncodeError:
        shown = os.fsencode(path).decode(errors="backslashreplace")
        raise InputError("the name is not UTF-8. Rename it, or give a link to it.", shown) from None


def plain_blanks(text: str) -> str:
    """A tool's output that was copied from a page or a mail has no-break spaces."""
    return text.replace("\N{NO-BREAK SPACE}", " ")


def known_kind(head: Head) -> str | None:
    text = head.text.lstrip().encode()
    for start, kind in _KNOWN.items():
        if text.startswith(start) or head.data.startswith(start):
            return kind
    return None


def is_table(head: Head) -> bool:
    """The last resort of every analysis: Parquet, or anything that is nothing else that we know."""
    if head.data.startswith(b"PAR1") or known_kind(head) is None:
        return True
    # A header may start with a title in angle brackets.
    first_line = head.text.partition("\n")[0]
    return first_line.startswith("<") and "," in first_line
