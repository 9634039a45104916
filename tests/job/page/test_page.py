"""A job's answer on the terminal and on its page, for jobs of every shape."""

from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import hpcsift
from hpcsift.job import analyze
from hpcsift.job.synthetic import simulate
from hpcsift.recording.job.contents import WINDOW_PARTS
from hpcsift.report import terminal
from tests.rigs.browser import chromium

HOSTILE = ["<script>alert(1)</script>", "$x^{2$", "=1+1", "[red]_x\x1b[2J`", "std::vector<" + "T," * 300 + ">"]
PHONE = {"width": 375, "height": 700}


@pytest.fixture(scope="module")
def visit():
    with chromium() as opener:
        yield opener


def answer(fault, ranks, threads=1):
    return analyze(simulate(fault, ranks=ranks, threads=threads, steps=40)[0])


@pytest.mark.parametrize(
    ("fault", "ranks", "threads", "figure", "title"),
    [
        ("imbalance", 4, 2, "ranks", "Rank 3 computes for 3"),
        ("rotating", 4, 1, "efficiency", "the load balance is 7"),
        ("thread_imbalance", 4, 3, "threads", "thread 2 computes for 3"),
        ("serial", None, 4, "threads", "Thread 0 computes for 3"),
        ("turns", 2, 1, "ranks", "about 2 s of the run's 4"),
        ("communication", 2, 1, "calls", "MPI_Waitall at exchange_halo (halo.c:88)"),
        ("pinning", None, 2, "threads", "waiting for a core for about 2 s"),
        ("contention", 40, 1, "ranks", "Rank 39 is waiting for a core for 2"),
        ("blocked", 2, 1, "ranks", "Rank 1 is asleep or in I/O for 1 s"),
        ("placement", None, 2, "pages", "98% of its pages on node 0, but spends 50% of its CPU time there"),
        ("stuck", 4, 1, "open_calls", "rank 0 was in MPI_Recv, and ranks 1-3 were in MPI_Allreduce"),
        ("none", 2, 1, "split", "The mean thread computes for 9"),
        ("none", None, 1, "split", "The thread computes for 100%"),
    ],
)
def test_the_first_figure_shows_the_planted_fault(fault, ranks, threads, figure, title):
    """The job has 40 steps of 50 ms, and a fault adds half as much again."""
    first = answer(fault, ranks, threads).report().plots[0]
    assert first.name == figure
    assert title in first.title


@pytest.mark.parametrize("fault", ["pinning", "contention"])
def test_the_summary_gives_the_wait_for_a_core_that_the_figures_show_and_the_other_waits_apart(fault):
    recording, _ = simulate(fault, ranks=2, steps=40)
    life_s = pl.col("end_s") - pl.col("begin_s") - pl.col("setup_s")
    threads = recording.threads.with_columns(queue_s=0.3 * life_s, mpi_queue_s=0.15 * life_s)
    summary = analyze(replace(recording, threads=threads)).summary
    assert "for a core for 30% of the time (and another 15% while in MPI)" in summary


@pytest.mark.parametrize(
    ("quarters", "title"),
    [
        ([0.036, 0, 0, 0], "3.6% of the run's first quarter, but 0% of its second"),
        ([0.9, 0.9, 0.6, 0.9], "90% of the run's first quarter, but 60% of its third"),
        ([0.08, 0.05, 0.05, 0.06], "about 6% of the time over the whole run"),
        ([0.0002] * 4, "next to none of the time in each quarter of the run"),
        ([0.9, 0.91, 0.89, 0.9], "about 90% of the time in each quarter of the run"),
    ],
)
def test_the_timeline_is_called_even_only_if_its_quarters_are_alike(quarters, title):
    result = answer("none", None)
    timeline = np.zeros_like(result.timeline)
    for windows, share in zip(np.array_split(timeline, 4, axis=1), quarters, strict=True):
        windows[:, :, WINDOW_PARTS.index("compute")] = share
    titles = {plot.name: plot.title for plot in replace(result, timeline=timeline).report().plots}
    assert titles["timeline"] == f"Computing takes {title}"


