"""What travels in place of a message that is not raw.

An envelope goes under the user's tag, so MPI matches it as it would the message. If the message is one chunk, that
comes in the envelope. Otherwise the chunks follow on a private communicator, under the tag that the envelope names.
"""

import struct
from typing import NamedTuple

from hpcsift.compress import chunks
from hpcsift.compress.codecs import CODECS, RAW
from hpcsift.core.arrays import Bytes

NONCE_BYTES = 16
# The nonce comes last, so that an envelope cut short by a small buffer leaves none behind in it.
_LAYOUT = struct.Struct(f"<QIHBB{NONCE_BYTES}s")
ENVELOPE_BYTES = _LAYOUT.size
NONCE = slice(ENVELOPE_BYTES - NONCE_BYTES, ENVELOPE_BYTES)
# A shorter message always goes raw: at 1 Gb/s it travels in less time than Python needs to code it.
SMALLEST_BYTES = 4096
ENCLOSED = 0
_MARKS = {codec: bytes([index]) for index, codec in enumerate(CODECS)}


class Envelope(NamedTuple):
    size: int
    tag: int  # of its chunks, or `ENCLOSED`. The receiver answers under the next one.
    timed_chunks: int  # the receiver reports how long it waited for so many
    width: int
    padding: int  # after an enclosed chunk
    nonce: bytes

    def packed(self) -> bytes:
        return _LAYOUT.pack(*self)

    @classmethod
    def read(cls, data: Bytes) -> "Envelope":
        return cls(*_LAYOUT.unpack_from(data.data))


def enclose(packed: bytes, size: int, width: int, nonce: bytes) -> bytes:
    """Padded to whole values of any type, as MPICH aborts if a message ends inside one of the receiver's."""
    padding = -len(packed) % ENVELOPE_BYTES
    return b"".join((Envelope(size, ENCLOSED, 0, width, padding, nonce).packed(), packed, bytes(padding)))


def pack(chunk: Bytes, width: int, codec: str) -> bytes:
    """A private copy, never longer than the chunk: empty for zeros, the chunk itself, or coded and marked last."""
    if codec == RAW:
        return chunk.tobytes()
    packed = chunks.pack(chunk, width, codec)
    if len(packed) + 1 >= len(chunk):
        return chunk.tobytes() if len(packed) else b""
    return b"".join((packed, _MARKS[codec])) if len(packed) else b""


def unpack(arrived: Bytes, width: int, out: Bytes) -> None:
    """What arrived lies within `out`, so a chunk that was not coded is in its place already."""
    if not len(arrived):
        out[:] = 0
    elif len(arrived) < len(out):
        chunks.unpack(arrived[:-1].tobytes(), width, CODECS[arrived[-1]], out)
