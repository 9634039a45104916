"""The text of state and event records as integers. Blocks are independent, so workers share them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from hpcsift.core.arrays import Array, Bytes
from hpcsift.core.compute.kernel import inlined, kernel

_NEWLINE, _COLON, _SPACE, _TAB, _MINUS, _HASH, _ONE, _TWO = b"\n: \t-#12"
_OTHER_RECORDS = tuple(b"34cCiI")
_POWERS_OF_TEN = np.array([10**n for n in range(9)], dtype=np.uint64)
# Stands for a number that is negative or has more than 19 digits.
TOO_LARGE = np.uint64(2**64 - 1)


@dataclass(frozen=True)
class Tokens:
    """Record r is fields[starts[r]:starts[r + 1]], and stands on line lines[r] of its block, from 0."""

    fields: Array
    starts: Array
    lines: Array
    line_count: int
    bad_line: int  # the first line that is no record, or -1


def tokenize(block: bytes) -> Tokens:
    """`block` is whole lines."""
    text = np.frombuffer(block + bytes(8), np.uint8)
    fields = np.empty(len(block) // 2 + 1, np.uint64)
    starts = np.empty(len(block) // 4 + 2, np.int32)
    lines = np.empty_like(starts)
    records, line, complete = _tokenize(text, len(block), fields, starts, lines)
    return Tokens(fields, starts[: records + 1], lines[:records], line, -1 if complete else line)


@intrinsic  # type: ignore[untyped-decorator]
def _load_word(_: Any, text: Any, at: Any) -> Any:
    """Eight bytes from any address, the first in the lowest place."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        word = builder.load(builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(64).as_pointer()), align=1)
        return word if np.little_endian else builder.bswap(word)

    return types.uint64(text, types.int64), generate


@intrinsic  # type: ignore[untyped-decorator]
def _trailing_zeros(_: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], ir.IntType(1)(0))

    return types.int64(types.uint64), generate


@inlined
def _leading_digits(word: Any) -> tuple[Any, int]:
    """The value and the count of the digits with which a word starts, without a branch for each of them."""
    digits = word ^ np.uint64(0x3030303030303030)
    others = ((digits + np.uint64(0x7676767676767676)) | digits) & np.uint64(0x8080808080808080)
    count = _trailing_zeros(others) >> 3
    half = np.uint64(32 - 4 * count)
    digits = (digits << half) << half
    pairs = (digits * np.uint64(10) + (digits >> np.uint64(8))) & np.uint64(0x00FF00FF00FF00FF)
    fours = (pairs * np.uint64(100) + (pairs >> np.uint64(16))) & np.uint64(0x0000FFFF0000FFFF)
    return (fours * np.uint64(10000) + (fours >> np.uint64(32))) & np.uint64(0xFFFFFFFF), count


@kernel
def _tokenize(text: Bytes, size: int, fields: Array, starts: Array, lines: Array) -> tuple[int, int, bool]:
    """Returns the records, the lines that were read, and whether that is all of them."""
    at = filled = records = line = 0
    starts[0] = 0
    while at < size:
        while text[at] == _SPACE or text[at] == _TAB:
            at += 1
        first = text[at]
        if (first != _ONE and first != _TWO) or text[at + 1] != _COLON:
            if first != _NEWLINE and first != _HASH and (first not in _OTHER_RECORDS or text[at + 1] != _COLON):
                return records, line, False
            while text[at] != _NEWLINE:
                at += 1
        else:
            while True:
                value, count = _leading_digits(_load_word(text, at))
                length = count
                if count == 0:
                    if text[at] != _MINUS:
                        return records, line, False
                    count, length = 8, 1
                while count == 8 and text[at + length] != _COLON:
                    more, count = _leading_digits(_load_word(text, at + length))
                    length += count
                    value = TOO_LARGE if length > 19 or text[at] == _MINUS else value * _POWERS_OF_TEN[count] + more
                fields[np.uint64(filled)] = value
                filled += 1
                at += length
                if text[np.uint64(at)] != _COLON:
                    break
                at += 1
            while text[at] == _SPACE or text[at] == _TAB:
                at += 1
            if text[at] != _NEWLINE:
                return records, line, False
            lines[records] = line
            records += 1
            starts[records] = filled
        at += 1
        line += 1
    return records, line, True
