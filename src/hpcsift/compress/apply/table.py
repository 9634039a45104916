"""The table of `compress simulate` as lines of numbers, which native/compress/startup/table.c reads."""

import itertools
import math
from collections.abc import Iterable

from hpcsift.compress.criteria.heuristics import Entry, Heuristics
from hpcsift.compress.criteria.message_grid import TYPES

_HEADER = "hpcsift-compress-table 1"
# The layer's codecs, in the order of its `enum codec`.
LAYER_CODECS = ("raw", "lz4", "zstd", "shuffle-lz4", "shuffle-zstd")


def flattened(heuristics: Heuristics) -> str:
    """After the header stand the idle link's speed, the speeds by rising load, the sizes and the shares of zeros.

    Then each load, type and size has a line, with the number of a codec for each share.
    """
    levels = sorted(heuristics.loads, key=lambda level: level.load)
    sizes = sorted({entry.bytes for entry in heuristics.entries})
    shares = sorted({entry.redundancy for entry in heuristics.entries})
    entries = {(entry.load, entry.type, entry.bytes, entry.redundancy): entry for entry in heuristics.entries}
    speeds = [level.bit_per_s for level in levels]
    lines = [_HEADER, _line([heuristics.bit_per_s]), _line(speeds), _line(sizes), _line(shares)]
    for level, kind, size in itertools.product(levels, TYPES, sizes):
        codecs = [_layer_codec(entries[level.load, kind, size, share]) for share in shares]
        lines.append(_line(map(LAYER_CODECS.index, codecs)))
    return "\n".join(lines) + "\n"


def _line(numbers: Iterable[float]) -> str:
    return " ".join(map(str, numbers))


def _layer_codec(entry: Entry) -> str:
    """In place of a codec that the layer lacks, the fastest that it has. Without any times, that is `raw`."""
    if entry.codec in LAYER_CODECS:
        return entry.codec
    return min(LAYER_CODECS, key=lambda codec: entry.times_s.get(codec, math.inf))
