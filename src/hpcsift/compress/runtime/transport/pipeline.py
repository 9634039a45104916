"""Coding a message piece by piece, each while the one before is on the link."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from mpi4py import MPI

from hpcsift.compress.coding.chunks import CHUNK_BYTES
from hpcsift.compress.coding.codecs import RAW
from hpcsift.compress.runtime.choosing.links import Link, Timing
from hpcsift.compress.runtime.choosing.policies import Chooser
from hpcsift.compress.runtime.transport import polling as progress
from hpcsift.compress.runtime.transport import wire
from hpcsift.compress.runtime.transport.duplicate import Channel
from hpcsift.compress.runtime.transport.flight import Flight
from hpcsift.core.arrays import Bytes

# The codec is chosen anew after so much, so that one long message is enough to learn from.
_PART_BYTES = 16 * CHUNK_BYTES
# Sent uncoded to time a link: several times the burst that a shaper or a switch lets through at once.
_PROBE_BYTES = 4 * CHUNK_BYTES


class Message(NamedTuple):
    data: Bytes
    dtype: np.dtype[Any]
    width: int
    chooser: Chooser

    def choose(self, link: Link) -> str:
        if link.fast or link.bit_per_s is None:
            return RAW
        with progress.lock:
            return self.chooser.choose(self.data, self.dtype, link.bit_per_s)

    def pack(self, piece: Bytes, codec: str) -> tuple[bytes, float]:
        return wire.pack(piece, self.width, codec, progress.advance_all)

    def learn(self, codec: str, raw_bytes: int, sent_bytes: int, encode_s: float) -> None:
        with progress.lock:
            self.chooser.learn(codec, raw_bytes, sent_bytes, encode_s)


class Pipeline:
    def __init__(self, message: Message, link: Link, most_pieces: int, may_wait: bool) -> None:
        self._message, self._link, self._most_pieces, self._may_wait = message, link, most_pieces, may_wait
        self._pieces = wire.pieces(message.data, most_pieces)
        self.last_codec = RAW
        self.saved_bytes = -wire.ENVELOPE_BYTES

    def run(self, channel: Channel, comm: MPI.Comm, dest: int, tag: int, codec: str, timed: bool) -> Flight:
        """`codec` is the first part's, and that part is what is timed. If it is raw, it is a probe."""
        size, probing = len(self._message.data), codec == RAW
        part = self._take(_PROBE_BYTES if probing else _PART_BYTES)
        # The receiver's wait starts with the envelope, and is not to include the first piece's coding.
        opening = self._message.pack(part[0], codec)
        with progress.lock:
            own_tag = next(channel.tags)
        envelope = wire.Envelope(
            size, own_tag, self._most_pieces, len(part) if timed else 0, self._message.width, 0, channel.nonce
        )
        flight = Flight(channel, comm, envelope, len(part) + len(self._pieces), dest, tag)
        sent_bytes, encode_s = self._send(flight, part, codec, opening)
        if timed:
            self._link.start_timing()
            ratio = sum(map(len, part)) / sent_bytes
            flight.timing = self._link, Timing(sent_bytes, 0.0, None if probing else encode_s, ratio)
        while part := self._take(_PART_BYTES):
            if probing and not self._probe_has_left(flight, sum(map(len, part))):
                self._send(flight, part, RAW)
            else:
                self._wait(flight, lambda: flight.pieces_here < 2 or flight.held_bytes < _PART_BYTES)
                self._send(flight, part, self._message.choose(self._link))
        flight.close()
        return flight

    def _take(self, size: int) -> list[Bytes]:
        count = -(-size // len(self._pieces[0])) if self._pieces else 0
        part, self._pieces = self._pieces[:count], self._pieces[count:]
        return part

    def _probe_has_left(self, flight: Flight, next_bytes: int) -> bool:
        """While this rank codes, a probe might stand still, and the link would seem slow."""
        self._wait(flight, lambda: flight.timed_pieces_here <= 0)
        if self._link.bit_per_s is None and next_bytes > _PROBE_BYTES:
            self._wait(flight, lambda: not flight.timing)  # the rest is worth a round trip
        return flight.timed_pieces_here <= 0

    def _wait(self, flight: Flight, done: Callable[[], bool]) -> None:
        if self._may_wait and not done():
            progress.wait_until(lambda: flight.poll() or done() or flight.out_of_patience())

    def _send(
        self, flight: Flight, part: list[Bytes], codec: str, opening: tuple[bytes, float] | None = None
    ) -> tuple[int, float]:
        """The bytes sent, and the processor's seconds that coding them took."""
        raw_bytes, sent_bytes, encode_s = sum(map(len, part)), 0, 0.0
        for piece in part:
            (packed, seconds), opening = opening or self._message.pack(piece, codec), None
            flight.post(packed)
            sent_bytes += len(packed)
            encode_s += seconds
            if progress.receives:
                progress.advance(progress.receives)
        self.saved_bytes += raw_bytes - sent_bytes
        if codec != RAW:
            self.last_codec = codec
            self._message.learn(codec, raw_bytes, sent_bytes, encode_s)
        return sent_bytes, encode_s
