"""OSU's runs are pooled only with runs under the same conditions, and a wrong one never wins."""

import pytest

from hpcsift import Error
from hpcsift.pick import analyze, read
from tests.pick.mpi.outputs import by_group, codes, microseconds


def run(*rows, title="MPI Latency Test v7.4", conditions=(), header="Size          Latency (us)"):
    comments = [f"# {comment}" for comment in (f"OSU {title}", *conditions, header)]
    return "\n".join(["", *comments, *rows, ""])


def checked(*rows):
    return run(*rows, header="Size       Avg Latency(us)        Validation")


@pytest.mark.parametrize(
    ("first", "second", "groups"),
    [
        ("Synchronization: MPI_Win_flush", "Synchronization: MPI_Win_fence", ["MPI_Win_flush", "MPI_Win_fence"]),
        ("Window creation: MPI_Win_create", "Window creation: dynamic", ["MPI_Win_create", "dynamic"]),
        ("[ pairs: 2 ] [ window size: 8 ]", "[ pairs: 2 ] [ window size: 64 ]", ["window_size=8", "window_size=64"]),
        ("Number of partitions: 2", "Number of partitions: 4", ["partitions=2", "partitions=4"]),
        ("Stride: 2", "Stride: 4", ["stride=2", "stride=4"]),
        (
            "Send Buffer on HOST (H) and Receive Buffer on DEVICE (D)",
            "Send Buffer on DEVICE (D) and Receive Buffer on DEVICE (D)",
            ["host to CUDA", "CUDA"],
        ),
    ],
)
def test_a_stated_condition_makes_groups(saved, first, second, groups):
    title = "MPI-CUDA Latency Test v7.4"
    path = saved(run("8 9.00", title=title, conditions=[first]) + run("8 2.00", title=title, conditions=[second]))
    assert by_group(path) == {groups[0]: [9], groups[1]: [2]}
    assert codes(path) == []


@pytest.mark.parametrize(
    ("first", "second", "groups"),
    [
        ("MPI_Put Latency", "MPI Latency", ["Put Latency", "Latency"]),
        ("MPI Allreduce Latency", "MPI-ROCM Allreduce Latency", ["host", "ROCM"]),
    ],
)
def test_the_whole_title_tells_benchmarks_apart(saved, first, second, groups):
    path = saved(run("8 9.00", title=f"{first} Test v5.8") + run("8 2.00", title=f"{second} Test v5.8"))
    assert by_group(path) == {groups[0]: [9], groups[1]: [2]}


def test_threads_that_are_stated_above_the_title_belong_to_the_run_below(saved):
    path = saved("".join(f"# Number of Sender threads: {n}" + run(f"8 {n}.50") for n in (1, 2)))
    assert by_group(path) == {"sender_threads=1": [1.5], "sender_threads=2": [2.5]}


def test_a_condition_may_compete(saved):
    runs = [
        run(f"8 {time}", conditions=[f"Synchronization: {mode}"]) for mode, time in [("flush", 9.5), ("fence", 2.5)]
    ]
    assert analyze(saved("".join(runs)), candidates=["synchronization"]).groups[0].winner == "fence"


def test_an_old_version_meets_a_new_one_that_states_the_same_datatype(saved):
    old = saved(run("8 9.00", title="MPI Latency Test v5.6.2"), "old.out")
    new = saved(run("8 2.00", conditions=["Datatype: MPI_CHAR."]), "new.out")
    assert microseconds([old, new]) == {"all": {"old": [9], "new": [2]}}


@pytest.mark.parametrize(
    "ending", ["16 1.00 Fail", "16 1.00 failed", "DATA VALIDATION ERROR: osu_bcast exited with status 1"]
)
def test_a_run_that_failed_validation_takes_no_part_at_any_size(saved, ending):
    bad = saved(checked("4 1.00 Pass", "8 1.00 Pass", ending) * 3, "bad.out")
    good = saved(checked("4 2.00 Pass", "8 2.00 Pass", "16 2.00 Pass") * 3, "good.out")
    result = analyze([bad, good])
    assert {rival.name for group in result.groups for rival in group.candidates} == {"good"}
    assert [warning.message.removeprefix(str(bad)) for warning in result.warnings] == [
        ", line 6: 3 runs computed wrong results, and took no part at any size.",
        "left out bad, which failed.",
    ]


def test_columns_may_follow_the_validation(saved):
    header = "Size   Avg Latency(us)   Min Latency(us)  Iterations   Validation  P50 Tail Lat(us)"
    assert by_group(saved(run("1024  50.25  10.50  2  Pass  35.75", header=header))) == {"all": [50.25]}


def test_varied_windows_are_groups_and_their_message_rates_are_not_read_again(saved):
    table = run("100 50.00 200.00", conditions=["[ pairs: 1 ] [ window size: varied ]"], header="     1     2")
    path = saved(table + "\n# Message Rate Profile\n#      1     2\n100 500000.00 2000000.00\n")
    assert by_group(path) == {"window_size=1": [2], "window_size=2": [0.5]}


def test_a_derived_datatype_is_another_job(saved):
    path = saved(run("8 1.50 4", header="Size   Avg Latency(us)   Transmit Size") + run("8 2.50"))
    assert by_group(path) == {"transmit_size=4": [1.5], "all": [2.5]}


@pytest.mark.parametrize("label", ["[1,0]<stdout>:", " 0: ", "[0] ", "\x1b[32m", "2026-01-05T10:00:00.123Z "])
def test_labels_and_colours_are_removed(saved, label):
    lines = run("4 1.50", "8 2.50").splitlines(keepends=True)
    assert by_group(saved("".join(label + line for line in lines))) == {"size=4": [1.5], "size=8": [2.5]}


@pytest.mark.parametrize("row", ["16 3.50srun: error", "16 3.50 4.50", "16 -nan", "2026 12"])
def test_a_row_that_does_not_fit_is_counted(saved, row):
    path = saved(run("8 2.50", row))
    assert (by_group(path), codes(path)) == ({"all": [2.5]}, ["skipped_lines"])


def test_the_rows_of_two_jobs_that_ran_at_once_give_a_warning(saved):
    assert codes(saved(run("4 1.50", "8 2.50", "4 900.50"))) == ["sizes_restart"]


def test_a_table_of_something_else_is_refused_by_its_line(saved):
    with pytest.raises(Error, match="line 3: 1 table had no known column"):
        read(saved(run("8 2.50", header="Size    Overlap(%)")))
