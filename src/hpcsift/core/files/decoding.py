"""From a file's bytes to plain text: no byte order mark, no NUL, and newline as the only line end."""

import codecs
import contextlib
import io
import itertools
from collections.abc import Iterable, Iterator
from pathlib import Path

import charset_normalizer

from hpcsift.core.compute import memory
from hpcsift.core.errors import InputError, Notice, UsageError
from hpcsift.core.files.opening import PIECE_BYTES, first_pieces, pieces_of

# A Paraver header for a million threads is a line of about 10 MB.
MAX_LINE_BYTES = 32 * 2**20
# The first block of a file that streams decides its encoding.
BLOCK_BYTES = 4 * 2**20
# What a byte of text costs once it is parsed into Python's objects.
_PARSED_BYTES = 16

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]
_NUL_AND_BEYOND_ASCII = bytes([0, *range(128, 256)])
# Ctrl-Z, with which DOS programs end a text.
_END_OF_TEXT = b"\x1a"
_REMEDY = "Save it as UTF-8, or name its encoding with --encoding."


def check_encoding(name: str) -> None:
    try:
        bytes(4).decode(name, "replace")
    except (LookupError, ValueError):
        raise UsageError(f"--encoding cannot be {name!r}. Write it like utf-8, cp1251 or shift_jis.") from None


def head_text(head: bytes, encoding: str | None = None) -> str:
    """The start of a file as text, for recognising its format. It is empty if the file is no text."""
    encoding = encoding or _detected(head)
    if encoding is None:
        return ""
    text = head.decode(encoding, "replace").removeprefix("\N{BYTE ORDER MARK}").replace("\0", "")
    return _with_newlines(text.encode(errors="replace")).decode()


def read_text(path: Path, most_bytes: int, notices: list[Notice], encoding: str | None = None) -> str:
    """All of a text file that is expected to be small."""
    pieces = []
    size = 0
    for piece in pieces_of(path, notices):
        size += len(piece)
        if size > most_bytes:
            raise InputError(f"is larger than {most_bytes >> 20} MiB, the limit for a file of this kind.", path)
        memory.check(_PARSED_BYTES * size, f"{size:,} bytes and more", path)
        pieces.append(piece)
    encoding = encoding or _chosen(b"".join(pieces), path, notices)
    text = b"".join(_as_utf8(pieces, encoding, path, notices))
    return _with_newlines(text).rstrip(_END_OF_TEXT).decode()


def line_blocks(
    path: Path, notices: list[Notice], encoding: str | None = None, size: int = BLOCK_BYTES
) -> Iterator[bytes]:
    """The text as UTF-8, in blocks of about `size` bytes. Each ends in a newline, except perhaps the last."""
    pieces = pieces_of(path, notices, size)
    if encoding is None:
        first = first_pieces(pieces, BLOCK_BYTES)
        encoding = _chosen(b"".join(first), path, notices)
        pieces = itertools.chain(first, pieces)
    waiting: list[bytes] = []
    waiting_bytes = 0
    for piece in _as_utf8(pieces, encoding, path, notices):
        if waiting_bytes + len(piece) >= size and (end := _end_of_last_line(piece)):
            yield _with_newlines(b"".join([*waiting, piece[:end]]))
            waiting.clear()
            waiting_bytes = 0
            piece = piece[end:]
        if piece:
            waiting.append(piece)
        waiting_bytes += len(piece)
        if waiting_bytes > MAX_LINE_BYTES + size:
            raise InputError(f"has a line of more than {MAX_LINE_BYTES >> 20} MiB, which is the limit.", path)
    rest = _with_newlines(b"".join(waiting)).rstrip(_END_OF_TEXT)
    if rest:
        yield rest


def _detected(start: bytes) -> str | None:
    """The first of our encodings that fits. Given no chunk to judge, the library does not go by how the text looks.

    A table looks like no language: by its looks, UTF-8 with a Greek letter in a name is taken for cp1252.
    """
    matches = charset_normalizer.from_bytes(
        _whole_characters(start), cp_isolation=_ENCODINGS, steps=1, chunk_size=0, preemptive_behaviour=False
    )
    best = matches.best()
    return best.encoding if best else None


