"""The lossless codecs, each on one chunk of bytes whose values are `width` bytes wide."""

import functools
import zlib
from collections.abc import Callable
from typing import NamedTuple

import imagecodecs
import lzallright
import numpy as np

from hpcsift.core.arrays import Array, Bytes

Packed = bytes | bytearray | memoryview

# A higher level of zstd is too slow to keep up with most links.
_ZSTD_LEVEL = 1
# Blosc's number for its filter that shuffles bytes.
_SHUFFLE = 1
# zlib's way to ask for bare deflate, with no header and no checksum.
_BARE_DEFLATE = -15
# Flag 8 codes the differences between neighbours. A reference value follows every 128 blocks of 16 values.
_RICE = {"flags": 8, "blocksize": 16, "rsi": 128}
# The library codes values of up to 32 bits.
_RICE_WORD_BYTES = 4
# It pads the values after the last reference, up to this many bytes.
_RICE_SLACK = _RICE["blocksize"] * _RICE["rsi"] * _RICE_WORD_BYTES


class Codec(NamedTuple):
    pack: Callable[[Bytes, int], Packed]
    # Fills its last argument and returns the bytes decoded: some libraries stop short in silence.
    unpack: Callable[[Packed, int, Bytes], int]


def _copied(data: Packed | Bytes, out: Bytes) -> int:
    """Fill `out` if the data has its length, and return the data's length either way."""
    if len(data) == len(out):
        out[:] = np.frombuffer(data, np.uint8)
    return len(data)


def _huffman(chunk: Bytes, width: int) -> Packed:
    coder = zlib.compressobj(wbits=_BARE_DEFLATE, strategy=zlib.Z_HUFFMAN_ONLY)
    return coder.compress(chunk.data) + coder.flush()


def _unhuffman(data: Packed, width: int, out: Bytes) -> int:
    # One byte more than fits shows that the data is too long, without decoding all of it.
    decoded = zlib.decompressobj(_BARE_DEFLATE).decompress(data, len(out) + 1)
    return _copied(decoded, out)


def _rice(chunk: Bytes, width: int) -> Packed:
    """Values that are wider than a word go in planes: all their first words, and then all their second words."""
    words: Array = chunk
    if width > _RICE_WORD_BYTES:
        values = chunk.view(np.uint32).reshape(-1, width // _RICE_WORD_BYTES)
        words = np.ascontiguousarray(values.T)
    bits = 8 * min(width, _RICE_WORD_BYTES)
    room = 2 * len(chunk) + _RICE_SLACK
    packed: Packed = imagecodecs.aec_encode(words.tobytes(), bitspersample=bits, out=room, **_RICE)
    return packed


def _unrice(data: Packed, width: int, out: Bytes) -> int:
    bits = 8 * min(width, _RICE_WORD_BYTES)
    padded = imagecodecs.aec_decode(data, bitspersample=bits, out=len(out) + _RICE_SLACK, **_RICE)
    words = np.frombuffer(padded, np.uint8)[: len(out)]
    if width <= _RICE_WORD_BYTES or len(words) < len(out):
        return _copied(words, out)
    words_per_value = width // _RICE_WORD_BYTES
    planes = words.view(np.uint32).reshape(words_per_value, -1)
    values = out.view(np.uint32).reshape(-1, words_per_value)
    values[:] = planes.T
    return len(out)


def _fpc(chunk: Bytes, width: int) -> Packed:
    # It loads numba, which a user's ranks do without unless they ask for this codec.
    from hpcsift.compress.coding import fpc

    return fpc.pack(chunk).data


def _unfpc(data: Packed, width: int, out: Bytes) -> int:
    from hpcsift.compress.coding import fpc

    return fpc.unpack(np.frombuffer(data, np.uint8), out)


@functools.cache
def _blosc_keywords(compressor: str) -> dict[str, object]:
    """imagecodecs has renamed them, and its last release for Python 3.11 has the old names. The bytes are the same."""
    renamed: dict[str, object] = {"codec": compressor, "filters": [0, 0, 0, 0, 0, _SHUFFLE]}
    try:
        imagecodecs.blosc2_encode(bytes(64), numthreads=1, **renamed)
    except TypeError:
        return {"compressor": compressor, "shuffle": _SHUFFLE}
    return renamed


def _shuffled(compressor: str, level: int) -> Codec:
    """The first bytes of all values go first, then the second bytes: the slowly changing ones then lie together."""

    def pack(chunk: Bytes, width: int) -> Packed:
        keywords = _blosc_keywords(compressor)
        packed: Packed = imagecodecs.blosc2_encode(chunk, level, typesize=width, numthreads=1, **keywords)
        return packed

    def unpack(data: Packed, width: int, out: Bytes) -> int:
        return len(imagecodecs.blosc2_decode(data, numthreads=1, out=out))

    return Codec(pack, unpack)


BY_NAME = {
    "rle": Codec(
        lambda chunk, _: imagecodecs.packbits_encode(chunk),
        lambda data, _, out: len(imagecodecs.packbits_decode(data, out=out)),
    ),
    "huffman": Codec(_huffman, _unhuffman),
    "rice": Codec(_rice, _unrice),
    "fpc": Codec(_fpc, _unfpc),
    # lzallright's own decoder has no bound on its output.
    "lzo": Codec(
        lambda chunk, _: lzallright.LZOCompressor().compress(chunk.tobytes()),
        lambda data, _, out: len(imagecodecs.lzo_decode(data, out=out)),
    ),
    "lz4": Codec(
        lambda chunk, _: imagecodecs.lz4_encode(chunk),
        lambda data, _, out: len(imagecodecs.lz4_decode(data, out=out)),
    ),
    "zstd": Codec(
        lambda chunk, _: imagecodecs.zstd_encode(chunk, _ZSTD_LEVEL),
        lambda data, _, out: len(imagecodecs.zstd_decode(data, out=out)),
    ),
    "shuffle-lz4": _shuffled("lz4", level=9),
    "shuffle-zstd": _shuffled("zstd", level=_ZSTD_LEVEL),
}
CODECS = tuple(BY_NAME)
RAW = "raw"
