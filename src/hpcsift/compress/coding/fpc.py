"""FPC (Burtscher and Ratanaworabhan 2009): each 8-byte word less the better of two predictions, without its zero bytes.

A chunk is a half-byte code for each word, then the words' remaining bytes, then the bytes that make no whole word.
A code's top bit names the predictor, and its other three count the bytes that remain, 4 being rounded up to 5.
"""

import numpy as np

from hpcsift.core.arrays import Array, Bytes
from hpcsift.core.compute.kernel import inlined, kernel

# The tables start empty for every chunk, so larger ones would hardly fill.
_TABLE = 2**12
_U = np.uint64


def pack(chunk: Bytes) -> Bytes:
    whole = len(chunk) // 8 * 8
    packed = np.zeros(whole + whole // 16 + 16, np.uint8)
    size = _pack(np.require(chunk[:whole].view("<u8"), requirements="A"), packed)
    return np.concatenate([packed[:size], chunk[whole:]])


def unpack(packed: Bytes, out: Bytes) -> int:
    """The bytes decoded: 0 if `packed` is not exactly one chunk of this length."""
    words = np.empty(len(out) // 8, "<u8")
    size = _unpack(packed, words)
    if size < 0 or len(packed) - size != len(out) - words.nbytes:
        return 0
    out[: words.nbytes], out[words.nbytes :] = words.view(np.uint8), packed[size:]
    return len(out)


@inlined
def _learn(tables: Array, by_value: _U, by_stride: _U, word: _U, stride: _U) -> tuple[_U, _U]:
    """Remember what followed each context, and give the next two contexts."""
    tables[0, by_value], tables[1, by_stride] = word, stride
    mask = _U(_TABLE - 1)
    return ((by_value << _U(6)) ^ (word >> _U(48))) & mask, ((by_stride << _U(2)) ^ (stride >> _U(40))) & mask


@kernel
def _pack(words: Array, packed: Bytes) -> int:
    tables = np.zeros((2, _TABLE), np.uint64)
    by_value = by_stride = last = _U(0)
    size = (len(words) + 1) // 2
    for at in range(len(words)):
        word = words[at]
        first, second = word ^ tables[0, by_value], word ^ (tables[1, by_stride] + last)
        by_value, by_stride = _learn(tables, by_value, by_stride, word, word - last)
        last, rest, count = word, min(first, second), 0
        for byte in range(8):
            packed[_U(size + byte)] = rest >> _U(8 * byte)
            count += (rest >> _U(8 * byte)) != 0
        size += count + (count == 4)
        packed[at >> 1] |= (8 * (second < first) + count - (count > 4)) << (4 * (at & 1))
    return size


@kernel
def _unpack(packed: Bytes, words: Array) -> int:
    """The bytes used, or -1 if there are too few."""
    tables = np.zeros((2, _TABLE), np.uint64)
    by_value = by_stride = last = _U(0)
    size = (len(words) + 1) // 2
    if size > len(packed):
        return -1
    for at in range(len(words)):
        code = (packed[at >> 1] >> (4 * (at & 1))) & 15
        count, rest = (code & 7) + ((code & 7) > 3), _U(0)
        if size + count > len(packed):
            return -1
        for byte in range(count):
            rest |= _U(packed[_U(size + byte)]) << _U(8 * byte)
        size += count
        words[at] = word = rest ^ (tables[1, by_stride] + last if code & 8 else tables[0, by_value])
        by_value, by_stride = _learn(tables, by_value, by_stride, word, word - last)
        last = word
    return size
