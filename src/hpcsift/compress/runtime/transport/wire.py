"""What travels in place of a message that is not raw.

An envelope goes under the user's tag, so MPI matches it as it would the message. The message is cut into pieces of one
or more chunks. A single piece is enclosed in the envelope. Several follow it on a private communicator.
"""

import math
import struct
import time
from collections.abc import Callable
from typing import NamedTuple

from hpcsift.compress.coding import chunks
from hpcsift.compress.coding.chunks import CHUNK_BYTES
from hpcsift.compress.coding.codecs import CODECS, RAW
from hpcsift.core.arrays import Bytes

# An envelope is known by its communicator's random nonce, which is too long for any data to hold by chance.
NONCE_BYTES = 16
# The nonce comes last, so that an envelope cut short by a small buffer leaves none behind in it.
_LAYOUT = struct.Struct(f"<QIBBBB{NONCE_BYTES}s")
ENVELOPE_BYTES = _LAYOUT.size
NONCE = slice(ENVELOPE_BYTES - NONCE_BYTES, ENVELOPE_BYTES)
# Libraries older than MPI 4 count bytes in 31 bits.
LONGEST_PIECE_BYTES = 2**30
# The tag in an envelope that no pieces follow.
ENCLOSED = 0
# The receiver's waits for a timed message, in seconds: from the envelope on, and in all.
REPORT = struct.Struct("<dd")


class Envelope(NamedTuple):
    # The message's bytes before coding.
    size: int
    # The tag of its pieces, or `ENCLOSED`. The receiver answers under the next one.
    tag: int
    most_pieces: int
    # The receiver reports how long it waited for so many pieces.
    timed_pieces: int
    # The bytes of one value, by which a codec shuffles.
    width: int
    # The bytes that follow an enclosed piece.
    padding: int
    nonce: bytes

    def packed(self) -> bytes:
        return _LAYOUT.pack(*self)

    @classmethod
    def read(cls, data: Bytes) -> "Envelope":
        return cls(*_LAYOUT.unpack_from(data.data))


def enclose(packed: bytes, size: int, width: int, nonce: bytes) -> bytes:
    """An envelope with its one piece.

    It is padded to whole values of any type, as MPICH aborts if a message ends inside one of the receiver's.
    """
    padding = -len(packed) % ENVELOPE_BYTES
    envelope = Envelope(size, ENCLOSED, 1, 0, width, padding, nonce)
    return b"".join((envelope.packed(), packed, bytes(padding)))


def may_be_envelope(size: int) -> bool:
    """Whether a message of so many bytes can be one, with or without an enclosed piece."""
    return size > 0 and size % ENVELOPE_BYTES == 0


def pieces(data: Bytes, most: int) -> list[Bytes]:
    """At most so many pieces of whole chunks. Sender and receiver cut alike."""
    length = CHUNK_BYTES * math.ceil(len(data) / (most * CHUNK_BYTES))
    return [data[start : start + length] for start in range(0, len(data), length)]


def pack(piece: Bytes, width: int, codec: str, meanwhile: Callable[[], object]) -> tuple[bytes, float]:
    """A private copy to send, and the processor's seconds that coding took. `meanwhile` is called between chunks.

    The copy is the coded chunks, then a trailer of their lengths and the codec's number. If that is no shorter than the
    piece, it is the piece itself.
    """
    if codec == RAW:
        return piece.tobytes(), 0.0
    coded = []
    seconds = 0.0
    for start in range(0, len(piece), CHUNK_BYTES):
        if start:
            meanwhile()
        started = time.thread_time()
        coded.append(chunks.pack(piece[start : start + CHUNK_BYTES], width, codec))
        seconds += time.thread_time() - started
    lengths = list(map(len, coded))
    trailer = struct.pack(f"<{len(lengths)}IB", *lengths, CODECS.index(codec))
    if sum(lengths) + len(trailer) >= len(piece):
        return piece.tobytes(), seconds
    return b"".join([*coded, trailer]), seconds


def unpack(arrived: Bytes, width: int, out: Bytes) -> None:
    """Decode a piece that has arrived within `out`. An empty one stands for zeros."""
    if not len(arrived):
        out[:] = 0
        return
    if len(arrived) >= len(out):
        return  # it was not coded, and is in its place already
    packed = memoryview(arrived.tobytes())
    starts = range(0, len(out), CHUNK_BYTES)
    trailer = f"<{len(starts)}IB"
    *lengths, codec = struct.unpack_from(trailer, packed, -struct.calcsize(trailer))
    position = 0
    for start, length in zip(starts, lengths, strict=True):
        end = position + length
        chunks.unpack(packed[position:end], width, CODECS[codec], out[start : start + CHUNK_BYTES])
        position = end
