import json
import pickle
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import hpcsift
from hpcsift.compress.criteria import heuristics
from hpcsift.compress.criteria.message_grid import LOADS
from hpcsift.compress.simulation.analysis import simulate
from hpcsift.core.compute import workers
from hpcsift.report.page import command_line
from tests.compress.record import jobs
from tests.rigs.browser import chromium

PAIR = '[nodes]\ncount = 2\ncore_speed = "1Gflop/s"\n[network]\nbandwidth = "100MB/s"\nlatency = "1ms"\n'


@pytest.fixture(scope="module")
def papers(metrics_file):
    return {name: simulate(model=name, metrics=metrics_file) for name in ("paper1", "paper2")}


@pytest.fixture(scope="module")
def folder(papers, tmp_path_factory):
    return papers["paper1"].save(tmp_path_factory.mktemp("simulated") / "out").parent


def test_on_both_of_the_papers_clusters_the_gain_grows_with_load_and_processes(papers):
    for result in papers.values():
        assert result.runs.select("ranks", "load").rows() == [(2**n, load) for n in range(2, 8) for load in LOADS]
        speedups, raw_s = (result.runs[column].to_numpy().reshape(6, 11) for column in ("speedup", "raw_s"))
        assert (np.diff(raw_s, axis=1) > -1e-9).all()
        assert (speedups[:, -1] > speedups[:, 0] + 0.02).all()
        assert speedups[-1, -1] > speedups[0, -1]
        assert speedups.min() > 0.97
    first, second = (result.runs for result in papers.values())
    assert first["speedup"].mean() > second["speedup"].mean()
    assert first["compressed_share"].mean() > second["compressed_share"].mean()


def test_a_halo_between_two_nodes_takes_the_time_worked_out_by_hand(saved, metrics_file):
    """Each step computes for 81.92 ms, and sends two faces of 204,800 bytes each way."""
    result = simulate(model=saved(PAIR, "pair.toml"), metrics=metrics_file, workload="halo", ranks=2, load="50%")
    runs = {row["load"]: row for row in result.runs.to_dicts()}
    assert runs[0]["raw_s"] == pytest.approx(100 * (0.08192 + 0.001 + 409_600 / 100e6))
    assert runs[0.5]["raw_s"] == pytest.approx(100 * (0.08192 + 0.001 + 409_600 / 50e6))
    assert runs[1]["raw_s"] == pytest.approx(100 * (0.08192 + 0.001 + 409_600 / (100e6 * 2 / 21)))
    # The link is busy from the first chunk's encoding to the last one's decoding, with 60% of the bytes.
    first_and_last = 204_800 / 1e10 + 102_400 / 1e9 + 102_400 / 2e9
    expected = 100 * (0.08192 + 0.001 + 0.6 * 409_600 / 50e6 + first_and_last)
    assert runs[0.5]["compressed_s"] == pytest.approx(expected, rel=1e-3)
    (faces,) = result.streams
    assert (faces.codec, faces.bytes, faces.ratio) == ("lz4", 100 * 4 * 204_800, pytest.approx(1 / 0.6))
    assert (result.load, result.speedup, result.verdict) == (0.5, runs[0.5]["speedup"], "raw")
    assert result.pays_from_load == min(load for load, run in runs.items() if run["speedup"] >= 1.05) > 0.5


def test_on_infiniband_nothing_pays(cli, metrics_file):
    arguments = "--model", "infiniband", "--ranks-per-link", 1, "--ranks", "4,16", "--metrics", metrics_file
    answer = cli("compress", "simulate", *arguments, "--json").json
    assert answer["verdict"] == "raw"
    assert answer["summary"].startswith("Do not compress")
    assert {stream["codec"] for stream in answer["streams"]} == {"raw"}


def test_the_heuristics_hold_every_case_at_eleven_loads_with_the_times_of_algorithm_1(folder):
    table = heuristics.read(folder)
    assert len(table.entries) == 11 * 5 * 4 * 5
    speeds = [1e9 * max(1 - load, 1 / 20) for load in LOADS]
    assert [level.bit_per_s for level in table.loads] == pytest.approx(speeds)
    assert [table.load_at(speed) for speed in (np.inf, *speeds, 0)] == [0, *LOADS, 1]
    for entry in table.entries:
        assert entry.times_s["raw"] == pytest.approx(60e-6 + 8 * entry.bytes / speeds[LOADS.index(entry.load)], 1e-5)
        if entry.bytes == 100_000:
            sent = 8e5 * (1 - 0.8 * entry.redundancy) / speeds[LOADS.index(entry.load)]
            assert entry.times_s["lz4"] == pytest.approx(60e-6 + 1e5 / 0.4e9 + sent + 1e5 / 0.8e9, 1e-5)


@pytest.mark.parametrize(
    ("size", "zeros", "load", "codec"),
    [
        (1_400_000, 0.1, 1, "raw"),
        (1_400_000, 0.45, 0.03, "lz4"),
        (10**9, 0.45, 0.97, "zstd"),
        (100, 0.75, 1, "raw"),
    ],
)
def test_the_table_turns_from_raw_to_fast_to_tight(folder, size, zeros, load, codec):
    assert heuristics.read(folder / "heuristics.json").choose(np.float64, size, zeros, load) == codec


