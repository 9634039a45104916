"""Run under mpiexec with JSON of options for `Comm`, and any names of programs. Rank 0 prints what it found."""

import faulthandler
import itertools
import json
import sys

from mpi4py import MPI

from hpcsift.compress import Comm, Request
from tests.compress.runtime.programs import PROGRAMS

WORLD = MPI.COMM_WORLD


def run(program, comm, requests):
    # A deadlock then shows where it is.
    faulthandler.dump_traceback_later(100, exit=True)
    seen = list(program(comm, requests))
    WORLD.Barrier()
    return seen


def main(all_options, names):
    differences, uncompressed, observations = [], set(), 0
    if MPI.get_vendor()[0] == "Open MPI":
        del PROGRAMS["a_buffer_that_is_too_small"]  # in version 4.1 it hangs on the plain communicator
    if MPI.Get_version() < (4, 1):
        del PROGRAMS["requests_looked_at_together"]  # MPI had no such calls
    for name in names or PROGRAMS:
        expected = run(PROGRAMS[name], WORLD.Dup(), MPI.Request)
        observations += WORLD.allreduce(len(expected))
        for options in all_options:
            comm = Comm(WORLD.Dup(), **options)
            pairs = itertools.zip_longest(expected, run(PROGRAMS[name], comm, Request))
            differences += [
                f"{name} {options}, rank {WORLD.rank}, step {step}: {ours} and not {plain}"
                for step, (plain, ours) in enumerate(pairs)
                if plain != ours
            ]
            if "codec" in options and WORLD.allreduce(comm.stats()["ratio"], MPI.MAX) <= 1:
                uncompressed.add(name)
            comm.Free()
    differences = WORLD.reduce(differences)
    if WORLD.rank == 0:
        found = {"differences": differences, "uncompressed": sorted(uncompressed), "observations": observations}
        print(json.dumps({**found, "library": MPI.get_vendor()[0]}))


main(json.loads(sys.argv[1]), sys.argv[2:])
