"""Reading a file's bytes, whether or not it is compressed, in blocks of whole lines."""

import bz2
import codecs
import io
import lzma
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from isal import igzip, isal_zlib

from hpcsift.core.compute import memory, progress
from hpcsift.core.errors import InputError, Notice

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

PathLike = str | os.PathLike[str]

# Enough to hold the preamble and the first rows of every format.
HEAD_BYTES = 256 * 1024
# A Paraver header for a million threads is a line of about 10 MB.
MAX_LINE_BYTES = 32 * 2**20
# What a decompressor has decoded in one call is lost if the stream then turns out to be cut, so calls stay small.
_PIECE_BYTES = 256 * 1024
# Measurements as text shrink by a factor of 5 to 100. Past this one, and past a size that does no harm, it is a bomb.
MAX_PACKING, _HARMLESS_BYTES = 500, 64 * 2**20
# What a byte of text costs once it is parsed into Python's objects.
_PARSED_BYTES = 16

_DECOMPRESSORS: dict[bytes, Callable[[IO[bytes]], Any]] = {
    b"\x1f\x8b": igzip.open,
    b"\x28\xb5\x2f\xfd": zstd.open,
    b"\xfd7zXZ\x00": lzma.open,
    **{b"BZh%d" % level: bz2.open for level in range(1, 10)},
}
_COMPRESSED_SUFFIXES = (".gz", ".zst", ".zstd", ".xz", ".bz2")
_DAMAGE: tuple[Any, ...] = (OSError, EOFError, lzma.LZMAError, zstd.ZstdError, isal_zlib.error)


def checked(source: PathLike) -> Path:
    """The path, if it names a file with something in it."""
    path = Path(source)
    try:
        if path.is_dir():
            raise InputError("is a folder. Name a file in it.", path)
        if path.exists() and not path.is_file():
            raise InputError("is a pipe or a device, which cannot be read twice. Save it to a file first.", path)
        with path.open("rb") as file:
            if not file.read(1):
                raise InputError("the file is empty.", path)
    except FileNotFoundError:
        raise InputError("no such file.", path) from None
    except OSError as error:
        raise InputError(f"cannot be opened: {error.strerror}.", path) from error
    return path


def files_in(path: Path) -> list[Path]:
    """The files of a folder, less hidden ones; anything else is itself."""
    if not path.is_dir():
        return [path]
    if files := sorted(entry for entry in path.iterdir() if entry.is_file() and not entry.name.startswith(".")):
        return files
    raise InputError("the folder holds no files.", path)


def uncompressed_name(path: Path) -> Path:
    """`run.prv.gz` as `run.prv`."""
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSED_SUFFIXES else path


def beside(path: Path, suffix: str) -> Path | None:
    """The file of the same stem with another suffix, compressed or not: `a.pcf` for `a.prv.gz`."""
    stem = uncompressed_name(path).stem
    names = (
        stem + spelling + packed for packed in ("", *_COMPRESSED_SUFFIXES) for spelling in (suffix, suffix.upper())
    )
    return next((found for name in names if (found := path.with_name(name)).is_file()), None)


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """The file's contents, decompressed if need be."""
    with _open(path) as (stream, _):
        yield stream


def pieces_of(path: Path) -> Iterator[bytes]:
    """The same a piece at a time, so that an error in writing them is not taken for one in reading."""
    return _pieces(path, [], _PIECE_BYTES)


def read_head(path: Path) -> bytes:
    """The start of the contents, for recognising the format."""
    head = b""
    for piece in _pieces(path, [], 4096):
        head += piece
        if len(head) >= HEAD_BYTES:
            break
    if not head.strip(b"\xef\xbb\xbf \t\r\n\0"):
        raise InputError("the file is empty.", path)
    return head


def encoding_of(head: bytes) -> str | None:
    """The text encoding of a file that starts so, or None if it is not text."""
    if head.startswith((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE)):
        return "utf-32"
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    start = head[:512]
    even, odd = start[::2].count(0), start[1::2].count(0)
    if max(even, odd) > 0.4 * len(start) and min(even, odd) == 0 and len(start) > 3:
        return "utf-16-be" if even else "utf-16-le"
    # A crash leaves runs of NUL in a log, but no log starts with one, and no text is full of control codes.
    control = len(head) - len(head.translate(None, bytes([*range(1, 8), *range(14, 26), *range(28, 32)])))
    return None if b"\0" in start.rstrip(b"\0") or control > max(1, 0.01 * len(head)) else "utf-8"


