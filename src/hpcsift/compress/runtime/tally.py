"""What a rank has sent."""

from collections import Counter
from typing import TypedDict

from hpcsift.compress.coding.codecs import RAW

ZEROS = "zeros"


class Stats(TypedDict):
    messages: int
    bytes: int
    sent_bytes: int
    ratio: float
    codecs: dict[str, int]
    link_bit_per_s: dict[int, float]
    pending_bytes: int


class Tally:
    """Every message adds to the first two, so the raw ones cost two additions."""

    __slots__ = ("bytes", "codecs", "messages", "saved_bytes")

    def __init__(self) -> None:
        self.messages = self.bytes = self.saved_bytes = 0
        self.codecs: Counter[str] = Counter()

    def note(self, codec: str, saved_bytes: int) -> None:
        self.saved_bytes += saved_bytes
        if codec != RAW:
            self.codecs[codec] += 1

    def stats(self, link_bit_per_s: dict[int, float], pending_bytes: int) -> Stats:
        sent = self.bytes - self.saved_bytes
        return Stats(
            messages=self.messages,
            bytes=self.bytes,
            sent_bytes=sent,
            ratio=self.bytes / sent if sent else 1.0,
            codecs=dict((self.codecs + Counter({RAW: self.messages - self.codecs.total()})).most_common()),
            link_bit_per_s=link_bit_per_s,
            pending_bytes=pending_bytes,
        )