def _whole_characters(start: bytes) -> bytes:
    """A block, or a log whose job was killed, may end inside a character, which would fit no encoding."""
    start = start.rstrip(_NUL_AND_BEYOND_ASCII)
    if b"\0" in start:
        # UTF-16 and UTF-32 both end on a multiple of four bytes.
        return start[: len(start) // 4 * 4]
    return start


def _chosen(start: bytes, path: Path, notices: list[Notice]) -> str:
    encoding = _detected(start)
    if encoding is None:
        raise InputError(f"is a binary file, or text in none of UTF-8, UTF-16, UTF-32 and cp1252. {_REMEDY}", path)
    if encoding == "cp1252":
        finding = f"{path} is not UTF-8, and was read as Western European (cp1252)."
        notices.append(Notice("encoding_assumed", f"{finding} If names look wrong, give --encoding."))
    return encoding


def _as_utf8(pieces: Iterable[bytes], encoding: str, path: Path, notices: list[Notice]) -> Iterator[bytes]:
    """A crash leaves runs of NUL in a log. At its end they hide nothing, but amid the text they are reported."""
    decoder = codecs.getincrementaldecoder(encoding)()
    is_utf8 = codecs.lookup(encoding).name == "utf-8"
    has_a_hole = False
    text = ""
    try:
        for number, piece in enumerate(pieces):
            unfinished_character, _ = decoder.getstate()
            follows_nul = text.endswith("\0")
            if is_utf8 and not unfinished_character and not follows_nul and _is_ascii_without_nul(piece):
                # Traces of gigabytes pass as they are.
                yield piece
                continue
            text = decoder.decode(piece)
            if number == 0:
                text = text.removeprefix("\N{BYTE ORDER MARK}")
            content = text.rstrip("\0")
            if "\0" in content or (follows_nul and content):
                has_a_hole = True
            yield content.replace("\0", "").encode()
        # Half a character at the very end belongs to a line that was cut off.
        decoder.errors = "replace"
        yield decoder.decode(b"", final=True).encode()
    except UnicodeError:
        problem = f"this line is not {codecs.lookup(encoding).name.upper()}. {_REMEDY}"
        raise InputError(problem, path, _first_line_that_is_not(encoding, path)) from None
    if has_a_hole:
        finding = f"{path}: skipped NUL bytes amid the text, as a crash leaves them, so lines may be missing or joined."
        notices.append(Notice("skipped_bytes", f"{finding} If the file is UTF-16, give --encoding utf-16-le."))


def _is_ascii_without_nul(piece: bytes) -> bool:
    """Numpy tells in one pass, at twice the speed. But a command that only starts a program must not load it."""
    if len(piece) < PIECE_BYTES:
        return piece.isascii() and b"\0" not in piece
    import numpy as np

    return bool(np.frombuffer(piece, np.int8).min() > 0)


def _first_line_that_is_not(encoding: str, path: Path) -> int:
    """Where marking the bad bytes and dropping them first differ. Reading again spares sound files the counting."""
    decoder = codecs.getincrementaldecoder(encoding)
    marking = io.IncrementalNewlineDecoder(decoder("replace"), translate=True)
    dropping = io.IncrementalNewlineDecoder(decoder("ignore"), translate=True)
    line = 1
    # Python's UTF-16 refuses a text with no byte order mark at once, whatever it is told to do with errors.
    with contextlib.suppress(UnicodeError):
        for piece in pieces_of(path):
            marked = marking.decode(piece).split("\n")
            dropped = dropping.decode(piece).split("\n")
            for offset, (with_marks, without) in enumerate(zip(marked, dropped, strict=False)):
                if with_marks != without:
                    return line + offset
            line += len(marked) - 1
    return line


def _end_of_last_line(piece: bytes) -> int:
    """0 if no line ends here. A carriage return at the very end may be half of a pair, so it does not count."""
    return piece.rfind(b"\n") + 1 or piece.rfind(b"\r", 0, -1) + 1


def _with_newlines(text: bytes) -> bytes:
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return text
