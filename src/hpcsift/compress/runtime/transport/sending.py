"""Choosing how a message travels: raw, coded inside its envelope, or in pieces."""

import math
from typing import Any

import numpy as np
from mpi4py import MPI

from hpcsift.compress.coding.chunks import CHUNK_BYTES, width_of
from hpcsift.compress.coding.codecs import RAW
from hpcsift.compress.criteria.thresholds import SMALLEST_BYTES
from hpcsift.compress.runtime import buffers
from hpcsift.compress.runtime.choosing.links import Link
from hpcsift.compress.runtime.choosing.policies import Options
from hpcsift.compress.runtime.request import Request
from hpcsift.compress.runtime.tally import ZEROS, Stats, Tally
from hpcsift.compress.runtime.transport import polling as progress
from hpcsift.compress.runtime.transport import wire
from hpcsift.compress.runtime.transport.duplicate import Channel
from hpcsift.compress.runtime.transport.flight import Flight, room_for_pieces
from hpcsift.compress.runtime.transport.parcel import Outgoing, Parcel
from hpcsift.compress.runtime.transport.pipeline import Message, Pipeline

# While the process holds more than this in private copies, or more unfinished flights, messages go raw.
MOST_PENDING_BYTES, MOST_FLIGHTS = 64 * 2**20, 1024
# From 512 KiB on, latency and bursts no longer show in a link's speed.
_LARGEST_CLASS = 20


class Sender:
    def __init__(self, channel: Channel, options: Options) -> None:
        self.tally = Tally()
        self.policy = options.new_policy()
        self._channel = channel
        self._stated = options.bit_per_s if self.policy.needs_speed else math.inf
        self._links: dict[tuple[int, int], Link] = {}

    def passes_raw(self, size: int | None, dest: int) -> bool:
        """The short way, which counts the message if it says yes.

        A long message empties the caches, so each line that runs beside it costs several times its usual.
        """
        if size is None or dest < 0:
            return False
        if size >= SMALLEST_BYTES:
            link = self._links.get((dest, min(size.bit_length(), _LARGEST_CLASS)))
            if not link or not link.fast or link.until_timed <= 1 or progress.flights:
                return False
            link.is_due(size)
        self.tally.messages += 1
        self.tally.bytes += size
        return True

    def send(self, comm: MPI.Comm, spec: Any, dest: int, tag: int) -> None:
        message = self._dispatch(comm, spec, dest, tag, tag, True)
        if type(message) is Flight:
            message.wait()
        elif progress.receives:
            with progress.attention:  # they are under way too while this waits
                MPI.Comm.Send(comm, message, dest, tag)
        else:
            MPI.Comm.Send(comm, message, dest, tag)

    def start(self, comm: MPI.Comm, spec: Any, dest: int, tag: int, stream: int | str, may_wait: bool) -> Request:
        message = self._dispatch(comm, spec, dest, tag, stream, may_wait)
        if type(message) is bytes and message is not spec:
            return Request(Parcel(comm, message, dest, tag))
        return Request(message if type(message) is Flight else MPI.Comm.Isend(comm, message, dest, tag))

    def may_compress(self) -> bool:
        """Whether there is a link on which a codec would be tried."""
        progress.advance(progress.flights)
        # One that is not even being timed has carried nothing but derived types.
        slow = (not link.fast and (link.bit_per_s or link.until_timed > 0) for link in list(self._links.values()))
        return not self.policy.needs_speed or any(slow)

    def expire_links(self) -> None:
        for link in list(self._links.values()):
            link.expire()

    def stats(self) -> Stats:
        progress.advance(progress.flights)
        # In this order a peer's longest messages come last, and they tell the most.
        speeds = {peer: link.bit_per_s for (peer, _), link in sorted(self._links.items()) if link.bit_per_s}
        return self.tally.stats(speeds if self.policy.needs_speed else {}, Outgoing.pending_bytes)

    def _dispatch(self, comm: MPI.Comm, spec: Any, dest: int, tag: int, stream: int | str, may_wait: bool) -> Any:
        """A flight that is under way, or else what is to be sent under the user's tag."""
        raw = spec.spec if type(spec) is buffers.Block else spec
        if not 0 <= dest < self._channel.size:
            return raw
        try:
            size = spec.nbytes if type(spec) is np.ndarray else buffers.size_of(spec) or buffers.block(spec).size
        except buffers.UNREADABLE:
            return raw
        self.tally.messages += 1
        self.tally.bytes += size
        if size < SMALLEST_BYTES or (dest == self._channel.rank and self.policy.needs_speed):
            return raw
        if progress.flights:
            progress.advance(progress.flights)
        link = self._link(dest, size)
        timed = link.is_due(size)
        if not timed and (link.fast or link.bit_per_s is None):
            return raw
        if Outgoing.pending_bytes > MOST_PENDING_BYTES or len(progress.flights) >= MOST_FLIGHTS:
            return raw
        room = room_for_pieces(self._channel, dest)
        if size > max(room, 1) * wire.LONGEST_PIECE or (message := self._message(spec, dest, stream)) is None:
            return raw
        if timed and room:
            codec = RAW if link.time_uncoded else message.choose(link)
        elif _is_zero(message):
            return self._enclosed(message, ZEROS, b"")
        elif (codec := message.choose(link)) == RAW:
            return raw
        elif size <= CHUNK_BYTES or room < 2:
            packed, encode_s = message.pack(message.data, codec)
            message.learn(codec, size, len(packed), encode_s)
            return self._enclosed(message, codec, packed) if 2 * wire.ENVELOPE_BYTES + len(packed) < size else raw
        pipeline = Pipeline(message, link, room, may_wait)
        flight = pipeline.run(self._channel, comm, dest, tag, codec, timed)
        self.tally.note(pipeline.last_codec, pipeline.saved_bytes)
        return flight

    def _link(self, dest: int, size: int) -> Link:
        key = dest, min(size.bit_length(), _LARGEST_CLASS)
        if (link := self._links.get(key)) is None:
            longest = next(filter(None, (self._links.get((dest, bits)) for bits in range(_LARGEST_CLASS, 0, -1))), None)
            link = self._links[key] = Link(self.policy.ceiling(size), self._stated)
            link.start_from(longest)
        return link

    def _message(self, spec: Any, dest: int, stream: int | str) -> Message | None:
        try:
            block = buffers.block(spec)
        except buffers.UNREADABLE:
            return None
        if (data := block.data) is None or block.dtype is None:
            return None
        with progress.lock:
            chooser = self.policy.chooser(dest, stream, block.dtype, len(data))
        return Message(data, block.dtype, math.gcd(width_of(block.dtype), len(data)), chooser)

    def _enclosed(self, message: Message, codec: str, packed: bytes) -> bytes:
        envelope = wire.enclose(packed, len(message.data), message.width, self._channel.nonce)
        self.tally.note(codec, len(message.data) - len(envelope))
        return envelope


def _is_zero(message: Message) -> bool:
    data = message.data
    return not (data[0] or data[-1] or data[:: SMALLEST_BYTES - 1].any() or data.max())
