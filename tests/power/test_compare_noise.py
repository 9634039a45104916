"""`power compare` tells gaps from noise, and all that it shows agrees with that test."""

import math

import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from scipy import stats

from hpcsift.power import compare
from hpcsift.power.comparison import figures
from hpcsift.power.comparison.noise import means_of
from hpcsift.power.comparison.synthetic import sweep
from tests.power.rankings import ranked


def table(**runs):
    """Each name has its runs' seconds and their joules."""
    rows = [(name, *run) for name, (seconds, joules) in runs.items() for run in zip(seconds, joules, strict=True)]
    return pl.DataFrame(rows, {"name": str, "duration_s": float, "energy_j": float}, orient="row")


def test_two_configurations_get_welchs_p_value():
    rng = np.random.default_rng(0)
    first, second = rng.normal(1000, 5, 6), rng.normal(1008, 10, 6)
    means = means_of([first, second], [np.ones(6)] * 2, (1, 0))
    welch = stats.ttest_ind(np.log(first), np.log(second), equal_var=False)
    assert means.p_value(0, 1) == pytest.approx(welch.pvalue, rel=0.05)


@pytest.mark.parametrize(
    ("repeats", "noise", "shape", "objective"),
    [
        ([1, 1], 0.02, "normal", "energy"),
        ([2, 2], 0.1, "normal", "edp"),
        ([2, 10], 0.02, "normal", "energy"),
        ([5, 5], 0.005, "skewed", "time"),
        ([3] * 12, 0.02, "normal", "energy"),
    ],
)
def test_equal_configurations_stay_on_the_shortlist(repeats, noise, shape, objective):
    rng = np.random.default_rng(1)
    rankings = [ranked(sweep(rng, repeats, noise, shape=shape).table, objective) for _ in range(200)]
    assert np.mean([len(ranking.shortlist) < len(repeats) for ranking in rankings]) <= 0.06


def test_a_gap_of_three_percent_is_found_more_often_with_more_runs():
    rng = np.random.default_rng(2)
    found = {}
    for runs, trials in ((5, 100), (10, 1000), (30, 50)):
        sweeps = [sweep(rng, [runs, runs], gap=0.03) for _ in range(trials)]
        found[runs] = np.mean([ranked(planted.table).shortlist == [planted.best] for planted in sweeps])
    assert found[5] < 0.85 <= found[10] < found[30]


def test_hopeless_settings_take_no_power_from_the_best_two():
    scatter = np.array([-1.1, -0.6, 0, 0.6, 1.1])
    close = {"a": ([9] * 5, 100 + scatter), "b": ([8] * 5, 101.6 + scatter)}
    hopeless = {f"x{step}": ([9] * 5, step * (100 + scatter)) for step in range(2, 20)}
    assert ranked(table(**close)).shortlist == ranked(table(**close, **hopeless)).shortlist == ["a"]


def test_times_that_were_rounded_to_one_second_are_not_free_of_noise():
    assert compare(table(a=([100, 100], [9, 9]), b=([101, 101], [9, 9])), objective="time").verdict == "tie"
    assert compare(table(a=([100, 100], [9, 9]), b=([104, 104], [9, 9])), objective="time").verdict == "winner"


@pytest.mark.parametrize(("joules", "verdict"), [(1050, "tie"), (1100, "winner")])
def test_one_run_each_is_said_to_prove_little(joules, verdict):
    result = compare(table(a=([10], [1000]), b=([9], [joules])))
    assert result.verdict == verdict
    assert "With one run of each the noise is unknown" in result.summary


def test_the_one_configuration_that_ran_once_is_named():
    assert "b ran only once" in compare(table(a=([10, 11], [1000, 1010]), b=([9], [2000]))).advice[-1]


def test_a_tie_claims_no_gap_and_says_what_it_could_have_missed():
    result = compare(table(a=([10.1, 9.7, 10.2], [990, 1040, 1000]), b=([10.4, 10, 10.2], [1030, 980, 990])))
    assert result.summary.endswith("It ties with b in energy, and is no slower.")
    assert result.notes[0] == "The energy of b is 1% below that of a, which may be noise."
    assert result.advice[1].startswith("Add more runs, interleaved, if a saving under 5.8% matters.")
    assert [row.pareto for row in result.configurations] == [True, True]


@pytest.mark.parametrize(("seconds", "winner"), [([10.3, 9.9], "frugal"), ([19.9, 20.1], "fast")])
def test_a_tie_goes_to_the_faster_only_if_it_is_clearly_faster(seconds, winner):
    result = compare(table(fast=([9.9, 10.1], [980, 1020]), frugal=(seconds, [880, 960])))
    assert (result.verdict, result.winner) == ("tie", winner)


@pytest.mark.parametrize(("seconds", "shortlist"), [(105.5, ("fast", "frugal")), (115, ("fast",))])
def test_what_is_over_the_limit_of_time_never_wins_and_ties_if_that_may_be_noise(seconds, shortlist):
    scatter = np.array([-1.5, 0, 1.5])
    runs = table(fast=(100 + scatter, 1000 + scatter), frugal=(seconds + scatter, 800 + scatter))
    result = compare(runs, max_slowdown="5%")
    assert (result.winner, result.shortlist) == ("fast", shortlist)
    assert {row.name for row in result.configurations if row.allowed} == set(shortlist)
    assert ("cannot tell whether frugal would stay within" in result.summary) == ("frugal" in shortlist)
    assert result.advice[1].startswith("Raise --max-slowdown if you can wait longer: frugal uses 20% less")


def test_an_error_bar_overlaps_the_winners_exactly_if_the_two_tie():
    rng = np.random.default_rng(3)
    verdicts = set()
    for _ in range(12):
        result = compare(sweep(rng, [4, 6], gap=0.035).table)
        figure = Figure()
        figures.pareto(figure, result)
        first, second = (line.get_ydata() for line in figure.axes[0].lines[2::2])
        assert (max(first[0], second[0]) <= min(first[1], second[1])) == (result.verdict == "tie")
        assert math.sqrt(math.prod(first)) == pytest.approx(result.configurations[0].energy_j)
        verdicts.add(result.verdict)
    assert verdicts == {"winner", "tie"}


def test_only_a_clear_gap_puts_a_configuration_off_the_pareto_front():
    scatter = np.array([-2.5, 0, 2.5])
    runs = {name: (base + scatter, 10 * (base + scatter)) for name, base in (("a", 100), ("b", 101), ("c", 130))}
    assert ranked(table(**runs)).pareto_front == {"a", "b"}


@pytest.mark.parametrize(
    ("names", "drift", "gap", "codes"),
    [
        ("a" * 8 + "b" * 8, 5, 0, ["runs_drift"]),
        ("a" * 8 + "b" * 8, 0, 40, []),
        ("a" * 8 + "b" * 8, 5, 400, []),
        ("ab" * 8, 5, 40, []),
    ],
)
def test_a_drift_is_named_if_it_could_have_made_the_winner(names, drift, gap, codes):
    scatter = np.random.default_rng(4).normal(0, 3, 16)
    joules = 1000 + drift * np.arange(16) + gap * (np.array(list(names)) == "b") + scatter
    result = compare(pl.DataFrame({"name": list(names), "duration_s": 10.0, "energy_j": joules}))
    assert (result.verdict, [warning.code for warning in result.warnings]) == ("winner", codes)
