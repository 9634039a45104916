"""Coding a message piece by piece, each while the one before is on the link.

A part is a run of pieces with one codec. A probe is a first part that goes uncoded, to time the link.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from mpi4py import MPI

from hpcsift.compress.coding.chunks import CHUNK_BYTES
from hpcsift.compress.coding.codecs import RAW
from hpcsift.compress.runtime.choosing.links import Link, Timing
from hpcsift.compress.runtime.choosing.policies import Chooser
from hpcsift.compress.runtime.transport import polling, wire
from hpcsift.compress.runtime.transport.duplicate import Channel
from hpcsift.compress.runtime.transport.flight import Flight
from hpcsift.core.arrays import Bytes

# The codec is chosen anew after so much, so that one long message is enough to learn from.
_PART_BYTES = 16 * CHUNK_BYTES
# A probe is several times the burst that a shaper or a switch lets through at once.
_PROBE_BYTES = 4 * CHUNK_BYTES


class Message(NamedTuple):
    """The bytes to send, with the chooser of their stream."""

    data: Bytes
    dtype: np.dtype[Any]
    # The bytes of one value, by which a codec shuffles.
    width: int
    chooser: Chooser

    def choose(self, link: Link) -> str:
        if link.fast or link.bit_per_s is None:
            return RAW
        with polling.lock:
            return self.chooser.choose(self.data, self.dtype, link.bit_per_s)

    def pack(self, piece: Bytes, codec: str) -> tuple[bytes, float]:
        return wire.pack(piece, self.width, codec, meanwhile=polling.advance_all)

    def learn(self, codec: str, raw_bytes: int, sent_bytes: int, encode_s: float) -> None:
        with polling.lock:
            self.chooser.learn(codec, raw_bytes, sent_bytes, encode_s)


class Pipeline:
    def __init__(self, message: Message, link: Link, most_pieces: int, may_wait: bool) -> None:
        self._message = message
        self._link = link
        self._most_pieces = most_pieces
        self._may_wait = may_wait
        self._unsent = wire.pieces(message.data, most_pieces)
        self.last_codec = RAW
        self.saved_bytes = -wire.ENVELOPE_BYTES

    def run(self, channel: Channel, comm: MPI.Comm, dest: int, tag: int, codec: str, timed: bool) -> Flight:
        """Post the whole message. `codec` is that of the first part, which is also the part that is timed."""
        message = self._message
        probing = codec == RAW
        piece_count = len(self._unsent)
        part = self._take(_PROBE_BYTES if probing else _PART_BYTES)
        # The receiver's wait starts with the envelope, and is not to include the first piece's coding.
        first_piece = message.pack(part[0], codec)
        with polling.lock:
            piece_tag = next(channel.tags)
        timed_pieces = len(part) if timed else 0
        envelope = wire.Envelope(
            len(message.data), piece_tag, self._most_pieces, timed_pieces, message.width, 0, channel.nonce
        )
        flight = Flight(channel, comm, envelope, piece_count, dest, tag)

        raw_bytes, sent_bytes, encode_s = self._send(flight, part, codec, first_piece)
        if timed:
            self._link.start_timing()
            timing = Timing(sent_bytes, 0.0, encode_s=None if probing else encode_s, ratio=raw_bytes / sent_bytes)
            flight.timing = self._link, timing

        while self._unsent:
            part = self._take(_PART_BYTES)
            # While this rank codes, a probe might stand still, and the link would seem slow.
            if probing and not self._probe_has_left(flight, part):
                self._send(flight, part, RAW)
                continue
            # Coding further ahead of the link would only pile up copies.
            self._wait(flight, lambda: flight.pieces_here < 2 or flight.held_bytes < _PART_BYTES)
            self._send(flight, part, message.choose(self._link))
        flight.close()
        return flight

    def _take(self, size: int) -> list[Bytes]:
        """The next pieces, as few as cover so many bytes."""
        count = math.ceil(size / len(self._unsent[0]))
        part = self._unsent[:count]
        del self._unsent[:count]
        return part

    def _probe_has_left(self, flight: Flight, next_part: list[Bytes]) -> bool:
        self._wait(flight, lambda: flight.timed_pieces_here <= 0)
        # Without a speed the rest would go raw, so a long rest is worth the round trip for the report.
        if self._link.bit_per_s is None and sum(map(len, next_part)) > _PROBE_BYTES:
            self._wait(flight, lambda: not flight.timing)
        return flight.timed_pieces_here <= 0

    def _wait(self, flight: Flight, done: Callable[[], bool]) -> None:
        if self._may_wait and not done():
            polling.wait_until(lambda: flight.poll() or done() or flight.out_of_patience())

    def _send(
        self, flight: Flight, part: list[Bytes], codec: str, first_piece: tuple[bytes, float] | None = None
    ) -> tuple[int, int, float]:
        """Code and post a part, whose first piece may be coded already.

        It gives the bytes before and after coding, and the processor's seconds that coding took.
        """
        raw_bytes = sum(map(len, part))
        sent_bytes = 0
        encode_s = 0.0
        for piece in part:
            packed, seconds = first_piece or self._message.pack(piece, codec)
            first_piece = None
            flight.post(packed)
            sent_bytes += len(packed)
            encode_s += seconds
            if polling.receives:
                polling.advance(polling.receives)
        self.saved_bytes += raw_bytes - sent_bytes
        if codec != RAW:
            self.last_codec = codec
            self._message.learn(codec, raw_bytes, sent_bytes, encode_s)
        return raw_bytes, sent_bytes, encode_s
