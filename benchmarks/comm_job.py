"""Run on two ranks by benchmarks/comm.py: a function's name, and its arguments as JSON. Rank 0 prints JSON."""

import json
import resource
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import imagecodecs
import numpy as np
from mpi4py import MPI

from benchmarks.timing import seconds
from hpcsift.compress import Comm, Request, synthetic
from tests.rigs import link

WORLD, ACKNOWLEDGEMENT = MPI.COMM_WORLD, np.zeros(1)
RNG = np.random.default_rng(0)


class DasksRule:
    """As distributed's `maybe_compress`: lz4 if five samples of 10 kB shrink to 70%. It gets our pipeline too."""

    def __init__(self) -> None:
        self.lz4 = Comm(WORLD, codec="lz4")
        self.Recv = self.lz4.Recv

    def Send(self, array: np.ndarray, dest: int) -> None:
        data, pays = array.reshape(-1).view(np.uint8), False
        if len(data) > 10_000:
            sample = np.concatenate([data[at : at + 10_000] for at in RNG.integers(0, len(data) - 10_000, 5)])
            pays = len(imagecodecs.lz4_encode(sample)) <= 0.7 * len(sample)
        (self.lz4 if pays else WORLD).Send(array, dest)


def acknowledged(comm: MPI.Comm, array: np.ndarray, sends: int, out: np.ndarray | None = None) -> float:
    """The mean seconds of a send until its acknowledgement. What arrived is checked."""
    out = np.full_like(array, 1) if out is None else out
    WORLD.Barrier()
    started = time.perf_counter()
    for _ in range(sends):
        if WORLD.rank == 0:
            comm.Send(array, 1)
            comm.Recv(ACKNOWLEDGEMENT, 1)
        else:
            comm.Recv(out, 0)
            comm.Send(ACKNOWLEDGEMENT, 0)
    mean_s = (time.perf_counter() - started) / sends
    if WORLD.rank == 1 and not np.array_equal(out.reshape(-1).view(np.uint8), array.reshape(-1).view(np.uint8)):
        raise AssertionError("the message arrived changed")
    WORLD.Barrier()
    return mean_s


def speedups(files: list[str], heuristics: str, sends_without_state: int, rounds: int) -> object:
    """For each array and contender, the seconds and the bytes that the link carried, per send."""
    contenders: dict[str, tuple[Callable[[], object], int]] = {
        "plain": (lambda: WORLD, sends_without_state),
        "ours": (lambda: Comm(WORLD), 50),
        "always lz4": (lambda: Comm(WORLD, codec="lz4"), sends_without_state),
        "Dask's rule": (DasksRule, sends_without_state),
        "paper's table": (lambda: Comm(WORLD, heuristics=heuristics), 50),
    }
    arrays = {Path(file).stem: np.load(file) for file in files} or synthetic.messages(np.random.default_rng(0))
    found = {}
    for name, array in arrays.items():
        runs = {contender: [] for contender in contenders}
        for _ in range(rounds):
            for contender, (make, sends) in contenders.items():
                comm = make()
                acknowledged(WORLD, np.ones(70_000, np.uint8), 1)  # so that nobody starts with the shaper's burst
                before = link.carried_bytes()
                runs[contender].append((acknowledged(comm, array, sends), (link.carried_bytes() - before) / sends))
        found[name] = {"bytes": array.nbytes} | {contender: sorted(run)[rounds // 2] for contender, run in runs.items()}
    return found


def in_batches(work: Callable[[MPI.Comm], float], batches: int) -> list[float]:
    """The median of plain mpi4py's batches and of ours, which take turns."""
    comms = WORLD, Comm(WORLD)
    times = [[work(comm) for comm in comms] for _ in range(batches)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def one_mebibyte(random: bool, sends: int, batches: int) -> object:
    """A batch is longer than the time between two timed messages or two retries, so the median hides neither."""
    array = RNG.integers(0, 256, 2**20, np.uint8) if random else np.arange(2**17) // 7
    out = np.ones_like(array)
    return in_batches(lambda comm: acknowledged(comm, array, sends, out), batches)


def exchange() -> object:
    array, out, other = np.arange(2**17) // 7, np.ones(2**17, int), 1 - WORLD.rank

    def batch(comm: MPI.Comm) -> float:
        waitall = MPI.Request.Waitall if comm is WORLD else Request.Waitall
        WORLD.Barrier()
        return seconds(lambda: [waitall([comm.Irecv(out, other), comm.Isend(array, other)]) for _ in range(64)]) / 64

    return in_batches(batch, 101)


def ping_pong() -> object:
    return in_batches(lambda comm: acknowledged(comm, ACKNOWLEDGEMENT, 2000), 101)


def adaptation() -> object:
    """After each change, the messages until the last one that went against the new state of things."""
    comm, mesh = Comm(WORLD), synthetic.messages(RNG, 180)["mesh_cells"]
    noise = np.random.default_rng(1).integers(-(2**31), 2**31, mesh.shape, mesh.dtype)
    stages = [
        ("at the start, on 1 Gb/s", "1Gb/s", mesh, True),
        ("the link is freed", "1000Gb/s", mesh, False),
        ("the link is slowed to 200 Mb/s", "200Mb/s", mesh, True),
        ("the data turns random", "200Mb/s", noise, False),
        ("the data shrinks again", "200Mb/s", mesh, True),
    ]
    found = {}
    for change, rate, array, pays in stages:
        if WORLD.rank == 0:
            link.change_rate(rate)
        as_expected = []
        for _ in range(160):
            before = comm.stats()["codecs"].get("raw", 0)
            acknowledged(comm, array, 1)
            as_expected.append((comm.stats()["codecs"].get("raw", 0) == before) == pays)
        # Probes and retries come up to three in a row. Four are the old choice.
        found[change] = max((at + 1 for at in range(3, 160) if not any(as_expected[at - 3 : at + 1])), default=0)
    return found


def huge() -> object:
    array = np.arange(2**28 + 2**20) // 7
    out, comm = np.ones_like(array), Comm(WORLD)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    ours = acknowledged(comm, array, 1, out)
    grown = 1024 * (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before)
    return array.nbytes, ours, acknowledged(WORLD, array, 1, out), comm.stats()["ratio"], grown


result = globals()[sys.argv[1]](*json.loads(sys.argv[2]))
if WORLD.rank == 0:
    print(json.dumps(result))
