"""For two ranks on the shaped link: time each array raw and with every codec, to the receiver's acknowledgement.

Arguments: the rounds, then .npy files. Rank 0 prints, by array and codec, each round's seconds and bytes carried.
"""

import json
import sys
import time
from pathlib import Path

import numpy as np
from mpi4py import MPI

from hpcsift.compress.coding.codecs import CODECS, RAW
from hpcsift.compress.runtime.comm import Comm
from tests.rigs.link import carried_bytes

WORLD = MPI.COMM_WORLD


def transfer(comm: MPI.Comm, array: np.ndarray) -> tuple[float, int]:
    out, acknowledgement = np.full_like(array, 1), np.zeros(1, np.uint8)
    WORLD.Barrier()
    before, started = carried_bytes(), time.perf_counter()
    if WORLD.rank == 0:
        comm.Send(array, 1)
        WORLD.Recv(acknowledgement, 1)
    else:
        comm.Recv(out, 0)
        WORLD.Send(acknowledgement, 0)
    seconds = time.perf_counter() - started
    if WORLD.rank == 1 and out.tobytes() != array.tobytes():
        WORLD.Abort(1)
    return seconds, carried_bytes() - before


def main(rounds: int, paths: list[Path]) -> None:
    comms = {RAW: WORLD, **{codec: Comm(WORLD, codec=codec) for codec in CODECS}}
    arrays = {path.stem: np.load(path) for path in paths}
    for comm in comms.values():
        transfer(comm, np.arange(50_000))
    found = {}
    for name, array in arrays.items():
        turns = [[transfer(comm, array) for comm in comms.values()] for _ in range(rounds)]
        found[name] = dict(zip(comms, np.swapaxes(turns, 0, 1).tolist(), strict=True))
    if WORLD.rank == 0:
        print(json.dumps(found))


main(int(sys.argv[1]), [Path(path) for path in sys.argv[2:]])
