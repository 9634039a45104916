"""Receiving into the user's buffer, and decoding there if what came is an envelope."""

import time
from collections import deque
from typing import Any

import numpy as np
from mpi4py import MPI

from hpcsift.compress.criteria.thresholds import SMALLEST_BYTES
from hpcsift.compress.runtime import buffers, copying
from hpcsift.compress.runtime.request import Request
from hpcsift.compress.runtime.transport import polling as progress
from hpcsift.compress.runtime.transport import wire
from hpcsift.compress.runtime.transport.duplicate import Channel
from hpcsift.compress.runtime.transport.parcel import Parcel
from hpcsift.core.arrays import Bytes
from hpcsift.core.errors import Error, UsageError


def receive(channel: Channel, comm: MPI.Comm, spec: Any, source: int, tag: int, status: MPI.Status | None) -> None:
    if source == MPI.PROC_NULL:
        MPI.Comm.Recv(comm, spec, source, tag, status)
        return
    if (array := buffers.plain_array(spec)) is None or progress.receives or progress.flights:
        operation = Receive(channel, comm, spec, source, tag)
        operation.wait()
        operation.conclude(status)
        return
    if status is None:
        status = MPI.Status()
    nonce = _nonce_in(array)  # before the message comes, when nobody waits for this rank yet
    started = time.perf_counter()
    try:
        MPI.Comm.Recv(comm, spec, source, tag, status)
    except MPI.Exception as error:
        _after_failure(channel, error, buffers.capacity(spec))
        raise
    if nonce == channel.nonce and status.count >= wire.ENVELOPE_BYTES:
        arrival = Arrival(channel, buffers.capacity(spec), status, time.perf_counter() - started)
        with progress.attention:
            arrival.advance(blocking=True)


def start(channel: Channel, comm: MPI.Comm, spec: Any, source: int, tag: int) -> Request:
    size = spec.nbytes if type(spec) is np.ndarray else buffers.size_of(spec)
    if source == MPI.PROC_NULL or (size is not None and size < wire.ENVELOPE_BYTES):
        return Request(MPI.Comm.Irecv(comm, spec, source, tag), channel)
    operation = Receive(channel, comm, spec, source, tag)
    if len(operation.data) >= SMALLEST_BYTES or operation.is_staged:
        with progress.lock:
            progress.receives[operation] = None
    return Request(operation)


def _nonce_in(array: Any) -> memoryview:
    """The place where an envelope would leave it."""
    memory: Any = MPI.buffer(array)
    return memoryview(memory)[wire.NONCE]


def _after_failure(channel: Channel, error: MPI.Exception, data: Bytes) -> None:
    if error.error_class == MPI.ERR_TRUNCATE:
        channel.may_hold_strays |= len(data) < wire.ENVELOPE_BYTES
        if _nonce_in(data) == channel.nonce:
            data[wire.NONCE] = 0  # sent on, these bytes would pass for an envelope


