"""How each codec looks in the figures of `bench` and `simulate`."""

from hpcsift.compress.coding.codecs import CODECS
from hpcsift.report import style

# There are more codecs than colours in the palette. The last, which are chosen most, get its first.
_COLOURS = dict(zip(CODECS[::-1], (*style.PALETTE, style.INK, style.GREY), strict=False))
_RAW = "#EEF1F4"


def colour_of(codec: str) -> str:
    return _COLOURS.get(codec, _RAW)


def marker_of(codec: str) -> str:
    return "x+*v^<>so"[CODECS.index(codec) % 9] if codec in CODECS else "."
