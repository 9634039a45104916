"""FPC (Burtscher and Ratanaworabhan 2009): each 8-byte word less the better of two predictions, without its zero bytes.

A chunk is a half-byte code for each word, then the words' remaining bytes, then the bytes that make no whole word.
A code's top bit names the predictor, and its other three count the bytes that remain, 4 being rounded up to 5.
"""

import numpy as np

from hpcsift.core.arrays import Array, Bytes
from hpcsift.core.compute.kernel import inlined, kernel

_WORD_BYTES = 8
# The tables start empty for every chunk, so larger ones would hardly fill.
_TABLE_SIZE = 2**12
# The two predictors, as rows of the tables. One predicts the word, and the other its difference from the last word.
_BY_VALUE = 0
_BY_STRIDE = 1
# The parts of a code: the bit that names the predictor by stride, and the three that count the bytes.
_STRIDE_BIT = 8
_COUNT_BITS = 7


def pack(chunk: Bytes) -> Bytes:
    whole_bytes = len(chunk) // _WORD_BYTES * _WORD_BYTES
    words = np.require(chunk[:whole_bytes].view("<u8"), requirements=["ALIGNED"])
    # At worst every word stays whole beside its code, and the kernel writes up to a word past the end.
    packed = np.zeros(whole_bytes + len(words) // 2 + 2 * _WORD_BYTES, np.uint8)
    size = _pack(words, packed)
    return np.concatenate([packed[:size], chunk[whole_bytes:]])


def unpack(packed: Bytes, out: Bytes) -> int:
    """The bytes decoded: 0 if `packed` is not exactly one chunk of this length."""
    words = np.empty(len(out) // _WORD_BYTES, "<u8")
    size = _unpack(packed, words)
    if size < 0 or len(packed) - size != len(out) - words.nbytes:
        return 0
    out[: words.nbytes] = words.view(np.uint8)
    out[words.nbytes :] = packed[size:]
    return len(out)


@inlined
def _learn(
    tables: Array, value_hash: np.uint64, stride_hash: np.uint64, word: np.uint64, stride: np.uint64
) -> tuple[np.uint64, np.uint64]:
    """Remember what followed each context, and give the hashes of the next two contexts."""
    tables[_BY_VALUE, value_hash] = word
    tables[_BY_STRIDE, stride_hash] = stride
    mask = np.uint64(_TABLE_SIZE - 1)
    next_value_hash = (value_hash << np.uint64(6)) ^ (word >> np.uint64(48))
    next_stride_hash = (stride_hash << np.uint64(2)) ^ (stride >> np.uint64(40))
    return next_value_hash & mask, next_stride_hash & mask


@kernel
def _pack(words: Array, packed: Bytes) -> int:
    """Fill `packed`, which starts as zeros, and return the bytes used.

    Comparisons are used as numbers here, since the processor could not predict branches on the data.
    """
    tables = np.zeros((2, _TABLE_SIZE), np.uint64)
    value_hash = np.uint64(0)
    stride_hash = np.uint64(0)
    last_word = np.uint64(0)
    size = (len(words) + 1) // 2
    for number in range(len(words)):
        word = words[number]
        value_residual = word ^ tables[_BY_VALUE, value_hash]
        stride_residual = word ^ (tables[_BY_STRIDE, stride_hash] + last_word)
        value_hash, stride_hash = _learn(tables, value_hash, stride_hash, word, word - last_word)
        last_word = word

        # All eight bytes are written, and the next word overwrites the leading zeros.
        residual = min(value_residual, stride_residual)
        byte_count = 0
        for byte in range(_WORD_BYTES):
            remaining = residual >> np.uint64(8 * byte)
            packed[np.uint64(size + byte)] = remaining
            byte_count += remaining != 0
        size += byte_count + (byte_count == 4)

        code = _STRIDE_BIT * (stride_residual < value_residual) + byte_count - (byte_count > 4)
        packed[number >> 1] |= code << (4 * (number & 1))
    return size


@kernel
def _unpack(packed: Bytes, words: Array) -> int:
    """Fill `words`, and return the bytes used, or -1 if there are too few.

    The tables learn from the same words as in `_pack`, and so make the same predictions.
    """
    tables = np.zeros((2, _TABLE_SIZE), np.uint64)
    value_hash = np.uint64(0)
    stride_hash = np.uint64(0)
    last_word = np.uint64(0)
    size = (len(words) + 1) // 2
    if size > len(packed):
        return -1
    for number in range(len(words)):
        code = (packed[number >> 1] >> (4 * (number & 1))) & 15
        coded_count = code & _COUNT_BITS
        byte_count = coded_count + (coded_count > 3)
        if size + byte_count > len(packed):
            return -1
        residual = np.uint64(0)
        for byte in range(byte_count):
            residual |= np.uint64(packed[np.uint64(size + byte)]) << np.uint64(8 * byte)
        size += byte_count

        if code & _STRIDE_BIT:
            word = residual ^ (tables[_BY_STRIDE, stride_hash] + last_word)
        else:
            word = residual ^ tables[_BY_VALUE, value_hash]
        words[number] = word
        value_hash, stride_hash = _learn(tables, value_hash, stride_hash, word, word - last_word)
        last_word = word
    return size
