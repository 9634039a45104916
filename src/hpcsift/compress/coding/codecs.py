"""The lossless codecs, each on one chunk of bytes whose values are `width` bytes wide."""

import functools
import zlib
from collections.abc import Callable
from typing import NamedTuple

import imagecodecs
import lzallright
import numpy as np

from hpcsift.core.arrays import Bytes

Packed = bytes | bytearray | memoryview
_FASTEST = _SHUFFLE = 1
_RICE = {"flags": 8, "blocksize": 16, "rsi": 128}  # the flag codes differences between neighbours
_RICE_SLACK = 16 * 128 * 4


class Codec(NamedTuple):
    pack: Callable[[Bytes, int], Packed]
    # Fills its last argument and returns the bytes decoded: some libraries stop short in silence.
    unpack: Callable[[Packed, int, Bytes], int]


def _copied(data: Packed | Bytes, out: Bytes) -> int:
    if len(data) == len(out):
        out[:] = np.frombuffer(data, np.uint8)
    return len(data)


def _huffman(chunk: Bytes, width: int) -> Packed:
    coder = zlib.compressobj(wbits=-15, strategy=zlib.Z_HUFFMAN_ONLY)
    return coder.compress(chunk.data) + coder.flush()


def _rice(chunk: Bytes, width: int) -> Packed:
    """The library codes up to 32 bits, so wider values go as one plane for each word."""
    words = chunk if width <= 4 else np.ascontiguousarray(chunk.view(np.uint32).reshape(-1, width // 4).T)
    bits, room = 8 * min(width, 4), 2 * len(chunk) + _RICE_SLACK
    packed: Packed = imagecodecs.aec_encode(words.tobytes(), bitspersample=bits, out=room, **_RICE)
    return packed


def _unrice(data: Packed, width: int, out: Bytes) -> int:
    # The last block is padded, so more comes back than went in.
    padded = imagecodecs.aec_decode(data, bitspersample=8 * min(width, 4), out=len(out) + _RICE_SLACK, **_RICE)
    words = np.frombuffer(padded, np.uint8)[: len(out)]
    if width <= 4 or len(words) < len(out):
        return _copied(words, out)
    out.view(np.uint32).reshape(-1, width // 4)[:] = words.view(np.uint32).reshape(width // 4, -1).T
    return len(out)


def _fpc(chunk: Bytes, width: int) -> Packed:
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
    return Codec(
        lambda chunk, width: imagecodecs.blosc2_encode(
            chunk, level, typesize=width, numthreads=1, **_blosc_keywords(compressor)
        ),
        lambda data, _, out: len(imagecodecs.blosc2_decode(data, numthreads=1, out=out)),
    )


BY_NAME = {
    "rle": Codec(
        lambda chunk, _: imagecodecs.packbits_encode(chunk),
        lambda data, _, out: len(imagecodecs.packbits_decode(data, out=out)),
    ),
    "huffman": Codec(
        _huffman, lambda data, _, out: _copied(zlib.decompressobj(-15).decompress(data, len(out) + 1), out)
    ),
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
        lambda chunk, _: imagecodecs.zstd_encode(chunk, _FASTEST),
        lambda data, _, out: len(imagecodecs.zstd_decode(data, out=out)),
    ),
    "shuffle-lz4": _shuffled("lz4", 9),
    "shuffle-zstd": _shuffled("zstd", _FASTEST),
}
CODECS = tuple(BY_NAME)
RAW = "raw"
