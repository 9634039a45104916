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

# A few bytes can declare an array of any size, so there is a limit, which the caller may raise.
MAX_DECODED_BYTES = 16 * 2**30
_MAGIC = b"HSFZ"
_VERSION = 1
# The magic bytes, the version and the header's length.
_PREFIX = struct.Struct("<4sBI")
_CRC_BYTES = 4


class _Header(msgspec.Struct):
    codec: str
    dtype: Any
    shape: Annotated[list[Annotated[int, msgspec.Meta(ge=0)]], msgspec.Meta(max_length=64)]
    fortran: bool


def encode(array: ArrayLike, codec: str) -> bytes:
    """Compress an array into a frame that describes itself.

    Args:
        array: Any array that holds no Python objects and no masked values.
        codec: One of `CODECS`, or "raw".

    Returns:
        Bytes from which `decode` gives the array back bit for bit, with its type, shape and memory order.
    """
    check_choice("the codec", codec, (*CODECS, RAW))
    array = chunks.as_array(array)
    data = chunks.bytes_of(array)
    width = chunks.width_of(array.dtype)
    described = dtypes.described(array.dtype)
    header = msgspec.json.encode(_Header(codec, described, list(array.shape), chunks.is_fortran(array)))
    parts: list[Packed] = [_PREFIX.pack(_MAGIC, _VERSION, len(header)), header]
    for start in range(0, len(data), CHUNK_BYTES):
        packed = chunks.pack(data[start : start + CHUNK_BYTES], width, codec)
        parts += [len(packed).to_bytes(LENGTH_BYTES, "little"), packed]
    checksum = 0
    for part in parts:
        checksum = isal_zlib.crc32(part, checksum)
    return b"".join([*parts, checksum.to_bytes(_CRC_BYTES, "little")])


def decode(data: Packed, *, max_bytes: int = MAX_DECODED_BYTES) -> Array:
    """Give back the array of a frame. A frame that is damaged or cut off is an error.

    Args:
        data: What `encode` returned.
        max_bytes: A frame that declares a larger array is an error, before any memory is taken for it.

    Returns:
        A new array, with the values, type, shape and memory order of the one that was encoded.
    """
    header, dtype, body = _opened(memoryview(data).cast("B"))
    size = math.prod(header.shape) * dtype.itemsize
    if size > max_bytes:
        raise InputError(f"the frame declares {size:,} bytes, and the limit is {max_bytes:,}. Raise max_bytes.")
    starts = range(0, size, CHUNK_BYTES)
    packed_chunks = _split(body, starts)

    # Chunks of zeros are left untouched, so a short frame cannot claim much memory.
    out = np.zeros(size, np.uint8)
    width = chunks.width_of(dtype)
    for start, packed in zip(starts, packed_chunks, strict=True):
        if len(packed):
            chunks.unpack(packed, width, header.codec, out[start : start + CHUNK_BYTES])
    try:
        return np.ndarray(header.shape, dtype, out, order="F" if header.fortran else "C")
    except (ValueError, TypeError) as error:
        raise InputError(f"the frame is damaged: no array has its shape ({error}).") from error


def _split(body: memoryview, starts: range) -> list[memoryview]:
    """A packed chunk for each start. Together with their lengths they must fill the body exactly."""
    packed_chunks = []
    for _ in starts:
        end = LENGTH_BYTES + int.from_bytes(body[:LENGTH_BYTES], "little")
        if end > len(body):
            raise InputError("the frame is damaged: it has fewer chunks than its size needs.")
        packed_chunks.append(body[LENGTH_BYTES:end])
        body = body[end:]
    if len(body):
        raise InputError("the frame is damaged: it has more chunks than its size needs.")
    return packed_chunks


def _opened(frame: memoryview) -> tuple[_Header, np.dtype[Any], memoryview]:
    """The header, the type that it describes, and the chunks after it, all checked against the checksum."""
    if len(frame) < _PREFIX.size + _CRC_BYTES or frame[: len(_MAGIC)] != _MAGIC:
        raise InputError("this is not a frame from hpcsift.compress.encode.")
    _, version, header_bytes = _PREFIX.unpack_from(frame)
    header_end = _PREFIX.size + header_bytes
    check_version(version, "the frame format", _VERSION)
    if isal_zlib.crc32(frame[:-_CRC_BYTES]) != int.from_bytes(frame[-_CRC_BYTES:], "little"):
        raise InputError("the frame is damaged or cut off: its checksum does not match.")
    try:
        header = msgspec.json.decode(frame[_PREFIX.size : header_end], type=_Header)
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
    return header, dtype, frame[header_end:-_CRC_BYTES]