def test_the_terminal_ranks_the_actions_with_their_gains_and_says_what_was_not_measured():
    result = answer("imbalance", 4)
    (finding,) = result.findings
    second = replace(finding, code="placement", gain_share=None, summary="Pages are far.", action="Move them.")
    lines = terminal.text(replace(result, findings=(replace(finding, gain_share=0.25), second)).report()).splitlines()
    assert lines[:4] == [
        result.summary,
        f"1. Imbalance (gain up to 25%): {finding.action}",
        "2. NUMA placement (gain unknown): Move them.",
        "NUMA placement: Pages are far.",
    ]
    assert any(line.startswith("load balance") and "75%" in line for line in lines)
    assert f"- Energy: {result.not_measured['energy']}" in lines


def test_a_single_thread_gets_its_functions_in_place_of_efficiencies():
    assert answer("none", None).report().table.rows[0][0] == "compute_forces"


def test_a_job_with_no_functions_and_no_time_to_speak_of_has_a_page():
    recording, _ = simulate("none", ranks=None, steps=1)
    result = analyze(replace(recording, functions=recording.functions.clear()))
    assert [plot.name for plot in result.report().plots] == ["split", "timeline"]
    assert "computing" in result.page()


def test_the_page_of_ten_thousand_ranks_is_small_and_names_the_one_host(tmp_path, visit):
    recording, _ = simulate("contention", ranks=10_000, steps=12)
    page = analyze(recording).save(tmp_path / "out")
    seen = visit(page)
    assert page.stat().st_size < 3e6
    assert seen.page.text_content("#figure-hosts h2").endswith("are on node625")
    assert seen.page.text_content("#figure-hosts + section tbody td") == "9999"
    assert (seen.requests, seen.errors) == ([], [])


def test_one_slow_host_of_thousands_is_not_lost_between_the_pixels():
    result = answer("none", 4)
    ranks = pl.concat([result.ranks.head(1)] * 3000).with_columns(
        rank=pl.int_range(3000), host=pl.int_range(3000).cast(pl.String), compute_s=1.0 + (pl.int_range(3000) == 1234)
    )
    (image,) = replace(result, ranks=ranks).figures()["hosts"].axes[0].images
    assert image.get_array().shape[0] <= 200
    assert np.max(image.get_array()) == 2


def test_users_names_stay_text_and_the_page_fits_a_phone(tmp_path, visit, cli):
    recording, _ = simulate("imbalance", ranks=4, threads=2, steps=40)
    names = recording.functions["function"].cast(pl.String)
    renamed = names.replace_strict(names.unique().sort(), HOSTILE).cast(pl.Categorical)
    result = analyze(
        replace(
            recording,
            command=HOSTILE,
            functions=recording.functions.with_columns(function=renamed),
            calls=recording.calls.with_columns(site=pl.lit("".join(HOSTILE)).cast(pl.Categorical)),
            ranks=recording.ranks.with_columns(host=pl.lit(HOSTILE[0] + HOSTILE[1])),
            hosts=recording.hosts.with_columns(host=pl.lit(HOSTILE[0] + HOSTILE[1])),
        )
    )
    seen = visit(result.save(tmp_path / "out"))
    page = seen.page
    assert page.locator("script").count() == 1
    assert page.text_content("#summary") == result.summary
    assert set(HOSTILE[:3]) < set(page.locator("#figure-functions + section td:first-child").all_text_contents())
    assert "$x^{2$" in page.text_content("#figure-hosts svg")
    assert "\x1b" not in cli("report", tmp_path / "out").out

    page.set_viewport_size(PHONE)
    page.click("#found-nothing summary")
    assert page.evaluate("document.documentElement.scrollWidth") == PHONE["width"]
    for plot in result.report().plots:
        assert page.locator(f"#figure-{plot.name} img").evaluate(
            "image => image.checkVisibility() && image.naturalWidth"
        )
        assert not page.locator(f"#figure-{plot.name} svg").is_visible()
    page.emulate_media(media="print")
    assert page.locator("#figure-ranks svg").is_visible()
    assert (seen.requests, seen.errors) == ([], [])


def test_a_saved_answer_shows_the_same_page(tmp_path):
    result = answer("placement", 2, 2)
    page = result.save(tmp_path / "out")
    assert hpcsift.load(tmp_path / "out").save(tmp_path / "again").read_text() == page.read_text()
