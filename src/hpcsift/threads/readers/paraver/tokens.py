"""The text of state and event records as integers. Blocks are independent, so workers share them."""

import re
from collections import deque
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hpcsift.core.arrays import Array, Bytes
from hpcsift.core.compute.bits import bytes_between, count_ones, load_word, trailing_zeros
from hpcsift.core.compute.kernel import announce, inlined, kernel

_NEWLINE, _COLON, _SPACE, _TAB, _MINUS, _HASH, _ZERO, _ONE, _TWO, _NINE = b"\n: \t-#0129"
# A number is read as the two words before its end, so the first needs room before it.
_LEAD = 16
# Bytes whose numbers wait in the first-level cache between being found and being read.
_STRETCH = 4096
_OTHER_RECORDS = tuple(b"34cCiI")
_POWERS_OF_TEN = np.array([10**n for n in range(9)], dtype=np.uint64)
# Stands for a number that is negative or has more than 19 digits.
TOO_LARGE = np.uint64(2**64 - 1)
# What it takes numpy to turn text into samples.
SECONDS_PER_BYTE = 1e-8
# The header, comments and communicators, with which a trace begins.
_PREAMBLE = re.compile(rb"(?:(?:#|[cCiI]:).*\n)*")


@dataclass(frozen=True)
class Tokens:
    """Record r is fields[starts[r]:starts[r + 1]], and stands on line lines[r] of its block, from 0.

    Communication records may be among them.
    """

    fields: Array
    starts: Array
    lines: Array | range
    line_count: int
    bad_line: int  # the first line that is no record, or -1


