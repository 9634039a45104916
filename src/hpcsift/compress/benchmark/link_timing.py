"""The speed and latency of the link between two ranks of an MPI job."""

import statistics
import time
from typing import Any

import numpy as np

from hpcsift.compress.benchmark.metrics import MeasuredLink
from hpcsift.core.arrays import Bytes
from hpcsift.core.errors import MissingToolError, UsageError, missing_extra

# The first message is short enough for the slowest link, and is doubled until it takes long enough.
_FIRST_BYTES = 64 * 1024
# Even the fastest link needs milliseconds for this much, which is far more than its latency.
_MOST_BYTES = 64 * 2**20
# A transfer this long is past TCP's slow start and the burst that a rate limiter lets through.
_LONG_ENOUGH_S = 0.2
# The median of five is past two interruptions.
_TRANSFERS = 5
# A ping is short and scatters more, so many are taken, unless the link is so long that they would take over a second.
_PINGS = 200
_MOST_PINGING_S = 1.0


def world() -> Any:
    """MPI_COMM_WORLD, which must have two ranks or more."""
    try:
        from mpi4py import MPI
    except ModuleNotFoundError:
        raise missing_extra("--network", "mpi") from None
    except (ImportError, RuntimeError) as error:
        reason = str(error).splitlines()[0]
        raise MissingToolError(f"--network needs an MPI library ({reason}). Load your MPI's module.") from error
    if MPI.COMM_WORLD.Get_size() < 2:
        raise UsageError(
            "--network needs two ranks on two nodes, and this is one. "
            "Start it like `mpiexec -n 2 -ppn 1 hpcsift compress bench --network -o timings`."
        )
    return MPI.COMM_WORLD


def time_link(comm: Any) -> MeasuredLink | None:
    """Between rank 0, which gets the answer, and the first rank on another host, or else rank 1. All ranks call it."""
    from mpi4py import MPI

    hosts = comm.allgather(MPI.Get_processor_name())
    elsewhere = [rank for rank, host in enumerate(hosts) if host != hosts[0]]
    partner = elsewhere[0] if elsewhere else 1
    takes_part = comm.Get_rank() in (0, partner)
    pair = comm.Split(0 if takes_part else MPI.UNDEFINED)
    link = None
    if takes_part:
        bit_per_s, latency_s = _ping_pong(pair)
        pair.Free()
        if comm.Get_rank() == 0:
            link = MeasuredLink(bit_per_s, latency_s, (hosts[0], hosts[partner]))
    wait_for_all(comm)
    return link


def wait_for_all(comm: Any) -> None:
    """MPI's own waiting spins, which would take the core from a rank that is timing something."""
    request = comm.Ibarrier()
    while not request.Test():
        time.sleep(0.01)


def _ping_pong(pair: Any) -> tuple[float, float]:
    """The bits a second and the latency, one way."""
    # Random, since some links compress.
    data = np.frombuffer(np.random.default_rng(0).bytes(_MOST_BYTES), np.uint8).copy()

    affordable_pings = int(_MOST_PINGING_S / _round_trip(pair, data[:1], 3))
    pings = max(_TRANSFERS, min(_PINGS, affordable_pings))
    ping_s = _round_trip(pair, data[:1], pings)

    long_enough_s = max(_LONG_ENOUGH_S, 10 * ping_s)
    size = _FIRST_BYTES
    while size < _MOST_BYTES and _round_trip(pair, data[:size], 1) < long_enough_s:
        size *= 2
    round_trip_s = _round_trip(pair, data[:size], _TRANSFERS)
    # Pings that a busy machine slowed down must not make the link look infinitely fast.
    transfer_s = max(round_trip_s - ping_s, round_trip_s / 2)
    return 8 * size / transfer_s, ping_s / 2


def _round_trip(pair: Any, message: Bytes, repeats: int) -> float:
    """The median time until the receiver's acknowledgement, as rank 0 saw it. Both ranks get the same answer."""
    reply = np.zeros(1, np.uint8)
    seconds = []
    for _ in range(repeats):
        started_at = time.perf_counter()
        if pair.Get_rank() == 0:
            pair.Send(message, 1)
            pair.Recv(reply, 1)
        else:
            pair.Recv(message, 0)
            pair.Send(reply, 0)
        seconds.append(time.perf_counter() - started_at)
    return float(pair.bcast(statistics.median(seconds)))