class Arrival:
    """The message that an envelope announces. No piece is longer than its place in the buffer, so it lands there."""

    def __init__(self, channel: Channel, data: Bytes, status: MPI.Status, waited_s: float) -> None:
        self._envelope = envelope = wire.Envelope.read(data)
        self._private, self._source = channel.private, status.source
        self._pieces: deque[tuple[MPI.Request, Bytes]] = deque()
        self._fits = envelope.size <= len(data)
        self._timed_pieces, self._opened = envelope.timed_pieces, progress.attention.now()
        self._waited_before_s = waited_s
        data[wire.NONCE] = 0
        if envelope.tag != wire.ENCLOSED:
            # A message that is too long is received all the same, so that its sender can finish.
            self._ask(data[: envelope.size] if self._fits else np.empty(envelope.size, np.uint8))
        elif self._fits:
            piece = data[wire.ENVELOPE_BYTES : status.count - envelope.padding]
            wire.unpack(piece, envelope.width, data[: envelope.size])
        status.Set_elements(MPI.BYTE, min(envelope.size, len(data)))

    def advance(self, blocking: bool) -> bool:
        status = MPI.Status()
        while self._pieces:
            request, place = self._pieces[0]
            if not (request.Wait(status) if blocking else request.Test(status)):
                return False
            self._pieces.popleft()
            self._timed_pieces -= 1
            if not self._timed_pieces:
                waited_s = progress.attention.now() - self._opened
                self._answer(wire.REPORT.pack(waited_s, self._waited_before_s + waited_s))
            wire.unpack(place[: status.count], self._envelope.width, place)
        if not self._fits:
            raise MPI.Exception(MPI.ERR_TRUNCATE)
        return True

    def _ask(self, out: Bytes) -> None:
        for place in wire.pieces(out, self._envelope.most_pieces):
            self._pieces.append((self._private.Irecv([place, MPI.BYTE], self._source, self._envelope.tag), place))
        self._answer(b"")

    def _answer(self, content: bytes) -> None:
        Parcel(self._private, content, self._source, self._envelope.tag + 1)


class Receive:
    """One that is posted. Its failure is kept until the user asks for it, as another call may be what finds it."""

    def __init__(self, channel: Channel, comm: MPI.Comm, spec: Any, source: int, tag: int) -> None:
        self._channel = channel
        self._target: buffers.Block | None = None
        self._arrival: Arrival | None = None
        self._error: Exception | None = None
        self._status = MPI.Status()
        self._over = False
        self._posted = time.perf_counter(), progress.attention.now()
        if buffers.plain_array(spec) is not None:
            self._request = MPI.Comm.Irecv(comm, spec, source, tag)
            self.data = buffers.capacity(spec)
        else:
            self.data = self._place(spec)
            self._request = MPI.Comm.Irecv(comm, [self.data, MPI.BYTE], source, tag)
        channel.hold()

    @property
    def is_staged(self) -> bool:
        return self._target is not None

    def poll(self, blocking: bool = False) -> bool:
        if self._over:
            return True
        try:
            if self._request:
                if not (self._request.Wait(self._status) if blocking else self._request.Test(self._status)):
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
        self._over = True
        self._channel.release()
        return True

    def is_complete(self) -> bool:
        if self.poll():
            progress.receives.pop(self, None)
        return self._over

    def wait(self) -> None:
        with progress.lock:
            progress.receives.pop(self, None)
        if progress.receives or progress.flights:
            progress.wait_until(self.poll)
            progress.advance_all()
        else:
            with progress.attention:
                self.poll(blocking=True)

    def conclude(self, status: MPI.Status | None) -> None:
        if status is not None:
            own = self._status
            status.source, status.tag, status.count, status.cancelled = own.source, own.tag, own.count, own.cancelled
        if self._error:
            raise self._error

    def cancel(self) -> None:
        with progress.lock:
            if self._request:
                self._request.Cancel()

    def free(self) -> None:
        if not self._over:
            raise UsageError("Free would leave a compressed message undecoded. Finish the receive with Wait or Test.")

    def _waited_s(self) -> float:
        """In this call, or else in all since the posting, as in `Irecv; Send; Wait`. Other work counts against it."""
        elapsed, attended = time.perf_counter() - self._posted[0], progress.attention.now() - self._posted[1]
        return max(progress.attention.present_wait_s(), attended - (elapsed - attended))

    def _place(self, spec: Any) -> Bytes:
        """The sender cannot know of a derived type or a device here. Such a buffer is filled from one of our own."""
        try:
            block = buffers.block(spec)
        except buffers.UNREADABLE as error:
            copying.check_target(spec)
            raise UsageError(f"Comm cannot read this buffer ({error}). Name it as [buffer, count, type].") from error
        if (data := block.data) is not None:
            return data
        copying.check_target(block.spec)
        self._target = block._replace(datatype=block.datatype.Dup())  # the user may free theirs before the wait
        return np.empty(block.size, np.uint8)
