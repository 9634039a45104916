"""A recording: a folder for each process, with the files that recorder.h describes. Zeros are unused room."""

import enum
import struct
from pathlib import Path
from typing import NamedTuple

from hpcsift.core.errors import InputError, newer_version

FORMAT, VERSION = "hpcsift.numa.record", 1
MODES = ("counts", "sample", "full")
PAGE_BITS, ADDRESS_BITS = 12, 48
_MAGIC = b"hpcsift.numa\0"
_HEADER = struct.Struct("=16s6Iq32s")
_MODULE = struct.Struct("=5Q2q4040s")
_STACK = struct.Struct("=3Q29Q")


class Loss(enum.IntFlag):
    NO_ROOM = 1
    SMALL_ALLOCATIONS = 2
    REUSED_ALLOCATIONS = 4
    THREADS = 8


class Header(NamedTuple):
    mode: str
    every: int
    threads: int
    losses: int
    exited: bool
    rank: int  # -1 with no launcher
    token: str


class Module(NamedTuple):
    path: Path
    bias: int
    size: int
    modified_ns: int


class Frame(NamedTuple):
    module: int
    address: int


def is_part(folder: Path) -> bool:
    """Whether it is the folder of one process."""
    if not (folder / "header").is_file():
        return False
    with (folder / "header").open("rb") as file:
        return file.read(len(_MAGIC)) == _MAGIC


def parts(folder: Path) -> list[Path]:
    return [folder] if is_part(folder) else sorted(filter(is_part, folder.iterdir()))


def header(part: Path) -> Header:
    content = (part / "header").read_bytes()
    _, version, mode, every, threads, losses, exited, rank, token = _HEADER.unpack_from(content.ljust(_HEADER.size))
    if len(content) >= _HEADER.size and version > VERSION:
        raise newer_version(FORMAT, version, VERSION, part)
    if len(content) < _HEADER.size or mode >= len(MODES) or not threads:
        raise InputError("is damaged. Record again.", part / "header")
    return Header(MODES[mode], every, threads, losses, bool(exited), rank, _text(token))


def modules(part: Path) -> list[Module]:
    rows = _MODULE.iter_unpack(_whole_records(part / "modules", _MODULE.size))
    return [Module(Path(_text(path)), bias, size, time) for ready, bias, _, _, _, size, time, path in rows if ready]


def stacks(part: Path) -> list[list[Frame]]:
    rows = _STACK.iter_unpack(_whole_records(part / "stacks", _STACK.size))
    return [
        [Frame((frame >> ADDRESS_BITS) - 1, frame % 2**ADDRESS_BITS) for frame in frames if frame]
        for ready, _, _, *frames in rows
        if ready
    ]


def _whole_records(path: Path, size: int) -> bytes:
    content = path.read_bytes() if path.is_file() else b""
    return content[: len(content) // size * size]


def _text(field: bytes) -> str:
    return field.partition(b"\0")[0].decode(errors="surrogateescape")
