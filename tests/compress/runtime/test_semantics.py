"""Every program of programs.py sees the same on our communicator as on a plain one."""

import json

import pytest

from tests.rigs import link
from tests.rigs.mpi import mpiexec

# With one codec for sure, with each in turn as it learns, and with messages that are timed.
MODES = [{"codec": "lz4"}, {"link": "100Mb/s"}, {}]


def comparing(modes=MODES, *names):
    return ["-m", "mpi4py", "-m", "tests.compress.runtime.comparing", json.dumps(modes), *names]


def check(done, library="MPICH", observations=700):
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    found = json.loads(done.stdout)
    assert found["differences"] == []
    assert found["uncompressed"] == []  # else a program would prove nothing
    assert found["observations"] > observations
    assert found["library"] == library


@pytest.mark.parametrize("ranks", [2, 4])
def test_over_shared_memory(ranks):
    check(mpiexec(ranks, *comparing()))


def test_over_a_slow_link():
    link.require()
    check(link.mpiexec("2Gb/s", 2, *comparing([{"codec": "shuffle-lz4"}, {}])))


def test_collectives_on_six_ranks_where_a_broadcast_goes_in_pieces():
    names = ["broadcasts", "scatters_and_gathers", "gathers_to_all", "all_to_all", "derived_types_on_either_side"]
    check(mpiexec(6, *comparing([{"codec": "zstd"}], *names)), observations=200)


def test_with_open_mpi():
    link.require()
    check(link.open_mpi("2Gb/s", 2, *comparing([{"codec": "lz4"}, {}])), "Open MPI")
