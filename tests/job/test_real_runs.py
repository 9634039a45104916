"""The findings on real runs of small programs, whose shapes say what is planted.

Other tests load the cores meanwhile, so `contention` may truly appear. What is asserted here goes by CPU time, and so
holds under any load. `make bench` checks the rest on idle cores.
"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from hpcsift import job
from tests.job.record.running import compiled, on_two_ranks, recording, run
from tests.rigs.programs import lacking, program

PROGRAMS = Path(__file__).with_name("programs")
CORES = sorted(os.sched_getaffinity(0))[:2]
POOL = """
import multiprocessing, time
def spin(seconds):
    while time.process_time() < seconds:
        sum(range(10_000))
with multiprocessing.get_context("fork").Pool(2) as pool:
    pool.map(spin, [0.6, 0.2], 1)
    # A process that is killed is known up to the watcher's last look, and it looks four times a second.
    time.sleep(0.6)
    pool.terminate()
"""


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    if len(CORES) < 2:
        lacking("this machine has one core")
    folder = tmp_path_factory.mktemp("programs")
    return {
        "ranks": compiled("mpicc.openmpi", PROGRAMS / "ranks.c", folder / "ranks", "-fopenmp"),
        "gcc": compiled("gcc", PROGRAMS / "teams.c", folder / "gcc", "-fopenmp"),
        "clang": compiled("clang", PROGRAMS / "teams.c", folder / "clang", "-fopenmp"),
    }


@pytest.fixture
def answer(tmp_path):
    def of(*command, code=0, **variables):
        done = run(recording(tmp_path / "out", *command), OMP_WAIT_POLICY="passive", **variables)
        assert done.returncode == code, done.stderr
        return job.analyze(tmp_path / "out")

    return of


def faults(result):
    """By code, without the machine's."""
    return {finding.code: finding for finding in result.findings if finding.code != "contention"}


def on_two_cores(ranks, *command):
    cores = ",".join(map(str, CORES))
    return ["taskset", "-c", cores, program("mpiexec.openmpi"), "--bind-to", "none", "-n", ranks, *command]


@pytest.mark.parametrize("shape", ["even", "pipeline"])
def test_balanced_ranks_have_no_fault(shape, built, answer):
    result = answer(*on_two_ranks(built["ranks"], shape, 200))
    assert result.finished
    assert result.efficiency.load_balance > 0.9
    assert faults(result) == {}


@pytest.mark.parametrize(("shape", "at_fault"), [("heavy", (3,)), ("rotating", (0, 1, 2, 3)), ("independent", (3,))])
def test_half_a_unit_more_on_one_of_four_ranks_is_a_balance_of_three_quarters(shape, at_fault, built, answer):
    result = answer(*on_two_cores(4, built["ranks"], shape, 160))
    assert result.efficiency.load_balance == pytest.approx(0.75, abs=0.05)
    found = faults(result)
    assert found.keys() == {"imbalance", "pinning"}
    assert found["imbalance"].ranks == at_fault
    # Work that rotates is recognised only by its size, which a busy machine blurs. test_findings.py checks that.
    if shape != "rotating":
        assert "surplus_work" in found["imbalance"].functions
    assert ("rotates" in found["imbalance"].summary) == (shape == "rotating")


def test_a_busy_loop_on_one_core_is_contention_and_not_imbalance(built, answer):
    pinned = f"set -- {' '.join(map(str, CORES))}; shift $OMPI_COMM_WORLD_RANK; exec taskset -c $1 $0 even 300"
    with subprocess.Popen(["taskset", "-c", str(CORES[1]), "sh", "-c", "while :; do :; done"]) as loop:
        try:
            result = answer(*on_two_cores(2, "sh", "-c", pinned, built["ranks"]))
        finally:
            loop.kill()
    assert [finding.code for finding in result.findings] == ["contention"]
    assert result.efficiency.load_balance > 0.9


def test_a_crash_is_named_and_the_wait_for_the_dead_rank_is_no_communication(built, answer):
    command = on_two_ranks(built["ranks"], "aborting", 200)
    result = answer("sh", "-c", 'ulimit -c 0; OMPI_MCA_odls_base_sigkill_timeout=1 "$@"', "sh", *command, code=134)
    assert not result.finished
    assert result.summary.startswith("The job was killed, or crashed")
    assert "rank 0 is in `MPI_Allreduce`" in result.summary
    assert faults(result) == {}


@pytest.mark.parametrize(
    ("compiler", "shape", "code", "balance"),
    [
        ("gcc", "uneven", "imbalance", 2 / 3),
        ("clang", "uneven", "imbalance", 2 / 3),
        ("gcc", "barriers", "imbalance", 2 / 3),
        ("gcc", "serial", "serial", 1),
        ("clang", "single", "serial", 3 / 4),
    ],
)
def test_the_fault_of_a_team_is_found_with_its_function(compiler, shape, code, balance, built, answer):
    result = answer(built[compiler], shape, 250)
    assert result.efficiency.openmp_balance == pytest.approx(balance, abs=0.08)
    assert faults(result)[code].functions[0] == "surplus_work"
    assert {"imbalance", "serial"} & faults(result).keys() == {code}


def test_threads_behind_a_mutex_are_not_taken_for_uneven(built, answer):
    # Under load, the loss divides among several causes. In a shorter run, each part may be too brief for a finding.
    result = answer(built["gcc"], "locking", 1200)
    assert "imbalance" not in faults(result)
    assert result.verdict != "fine"


def test_two_threads_on_one_core_are_pinning(built, answer):
    result = answer("taskset", "-c", CORES[0], built["gcc"], "even", 150)
    assert [finding.code for finding in result.findings] == ["pinning"]
    assert "`taskset`" in result.findings[0].action


def test_a_program_that_sleeps_is_blocked(answer):
    assert "blocked" in faults(answer("sleep", 0.5))


def test_a_pool_of_processes_is_compared_and_may_kill_its_workers(answer):
    result = answer(sys.executable, "-c", POOL)
    assert result.finished
    (busiest,) = faults(result)["imbalance"].ranks
    assert result.ranks.filter(rank=busiest)["compute_s"].item() == pytest.approx(0.6, abs=0.05)


def test_threads_of_blas_that_share_a_core_are_pinning(answer):
    # The threads are started before the affinity is narrowed, since OpenBLAS starts no more than it has CPUs.
    code = f"""
import os, time, numpy
for task in os.listdir("/proc/self/task"):
    os.sched_setaffinity(int(task), [{CORES[0]}])
matrix = numpy.ones((900, 900))
while time.process_time() < 1.2:
    matrix @ matrix
"""
    result = answer(sys.executable, "-c", code, OPENBLAS_NUM_THREADS=2, OMP_NUM_THREADS=2)
    assert "OPENBLAS_NUM_THREADS=1" in faults(result)["pinning"].action
    assert "library_threads" in [warning.code for warning in result.warnings]
