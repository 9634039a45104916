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
from hpcsift.compress.runtime.transport import wire
from hpcsift.compress.runtime.transport.duplicate import Channel
from hpcsift.compress.runtime.transport.flight import Flight, room_for_pieces
from hpcsift.compress.runtime.transport.parcel import Outgoing, Parcel
from hpcsift.compress.runtime.transport.pipeline import Message, Pipeline
from hpcsift.compress.runtime.transport.polling import advance, attention, flights, lock, receives
from hpcsift.core.arrays import Bytes

# Beyond this much in private copies messages go raw, so that a sender far ahead of its receiver does not fill memory.
MOST_PENDING_BYTES = 64 * 2**20
# The same holds beyond this many unfinished sends, each of which keeps several of MPI's requests.
MOST_FLIGHTS = 1024
# A size class is the bit length of a message's bytes. From 512 KiB on, latency and bursts no longer show in a link's
# speed, so all larger messages are one class.
_LARGEST_CLASS = 20
# The first look for a byte that is not zero has this stride. It is odd, so it does not stay in one byte of a value.
_ZERO_SAMPLING_STRIDE = SMALLEST_BYTES - 1


class Sender:
    """The sending side of one `Comm`. A stream is a tag, or the name of a collective."""

    def __init__(self, channel: Channel, options: Options) -> None:
        self.tally = Tally()
        self.policy = options.new_policy()
        self._channel = channel
        # A policy that needs no speed is given one, so that no link is timed.
        self._stated_bit_per_s = options.bit_per_s if self.policy.needs_speed else math.inf
        # By peer and size class.
        self._links: dict[tuple[int, int], Link] = {}

    def passes_raw(self, size: int | None, dest: int) -> bool:
        """The quick answer to whether a message goes to MPI as it is. If so, it is counted.

        A long message empties the caches, so each line that runs beside it costs several times its usual.
        """
        if size is None or dest < 0:
            return False
        if size >= SMALLEST_BYTES:
            link = self._links.get((dest, min(size.bit_length(), _LARGEST_CLASS)))
            if not link or not link.fast or link.until_timed <= 1 or flights:
                return False
            link.is_due(size)
        tally = self.tally
        tally.messages += 1
        tally.bytes += size
        return True

    def send(self, comm: MPI.Comm, spec: Any, dest: int, tag: int) -> None:
        outgoing = self._prepare(comm, spec, dest, tag, stream=tag, may_wait=True)
        if type(outgoing) is Flight:
            outgoing.wait()
        elif receives:
            with attention:  # this rank's receives are under way too while it waits here
                MPI.Comm.Send(comm, outgoing, dest, tag)
        else:
            MPI.Comm.Send(comm, outgoing, dest, tag)

    def start(self, comm: MPI.Comm, spec: Any, dest: int, tag: int, stream: int | str, may_wait: bool) -> Request:
        outgoing = self._prepare(comm, spec, dest, tag, stream, may_wait)
        if type(outgoing) is bytes and outgoing is not spec:
            return Request(Parcel(comm, outgoing, dest, tag))
        if type(outgoing) is Flight:
            return Request(outgoing)
        return Request(MPI.Comm.Isend(comm, outgoing, dest, tag))

    def may_compress(self) -> bool:
        """Whether there is a link on which a codec would be tried."""
        advance(flights)
        if not self.policy.needs_speed:
            return True
        for link in list(self._links.values()):
            # A link that has no speed and is not even being timed has carried nothing but derived types.
            is_in_use = link.bit_per_s or link.until_timed > 0
            if is_in_use and not link.fast:
                return True
        return False

    def expire_links(self) -> None:
        for link in list(self._links.values()):
            link.expire()

    def stats(self) -> Stats:
        advance(flights)
        speeds = {}
        if self.policy.needs_speed:
            # In this order a peer's longest messages come last, and they tell the most.
            for (peer, _), link in sorted(self._links.items()):
                if link.bit_per_s:
                    speeds[peer] = link.bit_per_s
        return self.tally.stats(speeds, Outgoing.pending_bytes)

    def _prepare(self, comm: MPI.Comm, spec: Any, dest: int, tag: int, stream: int | str, may_wait: bool) -> Any:
        """A flight that is under way, or else what is to be sent under the user's tag: an envelope, or the buffer."""
        raw = spec.spec if type(spec) is buffers.Block else spec

        # What is wrong with a rank or a buffer is left for MPI to say.
        if not 0 <= dest < self._channel.size:
            return raw
        try:
            size = spec.nbytes if type(spec) is np.ndarray else buffers.size_of(spec) or buffers.block(spec).size
        except buffers.UNREADABLE:
            return raw
        tally = self.tally
        tally.messages += 1
        tally.bytes += size
        if size < SMALLEST_BYTES or (dest == self._channel.rank and self.policy.needs_speed):
            return raw

        # Is the link slow, or due to be timed? The reports that have come may change the answer.
        if flights:
            advance(flights)
        link = self._link(dest, size)
        timed = link.is_due(size)
        if not timed and (link.fast or link.bit_per_s is None):
            return raw

        # Is there room for a copy, and can we read the bytes?
        if Outgoing.pending_bytes > MOST_PENDING_BYTES or len(flights) >= MOST_FLIGHTS:
            return raw
        most_pieces = room_for_pieces(self._channel, dest)
        if size > max(most_pieces, 1) * wire.LONGEST_PIECE_BYTES:
            return raw
        message = self._message(spec, dest, stream)
        if message is None:
            return raw

        # Only a message in pieces can be timed.
        if timed and most_pieces:
            codec = RAW if link.time_uncoded else message.choose(link)
        elif _is_all_zeros(message.data):
            return self._enclosed(message, ZEROS, b"")
        else:
            codec = message.choose(link)
            if codec == RAW:
                return raw
            if size <= CHUNK_BYTES or most_pieces < 2:
                packed, encode_s = message.pack(message.data, codec)
                message.learn(codec, size, len(packed), encode_s)
                # The envelope and its padding must not eat up the gain.
                if len(packed) + 2 * wire.ENVELOPE_BYTES >= size:
                    return raw
                return self._enclosed(message, codec, packed)
        pipeline = Pipeline(message, link, most_pieces, may_wait)
        flight = pipeline.run(self._channel, comm, dest, tag, codec, timed)
        tally.note(pipeline.last_codec, pipeline.saved_bytes)
        return flight

    def _link(self, dest: int, size: int) -> Link:
        key = dest, min(size.bit_length(), _LARGEST_CLASS)
        link = self._links.get(key)
        if link is None:
            link = Link(self.policy.ceiling(size), self._stated_bit_per_s)
            link.start_from(self._link_of_largest_class(dest))
            self._links[key] = link
        return link

    def _link_of_largest_class(self, dest: int) -> Link | None:
        for size_class in range(_LARGEST_CLASS, 0, -1):
            if (dest, size_class) in self._links:
                return self._links[dest, size_class]
        return None

    def _message(self, spec: Any, dest: int, stream: int | str) -> Message | None:
        """It is None for a buffer whose bytes only MPI can read."""
        try:
            block = buffers.block(spec)
        except buffers.UNREADABLE:
            return None
        data = block.data
        dtype = block.dtype
        if data is None or dtype is None:
            return None
        with lock:
            chooser = self.policy.chooser(dest, stream, dtype, len(data))
        width = math.gcd(width_of(dtype), len(data))
        return Message(data, dtype, width, chooser)

    def _enclosed(self, message: Message, codec: str, packed: bytes) -> bytes:
        size = len(message.data)
        envelope = wire.enclose(packed, size, message.width, self._channel.nonce)
        self.tally.note(codec, saved_bytes=size - len(envelope))
        return envelope


def _is_all_zeros(data: Bytes) -> bool:
    """The cheap looks come first, and most messages fail one of them."""
    if data[0] or data[-1] or data[::_ZERO_SAMPLING_STRIDE].any():
        return False
    return not data.max()
