"""What is said of the clusters: a gradient, who holds the others up, the cause and the cost."""

from itertools import combinations

import numpy as np
import pytest

from hpcsift.threads import analyze, synthetic
from hpcsift.threads.findings import gradient
from hpcsift.threads.findings.synthetic import GRADIENTS, NO_GRADIENTS, shaped, with_factors

LAST_FOUR = np.arange(16) >= 12


def balanced(threads=16, samples=350, seed=0):
    return synthetic.alike("periodic", threads, samples, seed).run


def last_four(on_instructions, on_cycles):
    return with_factors(balanced(), np.where(LAST_FOUR, on_instructions, 1), np.where(LAST_FOUR, on_cycles, 1))


@pytest.mark.parametrize("shape", [*GRADIENTS, *NO_GRADIENTS])
def test_gradients_are_called_so_and_groups_are_not(shape):
    for seed, threads in enumerate((16, 24, 48)):
        planted = shaped(balanced(threads, seed=seed), shape, seed)
        result = analyze(planted.run)
        assert (result.gradient is not None) == ("gradient" in result.summary) == planted.is_gradient


def test_a_gradient_is_told_by_its_ends_and_not_by_its_clusters():
    factors = np.linspace(24, 1, 24)
    result = analyze(with_factors(balanced(24), factors, factors))
    assert (result.gradient.highest, result.gradient.lowest, result.gradient.in_order) == ("1.1.1", "1.24.1", True)
    assert result.summary.startswith("Rank 0 has 24 times the instructions of rank 23.")
    assert "cluster" not in result.summary
    assert "<svg" in result.page()


def test_a_master_that_lies_off_the_gradient_comes_first():
    factors = np.array([9, *np.linspace(1, 2, 15)])
    result = analyze(with_factors(balanced(), factors, factors))
    assert result.summary.startswith("Rank 0 has 9")
    assert (result.gradient.exception, result.gradient.highest) == ("1.1.1", "1.16.1")
    assert result.gradient.ratio == pytest.approx(2, abs=0.05)


def test_the_publications_method_names_no_gradient():
    assert analyze(shaped(balanced(), "ramp of 30%").run, clusters=3).gradient is None


def test_the_best_steps_are_those_of_a_search_through_all():
    values = np.random.default_rng(0).normal(size=9)
    fits = list(gradient._step_functions(values))
    assert [len(sizes) for _, sizes in fits] == [2, 3, 4, 5]
    for variance, sizes in fits:
        errors = {}
        for cuts in combinations(range(1, 9), len(sizes) - 1):
            errors[cuts] = sum(part.var() * len(part) for part in np.split(values, cuts))
        assert tuple(np.cumsum(sizes)[:-1]) == min(errors, key=errors.get)
        assert variance * 9 == pytest.approx(min(errors.values()))


@pytest.mark.parametrize(
    ("factors", "start"),
    [
        ([3, 1], "Rank 0 has 3 times"),
        ([1, 3], "Rank 1 has 3 times"),
        ([3, 3, 3, 1], "Ranks 0-2 have 3 times"),
        ([0.01, 1, 1, 1, 1, 1, 1, 2], "Rank 7 has 2 times"),
    ],
)
def test_the_summary_leads_with_those_that_hold_the_others_up(factors, start):
    factors = np.array(factors, float)
    run = with_factors(synthetic.alike("shifted", len(factors), 140).run, factors * 1.002**factors, factors)
    assert analyze(run).summary.startswith(start)


def test_a_thread_that_waits_longer_holds_nobody_up():
    noise = np.random.default_rng(0).lognormal(0, 0.01, (4, 50))
    result = analyze({"mpi_wait_s": noise * [[9], [9], [9], [1]], "compute_s": noise * [[1], [1], [1], [9]]})
    assert result.summary.startswith("Thread 3 has")
    result = analyze({"elapsed_s": 10 * noise, "mpi_s": noise * [[9], [9], [9], [1]]})
    assert result.summary.startswith("Thread 3 has")
    assert "need not cost" not in result.summary


def test_in_a_gradient_of_ipc_the_slowest_comes_first():
    run = with_factors(balanced(), np.ones(16), np.linspace(1, 2, 16))
    result = analyze(run, counters=["IPC"])
    assert result.summary.startswith("Rank 15 has")
    assert (result.gradient.highest, result.gradient.lowest) == ("1.1.1", "1.16.1")


@pytest.mark.parametrize(
    ("on_instructions", "on_cycles", "cause", "words"),
    [
        (1.3, 1.3, "work", "the cause in the program"),
        (0.9, 1.3, "machine", "The cause is the machine"),
        (1.0, 1.3, "machine", "The cause is the machine"),
        (1.3, 2.0, "machine", "both the program and the machine"),
        (2.0, 1.5, "work", "the cause in the program"),
    ],
)
def test_the_cause_is_the_factor_that_explains_the_cycles(on_instructions, on_cycles, cause, words):
    result = analyze(last_four(on_instructions, on_cycles))
    assert result.summary.startswith("Ranks 12-15 have")
    assert result.clusters["cause"].to_list() == [None, cause]
    assert words in " ".join(result.advice)


@pytest.mark.parametrize("on_faults", [1.0, 1.3])
def test_the_task_clock_and_page_faults_show_no_cause(on_faults):
    faults, clock = last_four(on_faults, 1.3).counters.values()
    result = analyze({"task-clock": clock.reshape(16, -1), "page-faults": faults.reshape(16, -1)})
    assert result.clusters["cause"].to_list() == [None, "unknown"]
    assert "cannot be told" in " ".join(result.advice)


def test_more_instructions_in_the_same_cycles_cost_nothing():
    assert "need not cost any time" in analyze(last_four(1.3, 1.0)).summary
    # The mean thread takes 1.075 of the slowest one's 1.3.
    assert "save up to 1" in analyze(last_four(1.3, 1.3)).summary


def test_totals_that_are_far_apart_are_never_called_alike():
    samples = np.random.default_rng(0).lognormal(0, 2, (16, 200))
    totals = samples.sum(axis=1)
    result = analyze(samples)
    assert result.clusters.height == 1
    assert "alike" not in result.summary + result.clusters["description"][0]
    assert f"thread {totals.argmax()} has {totals.max() / totals.min():.2g} times" in result.summary
