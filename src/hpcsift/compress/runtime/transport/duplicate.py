"""What the wrappers of one communicator share: a private duplicate of it, and the nonce that marks an envelope."""

import itertools
import os
import time
from collections.abc import Iterator
from typing import Any

from mpi4py import MPI

from hpcsift.compress.runtime.transport import polling
from hpcsift.compress.runtime.transport.inbox import Inbox
from hpcsift.compress.runtime.transport.wire import NONCE_BYTES

# On the duplicate, the messages of our collectives have this tag.
COLLECTIVE_TAG = 0
# Each message's pieces have an even tag from here on, and the receiver answers under the odd one after it.
_FIRST_PIECE_TAG = 2
# A sender posts its pieces within milliseconds of one another, so after this long no more will come.
_QUIET_S = 0.3


class Channel:
    """Making it is collective."""

    def __init__(self, comm: MPI.Intracomm) -> None:
        self.private = comm.Dup()
        self.private.Set_errhandler(MPI.ERRORS_RETURN)
        self.rank = comm.Get_rank()
        self.size = comm.Get_size()
        self.world_ranks = _ranks_in_world(comm)
        nonce = bytearray(os.urandom(NONCE_BYTES))
        self.private.Bcast(nonce)
        self.nonce = bytes(nonce)
        # The tags start anywhere, since MPI may hand a freed communicator's leftovers to a new one.
        self.tags = _piece_tags(start=int.from_bytes(nonce[:3]))
        self.inbox = Inbox()
        # An envelope that did not fit its buffer leaves pieces that no receive will ask for: strays.
        self.may_hold_strays = False
        self._users = 1
        channels.add(self)

    def hold(self) -> None:
        with polling.lock:
            self._users += 1

    def release(self) -> None:
        """The user's communicator may be freed while transfers are under way, so the last user frees the duplicate."""
        with polling.lock:
            self._users -= 1
            if not self._users and not self.may_hold_strays and self in channels:
                channels.remove(self)
                self.inbox.messages.clear()
                self.private.Free()

    def discard_strays(self) -> None:
        """Receive them, so that their senders can finish. Only at the end is it known that no receive wants them."""
        status = MPI.Status()
        last_arrival = time.monotonic()
        while time.monotonic() < last_arrival + _QUIET_S:
            if self.private.Iprobe(status=status):
                self.private.Recv(bytearray(status.count), status.source, status.tag)
                last_arrival = time.monotonic()
            os.sched_yield()


channels: set[Channel] = set()


def _ranks_in_world(comm: MPI.Intracomm) -> list[int]:
    group = comm.Get_group()
    world = MPI.COMM_WORLD.Get_group()
    ranks = group.Translate_ranks(None, world)
    group.Free()
    world.Free()
    return ranks


def _piece_tags(start: int) -> Iterator[int]:
    """The even tags in turn, without end."""
    highest_tag: Any = MPI.COMM_WORLD.Get_attr(MPI.TAG_UB)
    pairs = highest_tag // 2 - 1
    return (_FIRST_PIECE_TAG + 2 * (number % pairs) for number in itertools.count(start))


_KEY = MPI.Comm.Create_keyval(delete_fn=lambda comm, key, channel: channel.release())


def channel_of(comm: MPI.Intracomm) -> Channel:
    """The first call is collective. The channel is kept as an attribute of the communicator, and ends with it."""
    channel = comm.Get_attr(_KEY)
    if not isinstance(channel, Channel):
        channel = Channel(comm)
        comm.Set_attr(_KEY, channel)
    return channel
