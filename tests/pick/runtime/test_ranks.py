from functools import reduce
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse.linalg import spsolve

from hpcsift import Error
from hpcsift.pick import Halo, analyze
from hpcsift.pick.runtime.halo.exchange import _checked
from tests.rigs import link
from tests.rigs.mpi import mpiexec

START = """
import sys, numpy as np
from mpi4py import MPI
from hpcsift.pick import Halo
from hpcsift.pick import Tuner
comm = MPI.COMM_WORLD
rank, line = comm.rank, comm.Create_cart([comm.size, 1], [True, True])
"""


@pytest.mark.parametrize("ranks", [1, 2, 4, 6])
def test_every_implementation_fills_the_halo_as_slicing_the_global_array_does(ranks):
    done = mpiexec(ranks, "-m", "mpi4py", Path(__file__).with_name("exchanging.py"))
    assert (done.returncode, done.stderr) == (0, "")
    assert int(done.stdout.removeprefix("checked")) >= 25


def test_the_implementations_hold_adcls_twelve():
    patterns = ["IsIr_aao", "SIr_aao", "IsIr_pair", "SIr_pair", "S_R_pair", "Sr_pair"]
    assert {name + data for name in patterns for data in ("", "_pack")} < set(Halo.implementations)


@pytest.mark.parametrize("search", ["race", "brute"])
def test_ranks_whose_timings_disagree_choose_alike_with_few_collectives(search, tmp_path):
    """Each rank would choose its own candidate, and `fair` is best on the slowest rank."""
    script = f"""
class Counting:
    used = 0
    def __getattr__(self, name):
        Counting.used += 1
        return getattr(comm, name)
now, log, costs = [0.0], [], dict(zip("abc", np.roll([1, 5, 5], rank))) | {{"fair": 3}}
def run(name):
    now[0] += 1e-3 * costs[name]
    log.append(name)
names = list(costs)[:: 1 if rank else -1]
tuner = Tuner({{n: lambda n=n: run(n) for n in names}}, Counting(), search={search!r}, clock=lambda: now[0])
for _ in range(2000):
    tuner()
tuner.save_timings({str(tmp_path / "t.csv")!r})
assert all(theirs == log for theirs in comm.allgather(log)) and tuner.winner == "fair" and Counting.used < 200
"""
    done = mpiexec(3, "-m", "mpi4py", "-c", START + script)
    assert (done.returncode, done.stderr) == (0, "")
    assert analyze(tmp_path / "t.csv").groups[0].winner == "fair"


@pytest.mark.parametrize(
    ("script", "message"),
    [
        ("t = Tuner({'a': lambda: 1 / (1 - rank)}, comm)\nwhile True: t(); comm.Barrier()", "'a' failed on rank 1"),
        ("Tuner({'ab'[rank]: int}, comm)", "the same candidates"),
        ("Tuner({'a': int if rank else 3}, comm)", "on rank 0: the candidates must be"),
        ("Halo(line, np.zeros((5, 5 + rank)))", "shapes are (5, 5) and (5, 6)"),
        ("Halo(line, np.zeros((5, 5)[rank:]))", "on rank 1: the field has the shape (5,)"),
        ("Halo(line, np.zeros((5, 5)), 2)", "needs at least 6 cells"),
        ("Halo(line, np.zeros((5, 5), 'fd'[rank]))", "the same type"),
        ("Halo(comm, np.zeros(5))", "Cartesian"),
    ],
)
def test_a_fault_on_one_rank_ends_the_job_with_its_cause(script, message):
    done = mpiexec(2, "-c", START + script, timeout=30)
    assert done.returncode != 0
    assert message in done.stderr
    assert "TIMED OUT" not in done.stdout + done.stderr


def test_a_failed_candidates_output_and_cause_outlast_a_launcher_that_is_held_up():
    script = """
import os, signal
def failing():
    if rank == 1:
        os.kill(os.getppid(), signal.SIGSTOP)
        os.system(f"(sleep 0.1; kill -CONT {os.getppid()}) &")
        sys.stdout = open(1, "w")
        print("its last words")
        raise ValueError("its own error")
Tuner({"a": failing}, comm)()
comm.Barrier()
"""
    done = mpiexec(2, "-c", START + script, timeout=30)
    assert done.returncode != 0
    assert "its last words\n" in done.stdout
    assert "ValueError: its own error\nhpcsift: the candidate 'a' failed on rank 1" in done.stderr


def test_tuning_loads_no_heavy_library_and_ends_quietly_without_close():
    script = """
h = Halo(line, np.zeros((9, 9)))
for _ in range(999):
    h.exchange()
if rank == 0:
    print(h.tuner.winner, *sys.modules)
"""
    done = mpiexec(2, "-c", START + script)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.split()[0] in Halo.implementations
    assert not {"numba", "polars", "scipy", "matplotlib"} & set(done.stdout.split())


