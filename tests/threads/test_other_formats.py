import shutil

import numpy as np
import polars as pl
import pytest

from hpcsift import Error
from hpcsift.threads import analyze, distances, read


def test_wide_and_long_tables_and_arrays_agree(saved):
    wide = saved("step,thread,ins,cyc\n0,10,5,6\n0,2,1,2\n1,10,7,8\n1,2,3,4\n")
    long = pl.DataFrame({"tid": [10, 10, 2, 2] * 2, "event": ["ins", "cyc"] * 4, "value": [5, 6, 1, 2, 7, 8, 3, 4]})
    for source in (wide, long, {"ins": [[1, 3], [5, 7]], "cyc": [[2, 4], [6, 8]]}):
        assert {name: values.tolist() for name, values in read(source).counters.items()} == {
            "ins": [1, 3, 5, 7],
            "cyc": [2, 4, 6, 8],
        }
    assert read(wide).threads == ["2", "10"]


def test_real_perf_output_has_the_expected_rows_and_sums(data, expected):
    run = read(data / "threads/perf/per_thread.csv")
    wanted = {
        name: facts for name, facts in expected("threads")["perf/per_thread.csv"]["page-faults"].items() if facts[0]
    }
    assert {name: [len(values), values.sum()] for name, values in run.samples("page-faults").items()} == wanted
    assert "python-21565" in run.notices[-1].message


@pytest.mark.parametrize("name", ["per_thread.csv", "per_thread.json"])
def test_perf_threads_cluster_by_what_they_do(data, name):
    threads = analyze(data / "threads/perf" / name).threads
    kinds = threads.group_by("cluster").agg(pl.col("id").str.replace(r"-\d+$", "").unique())["id"].to_list()
    assert sorted(kinds) == [["hash"], ["io, idle"], ["page-toucher"]]


@pytest.mark.parametrize(
    ("line", "thread", "event"),
    [
        ("     1.000100000,a, b-7-12,8.50,msec,task-clock,85,100.00,0.1,CPUs utilized", "a, b-7-12", "task-clock"),
        ("     1,000100000,a-12,8,50,msec,task-clock,85,100,00,0,1,CPUs utilized", "a-12", "task-clock"),
        ("     1.000100000;CPU3;8.5;;cycles:u;85;100.00;;", "CPU3", "cycles:u"),
        ("     1.000100000,S0-D0-C1,2,8.5,,cpu/event=0x3c,umask=0/,85,100.00,,", "S0-D0-C1", "cpu/event=0x3c,umask=0/"),
        (
            '{"interval" : 1,000100000, "cpu" : "3", "counter-value" : "8,500000", "unit" : "", "event" : "cycles"}',
            "3",
            "cycles",
        ),
    ],
)
def test_perf_in_its_many_forms(saved, line, thread, event):
    assert read(saved(line + "\n")).samples(event)[thread].tolist() == [8.5]


@pytest.mark.parametrize(
    ("text", "remedy"),
    [
        ("     1.000100000,85,,cycles,85,100.00,,\n", "--per-thread"),
        ("# started on Fri\n\na-1,85,,cycles,85,100.00,,\n", "-I"),
    ],
)
def test_perf_without_threads_or_intervals_says_how_to_run_it(saved, text, remedy):
    with pytest.raises(Error, match=remedy):
        read(saved(text))


def test_real_otf2_has_the_expected_readings_and_distances(data, expected):
    pytest.importorskip("otf2")
    run, facts = read(data / "threads/otf2_pingpong"), expected("threads")["otf2_pingpong/traces.otf2"]
    for counter, distance in facts["ks"].items():
        samples = run.samples(counter)
        assert all(len(values) + 1 == facts["readings"][f"{rank}|{counter}"] for rank, values in samples.items())
        assert distances(samples.values())[0, 1] == pytest.approx(distance, abs=1e-12)


def test_an_otf2_archive_that_lacks_a_part_says_so(data, tmp_path):
    pytest.importorskip("otf2")
    shutil.copytree(data / "threads/otf2_pingpong", tmp_path / "a", ignore=shutil.ignore_patterns("1.evt"))
    with pytest.raises(Error, match="beside it"):
        read(tmp_path / "a/traces.otf2")


def test_otf2_bursts_leave_out_mpi_and_name_the_region_of_the_excess(tmp_path):
    """Rank 3 spends twice as long in `solve`, and the others spin in a collective meanwhile."""
    otf2 = pytest.importorskip("otf2")
    with otf2.writer.open(str(tmp_path / "trace"), timer_resolution=1000) as trace:
        known = trace.definitions
        node = known.system_tree_node("node")
        places = [
            known.location("Master thread", group=known.location_group(f"rank {r}", system_tree_parent=node))
            for r in range(4)
        ]
        known.group("all", group_type=otf2.GroupType.COMM_LOCATIONS, paradigm=otf2.Paradigm.MPI, members=places)
        group = known.group("world", group_type=otf2.GroupType.COMM_GROUP, paradigm=otf2.Paradigm.MPI, members=places)
        world, counter = (
            known.comm("world", group),
            known.metric_member(
                "PAPI_TOT_INS", metric_mode=otf2.MetricMode.ACCUMULATED_START, value_type=otf2.Type.UINT64
            ),
        )
        metric = known.metric_class([counter])
        solve, reduce = (
            known.region("solve", source_file="/src/a.c", begin_line_number=7),
            known.region("MPI_Allreduce", paradigm=otf2.Paradigm.MPI),
        )
        for rank, place in enumerate(places):
            events = trace.event_writer_from_location(place)
            for start in range(0, 150 * 25, 25):
                done = start + (20 if rank == 3 else 10)
                for time, write, region in (
                    (start, events.enter, solve),
                    (done, events.leave, solve),
                    (done, events.enter, reduce),
                ):
                    events.metric(time, metric, [1000 * time])
                    write(time, region)
                events.mpi_collective_end(start + 24, otf2.CollectiveOp.ALLREDUCE, world, 0, 8, 8)
                events.metric(start + 24, metric, [1000 * (start + 24)])
                events.leave(start + 24, reduce)
    result = analyze(tmp_path / "trace/traces.otf2")
    assert result.threads["totals"].struct["PAPI_TOT_INS"].to_list() == [1_500_000] * 3 + [3_000_000]
    assert result.clusters["lines"][1].to_list() == [{"line": "solve (a.c:7)", "share": 1.0}]
    assert result.time.imbalance_share == pytest.approx(7.5 / 25, abs=0.005)
    assert (
        np.ptp(analyze(tmp_path / "trace", samples="readings").threads["totals"].struct["PAPI_TOT_INS"].to_numpy()) == 0
    )
