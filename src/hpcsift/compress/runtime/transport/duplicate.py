"""What the wrappers of one communicator share: a private duplicate of it, and the nonce that marks an envelope."""

import itertools
import os
import time
from collections.abc import Iterator
from typing import Any

from mpi4py import MPI

from hpcsift.compress.runtime.transport import polling as progress
from hpcsift.compress.runtime.transport.wire import NONCE_BYTES

COLLECTIVE_TAG, _FIRST_PIECE_TAG = 0, 2
# A sender posts its pieces within milliseconds of one another.
_QUIET_S = 0.3


class Channel:
    def __init__(self, comm: MPI.Intracomm) -> None:
        self.private = comm.Dup()
        self.private.Set_errhandler(MPI.ERRORS_RETURN)
        self.rank, self.size = comm.Get_rank(), comm.Get_size()
        group, world = comm.Get_group(), MPI.COMM_WORLD.Get_group()
        self.world_ranks = group.Translate_ranks(None, world)
        group.Free()
        world.Free()
        nonce = bytearray(os.urandom(NONCE_BYTES))
        self.private.Bcast(nonce)
        self.nonce = bytes(nonce)
        self.tags = _piece_tags(int.from_bytes(nonce[:3]))
        # An envelope that did not fit its buffer leaves pieces that nobody knows of.
        self.may_hold_strays = False
        self._users = 1
        channels.add(self)

    def hold(self) -> None:
        with progress.lock:
            self._users += 1

    def release(self) -> None:
        """The user's communicator may be freed while transfers are under way, so the last one out frees this."""
        with progress.lock:
            self._users -= 1
            if not self._users and not self.may_hold_strays and self in channels:
                channels.remove(self)
                self.private.Free()

    def discard_strays(self) -> None:
        """Else their senders could not finish. Only at the end is it known that no receive will ask for them."""
        status, last = MPI.Status(), time.monotonic()
        while time.monotonic() < last + _QUIET_S:
            if self.private.Iprobe(status=status):
                self.private.Recv(bytearray(status.count), status.source, status.tag)
                last = time.monotonic()
            os.sched_yield()


channels: set[Channel] = set()


def _piece_tags(start: int) -> Iterator[int]:
    """Even ones. They start anywhere, since MPI may hand a freed communicator's leftovers to a new one."""
    highest: Any = MPI.COMM_WORLD.Get_attr(MPI.TAG_UB)
    return (_FIRST_PIECE_TAG + 2 * (at % (highest // 2 - 1)) for at in itertools.count(start))


_KEY = MPI.Comm.Create_keyval(delete_fn=lambda comm, key, channel: channel.release())


def channel_of(comm: MPI.Intracomm) -> Channel:
    """Collective the first time. It is kept on the communicator, and ends with it."""
    channel = comm.Get_attr(_KEY)
    if not isinstance(channel, Channel):
        channel = Channel(comm)
        comm.Set_attr(_KEY, channel)
    return channel
