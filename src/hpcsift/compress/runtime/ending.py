"""Before MPI ends, the pieces of the sends that were called complete must leave."""

import atexit
import functools
import math
import sys
import time

from mpi4py import MPI

from hpcsift.compress.runtime.transport import polling
from hpcsift.compress.runtime.transport.duplicate import channels
from hpcsift.compress.runtime.transport.flight import Flight

# How long to wait for the receivers' answers, which some libraries would complain of as unreceived.
_GRACE_S = 0.5


@functools.cache
def arrange() -> None:
    """Have `_finish` called however MPI ends.

    mpi4py ends MPI after Python has gone. If the program does it itself, COMM_SELF's attributes are deleted first.
    """
    atexit.register(_finish)
    key = MPI.Comm.Create_keyval(delete_fn=lambda *_: _finish())
    MPI.COMM_SELF.Set_attr(key, None)


def _finish() -> None:
    if not channels or MPI.Is_finalized():
        return
    for channel in list(channels):
        # A receive that is still under way was never waited for, and will not ask for its pieces either.
        if channel.may_hold_strays or polling.receives:
            channel.discard_strays()

    flights = [transfer for transfer in polling.flights if isinstance(transfer, Flight)]
    end_of_grace = time.monotonic() + _GRACE_S
    # A rank that dies of an exception must get as far as ending the job.
    deadline = end_of_grace if _is_dying() else math.inf

    def owes_pieces() -> bool:
        return any(flight.promised and flight.pieces_here for flight in flights)

    polling.wait_until(lambda: not owes_pieces() or time.monotonic() > deadline)
    polling.wait_until(lambda: not polling.flights or time.monotonic() > end_of_grace)
    for flight in flights:
        flight.abandon()
    channels.clear()


def _is_dying() -> bool:
    """Whether an exception was left unhandled, other than at an interactive prompt."""
    return hasattr(sys, "last_value") and not hasattr(sys, "ps1")
