"""What the answer calls the threads, and what its page says, draws and folds away."""

from dataclasses import replace

import numpy as np
import pytest

from hpcsift.threads import analyze, synthetic
from hpcsift.threads.findings.naming import Naming
from hpcsift.threads.findings.ranges import as_ranges
from hpcsift.threads.findings.synthetic import with_factors

HYBRID = [f"1.{task}.{thread}" for task in range(1, 5) for thread in range(1, 5)]


def balanced(threads=16):
    return synthetic.alike("periodic", threads, 350).run


def scaled(factors):
    return with_factors(balanced(len(factors)), np.array(factors, float), np.array(factors, float))


@pytest.fixture(scope="module")
def alike():
    return analyze(balanced())


@pytest.fixture(scope="module")
def last_four():
    return analyze(scaled([1] * 12 + [1.3] * 4))


def plots_of(result):
    return {plot.name: plot for plot in result.report().plots}


@pytest.mark.parametrize(
    ("ids", "chosen", "words"),
    [
        ([f"1.{task}.1" for task in range(1, 17)], slice(12, None), "ranks 12-15"),
        ([f"1.1.{thread}" for thread in range(1, 17)], slice(1), "thread 0"),
        (HYBRID, slice(0, None, 4), "thread 0 of ranks 0-3"),
        (HYBRID, slice(8, None), "threads 0-3 of ranks 2-3"),
        (HYBRID, slice(3, 6), "thread 3 of rank 0 and threads 0-1 of rank 1"),
        ([f"MPI Rank {rank}" for rank in range(16)], slice(2, 4), "ranks 2-3"),
        ([f"1.{task}.1" for task in range(1, 17)], slice(0, None, 2), "8 ranks (0, 2, 4, ...)"),
        ([f"{app}.{task}.1" for app in (1, 2) for task in range(1, 9)], slice(8, 9), "rank 2.1.1"),
        ([f"0.{core}" for core in range(16)], slice(3, 4), "thread 0.3"),
    ],
)
def test_threads_are_called_by_the_numbers_of_mpi_and_openmp_where_those_are_known(ids, chosen, words):
    naming = Naming.of(replace(balanced(), threads=ids))
    assert naming.members(as_ranges(ids[chosen]), len(ids[chosen])) == words


def test_sentences_tables_and_figures_use_one_numbering_and_the_json_keeps_the_ids(last_four):
    typical = last_four.clusters["medoid"][1]
    rank = int(typical.split(".")[1]) - 1
    assert last_four.summary.startswith("Ranks 12-15 have")
    assert last_four.advice[0].startswith(f"Look at rank {rank} (`{typical}`)")
    assert last_four.notes == ("Numbers count from 0, so rank 15 is `1.16.1` in Paraver and in the JSON.",)
    assert last_four.report().table.rows[1][2:4] == ["12-15", str(rank)]
    assert last_four.clusters["ranges"][1].to_list() == ["1.13.1-1.16.1"]
    assert "1.13.1" not in "".join(part.partition("</svg>")[0] for part in last_four.page().split("<svg")[1:])


def test_the_same_thread_of_every_rank_is_not_given_paravers_number():
    result = analyze(replace(scaled([2, 1, 1, 1] * 4), threads=HYBRID))
    assert result.summary.startswith("Thread 0 of ranks 0-3 has")
    assert result.notes[0] == "The threads that differ are exactly the same ones in every rank."


@pytest.mark.parametrize(
    ("factors", "badge"),
    [
        ([1], "Nothing to compare"),
        ([1] * 16, "The ranks are alike"),
        ([1] * 15 + [2], "One rank stands apart"),
        ([1] * 12 + [2] * 4, "The ranks differ"),
        (np.linspace(1, 2, 16), "The ranks differ gradually"),
    ],
)
def test_the_badge_says_the_verdict_in_words(factors, badge):
    assert analyze(scaled(factors)).report().badge == badge


def test_a_saving_too_small_to_print_is_said_in_words(saved):
    rows = [f"{rank},{10 * step},{10 * step + 9}\n" for rank in range(4) for step in range(50)]
    rows[0] = "0,0,9.01\n"
    summary = analyze(saved("rank,start_ms,end_ms\n" + "".join(rows))).summary
    assert "would save next to nothing" in summary
    assert "<" not in summary


def test_checks_that_found_nothing_are_folded(alike, last_four):
    checks = {"evidence", "distances", "spreads", "quantiles"}
    assert {name for name, plot in plots_of(alike).items() if plot.found_nothing} >= checks
    assert not any(plots_of(last_four)[name].found_nothing for name in checks)
    assert plots_of(alike)["evidence"].title == "No two ranks differ by more than noise can explain"


def test_counters_that_are_not_correlated_are_not_said_to_be():
    first, second = np.random.default_rng(0).lognormal(0, 0.1, (2, 4, 200))
    plot = plots_of(analyze({"first": first, "second": second}))["correlations"]
    assert (plot.title, plot.found_nothing) == ("No two counters are strongly correlated", True)
    assert not plots_of(analyze({"first": first, "second": 2 * first}))["correlations"].found_nothing


def test_captions_describe_only_what_is_drawn(alike, last_four):
    signed = analyze({"offset": np.random.default_rng(0).normal(size=(4, 200))})
    assert "On the right" not in plots_of(signed)["ecdfs"].caption
    assert len(signed.figures()["ecdfs"].axes) == 1
    assert "shade" not in plots_of(analyze(balanced(1)))["ecdfs"].caption
    assert "cluster" not in " ".join(plot.caption for plot in plots_of(alike).values())
    assert "A row" not in plots_of(last_four)["map"].caption
    assert "A row is a rank" in plots_of(analyze(replace(scaled([2, 1, 1, 1] * 4), threads=HYBRID)))["map"].caption


def test_waiting_is_a_note_and_no_action(data):
    result = analyze(data / "threads/otf2_pingpong/traces.otf2")
    assert result.summary.startswith("Rank 1 has")
    assert result.notes[0].startswith("98% of the run is waiting")
    assert "waiting" not in " ".join(result.advice)
