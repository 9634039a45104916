"""The speed and latency of the link between two ranks of an MPI job."""

import statistics
import time
from typing import Any

import numpy as np

from hpcsift.compress.benchmark.metrics import MeasuredLink
from hpcsift.core.errors import MissingToolError, UsageError, missing_extra

_FIRST_BYTES, _MOST_BYTES = 64 * 1024, 64 * 2**20
# A transfer this long is past TCP's slow start and the burst that a rate limiter lets through.
_LONG_ENOUGH_S = 0.2
_TRANSFERS, _PINGS = 5, 200
_MOST_PINGING_S = 1.0


def world() -> Any:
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
            "Start it like `mpiexec -n 2 -ppn 1 hpcsift compress bench --network -o DIR`."
        )
    return MPI.COMM_WORLD


def time_link(comm: Any) -> MeasuredLink | None:
    """Between rank 0, which gets the answer, and the first rank on another host, or else rank 1. All ranks call it."""
    from mpi4py import MPI

    hosts = comm.allgather(MPI.Get_processor_name())
    other = next((rank for rank, host in enumerate(hosts) if host != hosts[0]), 1)
    pair = comm.Split(0 if comm.Get_rank() in (0, other) else MPI.UNDEFINED)
    found = None
    if pair != MPI.COMM_NULL:
        latency, speed = _ping_pong(pair)
        found = MeasuredLink(speed, latency, (hosts[0], hosts[other])) if comm.Get_rank() == 0 else None
        pair.Free()
    wait_for_all(comm)
    return found


def wait_for_all(comm: Any) -> None:
    """MPI's own waiting spins, which would take the core from a rank that is timing something."""
    request = comm.Ibarrier()
    while not request.Test():
        time.sleep(0.01)


def _ping_pong(pair: Any) -> tuple[float, float]:
    # Random, since some links compress.
    data, reply = np.frombuffer(np.random.default_rng(0).bytes(_MOST_BYTES), np.uint8).copy(), np.zeros(1, np.uint8)

    def round_trip(size: int, times: int) -> float:
        """The median time until the receiver's acknowledgement, as rank 0 saw it."""
        seconds = []
        for _ in range(times):
            started = time.perf_counter()
            if pair.Get_rank() == 0:
                pair.Send(data[:size], 1)
                pair.Recv(reply, 1)
            else:
                pair.Recv(data[:size], 0)
                pair.Send(reply, 0)
            seconds.append(time.perf_counter() - started)
        return float(pair.bcast(statistics.median(seconds)))

    there_and_back = round_trip(1, max(_TRANSFERS, min(_PINGS, int(_MOST_PINGING_S / round_trip(1, 3)))))
    size = _FIRST_BYTES
    while size < _MOST_BYTES and round_trip(size, 1) < max(_LONG_ENOUGH_S, 10 * there_and_back):
        size *= 2
    seconds = round_trip(size, _TRANSFERS)
    return there_and_back / 2, 8 * size / max(seconds - there_and_back, seconds / 2)
