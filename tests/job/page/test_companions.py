"""Energy, compression, and the links to the other analyses' pages."""

import re
import shutil
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import hpcsift
from hpcsift.job import analyze
from hpcsift.job.companions.compression import compression_of
from hpcsift.job.synthetic import simulate
from hpcsift.recording.job.writing import write
from hpcsift.report import terminal
from tests.promises.results import unpacked


@pytest.fixture
def recording():
    return replace(simulate("imbalance", ranks=32, steps=40)[0], not_measured={})


def links(text):
    return re.findall(r'<a href="([^"]*)"', text)


def test_the_energy_is_that_of_the_planted_watts_and_names_the_hosts_that_it_covers(recording, saved):
    rows = "".join(f"{tenth / 10},100,70,300\n" for tenth in range(31))
    log = saved("time_s,package-0_w,package-0/core_w,gpu0_w\n" + rows)
    result = analyze(replace(recording, power_folder=str(log)))
    assert (result.energy.energy_j, result.energy.mean_w) == pytest.approx((1200, 400))
    assert result.energy.shares == pytest.approx({"gpu": 0.75, "cpu": 0.25})
    assert result.companions["power"]().total_energy_j == pytest.approx(1200)
    text = terminal.text(result.report())
    assert "1.2 kJ in 3 s" in text
    assert "1 of the job's 2 hosts" in text


def test_a_companion_that_fails_is_not_measured_and_the_answer_stands(recording, saved, tmp_path):
    (tmp_path / "messages").mkdir()
    result = analyze(replace(recording, power_folder=str(saved(b"\0\1\2")), messages_folder=str(tmp_path / "messages")))
    assert (result.verdict, result.energy, result.compression, result.companions) == ("imbalance", None, None, {})
    assert list(result.not_measured) == ["energy", "messages"]


def test_messages_within_one_host_gain_nothing(recording, tmp_path):
    result = analyze(replace(recording, messages_folder=str(unpacked("messages", tmp_path))))
    assert (result.compression.gain_share, result.compression.break_even_bit_per_s) == (0, None)
    assert result.companions["compress"]().warnings[0].code == "assumed_link"


def test_compression_names_the_link_that_it_assumes_and_the_one_up_to_which_it_pays(tmp_path):
    """Two ranks share a link. Each computes for 1 s and sends 1 Gbit, which a codec halves in 0.1 s."""
    predicted = hpcsift.compress.analyze(unpacked("messages", tmp_path), link="10Gb/s", ranks_per_link=1)
    rank_bit_per_s = np.geomspace(1e7, 1e11, 400)
    transfer_s = 1e9 / rank_bit_per_s
    compressed_s = np.minimum(1.1 + transfer_s / 2, 1 + transfer_s)
    runs = pl.DataFrame({"link_bit_per_s": rank_bit_per_s, "raw_s": 1 + transfer_s, "compressed_s": compressed_s})
    run = replace(predicted.run, speedup=1.0, recorded_s=11.0)
    predicted = replace(predicted, link_bit_per_s=5e9, runs=runs, run=run)
    found = compression_of(predicted, "my job", communication=1 / 11)
    # 1 + t = 1.05 (1.1 + t / 2) at t = 0.326 s. The recorded 10 s of transfer would shrink to 5.1 s.
    assert found.break_even_bit_per_s == pytest.approx(2e9 / 0.326, rel=0.03)
    assert found.fitting_link_bit_per_s == pytest.approx(2e8, rel=0.01)
    assert "on an assumed 10 Gb/s for each host, it would save nothing" in found.summary
    assert "about 200 Mb/s, where it would save 45%" in found.summary
    assert "hpcsift compress 'my job' --link" in found.action
    assert found.action.endswith("Get the gain with `comm = hpcsift.compress.Comm(comm)`.")

    streams = tuple(replace(stream, language="native") for stream in predicted.streams)
    compiled = replace(predicted, streams=streams, run=replace(run, command=("srun", "./app")))
    assert compression_of(compiled, "job", 1 / 11).action.endswith("`hpcsift compress run -- srun ./app`.")
    # The time in MPI was a wait for a late rank; or the link was fast.
    assert "compress run" not in compression_of(compiled, "job", 0.99).action
    on_a_fast_link = replace(compiled, run=replace(compiled.run, recorded_s=1.1))
    assert "compress run" not in compression_of(on_a_fast_link, "job", 1 / 1.1).action


def test_no_link_is_ever_dead(tmp_path, cli):
    write(simulate("imbalance", ranks=2, steps=40)[0], tmp_path / "job")
    out = tmp_path / "out"
    assert cli("job", tmp_path / "job", "-o", out).code == 0
    assert links((out / "report.html").read_text()) == ["threads/report.html"]
    assert hpcsift.load(out / "threads").threads["cluster"].n_unique() == 2

    shutil.rmtree(tmp_path / "job")
    assert links(hpcsift.load(out).page()) == []
    (out / "report.html").unlink()
    assert cli("report", out).code == 0
    assert links((out / "report.html").read_text()) == ["threads/report.html"]
    assert (out / "threads/report.html").is_file()

    (out / "threads/data/threads.parquet").write_bytes(b"damaged")
    again = hpcsift.load(out).save(tmp_path / "again").read_text()
    assert (links(again), (tmp_path / "again/threads").exists()) == ([], False)
    assert "There is no page of threads" in again


@pytest.mark.parametrize(
    ("fault", "ranks", "threads", "noun"), [("imbalance", 4, 1, "rank"), ("thread_imbalance", 2, 2, "thread")]
)
def test_the_page_of_threads_calls_ranks_ranks(fault, ranks, threads, noun, tmp_path):
    write(simulate(fault, ranks=ranks, threads=threads, steps=40)[0], tmp_path / "job")
    report = hpcsift.threads.analyze(tmp_path / "job").report()
    assert report.question == f"Which {noun}s behave alike?"
    assert report.summary.startswith(noun.capitalize())
    assert f"Each point is a {noun}, in the order of the input." in [plot.caption for plot in report.plots]
