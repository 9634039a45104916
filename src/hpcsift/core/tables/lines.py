"""The whole lines of a text file. Every reader of lines takes them from here, and so drops a cut one alike."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl

from hpcsift.core.errors import InputError, Notice
from hpcsift.core.files.decoding import BLOCK_BYTES, line_blocks
from hpcsift.core.files.formats import plain_blanks
from hpcsift.core.tables.last_line import LINES_COMPARED, LOG, Rows, cut_off, is_cut
from hpcsift.core.tables.table import LINE


class Lines:
    """One pass over a file, in one of four forms. Warnings are added to `notices` as they arise."""

    def __init__(self, path: Path, notices: list[Notice], encoding: str | None, rows: Rows = LOG) -> None:
        self._path = path
        self._notices = notices
        self._encoding = encoding
        self._rows = rows
        self.last_was_cut = False

    def blocks(self, size: int = BLOCK_BYTES) -> Iterator[bytes]:
        """Blocks of UTF-8 that end in a newline. No lines are counted, so the caller reports `last_was_cut`."""
        previous = b""
        for block in line_blocks(self._path, self._notices, self._encoding, size):
            if not block.endswith(b"\n"):
                block = self._ended(block, previous)
            if block:
                yield block
            previous = block

    def numbered_blocks(self, size: int = BLOCK_BYTES) -> Iterator[tuple[int, bytes]]:
        """The same, each with the number of its first line."""
        line = 1
        for block in self.blocks(size):
            yield line, block
            line += block.count(b"\n")
        if self.last_was_cut:
            self._notices.append(cut_off(self._path, line))

    def frames(self) -> Iterator[pl.DataFrame]:
        """A frame for each block, with the columns LINE and `text`."""
        for first_line, block in self.numbered_blocks(BLOCK_BYTES):
            text = plain_blanks(block.decode()).removesuffix("\n")
            lines = pl.Series("text", [text]).str.split("\n").explode()
            yield lines.to_frame().with_row_index(LINE, first_line)

    def series(self) -> pl.Series:
        """All lines at once. Line n is at index n - 1."""
        frames = list(self.frames())
        if not frames:
            raise InputError("holds no whole line.", self._path)
        return pl.concat(frames)["text"]

    def _ended(self, block: bytes, previous: bytes) -> bytes:
        """The last block, with its last line either ended or dropped."""
        *above, last = (previous + block).rsplit(b"\n", LINES_COMPARED + 1)[-LINES_COMPARED - 1 :]
        self.last_was_cut = is_cut(last.decode(), [line.decode() for line in above], self._rows)
        if self.last_was_cut:
            return block.removesuffix(last)
        return block + b"\n"
