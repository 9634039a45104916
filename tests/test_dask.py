import os
import shlex
import socket
import time
from functools import partial

import numpy as np
import polars as pl
import pytest

import hpcsift
from hpcsift.core.compute import workers
from hpcsift.power import synthetic as traces
from hpcsift.report.page import command_line
from hpcsift.threads import synthetic as runs
from hpcsift.threads.readers.paraver import trace
from tests.rigs.dask import cluster


@pytest.fixture(scope="module")
def two(tmp_path_factory):
    with cluster(tmp_path_factory.mktemp("dask"), workers=2) as both:
        yield both


def tasks_done(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())


def same_on(two, cli, *arguments):
    """Returns how many tasks the cluster ran for it."""
    started, client = two
    before = tasks_done(client)
    assert cli(*arguments, "--json", "--scheduler", started.file).json == cli(*arguments, "--json", "-j", 2).json
    return tasks_done(client) - before


def test_threads_sends_parts_of_the_trace_and_blocks_of_the_matrix(two, cli, tmp_path, monkeypatch):
    monkeypatch.setattr(trace, "BLOCK_BYTES", 2**16)
    runs.write_paraver(runs.groups(100, 60).run, tmp_path / "run.prv")
    assert same_on(two, cli, "threads", tmp_path / "run.prv") >= 2 + 4


def test_power_sends_members_and_files(two, cli, tmp_path):
    for seed in range(3):
        planted = traces.solver(np.random.default_rng(seed))
        pl.DataFrame({"time_s": planted.times, "package_w": planted.watts}).write_csv(tmp_path / f"{seed}.csv")
    assert same_on(two, cli, "power", tmp_path / "0.csv", "--members", 8) == 4
    assert same_on(two, cli, "power", "compare", *sorted(tmp_path.glob("*.csv"))) == 3 + 3


def test_numa_sends_node_counts_and_traces_or_reads_those_that_workers_cannot_find(two, cli, demo, monkeypatch):
    arguments = shlex.split(command_line(hpcsift.load(demo / "numa")))[1:]
    sent = same_on(two, cli, *arguments, "--validate", arguments[1])
    assert sent >= 3 + 2
    monkeypatch.chdir(os.path.dirname(arguments[1]))  # noqa: PTH120
    assert same_on(two, cli, *arguments, "--validate", "stencil.parquet") == sent - 2


def test_pick_sends_its_groups(two, cli, saved):
    rows = [
        f"{name},{size},{size * cost + run / 100}"
        for name, cost in [("a", 1), ("b", 2)]
        for size in (1, 2)
        for run in range(9)
    ]
    assert same_on(two, cli, "pick", saved("\n".join(["name,size,time_s", *rows, ""])), "--group-by", "size") == 2


def test_an_error_on_a_worker_arrives_as_it_is(two, cli, saved):
    files = [saved("time_s,power_w\n0,1\n1,2\n2,x\n", name) for name in ("a.csv", "b.csv")]
    there = cli("power", "compare", *files, "--scheduler", two[1].scheduler.address)
    assert (there.code, there.err) == (1, cli("power", "compare", *files).err)


@pytest.mark.parametrize("victim", [0, 1])
def test_a_worker_killed_midway_changes_nothing(tmp_path, victim):
    """One of the two holds the signal, so it is lost with that one."""
    signal = np.random.default_rng(0).standard_normal(2000)
    with cluster(tmp_path, workers=2) as (started, client):

        def numbers():
            for number in range(12):
                if number == (1, 7)[victim]:
                    started.processes[1 + victim].kill()
                yield number

        member = partial(hpcsift.power.eemd, signal, 2)
        there = list(workers.stream(member, numbers(), client))
        assert len(client.nthreads()) == 1
    assert all(np.array_equal(modes, member(number)) for number, modes in enumerate(there))
    assert len(there) == 12


def test_the_shared_data_is_sent_again_when_all_its_holders_die(tmp_path):
    with cluster(tmp_path, workers=1) as (started, client):
        outcomes = workers.stream(partial(np.add, np.arange(3)), range(8), client)
        first = next(outcomes)
        started.processes[1].kill()
        started.add_worker()
        assert np.array_equal([first, *outcomes], np.arange(8)[:, None] + np.arange(3))


@pytest.mark.parametrize(("victim", "message"), [(0, "connection|no worker"), (1, "no worker")])
def test_losing_the_whole_cluster_is_an_error_and_no_hang(tmp_path, monkeypatch, victim, message):
    with cluster(tmp_path, workers=1) as (started, client):
        monkeypatch.setattr("hpcsift.core.compute.dask_cluster.WORKERS_S", 2)
        outcomes = workers.stream(time.sleep, [0, 60, 60], client)
        next(outcomes)
        started.processes[victim].kill()
        with pytest.raises(hpcsift.Error, match=message):
            list(outcomes)


def test_an_unreachable_scheduler_is_a_clear_error(cli, saved):
    pytest.importorskip("distributed")
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{unused.getsockname()[1]}"
        outcome = cli("power", saved("time_s,power_w\n0,1\n1,2\n"), "--scheduler", address)
    assert (outcome.code, outcome.err.count("\n")) == (1, 1)
    assert outcome.err.startswith(f"error: no Dask scheduler answers at {address}.")
    assert "scheduler's file" in cli("power", saved("x"), "--scheduler", "absent.json").err


def test_compress_sends_its_scenarios(two, cli, tmp_path):
    hpcsift.compress.bench(quick=True).save(tmp_path / "timings")
    arguments = ["--model", "paper1", "--metrics", tmp_path / "timings", "--ranks", "4,8"]
    assert same_on(two, cli, "compress", "simulate", *arguments) >= 11 + 2
