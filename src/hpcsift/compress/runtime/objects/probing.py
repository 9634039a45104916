"""Probes that tell a message's true size.

A probe shows only a size, and an envelope is known by its content. So a message that has the size of an envelope is
received at once, decoded if it is one, and held until the program asks for it. All others stay with MPI.
"""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from mpi4py import MPI

from hpcsift.compress.runtime.transport import polling, wire
from hpcsift.compress.runtime.transport.duplicate import Channel
from hpcsift.compress.runtime.transport.inbox import HeldMessage
from hpcsift.compress.runtime.transport.receiving import Arrival

Matched = TypeVar("Matched", bound=MPI.Message | None)


def look(
    probe: Callable[..., bool], channel: Channel, comm: MPI.Comm, source: int, tag: int, status: MPI.Status | None
) -> bool:
    """Whether there is a message, by mpi4py's `probe` or `iprobe`. Any later receive can still match it."""
    while (held := channel.inbox.find(source, tag)) is None:
        if not probe(comm, source, tag, status):
            return False
        if status is None or not wire.may_be_envelope(status.count):
            return True
        _hold_earliest(channel, comm, status.source)
    held.describe(status)
    return True


def match(
    probe: Callable[..., Matched], channel: Channel, comm: MPI.Comm, source: int, tag: int, status: MPI.Status | None
) -> Matched | HeldMessage:
    """The message that mpi4py's `mprobe` or `improbe` reserves."""
    held = channel.inbox.take(source, tag)
    if held is None:
        found = MPI.Status() if status is None else status
        message = probe(comm, source, tag, found)
        if message is None or not wire.may_be_envelope(found.count):
            return message
        held = _receive(channel, message, found)
    held.describe(status)
    return held


def _hold_earliest(channel: Channel, comm: MPI.Comm, source: int) -> None:
    """It is taken whatever its tag, since a held message is matched first and must not overtake an earlier one."""
    status = MPI.Status()
    message = MPI.Comm.Improbe(comm, source, MPI.ANY_TAG, status)
    if message is not None:
        channel.inbox.add(_receive(channel, message, status))


def _receive(channel: Channel, message: MPI.Message, status: MPI.Status) -> HeldMessage:
    arrived = np.empty(status.count, np.uint8)
    message.Recv(arrived)
    if arrived[wire.NONCE].tobytes() != channel.nonce:
        return HeldMessage(arrived, status.source, status.tag)
    data = np.empty(wire.Envelope.read(arrived).size, np.uint8)
    data[: len(arrived)] = arrived
    arrived[wire.NONCE] = 0  # else a later array that reuses this memory would pass for an envelope
    with polling.attention:
        Arrival(channel, data, status, waited_s=0.0).advance(blocking=True)
    return HeldMessage(data, status.source, status.tag)