def head_text(head: bytes) -> str:
    """The head as text with plain line ends; empty if the file is not text."""
    encoding = encoding_of(head)
    if encoding is None:
        return ""
    recoded = head if encoding == "utf-8" else head.decode(encoding, "replace").encode()
    return decode(_plain_lines(recoded.removeprefix(codecs.BOM_UTF8)))


def decode(data: bytes) -> str:
    """Text from UTF-8, with any byte that is not UTF-8 read as Windows' Latin-1."""
    return data.decode("utf-8", "hpcsift-latin")


def read_text(path: Path, most_bytes: int, notices: list[Notice]) -> str:
    """All of a text file that is expected to be small."""
    blocks, size = [], 0
    # JSON often stands on one line.
    for block in line_blocks(path, notices, longest=max(most_bytes, MAX_LINE_BYTES)):
        size += len(block)
        if size > most_bytes:
            raise InputError(f"is larger than {most_bytes >> 20} MiB, the limit for a file of this kind.", path)
        memory.check(_PARSED_BYTES * size, f"{size:,} bytes and more", path)
        blocks.append(block)
    return decode(b"".join(blocks))


def line_blocks(
    path: Path, notices: list[Notice], size: int = 4 * 2**20, longest: int | None = None
) -> Iterator[bytes]:
    """The text in blocks of about `size` bytes, with newline as the only line end, no BOM and no NUL.

    Every block ends in a newline, except that a last line without one is a block of its own.
    """
    pending: list[bytes] = []
    held, longest = 0, longest or MAX_LINE_BYTES
    with progress.task(f"Reading {path.name}", path.stat().st_size) as reach:
        for piece in _recoded(path, _pieces(path, notices, min(size, _PIECE_BYTES), reach)):
            pending.append(piece)
            held += len(piece)
            if held < size:
                continue
            # A carriage return at the very end may be half of a pair, so it waits for the next piece.
            cut = (piece.rfind(b"\n") + 1) or (piece.rfind(b"\r", 0, -1) + 1)
            if cut:
                yield _plain_lines(b"".join([*pending[:-1], piece[:cut]]))
                pending, held = [piece[cut:]], len(piece) - cut
            elif held > longest + size:
                raise InputError(f"has a line of more than {longest >> 20} MiB, which is the limit.", path)
    whole, newline, rest = _plain_lines(b"".join(pending)).rpartition(b"\n")
    yield from (block for block in (whole + newline, rest.rstrip(b"\x1a")) if block)


def _plain_lines(block: bytes) -> bytes:
    if b"\r" in block:
        block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return block


def _recoded(path: Path, pieces: Iterator[bytes]) -> Iterator[bytes]:
    encoding = encoding_of(read_head(path))
    if encoding is None:
        raise InputError("is a binary file, not text.", path)
    decoder = None if encoding == "utf-8" else codecs.getincrementaldecoder(encoding)("replace")
    for number, piece in enumerate(pieces):
        text = decoder.decode(piece).encode() if decoder else piece
        text = text.replace(b"\0", b"") if b"\0" in text else text
        yield text if number else text.removeprefix(codecs.BOM_UTF8)


def _pieces(
    path: Path, notices: list[Notice], size: int, reach: Callable[[float], None] = lambda _: None
) -> Iterator[bytes]:
    with _open(path) as (stream, file):
        delivered = 0
        try:
            while piece := stream.read1(size):
                delivered += len(piece)
                reach(packed := file.tell())
                if delivered > max(_HARMLESS_BYTES, MAX_PACKING * packed):
                    problem = f"unpacks to over {MAX_PACKING} times its size, which is the limit. If it is real data"
                    raise InputError(f"{problem}, decompress it first.", path)
                yield piece
        except EOFError:
            if not delivered:
                raise
            notices.append(Notice("cut_off", f"{path}: the compressed data stops short. It was read up to there."))


@contextmanager
def _open(path: Path) -> Iterator[tuple[Any, io.BufferedReader]]:
    try:
        with path.open("rb") as file:
            magic = file.peek(6)
            unpack = next((opener for start, opener in _DECOMPRESSORS.items() if magic.startswith(start)), None)
            if unpack is None:
                yield file, file
            else:
                with unpack(file) as stream:
                    yield stream, file
    except _DAMAGE as error:
        cause = getattr(error, "strerror", None) or f"its compressed data is damaged ({error})"
        raise InputError(f"cannot be read: {cause}.", path) from error


def _as_latin(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("hpcsift-latin", _as_latin)