def test_reading_the_heuristics_loads_no_heavy_library(folder):
    script = "import sys; from hpcsift.compress.criteria.heuristics import read; read(sys.argv[1]); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script, folder], capture_output=True, text=True, check=True)
    assert not {"numba", "polars", "scipy", "matplotlib"} & set(loaded.stdout.split())


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda table: table.update(format_version=2), "version 2 of hpcsift.compress.heuristics"),
        (lambda table: table.update(format="hpcsift.compress.metrics"), "is not a heuristics.json"),
        (lambda table: table["entries"].pop(), "no entry for load 1.0, type random"),
        (lambda table: table["entries"].append(table["entries"][0]), "two entries"),
        (lambda table: table["entries"][3].update(codec="zip"), "'zip'"),
        (lambda table: table["loads"][3].update(bit_per_s=0), r"loads\[3\].bit_per_s"),
    ],
)
def test_damaged_or_newer_heuristics_are_refused(folder, saved, damage, words):
    table = json.loads((folder / "heuristics.json").read_text())
    damage(table)
    with pytest.raises(hpcsift.Error, match=words):
        heuristics.read(saved(json.dumps(table)))


def test_the_saved_result_loads_and_its_command_gives_it_again_with_any_number_of_workers(cli, folder, papers):
    loaded = hpcsift.load(folder)
    assert loaded.heuristics == heuristics.read(folder) == papers["paper1"].heuristics
    assert cli(*shlex.split(command_line(loaded))[1:], "--json", "-j", 3).json == loaded.to_dict()


def test_all_that_goes_to_workers_and_back_can_be_pickled(monkeypatch, metrics_file):
    def remote(function, items, *_):
        return [pickle.loads(pickle.dumps(pickle.loads(pickle.dumps(function))(item))) for item in copied(items)]

    def copied(items):
        return pickle.loads(pickle.dumps(items))

    here = simulate(model="paper1", metrics=metrics_file, ranks=[4])
    monkeypatch.setattr(workers, "map", remote)
    assert simulate(model="paper1", metrics=metrics_file, ranks=[4]).to_dict() == here.to_dict()


def test_the_page_has_its_four_figures_and_asks_for_nothing(folder):
    with chromium() as visit:
        seen = visit(folder / "report.html")
        drawn = [figure.text_content() for figure in seen.page.locator("figure svg").all()]
        for text, word in zip(drawn, ("128 ranks", "iterate", "75% zeros", "connectivity"), strict=True):
            assert word in text
        assert (seen.requests, seen.errors) == ([], [])


def test_a_recording_is_replayed_with_its_exact_bytes_and_its_own_data(cli, tmp_path, metrics_file, saved):
    """Ten times, two ranks swap a ramp of 400,000 bytes that has no zeros, and broadcast 50,000 bytes of noise."""
    script, recording = Path(jobs.__file__).with_name("exchange.py"), tmp_path / "recording"
    jobs.record(recording, *jobs.launch(2, sys.executable, script))
    model = saved(PAIR.replace("100MB/s", "100kB/s"), "slow.toml")
    arguments = "compress", "simulate", "--model", model, "--metrics", metrics_file, "--workload", recording
    answer = cli(*arguments, "--json", "-o", tmp_path / "out").json
    ramp = next(stream for stream in answer["streams"] if "Sendrecv" in stream["name"])
    noise = next(stream for stream in answer["streams"] if "(50 kB)" in stream["name"])
    assert (ramp["bytes"], noise["bytes"], noise["codec"]) == (20 * 400_000, 10 * 50_000, "raw")
    assert ramp["ratio"] > 10
    assert [stream["codec"] for stream in answer["streams"] if "Allreduce" in stream["name"]] == ["raw"]
    assert answer["verdict"] == "compress"
    phases = hpcsift.load(tmp_path / "out").phases.filter(load=0.0)
    assert phases["raw_s"].max() == pytest.approx(10 * (0.001 + 4))
    assert "recorded with 2 ranks" in cli(*arguments, "--ranks", 4).err
    together = cli(*arguments, "--ranks-per-link", 2, "--json", "-o", tmp_path / "out").json
    assert (together["speedup"], [warning["code"] for warning in together["warnings"]]) == (1, ["one_node"])


def test_without_metrics_the_codecs_are_timed_here_and_too_little_memory_is_named(cli, saved):
    model = saved(PAIR.replace("[network]", 'memory = "1GiB"\n[network]'), "small.toml")
    answer = cli("compress", "simulate", "--model", model, "--json").json
    assert [warning["code"] for warning in answer["warnings"]] == ["timed_here", "memory"]
    assert (answer["ranks"], len(answer["runs"])) == (2, 11)


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        ("--model paper3", 1, "The presets are paper1, paper2, cloud, infiniband"),
        ("--model paper1 --ranks 4,x", 2, "--ranks cannot be"),
        ("--model paper1 --ranks 1", 2, "--ranks cannot be"),
        ("--model paper1 --ranks 513", 1, "513 ranks do not fit"),
        ("--model cloud --ranks 2000 --workload all-to-all", 2, "up to 547"),
        ("--model cloud --workload hallo", 2, "Did you mean halo?"),
        ("--model cloud --workload .", 1, "is not a folder from `hpcsift compress record`"),
        ("--model cloud --load 130%", 2, "--load"),
        ("--model cloud --ranks-per-link 0", 2, "--ranks-per-link"),
        ("--model cloud --metrics nowhere.json", 1, "nowhere.json: no such file"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(cli, tmp_path, arguments, code, words):
    outcome = cli("compress", "simulate", *arguments.split(), "-o", tmp_path / "out")
    assert (outcome.code, outcome.out, list(tmp_path.iterdir())) == (code, "", [])
    assert words in outcome.err
