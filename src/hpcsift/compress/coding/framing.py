"""An array as self-describing bytes: a prefix, a JSON header, each chunk after its length, and a CRC-32 of it all."""

import math
import struct
from typing import Annotated, Any

import msgspec
import numpy as np
from isal import isal_zlib
from numpy.typing import ArrayLike

from hpcsift.compress.coding import chunks, dtypes
from hpcsift.compress.coding.chunks import CHUNK_BYTES, LENGTH_BYTES
from hpcsift.compress.coding.codecs import CODECS, RAW, Packed
from hpcsift.core.arrays import Array
from hpcsift.core.errors import InputError, check_choice, check_version

MAX_DECODED_BYTES = 16 * 2**30
_MAGIC, _VERSION = b"HSFZ", 1
_PREFIX = struct.Struct("<4sBI")  # magic, version, the header's length
_CRC_BYTES = 4


class _Header(msgspec.Struct):
    codec: str
    dtype: Any
    shape: Annotated[list[Annotated[int, msgspec.Meta(ge=0)]], msgspec.Meta(max_length=64)]
    fortran: bool


def encode(array: ArrayLike, codec: str) -> bytes:
    """Bytes from which `decode` gives the array back bit for bit, with its type, shape and memory order."""
    check_choice("the codec", codec, (*CODECS, RAW))
    array = chunks.as_array(array)
    data, width = chunks.bytes_of(array), chunks.width_of(array.dtype)
    described = dtypes.described(array.dtype)
    header = msgspec.json.encode(_Header(codec, described, list(array.shape), chunks.is_fortran(array)))
    parts: list[Packed] = [_PREFIX.pack(_MAGIC, _VERSION, len(header)), header]
    for start in range(0, len(data), CHUNK_BYTES):
        packed = chunks.pack(data[start : start + CHUNK_BYTES], width, codec)
        parts += [len(packed).to_bytes(LENGTH_BYTES, "little"), packed]
    check = 0
    for part in parts:
        check = isal_zlib.crc32(part, check)
    return b"".join([*parts, check.to_bytes(_CRC_BYTES, "little")])


def decode(data: Packed, *, max_bytes: int = MAX_DECODED_BYTES) -> Array:
    """The array of a frame. One that is damaged, or that declares more than `max_bytes`, is an error."""
    header, dtype, body = _opened(memoryview(data).cast("B"))
    size = math.prod(header.shape) * dtype.itemsize
    if size > max_bytes:
        raise InputError(f"the frame declares {size:,} bytes, and the limit is {max_bytes:,}. Raise max_bytes.")
    pieces = []
    for _ in range(0, size, CHUNK_BYTES):
        end = LENGTH_BYTES + int.from_bytes(body[:LENGTH_BYTES], "little")
        if end > len(body):
            raise InputError("the frame is damaged: it has fewer chunks than its size needs.")
        pieces.append(body[LENGTH_BYTES:end])
        body = body[end:]
    if len(body):
        raise InputError("the frame is damaged: it has more chunks than its size needs.")
    # Chunks of zeros are left untouched, so a short frame cannot claim much memory.
    out = np.zeros(size, np.uint8)
    for start, piece in zip(range(0, size, CHUNK_BYTES), pieces, strict=True):
        if len(piece):
            chunks.unpack(piece, chunks.width_of(dtype), header.codec, out[start : start + CHUNK_BYTES])
    try:
        return np.ndarray(header.shape, dtype, out, order="F" if header.fortran else "C")
    except (ValueError, TypeError) as error:
        raise InputError(f"the frame is damaged: no array has its shape ({error}).") from error


def _opened(frame: memoryview) -> tuple[_Header, np.dtype[Any], memoryview]:
    if len(frame) < _PREFIX.size + _CRC_BYTES or frame[:4] != _MAGIC:
        raise InputError("this is not a frame from hpcsift.compress.encode.")
    _, version, length = _PREFIX.unpack_from(frame)
    check_version(version, "the frame format", _VERSION)
    if isal_zlib.crc32(frame[:-_CRC_BYTES]) != int.from_bytes(frame[-_CRC_BYTES:], "little"):
        raise InputError("the frame is damaged or cut off: its checksum does not match.")
    try:
        header = msgspec.json.decode(frame[_PREFIX.size : _PREFIX.size + length], type=_Header)
        dtype = dtypes.dtype_of(header.dtype)
    except (
        msgspec.MsgspecError,
        TypeError,
        ValueError,
        LookupError,
        OverflowError,
        RecursionError,
        SyntaxError,
    ) as error:
        raise InputError(f"the frame is damaged: its header cannot be read ({error}).") from error
    chunks.check_plain(dtype)
    if header.codec not in (*CODECS, RAW):
        raise InputError(f"the frame needs the codec {header.codec!r}, which this hpcsift lacks.")
    return header, dtype, frame[_PREFIX.size + length : -_CRC_BYTES]
