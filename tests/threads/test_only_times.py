"""Traces and tables without counters."""

import re
import subprocess

import numpy as np
import polars as pl
import pytest

from hpcsift import Error
from hpcsift.threads import analyze, read
from tests.rigs.programs import program
from tests.threads.traces import Paraver, codes, otf2_ranks

BARRIER = 8
# In each step of 1,000 ticks the last of four ranks works for 900, and the others for 300.
WORK = (300, 300, 300, 900)


def paraver_steps(folder, steps):
    trace = Paraver([1] * 4)
    for start in range(0, 1000 * steps, 1000):
        for rank, work in enumerate(WORK, 1):
            trace.state(rank, start, start + work)
            trace.collective(rank, start + work, BARRIER)
    trace.end = 1000 * steps
    return trace.save(folder)


def check_steps(result, slow_rank):
    assert result.verdict == "outliers"
    assert f"{slow_rank} takes 3 times as long as the other 3" in result.summary
    assert result.clusters["cause"][1] == "unknown"
    assert (result.time.parallel_share, result.time.imbalance_share) == pytest.approx((0.45, 0.45), abs=0.01)


def test_a_paraver_trace_is_clustered_on_the_length_of_its_bursts(tmp_path):
    result = analyze(paraver_steps(tmp_path, 50))
    check_steps(result, "Rank 3")
    assert "<svg" in result.page()


def test_a_thinned_one_keeps_its_totals(tmp_path):
    result = analyze(paraver_steps(tmp_path, 2000), sample_memory="50kB")
    assert "sampled" in codes(result)
    check_steps(result, "Rank 3")
    assert result.threads["totals"].struct["busy_time_ns"].to_list() == pytest.approx([2000 * work for work in WORK])


def test_readings_need_counters(tmp_path):
    with pytest.raises(Error, match="no hardware counters"):
        read(paraver_steps(tmp_path, 20), samples="readings")


def test_gpu_streams_that_nothing_names_get_a_warning(tmp_path):
    trace = Paraver([2])
    trace.state(1, 0, 10)
    trace.event(1, 10, "63000001:1")
    trace.state(1, 10, 50, thread=2)
    assert "streams_unknown" in codes(analyze(trace.save(tmp_path)))


def test_an_archive_of_score_p_without_metrics(tmp_path):
    otf2 = pytest.importorskip("otf2")
    with otf2_ranks(tmp_path / "trace", 4) as (archive, masters):
        main = archive.definitions.region("main")
        barrier = archive.definitions.region("MPI_Barrier", paradigm=otf2.Paradigm.MPI)
        for master, work in zip(masters, WORK, strict=True):
            events = archive.event_writer_from_location(master)
            events.enter(0, main)
            for start in range(0, 50_000, 1000):
                events.enter(start + work, barrier)
                events.leave(start + 1000, barrier)
    check_steps(analyze(tmp_path / "trace"), "rank 3")


def test_a_table_of_beginnings_and_ends_in_any_order():
    starts = np.repeat(np.arange(0, 50_000, 1000), 4)
    table = pl.DataFrame({"rank": [0, 1, 2, 3] * 50, "start_us": starts, "end_us": starts + WORK * 50})
    result = analyze(table.sample(fraction=1, shuffle=True, seed=0))
    check_steps(result, "3")
    assert result.time.elapsed_s == pytest.approx(0.0499)


def test_a_burst_that_ends_before_it_begins_names_its_line(saved):
    with pytest.raises(Error, match=r"line 3: end is before start"):
        read(saved("rank,start,end\n0,1,2\n0,5,4\n", "bursts.csv"))


@pytest.mark.parametrize("title", ["time", "compute_s", "duration", "Time (ms)"])
def test_a_table_of_lengths_has_shares_of_its_busiest_thread(title):
    result = analyze(pl.DataFrame({"rank": [0, 1, 2, 3] * 50, title: WORK * 50}))
    assert result.summary.startswith("Thread 3 takes 3 times as long as the other 3.")
    assert (result.time.elapsed_s, result.time.imbalance_share) == (None, pytest.approx(0.5))


def test_one_time_for_each_rank_is_its_total():
    assert read(pl.DataFrame({"rank": range(4), "time": WORK})).counters["time"].tolist() == list(WORK)


def test_a_time_that_only_rises_is_a_clock():
    with pytest.raises(Error, match="taken for a clock"):
        read(pl.DataFrame({"rank": [0, 1] * 20, "time": range(40)}))


_MPI_PROGRAM = """
#include <mpi.h>
#include <unistd.h>
int main(void) {
    int rank;
    MPI_Init(0, 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < 20; step++) {
        usleep(rank == 1 ? 50000 : 1000);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
}
"""
_OPENMP_PROGRAM = """
#include <omp.h>
#include <unistd.h>
int main(void) {
    for (int step = 0; step < 20; step++) {
        #pragma omp parallel num_threads(3)
        usleep(omp_get_thread_num() == 1 ? 50000 : 1000);
    }
}
"""


# EZTrace numbers the two workers in the order in which they happen to start.
@pytest.mark.parametrize(("module", "slow"), [("openmpi", "P#1"), ("openmp", "P#0T#[12]")])
def test_in_an_archive_of_eztrace_waiting_is_not_work(tmp_path, module, slow):
    pytest.importorskip("otf2")
    (tmp_path / "app.c").write_text(_MPI_PROGRAM if module == "openmpi" else _OPENMP_PROGRAM)
    subprocess.run([program("mpicc.openmpi"), "-fopenmp", "app.c", "-o", "app"], cwd=tmp_path, check=True)
    command = [program("eztrace"), "-t", module, "./app"]
    if module == "openmpi":
        command = [program("mpirun.openmpi"), "--allow-run-as-root", "--oversubscribe", "-n", "2", *command]
    subprocess.run(command, cwd=tmp_path, check=True, timeout=120)
    result = analyze(tmp_path / "app_trace")
    # Every thread lives equally long, so only leaving out the waiting sets the slow one apart.
    assert re.match(f"Thread {slow} takes", result.summary)
    assert result.time.imbalance_share > 0
