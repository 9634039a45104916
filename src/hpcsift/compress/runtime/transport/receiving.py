"""Receiving into the user's buffer, and decoding there if what came is an envelope."""

import time
from collections import deque
from typing import Any

import numpy as np
from mpi4py import MPI

from hpcsift.compress.criteria.thresholds import SMALLEST_BYTES
from hpcsift.compress.runtime import buffers, copying
from hpcsift.compress.runtime.request import Request
from hpcsift.compress.runtime.transport import wire
from hpcsift.compress.runtime.transport.duplicate import Channel
from hpcsift.compress.runtime.transport.parcel import Parcel
from hpcsift.compress.runtime.transport.polling import advance_all, attention, flights, lock, receives, wait_until
from hpcsift.core.arrays import Bytes
from hpcsift.core.errors import Error, UsageError


def receive(channel: Channel, comm: MPI.Comm, spec: Any, source: int, tag: int, status: MPI.Status | None) -> None:
    """Receive and decode. With a plain array and nothing else under way, it simply blocks in MPI."""
    if source == MPI.PROC_NULL:
        MPI.Comm.Recv(comm, spec, source, tag, status)
        return
    array = buffers.plain_array(spec)
    if array is None or receives or flights:
        if channel.inbox.messages and (message := channel.inbox.take(source, tag)):
            message.Recv(spec, status)
            return
        operation = Receive(channel, comm, spec, source, tag)
        operation.wait()
        operation.conclude(status)
        return

    if status is None:
        status = MPI.Status()
    nonce = _nonce_in(array)  # the view is made before the message comes, when nobody waits for this rank yet
    started = time.perf_counter()
    try:
        MPI.Comm.Recv(comm, spec, source, tag, status)
    except MPI.Exception as error:
        _after_failure(channel, error, buffers.capacity(spec))
        raise
    if nonce == channel.nonce and status.count >= wire.ENVELOPE_BYTES:
        arrival = Arrival(channel, buffers.capacity(spec), status, waited_s=time.perf_counter() - started)
        with attention:
            arrival.advance(blocking=True)


def start(channel: Channel, comm: MPI.Comm, spec: Any, source: int, tag: int) -> Request:
    """Post a receive. A buffer that is too short for an envelope gets MPI's own."""
    size = spec.nbytes if type(spec) is np.ndarray else buffers.size_of(spec)
    if source == MPI.PROC_NULL or (size is not None and size < wire.ENVELOPE_BYTES):
        return Request(MPI.Comm.Irecv(comm, spec, source, tag), channel)
    operation = Receive(channel, comm, spec, source, tag)
    # Only these can have work to do before the user waits, so only these are moved along by other calls.
    if len(operation.data) >= SMALLEST_BYTES or operation.is_staged:
        with lock:
            receives[operation] = None
    return Request(operation)


def _nonce_in(array: Any) -> memoryview:
    """A view of the place where an envelope would leave its nonce."""
    memory: Any = MPI.buffer(array)
    return memoryview(memory)[wire.NONCE]


def _after_failure(channel: Channel, error: MPI.Exception, data: Bytes) -> None:
    """Clean up after an envelope that did not fit."""
    if error.error_class != MPI.ERR_TRUNCATE:
        return
    if len(data) < wire.ENVELOPE_BYTES:
        channel.may_hold_strays = True
    elif _nonce_in(data) == channel.nonce:
        data[wire.NONCE] = 0  # if the program sent these bytes on, they would pass for an envelope


class Arrival:
    """The message that an envelope announces. No piece is longer than its place in the buffer, so it lands there."""

    def __init__(self, channel: Channel, data: Bytes, status: MPI.Status, waited_s: float) -> None:
        """`data` starts with the envelope, for which this rank has waited so long. `status` gets the true size."""
        envelope = wire.Envelope.read(data)
        self._envelope = envelope
        self._private = channel.private
        self._source = status.source
        self._fits = envelope.size <= len(data)
        # The receives of the pieces that have not come yet, each with its place.
        self._pieces: deque[tuple[MPI.Request, Bytes]] = deque()
        self._timed_pieces_left = envelope.timed_pieces
        self._opened_at = attention.now()
        self._waited_before_s = waited_s
        data[wire.NONCE] = 0

        if envelope.tag != wire.ENCLOSED:
            # A message that is too long is received all the same, so that its sender can finish.
            self._claim(data[: envelope.size] if self._fits else np.empty(envelope.size, np.uint8))
        elif self._fits:
            piece = data[wire.ENVELOPE_BYTES : status.count - envelope.padding]
            wire.unpack(piece, envelope.width, data[: envelope.size])
        status.Set_elements(MPI.BYTE, min(envelope.size, len(data)))

    def advance(self, blocking: bool) -> bool:
        """Decode the pieces that have come, or wait for all, and say whether the message is complete."""
        status = MPI.Status()
        pieces = self._pieces
        while pieces:
            request, place = pieces[0]
            if blocking:
                request.Wait(status)
            elif not request.Test(status):
                return False
            pieces.popleft()
            self._timed_pieces_left -= 1
            if not self._timed_pieces_left:
                waited_s = attention.now() - self._opened_at
                self._answer(wire.REPORT.pack(waited_s, self._waited_before_s + waited_s))
            wire.unpack(place[: status.count], self._envelope.width, place)
        if not self._fits:
            raise MPI.Exception(MPI.ERR_TRUNCATE)
        return True

    def _claim(self, out: Bytes) -> None:
        """Post a receive for each piece, and tell the sender so."""
        tag = self._envelope.tag
        for place in wire.pieces(out, self._envelope.most_pieces):
            request = self._private.Irecv([place, MPI.BYTE], self._source, tag)
            self._pieces.append((request, place))
        self._answer(b"")

    def _answer(self, content: bytes) -> None:
        Parcel(self._private, content, self._source, self._envelope.tag + 1)


