import itertools
import json

import numpy as np
import pytest

import hpcsift
from hpcsift.compress import CODECS, encode
from hpcsift.compress.benchmark import grid_timing, metrics
from hpcsift.compress.benchmark.synthetic import message
from hpcsift.compress.cluster.reading import read_cluster
from hpcsift.compress.criteria.message_grid import DTYPES, type_of
from hpcsift.compress.prediction.codec_speeds import ChunkCosts
from hpcsift.compress.simulation.analysis import simulate
from tests.rigs import link
from tests.rigs.mpi import mpiexec

TYPES = {"int": "int32", "float": "float32", "double": "float64", "char": "int8", "random": "uint8"}
GRID = set(itertools.product(CODECS, TYPES, (100_000, 500_000, 800_000, 1_500_000), (0, 0.25, 0.5, 0.75, 1)))
BENCH = "-m", "hpcsift", "compress", "bench", "--quick", "--network"


@pytest.mark.parametrize("kind", TYPES)
@pytest.mark.parametrize("share", [0, 0.25, 1])
def test_a_message_has_its_type_its_size_and_exactly_its_zeros_at_random_places(kind, share):
    values = message(np.random.default_rng(0), kind, 800_000, share)
    assert (values.dtype, values.nbytes, np.mean(values == 0)) == (TYPES[kind], 800_000, share)
    assert np.mean(values[:10_000] == 0) == pytest.approx(share, abs=0.02)
    assert type_of(DTYPES[kind]) == kind


def test_a_quick_run_covers_the_grid_and_its_file_serves_a_simulation_elsewhere(cli, tmp_path):
    answer = cli("compress", "bench", "--quick", "--json", "-o", tmp_path / "out").json
    moved = (tmp_path / "out" / "metrics.json").replace(tmp_path / "moved.json")
    timed = metrics.read(moved)
    cases = {(case.codec, case.type, case.bytes, case.redundancy): case for case in timed.cases}
    assert set(cases) == GRID
    assert answer["advice"][0].endswith(f"--metrics {tmp_path / 'out'}`.")
    assert len(answer["cases"]) == len(GRID)
    assert hpcsift.load(tmp_path / "out").metrics == timed
    assert cases["zstd", "random", 100_000, 0].ratio == pytest.approx(1, abs=0.001)
    other = message(np.random.default_rng(5), "double", 1_500_000, 0.75)
    assert cases["lz4", "double", 1_500_000, 0.75].ratio == pytest.approx(1.5e6 / len(encode(other, "lz4")), rel=0.05)
    assert simulate(model="paper1", metrics=moved, ranks=4).processor == timed.processor


def test_a_full_run_times_every_size_by_itself(monkeypatch):
    """Timing it truly takes half a minute, so here every codec takes a second and gives a thousand bytes."""
    costs = np.array([[1000.0], [1], [1]])

    def fixed_costs(stream):
        return dict.fromkeys(CODECS, ChunkCosts(np.array([stream.bytes]), *costs))

    monkeypatch.setattr(grid_timing, "measure", fixed_costs)
    cases = grid_timing.time_codecs(quick=False, seed=0).cases
    assert {(case.codec, case.type, case.bytes, case.redundancy) for case in cases} == GRID
    assert all((case.encode_bytes_per_s, case.ratio) == (case.bytes, case.bytes / 1000) for case in cases)


@pytest.mark.parametrize(
    ("damage", "words"),
    [
        (lambda document: document.update(format_version=2), "version 2 of hpcsift.compress.metrics"),
        (lambda document: document.pop("format_version"), "format_version must be a whole number"),
        (lambda document: document["cases"].pop(), "no cases for zstd on type random, 1500000 bytes"),
        (lambda document: document["cases"].append(document["cases"][0]), "2 cases for lz4 on type int"),
        (lambda document: document.update(cases=[]), "no cases"),
        (lambda document: document["cases"][7].update(ratio=0), r"cases\[7\].ratio"),
    ],
)
def test_damaged_or_newer_metrics_are_refused(metrics_file, saved, damage, words):
    document = json.loads(metrics_file.read_text())
    damage(document)
    with pytest.raises(hpcsift.Error, match=words):
        metrics.read(saved(json.dumps(document)))


def test_a_shaped_link_is_measured_and_goes_into_a_model(cli, tmp_path):
    """A busy machine can only make it slower, and this one is slow enough not to mind much."""
    link.require()
    done = link.mpiexec("50Mb/s", 2, *BENCH, "--json", "-o", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    measured = json.loads(done.stdout)["network"]
    assert 25e6 < measured["bit_per_s"] < 60e6
    assert cli("compress", "model", "--metrics", tmp_path / "out", "-o", tmp_path / "model.toml").code == 0
    cluster = read_cluster(tmp_path / "model.toml")
    assert cluster.link_bit_per_s == pytest.approx(measured["bit_per_s"], rel=0.01)
    assert cluster.latency_s == pytest.approx(measured["latency_s"], rel=0.01)
    assert simulate(model="paper1", metrics=tmp_path / "out", ranks=4).warnings[0].code == "link_differs"


def test_a_refused_folder_ends_all_ranks_with_one_message(saved, tmp_path):
    saved("mine")
    done = mpiexec(3, *BENCH, "-o", tmp_path)
    assert (done.returncode, done.stderr.count("error:")) == (1, 1)


def test_one_rank_is_told_how_to_start_two():
    done = mpiexec(1, *BENCH)
    assert done.returncode == 2
    assert "mpiexec -n 2" in done.stderr
