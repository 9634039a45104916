"""Before MPI ends, the pieces of the sends that were called complete must leave."""

import atexit
import functools
import math
import sys
import time

from mpi4py import MPI

from hpcsift.compress.runtime.transport import polling as progress
from hpcsift.compress.runtime.transport.duplicate import channels
from hpcsift.compress.runtime.transport.flight import Flight

# For the receivers' answers, which some libraries would complain of as unreceived.
_GRACE_S = 0.5


@functools.cache
def arrange() -> None:
    """mpi4py ends MPI after Python has gone. If the program does it, COMM_SELF's attributes are deleted first."""
    atexit.register(_finish)
    MPI.COMM_SELF.Set_attr(MPI.Comm.Create_keyval(delete_fn=lambda *_: _finish()), None)


def _finish() -> None:
    if not channels or MPI.Is_finalized():
        return
    for channel in list(channels):
        if channel.may_hold_strays or progress.receives:  # those were never waited for
            channel.discard_strays()
    flights = [flight for flight in progress.flights if isinstance(flight, Flight)]
    # A rank that dies of an exception must get as far as ending the job.
    dying = hasattr(sys, "last_value") and not hasattr(sys, "ps1")
    grace = time.monotonic() + _GRACE_S
    deadline = grace if dying else math.inf
    progress.wait_until(
        lambda: not any(flight.pieces_here and flight.promised for flight in flights) or time.monotonic() > deadline
    )
    progress.wait_until(lambda: not progress.flights or time.monotonic() > grace)
    for flight in flights:
        flight.abandon()
    channels.clear()
