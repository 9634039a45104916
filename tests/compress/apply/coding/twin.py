"""A naive decoder of the layer's codes, on Python's integers and imagecodecs' lz4 and zstd. It trusts its input."""

import io
import struct

import imagecodecs
import numpy as np

from tests.compress.apply.coding.binding import BLOCK_BYTES, CODECS

HEADER = struct.Struct("<Q5B")
ZERO, NEGATIVE_ZERO, EXPONENT_0, VERBATIM, COPY, NEXT_COPY = 58, 59, 156, 252, 253, 254


def guesses_from(references, width, is_float):
    """Newton's formula, from the whole table of differences."""
    if len(references) == 1:
        return np.frombuffer(references[0], f"u{width}").tolist()
    table = np.array([np.frombuffer(reference, f"{'f' if is_float else 'u'}{width}") for reference in references])
    newest = table[0]
    change = np.zeros_like(newest)
    with np.errstate(all="ignore"):
        while len(table) > 1:
            table = table[:-1] - table[1:]
            change += table[0]
        guesses = newest + change
    guesses[np.isnan(guesses)] = 0
    return guesses.view(f"u{width}").tolist()


def number(stream, size):
    return int.from_bytes(stream.read(size), "little")


def section(stream, codec, size):
    length = number(stream, 4)
    if length == 0:
        return bytes(size)
    if length == size:
        return stream.read(size)
    expand = imagecodecs.lz4_decode if codec.endswith("lz4") else imagecodecs.zstd_decode
    return bytes(expand(stream.read(length), out=size))


def signed(residual):
    return -(residual + 1) // 2 if residual % 2 else residual // 2


class Floats:
    def __init__(self, stream, count, width):
        self.symbols = iter(section(stream, "zstd", count))
        packed = np.frombuffer(stream.read(number(stream, 4)), np.uint8)
        self.digits = io.BytesIO((np.unpackbits(packed, bitorder="little") + ord("0")).tobytes())
        self.format = np.finfo(f"f{width}")

    def take(self, count):
        return int(self.digits.read(count)[::-1] or b"0", 2)

    def next_value(self, guess, values):
        symbol = next(self.symbols)
        sign_bit = 1 << self.format.bits - 1
        if symbol == 0:
            return guess
        if symbol < ZERO:
            return guess + signed(2 ** (symbol - 1) + self.take(symbol - 1))
        if symbol in (ZERO, NEGATIVE_ZERO):
            return sign_bit * (symbol - ZERO)
        if symbol == VERBATIM:
            return self.take(self.format.bits)
        if symbol == COPY:
            self.distance = self.take(14)
        if symbol in (COPY, NEXT_COPY):
            return values[-self.distance]
        exponent = symbol - EXPONENT_0 + self.format.maxexp - 1
        return sign_bit * self.take(1) + (exponent << self.format.nmant) + self.take(self.format.nmant)


class Planes:
    def __init__(self, stream, codec, count, width):
        self.residuals = zip(*[section(stream, codec, count) for _ in range(width)], strict=True)

    def next_value(self, guess, values):
        return guess + signed(int.from_bytes(next(self.residuals), "little"))


def decode(code, size, references):
    stream = io.BytesIO(code)
    _, codec_number, width, is_float, order, stride = HEADER.unpack(stream.read(HEADER.size))
    codec = list(CODECS)[codec_number - 1]
    head = stream.read(min(stride * width, size))
    tail = stream.read((size - len(head)) % 16)
    end = size - len(tail)
    if end == len(head):
        return head + tail
    guesses = [0] * (end // width)
    if order:
        guesses = guesses_from([bytes(reference)[:end] for reference in references[:order]], width, is_float)
    values = np.frombuffer(head, f"u{width}").tolist()
    for start in range(len(head), end, BLOCK_BYTES):
        count = min(BLOCK_BYTES, end - start) // width
        is_guessed = number(stream, 1)
        if not is_guessed and not codec.startswith("shuffle"):
            values += section(stream, codec, count)
            continue
        if not is_guessed:
            has_symbols = is_float and codec == "shuffle-zstd"
            block = Floats(stream, count, width) if has_symbols else Planes(stream, codec, count, width)
        for _ in range(count):
            guess = values[-stride] if stride else guesses[len(values)]
            values.append(guess if is_guessed else block.next_value(guess, values) % 256**width)
    assert stream.read() == b""
    return np.array(values, f"u{width}").tobytes() + tail