class Tokenizer:
    """Uses its memory again once tokens are given back: fresh pages cost as much as the parsing."""

    def __init__(self) -> None:
        self._spare: deque[Array] = deque()

    def give_back(self, tokens: Tokens) -> None:
        self._spare.append(tokens.fields)

    def __call__(self, block: bytes) -> Tokens:
        """`block` is whole lines. Its padded copy lies behind the room for its fields."""
        if announce(SECONDS_PER_BYTE * len(block)) and (tokens := _tokenize_in_numpy(block)):
            return tokens
        size, room = len(block), len(block) // 2 + 1
        try:
            fields = self._spare.pop()
        except IndexError:
            fields = np.empty(0, np.uint64)
        if 8 * len(fields) < 8 * room + _LEAD + size + 64:
            fields = np.empty(2 * room + 64, np.uint64)
        text = fields[room:].view(np.uint8)
        text[:_LEAD], text[_LEAD : _LEAD + size] = _NEWLINE, np.frombuffer(block, np.uint8)
        text[_LEAD + size : _LEAD + size + 64] = _ZERO
        starts = np.empty(size // 4 + 66, np.int32)
        if (records := _tokenize_plain(text, size, fields[:room], starts)) >= 0:
            return Tokens(fields, starts[: records + 1], range(records), records, -1)
        lines = np.empty_like(starts)
        records, line, complete = _tokenize(text[_LEAD:], size, fields, starts, lines)
        return Tokens(fields, starts[: records + 1], lines[:records], line, -1 if complete else line)


def packed_tokens(block: bytes) -> Tokens:
    """Without the spare room, for a journey between machines."""
    tokens = Tokenizer()(block)
    return replace(tokens, fields=tokens.fields[: tokens.starts[-1]])


def _tokenize_in_numpy(block: bytes) -> Tokens | None:
    """Without kernels, for what `_tokenize_plain` takes, after any preamble. Another block gives None."""
    body = _PREAMBLE.sub(b"", block, count=1)
    text = np.frombuffer(body, np.uint8)
    ends = np.flatnonzero((text < _ZERO) | (text > _NINE))
    separators = text[ends]
    ends_a_line = separators == _NEWLINE
    lengths = np.diff(ends, prepend=-1) - 1
    if not body or not (ends_a_line | (separators == _COLON)).all() or not 1 <= lengths.min() <= lengths.max() <= 16:
        return None
    fields = np.fromstring(body.replace(b"\n", b":"), np.uint64, len(ends), sep=":")
    starts = np.append(0, np.flatnonzero(ends_a_line) + 1).astype(np.int32)
    kinds = fields[starts[:-1]]
    if not 1 <= kinds.min() <= kinds.max() <= 4 or np.diff(starts).min() < 2:
        return None
    first_line = block.count(b"\n", 0, len(block) - len(body))
    line_count = first_line + len(kinds)
    return Tokens(fields, starts, range(first_line, line_count), line_count, -1)


@inlined
def _leading_digits(word: Any) -> tuple[Any, int]:
    """The value and the count of the digits with which a word starts, without a branch for each of them."""
    digits = word ^ np.uint64(0x3030303030303030)
    others = ((digits + np.uint64(0x7676767676767676)) | digits) & np.uint64(0x8080808080808080)
    count = trailing_zeros(others) >> 3
    half = np.uint64(32 - 4 * count)
    return _value((digits << half) << half), count


@inlined
def _value(digits: Any) -> Any:
    """Of eight digits, one in the low half of each byte, by joining neighbours three times."""
    pairs = ((digits & np.uint64(0x0F0F0F0F0F0F0F0F)) * np.uint64(10 * 2**8 + 1)) >> np.uint64(8)
    fours = ((pairs & np.uint64(0x00FF00FF00FF00FF)) * np.uint64(100 * 2**16 + 1)) >> np.uint64(16)
    return ((fours & np.uint64(0x0000FFFF0000FFFF)) * np.uint64(10000 * 2**32 + 1)) >> np.uint64(32)


@kernel
def _tokenize_plain(text: Bytes, size: int, fields: Array, starts: Array) -> int:
    """The number of records in a block of nothing but short numbers between colons, or -1 for any other block.

    The separators of 64 bytes are found at once, so no number waits for the one before it.
    """
    one = np.uint64(1)
    filled = records = np.uint64(0)
    places, low, high = np.empty(_STRETCH + 1, np.int64), np.empty(_STRETCH, np.uint64), np.empty(_STRETCH, np.uint64)
    places[0], starts[0] = _LEAD - 1, 0
    for stretch in range(_LEAD, _LEAD + size, _STRETCH):
        count = np.uint64(0)
        for first in range(stretch, min(stretch + _STRETCH, _LEAD + size), 64):
            newlines = bytes_between(text, first, _NEWLINE, _NEWLINE)
            ends = newlines | bytes_between(text, first, _COLON, _COLON)
            if ~(ends | bytes_between(text, first, _ZERO, _NINE)) or records + np.uint64(64) >= len(starts):
                return -1
            while newlines:
                records += one
                starts[records] = filled + count + count_ones(ends & (newlines ^ (newlines - one)))
                newlines &= newlines - one
            while ends:
                places[count + one] = end = first + trailing_zeros(ends)
                low[count], high[count] = load_word(text, end - 8), load_word(text, end - 16)
                ends &= ends - one
                count += one
        if filled + count > len(fields) or not _numbers(places, low[:count], high, fields[filled:]):
            return -1
        places[0] = places[count]
        filled += count
    for record in range(records):
        if not one <= fields[starts[record]] <= np.uint64(4) or starts[record + 1] - starts[record] < 2:
            return -1
    return int(np.int64(records))


@kernel
def _numbers(places: Array, low: Array, high: Array, fields: Array) -> bool:
    """From the two words before each separator, with no branch, so in SIMD. False unless all have 1 to 16 digits."""
    ones, odd = ~np.uint64(0), np.uint64(0)
    following = places[1:]
    for at in range(len(low)):
        length = following[at] - places[at] - 1
        odd |= np.uint64(length - 1) >> np.uint64(4)
        lower = low[at] & (ones << np.uint64(8 * (max(8 - length, 0) & 7)))
        upper = high[at] & ((ones << np.uint64(8 * ((16 - length) & 7))) if length > 8 else np.uint64(0))
        fields[at] = _value(upper) * np.uint64(10**8) + _value(lower)
    return not odd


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
                value, count = _leading_digits(load_word(text, at))
                length = count
                if count == 0:
                    if text[at] != _MINUS:
                        return records, line, False
                    count, length = 8, 1
                while count == 8 and text[at + length] != _COLON:
                    more, count = _leading_digits(load_word(text, at + length))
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
