"""Coding a message chunk by chunk, each while the one before is on the link."""

import time
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from mpi4py import MPI

from hpcsift.compress.chunks import CHUNK_BYTES
from hpcsift.compress.codecs import RAW
from hpcsift.compress.runtime import progress, wire
from hpcsift.compress.runtime.channel import Channel
from hpcsift.compress.runtime.flight import Flight
from hpcsift.compress.runtime.links import Link, Timing
from hpcsift.compress.runtime.policies import Chooser
from hpcsift.core.arrays import Bytes

# The codec is chosen anew for each part, so that one long message is enough to learn from.
PART_BYTES = 16 * CHUNK_BYTES
# Sent uncoded to time a link: several times the burst that a shaper or a switch lets through at once.
_PROBE_BYTES = 4 * CHUNK_BYTES
# A blocking send codes no further ahead of the link than this.
_AHEAD_BYTES = 2 * PART_BYTES


class Message(NamedTuple):
    data: Bytes
    dtype: np.dtype[Any]
    width: int
    chooser: Chooser

    def choose(self, link: Link) -> str:
        with progress.lock:
            unasked = link.fast or link.bit_per_s is None
            return RAW if unasked else self.chooser.choose(self.data, self.dtype, link.bit_per_s or 0)


class Pipeline:
    def __init__(
        self, message: Message, link: Link, may_wait: bool, *, timed: bool = False, codec: str | None = None
    ) -> None:
        """`codec` is the first part's. A timed message chooses its own, and is told to be raw if it is a probe."""
        self._message, self._link, self._may_wait, self._timed = message, link, may_wait, timed
        self._first_codec = codec or (RAW if link.time_uncoded else message.choose(link))
        self.last_codec = RAW
        self.saved_bytes = -wire.ENVELOPE_BYTES

    def run(self, channel: Channel, comm: MPI.Comm, dest: int, tag: int) -> Flight:
        data, codec = self._message.data, self._first_codec
        first = data[: _PROBE_BYTES if codec == RAW else PART_BYTES]
        timed_chunks = -(-len(first) // CHUNK_BYTES) if self._timed else 0
        # The receiver's wait starts with the envelope, and is not to include the first chunk's coding.
        opening = self._pack(first[:CHUNK_BYTES], codec)
        with progress.lock:
            chunk_tag = next(channel.tags)
        envelope = wire.Envelope(len(data), chunk_tag, timed_chunks, self._message.width, 0, channel.nonce)
        flight = Flight(channel, comm, envelope, dest, tag)
        sent_bytes, encode_s = self._send_part(flight, first, codec, opening)
        if self._timed:
            self._link.start_timing()
            flight.timing = self._link, Timing(sent_bytes, 0.0, None if codec == RAW else encode_s)
        for start in range(len(first), len(data), PART_BYTES):
            self._send_part(flight, data[start : start + PART_BYTES], self._next_codec(flight, len(data) - start))
        flight.close()
        return flight

    def _next_codec(self, flight: Flight, left_bytes: int) -> str:
        if self._first_codec == RAW and flight.timing:
            # While this rank codes, a probe may stand still, and the link would seem slow.
            self._wait(flight, lambda: flight.timed_chunks_here <= 0)
            if self._link.bit_per_s is None and left_bytes > _PROBE_BYTES:
                self._wait(flight, lambda: not flight.timing)
            if flight.timed_chunks_here > 0:
                return RAW
        self._wait(flight, lambda: flight.held_bytes < _AHEAD_BYTES)
        return self._message.choose(self._link)

    def _wait(self, flight: Flight, done: Callable[[], bool]) -> None:
        if self._may_wait and not done():
            progress.wait_until(lambda: flight.poll() or done() or flight.out_of_patience())

    def _send_part(
        self, flight: Flight, part: Bytes, codec: str, opening: tuple[bytes, float] | None = None
    ) -> tuple[int, float]:
        """The bytes sent, and the processor's seconds that coding them took."""
        sent_bytes, encode_s = 0, 0.0
        for start in range(0, len(part), CHUNK_BYTES):
            packed, seconds = opening if opening and not start else self._pack(part[start : start + CHUNK_BYTES], codec)
            flight.post(packed)
            sent_bytes += len(packed)
            encode_s += seconds
            if progress.receives:
                progress.advance(progress.receives)
        self.saved_bytes += len(part) - sent_bytes
        if codec != RAW:
            self.last_codec = codec
            with progress.lock:
                self._message.chooser.learn(codec, len(part), sent_bytes, encode_s)
        return sent_bytes, encode_s

    def _pack(self, chunk: Bytes, codec: str) -> tuple[bytes, float]:
        started = time.thread_time()
        return wire.pack(chunk, self._message.width, codec), time.thread_time() - started
