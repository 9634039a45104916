"""What a rank has sent."""

from collections import Counter
from typing import TypedDict

from hpcsift.compress.coding.codecs import RAW

# It stands in place of a codec for a message of nothing but zeros, of which only the envelope travels.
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
    """Every message adds to `messages` and `bytes`. Only a coded one is also noted, so raw ones cost two additions."""

    __slots__ = ("bytes", "codecs", "messages", "saved_bytes")

    def __init__(self) -> None:
        self.messages = 0
        self.bytes = 0
        self.saved_bytes = 0
        self.codecs: Counter[str] = Counter()

    def note(self, codec: str, saved_bytes: int) -> None:
        self.saved_bytes += saved_bytes
        if codec != RAW:
            self.codecs[codec] += 1

    def stats(self, link_bit_per_s: dict[int, float], pending_bytes: int) -> Stats:
        sent_bytes = self.bytes - self.saved_bytes
        raw_messages = self.messages - self.codecs.total()
        messages_by_codec = self.codecs + Counter({RAW: raw_messages})
        return Stats(
            messages=self.messages,
            bytes=self.bytes,
            sent_bytes=sent_bytes,
            ratio=self.bytes / sent_bytes if sent_bytes else 1.0,
            codecs=dict(messages_by_codec.most_common()),
            link_bit_per_s=link_bit_per_s,
            pending_bytes=pending_bytes,
        )