def test_the_solver_equals_scipy_and_its_timings_can_be_validated(tmp_path):
    size, files = 14, [tmp_path / name for name in ("tuned.csv", "Sr_pair.csv", "IsIr_aao.csv")]
    done = mpiexec(4, "examples/tfqmr.py", "--size", size, "--solution", tmp_path / "x.npy", "--timings", files[0])
    assert (done.returncode, "Chose" in done.stdout, "saved" in done.stdout) == (0, True, True), done.stderr
    step, unit = 1 / (size + 1), sparse.identity(size)
    lines = [
        sparse.diags(
            [-1 / step**2 - v / (2 * step), 2 / step**2, -1 / step**2 + v / (2 * step)], [-1, 0, 1], (size, size)
        )
        for v in (20, 10, 5)
    ]
    matrix = sum(
        reduce(sparse.kron, [line if at == axis else unit for at in range(3)]) for axis, line in enumerate(lines)
    )
    assert np.load(tmp_path / "x.npy").ravel() == pytest.approx(spsolve(matrix.tocsc(), np.ones(size**3)), rel=1e-6)
    for path in files[1:]:
        assert (
            mpiexec(2, "examples/tfqmr.py", "--size", size, "--implementation", path.stem, "--timings", path).returncode
            == 0
        )
    result = analyze(files[0], validate=files[1:])
    assert (len(result.groups[0].candidates), result.validation[0].candidates) == (len(Halo.implementations), 2)


@pytest.mark.parametrize("width", [(1, 2), 1.5, "1", None])
def test_a_width_is_one_whole_number(width):
    with pytest.raises(Error, match="width must be one whole number"):
        _checked(np.zeros((8, 8)), 2, width, True, None)


def test_a_late_rank_does_not_confuse_the_stages_of_a_one_sided_exchange():
    """Its peers on the last axis post for the second stage while it still waits for the first."""
    script = """
import time
grid, field = comm.Create_cart([2, 3], [False, True]), np.full((4, 4), rank)
for name in ("PostStartPut_aao", "PostStartGet_aao_pack"):
    with Halo(grid, field, implementation=name) as halo:
        for late in range(-1, 6):
            time.sleep(0.05 * (rank == late))
            halo.exchange()
            assert (field[1, 0], field[1, -1]) == grid.Shift(1, 1)
"""
    done = mpiexec(6, "-m", "mpi4py", "-c", START + script, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")


RING = """
ring, field = comm.Create_cart([2], [True]), np.full(10, rank)

def tune(halo):
    for step in range(100):
        field[1:-1] = 2 * step + rank
        halo.exchange()
        assert field[0] == field[-1] == 2 * step + 1 - rank
    ran = [name for name, calls in halo.tuner.calls.items() if calls]
    assert ran == ring.bcast(ran)
    if rank == 0:
        print(*ran)
"""
TWO_SIDED = sorted(name for name in Halo.implementations if "Put" not in name and "Get" not in name)


@pytest.mark.parametrize("errors", ["exception", "fatal"])
def test_without_windows_it_tunes_among_the_two_sided_implementations(errors):
    """Debian's Open MPI has no one-sided communication over TCP."""
    script = """
import hpcsift
with Halo(ring, field) as halo:
    tune(halo)
try:
    Halo(ring, field, implementation="FenceGet_aao")
except hpcsift.Error as error:
    assert "FenceGet_aao is one-sided" in str(error)
else:
    sys.exit("a one-sided implementation was accepted")
"""
    link.require()
    settings = f"import mpi4py; mpi4py.rc.errors = {errors!r}"
    done = link.open_mpi("1Gb/s", 2, "-c", settings + START + RING + script, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.split() == TWO_SIDED
    assert len(TWO_SIDED) == 16


def test_a_window_that_fails_on_one_rank_is_given_up_on_all():
    script = """
class Failing(MPI.Win):
    @staticmethod
    def Create(memory, comm):
        real.Create(memory, comm=comm).Free()
        if rank == 1:
            raise MPI.Exception(MPI.ERR_WIN)
        return "a window that cannot be freed alone"
real, MPI.Win = MPI.Win, Failing
with Halo(ring, field) as halo:
    tune(halo)
"""
    done = mpiexec(2, "-m", "mpi4py", "-c", START + RING + script, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.split() == TWO_SIDED


def test_every_implementation_works_on_a_communicator_that_compresses():
    script = """
from hpcsift.compress import Comm
with Halo(Comm(ring, codec="lz4"), field) as halo:
    tune(halo)
"""
    done = mpiexec(2, "-m", "mpi4py", "-c", START + RING + script, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.split() == sorted(Halo.implementations)
