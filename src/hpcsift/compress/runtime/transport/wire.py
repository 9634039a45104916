"""What travels in place of a message that is not raw.

An envelope goes under the user's tag, so MPI matches it as it would the message. The message is cut into pieces of one
or more chunks. A single piece comes inside the envelope. Several follow it on a private communicator.
"""

import struct
import time
from collections.abc import Callable
from typing import NamedTuple

from hpcsift.compress.coding import chunks
from hpcsift.compress.coding.chunks import CHUNK_BYTES
from hpcsift.compress.coding.codecs import CODECS, RAW
from hpcsift.core.arrays import Bytes

NONCE_BYTES = 16
# The nonce comes last, so that an envelope cut short by a small buffer leaves none behind in it.
_LAYOUT = struct.Struct(f"<QIBBBB{NONCE_BYTES}s")
ENVELOPE_BYTES = _LAYOUT.size
NONCE = slice(ENVELOPE_BYTES - NONCE_BYTES, ENVELOPE_BYTES)
# Libraries older than MPI 4 count bytes in 31 bits.
LONGEST_PIECE = 2**30
ENCLOSED = 0
REPORT = struct.Struct("<dd")


class Envelope(NamedTuple):
    size: int
    tag: int  # of its pieces, or `ENCLOSED`. The receiver answers under the next one.
    most_pieces: int
    timed_pieces: int  # the receiver reports how long it waited for so many
    width: int
    padding: int  # after an enclosed piece
    nonce: bytes

    def packed(self) -> bytes:
        return _LAYOUT.pack(*self)

    @classmethod
    def read(cls, data: Bytes) -> "Envelope":
        return cls(*_LAYOUT.unpack_from(data.data))


def enclose(packed: bytes, size: int, width: int, nonce: bytes) -> bytes:
    """Padded to whole values of any type, as MPICH aborts if a message ends inside one of the receiver's."""
    padding = -len(packed) % ENVELOPE_BYTES
    return b"".join((Envelope(size, ENCLOSED, 1, 0, width, padding, nonce).packed(), packed, bytes(padding)))


def pieces(data: Bytes, most: int) -> list[Bytes]:
    length = -(-len(data) // (most * CHUNK_BYTES)) * CHUNK_BYTES
    return [data[start : start + length] for start in range(0, len(data), length)]


def pack(piece: Bytes, width: int, codec: str, meanwhile: Callable[[], object]) -> tuple[bytes, float]:
    """A private copy, and the processor's seconds that coding took.

    It is the piece itself unless something shorter will do: the coded chunks, their lengths and the codec's number.
    """
    if codec == RAW:
        return piece.tobytes(), 0.0
    coded, seconds = [], 0.0
    for start in range(0, len(piece), CHUNK_BYTES):
        if start:
            meanwhile()
        started = time.thread_time()
        coded.append(chunks.pack(piece[start : start + CHUNK_BYTES], width, codec))
        seconds += time.thread_time() - started
    lengths = [len(chunk) for chunk in coded]
    trailer = struct.pack(f"<{len(lengths)}IB", *lengths, CODECS.index(codec))
    return b"".join([*coded, trailer]) if sum(lengths) + len(trailer) < len(piece) else piece.tobytes(), seconds


def unpack(arrived: Bytes, width: int, out: Bytes) -> None:
    """What arrived lies within `out`, so a piece that was not coded is in its place already. Nothing means zeros."""
    if not len(arrived):
        out[:] = 0
    elif len(arrived) < len(out):
        packed, starts, at = arrived.tobytes(), range(0, len(out), CHUNK_BYTES), 0
        trailer = f"<{len(starts)}IB"
        *lengths, codec = struct.unpack_from(trailer, packed, -struct.calcsize(trailer))
        for start, length in zip(starts, lengths, strict=True):
            chunks.unpack(memoryview(packed)[at : at + length], width, CODECS[codec], out[start : start + CHUNK_BYTES])
            at += length
