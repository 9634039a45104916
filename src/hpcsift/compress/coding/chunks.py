"""A message travels in chunks, so that one is coded while another is on the link."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from hpcsift.compress.coding.codecs import BY_NAME, Packed
from hpcsift.core.arrays import Array, Bytes
from hpcsift.core.errors import InputError

# Small enough to stay in a core's cache and to fill the pipeline soon, and large enough to hide Python's own time.
CHUNK_BYTES = 128 * 1024
# Of the length that stands before each chunk.
LENGTH_BYTES = 4


def as_array(values: ArrayLike) -> Array:
    # Only what has a mask makes numpy import `numpy.ma`.
    if hasattr(values, "mask") and isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        raise InputError("the array is masked, and its mask would be lost. Give array.filled(), or its data and mask.")
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"the values make no array ({error})") from error
    check_plain(array.dtype)
    return array


def whole_items(array: Array) -> Array:
    """A view in which a copy takes every byte: numpy leaves out the padding between a structure's fields."""
    if array.dtype.names is None or not array.itemsize:
        return array
    return array.view(f"V{array.itemsize}")


def bytes_of(array: Array) -> Bytes:
    """The array's memory as it would be sent. One that is not in one piece is copied, in C order."""
    check_plain(array.dtype)
    if not array.nbytes:
        return np.empty(0, np.uint8)
    contiguous = array.T if is_fortran(array) else np.ascontiguousarray(whole_items(array))
    return contiguous.reshape(-1).view(np.uint8)


def is_fortran(array: Array) -> bool:
    return bool(array.flags.f_contiguous and not array.flags.c_contiguous)


def check_plain(dtype: np.dtype[Any], origin: str | None = None) -> None:
    if dtype.hasobject:
        raise InputError("the array holds Python objects, which have no bytes to send. Convert it to numbers.", origin)


def width_of(dtype: np.dtype[Any]) -> int:
    """The bytes of one number: a power of two, up to 8, that divides the item size, and so any chunk."""
    number_bytes = dtype.itemsize
    if dtype.kind == "c":
        # A complex value is two real ones.
        number_bytes //= 2
    elif dtype.kind == "U":
        # A string is a row of characters of 4 bytes.
        number_bytes = 4
    return math.gcd(number_bytes, 8)


def pack(chunk: Bytes, width: int, codec: str) -> Packed:
    """The length tells the form: nothing for zeros, the chunk's own for one that did not shrink, else coded."""
    # A look at both ends spares most chunks the search through all their bytes.
    if not chunk[0] and not chunk[-1] and not chunk.any():
        return b""
    if codec not in BY_NAME:
        return chunk.data
    packed = BY_NAME[codec].pack(chunk, width)
    return packed if len(packed) < len(chunk) else chunk.data


def unpack(packed: Packed, width: int, codec: str, out: Bytes) -> None:
    """Fill `out`, which has the length that the chunk had."""
    if len(packed) == 0:
        out[:] = 0
        return
    if len(packed) == len(out):
        out[:] = np.frombuffer(packed, np.uint8)
        return
    try:
        decoded = BY_NAME[codec].unpack(packed, width, out)
    except Exception as error:  # each library has its own kinds
        raise InputError(f"the frame is damaged: {codec} cannot decode a chunk ({error}).") from error
    if decoded != len(out):
        raise InputError(f"the frame is damaged: a chunk decodes to {decoded:,} bytes and not {len(out):,}.")
