"""`irecv`, whose request must be mpi4py's own, since programs hand it to `MPI.Request.waitall`.

mpi4py unpickles in the call that completes the request, which leaves no moment to decode. So an envelope is refused.
"""

import functools
import numbers
from collections.abc import Callable
from typing import Any

import mpi4py
import numpy as np
from mpi4py import MPI

from hpcsift.compress.runtime import buffers
from hpcsift.compress.runtime.objects import class_methods
from hpcsift.compress.runtime.transport import wire
from hpcsift.compress.runtime.transport.duplicate import Channel
from hpcsift.core.arrays import Bytes
from hpcsift.core.errors import UsageError


def irecv(channel: Channel, comm: MPI.Comm, buffer: Any, source: int, tag: int) -> MPI.Request:
    if source == MPI.PROC_NULL:
        return MPI.Comm.irecv(comm, buffer, source, tag)
    held = channel.inbox.take(source, tag)
    if buffer is None:
        buffer = mpi4py.rc.irecv_bufsz
    if isinstance(buffer, numbers.Integral):
        if held:
            return held.irecv()
        buffer = np.empty(int(buffer), np.uint8)
    data = buffers.bytes_in(buffer)
    if held:
        held.copy_into(data)
        return held.irecv()

    class_methods.check_requests(CheckedRequest)
    if _holds_envelope(channel, data):
        data[wire.NONCE] = 0  # left over from what this memory held before
    request = CheckedRequest(MPI.Comm.irecv(comm, data, source, tag))
    request.channel = channel
    request.data = data
    return request


def _holds_envelope(channel: Channel, data: Bytes) -> bool:
    return data[wire.NONCE].tobytes() == channel.nonce


def _checked(method: Callable[..., Any]) -> Any:
    @functools.wraps(method)
    def checked(self: "CheckedRequest", status: MPI.Status | None = None) -> Any:
        try:
            return method(self, status)
        finally:
            self.check()

    return checked


class CheckedRequest(MPI.Request):
    """The request of an `irecv`, which looks at its buffer after every call that may have completed it."""

    channel: Channel
    # The buffer, until the request has ended and the program may use it for something else.
    data: Bytes | None = None
    is_refused = False

    def check(self) -> None:
        if self.data is not None:
            self.is_refused |= _holds_envelope(self.channel, self.data)
            # No receive will ask for the pieces of a refused envelope, or of one that the buffer cut short.
            if self.is_refused or len(self.data) < wire.ENVELOPE_BYTES:
                self.channel.may_hold_strays = True
            if not self:
                if self.is_refused:
                    self.data[:] = 0
                self.data = None
        if self.is_refused:
            raise UsageError(
                "irecv matched a message that Send or Isend had compressed. Receive it with Irecv, Recv or recv."
            ) from None

    Wait = _checked(MPI.Request.Wait)
    Test = _checked(MPI.Request.Test)
    Get_status = _checked(MPI.Request.Get_status)
    wait = _checked(MPI.Request.wait)
    test = _checked(MPI.Request.test)
    get_status = _checked(MPI.Request.get_status)
