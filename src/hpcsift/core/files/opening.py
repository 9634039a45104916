"""Finding a file, and reading its bytes whether or not it is compressed."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from xopen import xopen

from hpcsift.core.compute import progress
from hpcsift.core.errors import Error, InputError, Notice

PathLike = str | os.PathLike[str]

# Enough to hold the preamble and the first rows of every format.
HEAD_BYTES = 256 * 1024
# What a decompressor has decoded in one call is lost if the stream then turns out to be cut, so calls stay small.
PIECE_BYTES = 256 * 1024
# A small file that is cut must still have a head.
_HEAD_PIECE_BYTES = 4096
# Most lines are shorter than this.
_NEAR_BYTES = 1024
# Measurements as text shrink by a factor of 5 to 100. A file that shrank by more than this is a bomb.
MAX_PACKING = 500
# So much may be unpacked from a file of any size.
_HARMLESS_BYTES = 64 * 2**20

_COMPRESSED_SUFFIXES = (".gz", ".zst", ".zstd", ".xz", ".bz2")
# A byte order mark, blanks, line ends and NUL.
_NO_CONTENT = b"\xef\xbb\xbf \t\r\n\0"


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
    """The files of a folder, less hidden ones. Anything else stands for itself."""
    if not path.is_dir():
        return [path]
    files = [entry for entry in path.iterdir() if entry.is_file() and not entry.name.startswith(".")]
    if not files:
        raise InputError("the folder holds no files.", path)
    return sorted(files)


def uncompressed_name(path: Path) -> Path:
    """`run.prv.gz` as `run.prv`."""
    if path.suffix.lower() in _COMPRESSED_SUFFIXES:
        return path.with_suffix("")
    return path


def beside(path: Path, suffix: str) -> Path | None:
    """The file of the same stem with another suffix, compressed or not: `a.pcf` for `a.prv.gz`."""
    stem = uncompressed_name(path).stem
    for compression in ("", *_COMPRESSED_SUFFIXES):
        for spelling in (suffix, suffix.upper()):
            candidate = path.with_name(stem + spelling + compression)
            if candidate.is_file():
                return candidate
    return None


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    """The file's contents, decompressed if need be."""
    with _open(path) as (contents, _):
        yield contents


def pieces_of(path: Path, notices: list[Notice] | None = None, size: int = PIECE_BYTES) -> Iterator[bytes]:
    """The same a piece at a time, with a progress bar. Compressed data that stops short is read up to there."""
    with progress.task(f"Reading {path.name}", path.stat().st_size) as reach:
        for piece, position in _pieces(path, notices, size):
            reach(position)
            yield piece


def read_head(path: Path) -> bytes:
    """The start of the contents, for recognising the format."""
    pieces = (piece for piece, _ in _pieces(path, None, _HEAD_PIECE_BYTES))
    head = b"".join(first_pieces(pieces, HEAD_BYTES))
    if not head.strip(_NO_CONTENT):
        raise InputError("the file is empty.", path)
    return head


def first_pieces(pieces: Iterable[bytes], size: int) -> list[bytes]:
    """As many of the pieces as it takes to have `size` bytes, or all of them."""
    taken = []
    for piece in pieces:
        taken.append(piece)
        size -= len(piece)
        if size <= 0:
            break
    return taken


def _pieces(path: Path, notices: list[Notice] | None, size: int) -> Iterator[tuple[bytes, int]]:
    """Each piece of the contents, and how far the file has been read for it."""
    unpacked = 0
    with _open(path) as (contents, file):
        try:
            while piece := _plain_piece(file, size) if contents is file else contents.read1(min(size, PIECE_BYTES)):
                unpacked += len(piece)
                position = file.tell()
                if unpacked > max(_HARMLESS_BYTES, MAX_PACKING * position):
                    problem = f"unpacks to over {MAX_PACKING} times its size, which is the limit."
                    raise InputError(f"{problem} If it is real data, decompress it first.", path)
                yield piece, position
        except EOFError:
            if not unpacked:
                raise
            if notices is not None:
                notices.append(Notice("cut_off", f"{path}: the compressed data stops short. It was read up to there."))


def _plain_piece(file: IO[bytes], size: int) -> bytes:
    """It goes on to the end of its last line, if that is near. A block of lines then needs no copy."""
    following = os.pread(file.fileno(), _NEAR_BYTES, file.tell() + size - 1)
    return file.read(size + max(following.find(b"\n"), 0))


@contextmanager
def _open(path: Path) -> Iterator[tuple[Any, IO[bytes]]]:
    """The contents, and the file that they come from."""
    try:
        # xopen trusts a name more than the contents, and a file that is opened by its descriptor has no name.
        with open(os.open(path, os.O_RDONLY), "rb") as file, xopen(file, "rb", threads=0) as contents:  # noqa: PTH123
            yield contents, file
    except (Error, MemoryError):
        raise
    except Exception as error:
        # The decompressors behind xopen share no class of error.
        cause = getattr(error, "strerror", None) or f"its data is damaged ({error})"
        raise InputError(f"cannot be read: {cause}.", path) from error