class Receive:
    """A posted receive. Its failure is kept until the user asks for it, as another call may be what finds it."""

    def __init__(self, channel: Channel, comm: MPI.Comm, spec: Any, source: int, tag: int) -> None:
        self._channel = channel
        # The user's buffer, where the message is staged in one of our own.
        self._target: buffers.Block | None = None
        self._arrival: Arrival | None = None
        self._error: Exception | None = None
        self._status = MPI.Status()
        self._is_over = False
        self._wall_at_posting = time.perf_counter()
        self._attention_at_posting = attention.now()
        if buffers.plain_array(spec) is not None:
            self._request = MPI.Comm.Irecv(comm, spec, source, tag)
            self.data = buffers.capacity(spec)
        else:
            self.data = self._landing_place(spec)
            self._request = MPI.Comm.Irecv(comm, [self.data, MPI.BYTE], source, tag)
        channel.hold()

    @property
    def is_staged(self) -> bool:
        return self._target is not None

    def poll(self, blocking: bool = False) -> bool:
        if self._is_over:
            return True
        try:
            if self._request:
                if blocking:
                    self._request.Wait(self._status)
                elif not self._request.Test(self._status):
                    return False
                if _nonce_in(self.data) == self._channel.nonce and self._status.count >= wire.ENVELOPE_BYTES:
                    self._arrival = Arrival(self._channel, self.data, self._status, self._waited_s())
            if self._arrival and not self._arrival.advance(blocking):
                return False
            if self._target and not self._status.cancelled:
                copying.copy([self.data, self._status.count, MPI.BYTE], self._target.spec)
        except MPI.Exception as error:
            self._error = error
            _after_failure(self._channel, error, self.data)
        except Error as error:
            self._error = error
        if self._target:
            self._target.datatype.Free()
        self._is_over = True
        self._channel.release()
        return True

    def is_complete(self) -> bool:
        if self.poll():
            receives.pop(self, None)
        return self._is_over

    def wait(self) -> None:
        with lock:
            receives.pop(self, None)
        if receives or flights:
            wait_until(self.poll)
            advance_all()
        else:
            with attention:
                self.poll(blocking=True)

    def conclude(self, status: MPI.Status | None) -> None:
        if status is not None:
            own = self._status
            status.source = own.source
            status.tag = own.tag
            status.count = own.count
            status.cancelled = own.cancelled
        if self._error:
            raise self._error

    def cancel(self) -> None:
        with lock:
            if self._request:
                self._request.Cancel()

    def free(self) -> None:
        if not self._is_over:
            raise UsageError("Free would leave a compressed message undecoded. Finish the receive with Wait or Test.")

    def _waited_s(self) -> float:
        """How long this rank has waited for the envelope.

        That is the present call's wait. In `Irecv; Send; Wait` it is longer: all waiting since the posting, less the
        time that went to other work.
        """
        elapsed_s = time.perf_counter() - self._wall_at_posting
        waiting_s = attention.now() - self._attention_at_posting
        working_s = elapsed_s - waiting_s
        return max(attention.present_wait_s(), waiting_s - working_s)

    def _landing_place(self, spec: Any) -> Bytes:
        """The bytes to receive into.

        The sender cannot know of a derived type or a device here, and may compress. Such a buffer is filled from one of
        our own.
        """
        try:
            block = buffers.block(spec)
        except buffers.UNREADABLE as error:
            copying.check_target(spec)
            raise UsageError(f"Comm cannot read this buffer ({error}). Name it as [buffer, count, type].") from error
        data = block.data
        if data is not None:
            return data
        copying.check_target(block.spec)
        self._target = block._replace(datatype=block.datatype.Dup())  # the user may free theirs before the wait
        return np.empty(block.size, np.uint8)
