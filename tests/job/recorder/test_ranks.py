"""MPI, with one library for every MPI and language. ranks.c gives each mode's true CPU times and calls."""

import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from hpcsift.recording.building import NATIVE
from tests.compress.record import jobs, test_fortran
from tests.compress.record.jobs import DEBIAN_MPICH, MPICH, OPEN_MPI
from tests.job.recorder.recorded import build, call_counts, computing_ms, record, share_of
from tests.rigs.programs import program

AROUND_THE_RUN = {"MPI_Init": 2, "MPI_Finalize": 2}
RESTLESS = """
import time
while True:
    time.sleep(1e-4)
    sum(range(3000))
"""


def about(milliseconds):
    return pytest.approx(milliseconds, rel=0.03, abs=5)


@pytest.fixture(scope="module", params=[MPICH, OPEN_MPI], ids=["mpich", "openmpi"])
def ranks(request, tmp_path_factory):
    """The command for two ranks, without its mode."""
    built = build("ranks.c", tmp_path_factory.mktemp("ranks") / "ranks", compiler="mpicc" + request.param)
    return jobs.launch(2, built, mpi=request.param)


def test_only_a_synchronising_collective_over_all_ranks_ends_a_step(ranks, tmp_path):
    _, recording = record(tmp_path, *ranks, "uneven")
    made = {"MPI_Comm_dup": 2, "MPI_Comm_split": 2, "MPI_Barrier": 80, "MPI_Bcast": 40}
    assert call_counts(recording) == AROUND_THE_RUN | made
    assert computing_ms(recording.ranks) == about([100, 300])
    assert recording.steps.total == 21
    assert 1000 * np.median(recording.steps.compute_s, axis=1) == pytest.approx([5, 15], abs=0.3)
    assert share_of("extra_work", recording, 1) == pytest.approx(2 / 3, abs=0.2)


def test_spinning_on_a_test_is_waiting(ranks, tmp_path):
    _, recording = record(tmp_path, *ranks, "polling")
    assert computing_ms(recording.ranks) == pytest.approx([100, 300], abs=15)
    assert share_of("common_work", recording, 0) > 0.6


def test_a_polling_loop_that_a_neighbour_keeps_interrupting_does_no_work(tmp_path):
    built = build("ranks.c", tmp_path / "ranks", compiler="mpicc")
    on_one_core = ["taskset", "-c", str(min(os.sched_getaffinity(0)))]
    command = [*on_one_core, *jobs.launch(1, built, "only_polling")]
    with subprocess.Popen([*on_one_core, sys.executable, "-c", RESTLESS]) as neighbour:
        try:
            _, recording = record(tmp_path, *command, MPIR_CVAR_ENABLE_HEAVY_YIELD="0")
        finally:
            neighbour.kill()
    assert computing_ms(recording.ranks)[0] < 15


def test_work_between_tests_that_fail_stays_work(ranks, tmp_path):
    _, recording = record(tmp_path, *ranks, "probing")
    assert computing_ms(recording.ranks) == about([200, 200])


def test_work_between_tests_stays_work_however_long_the_rank_is_off_its_core(ranks, tmp_path):
    _, recording = record(tmp_path, *ranks, "probing_seldom")
    assert min(computing_ms(recording.ranks)) > 18
    assert recording.ranks["blocked_s"].min() > 0.3


def test_a_nap_between_tests_that_fail_is_waiting(ranks, tmp_path):
    _, recording = record(tmp_path, *ranks, "napping")
    assert recording.ranks["blocked_s"].max() < 0.2


def test_sleep_is_told_from_work_and_from_waiting_for_a_core(ranks, tmp_path):
    _, recording = record(tmp_path, *ranks, "sleeping")
    assert computing_ms(recording.ranks) == about([100, 100])
    assert (1000 * recording.ranks["blocked_s"]).to_list() == pytest.approx([0, 200], abs=60)


def test_counts_stay_exact_beyond_the_table_of_sites_and_of_steps(ranks, tmp_path):
    _, recording = record(tmp_path, *ranks, "many_sites")
    assert call_counts(recording) == AROUND_THE_RUN | {"MPI_Barrier": 6000}
    assert recording.steps.total == 3001
    assert 200 < len(recording.steps.numbers) <= 512


@pytest.mark.parametrize("mpi", [OPEN_MPI, DEBIAN_MPICH])
@pytest.mark.parametrize("binding", ["MPIF_H", "USE_MPI", "USE_MPI_F08"])
def test_each_binding_of_fortran_is_counted_once_under_the_name_of_c(tmp_path, binding, mpi):
    command = jobs.launch(2, test_fortran.built(tmp_path, binding, mpi), mpi=mpi)
    printed, recording = record(tmp_path, *command)
    assert printed == jobs.run(*command).stdout != ""
    once = ["Isend", "Irecv", "Send", "Send_init", "Request_free", "Sendrecv_replace"]
    once += ["Bcast", "Alltoall", "Alltoallv", "Allreduce"]
    made = {f"MPI_{name}": 2 for name in once} | {"MPI_Start": 6, "MPI_Recv": 8, "MPI_Wait": 10}
    assert call_counts(recording) == AROUND_THE_RUN | made
    assert recording.steps.total == 4
    assert all(site.startswith("bindings.F90:") for site in recording.calls["site"])


def test_mpi4py_which_loads_its_mpi_privately(tmp_path):
    script = (
        "from mpi4py import MPI\n"
        "world = MPI.COMM_WORLD\n"
        "for _ in range(7):\n"
        "    world.Barrier()\n"
        "if not world.rank:\n"
        "    print(world.size)"
    )
    printed, recording = record(tmp_path, *jobs.launch(2, sys.executable, "-c", script))
    assert printed == "2\n"
    assert recording.mpi_size == 2
    assert call_counts(recording)["MPI_Barrier"] == 14


def test_the_calls_beyond_the_common_table_take_the_words_of_an_mpi_4_header():
    preprocess = [program("mpicc"), "-E", "-xc", "-"]
    header = subprocess.run(preprocess, input="#include <mpi.h>", capture_output=True, text=True, check=True).stdout
    prototypes = dict(re.findall(r"\bint (MPI_\w+)\(([^)]*)\)", header))
    table = Path(NATIVE, "calls", "all.h").read_text()
    rows = re.findall(r"^CALL\((\w+), +(\w+), +WORDS_(\d+),.* (\w+)\)$", table, re.MULTILINE)
    assert len(rows) > 40
    for name, fortran_name, words, counts in rows:
        parameters = prototypes[f"MPI_{name}"]
        assert fortran_name == name.lower()
        assert int(words) == len(parameters.split(",")) + parameters.count("char"), name
        assert (counts == "LARGE") == (f"MPI_{name}_c" in prototypes), name
