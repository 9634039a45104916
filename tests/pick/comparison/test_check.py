"""The statistics of the check, against scipy and against planted changes."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from hpcsift.pick.comparison import synthetic, wording
from hpcsift.pick.comparison.checking import check, discoveries
from hpcsift.pick.comparison.measurements import Pair
from tests.pick.comparison import trials
from tests.pick.verdicts import same_command


def times(seconds, noise=0.005, count=10, seed=0):
    return seconds * np.random.default_rng(seed).lognormal(0, noise, count)


def judged(old, new, threshold=0.05, **options):
    (change,) = check([Pair("a", old, new)], threshold, **options).changes
    return change


def test_interleaved_times_get_yuens_interval():
    old, new = times(1, 0.02, 15), times(1.1, 0.05, 20, seed=1)
    old_s, new_s = stats.trim_mean(old, 0.2), stats.trim_mean(new, 0.2)
    low, high = stats.ttest_ind(new / new_s, old / old_s, equal_var=False, trim=0.2).confidence_interval(0.9)
    change = judged([old], [new], interleaved=True)
    assert [change.low, change.change, change.high] == pytest.approx(new_s / old_s * np.exp([low, 0, high]) - 1)


def test_runs_of_one_timing_get_students_interval():
    old, new = times(1, 0.03, 4), times(1.2, 0.03, 5, seed=1)
    expected = np.expm1(stats.ttest_ind(np.log(new), np.log(old)).confidence_interval(0.9))
    change = judged(list(old[:, None]), list(new[:, None]))
    assert ([change.low, change.high], change.basis) == (pytest.approx(expected), "runs")


@given(st.lists(st.floats(0, 0.1), min_size=1, max_size=30))
def test_discoveries_are_benjamini_and_hochbergs(p_values):
    adjusted = stats.false_discovery_control(p_values)
    is_clear = np.abs(adjusted - 0.05) > 1e-9
    assert (discoveries(np.array(p_values)) == (adjusted < 0.05))[is_clear].all()


@pytest.mark.parametrize(
    ("factor", "threshold", "verdict"),
    [
        (1.3, 0.05, "regression"),
        (1.3, 0.5, "no_change"),
        (1.06, 0.05, "inconclusive"),
        (1.06, 0.01, "regression"),
        (1.0, 0.05, "no_change"),
        (1.0, 0.01, "inconclusive"),
        (0.7, 0.05, "improvement"),
    ],
)
def test_the_verdict_follows_the_threshold(factor, threshold, verdict):
    comparison = check([Pair("a", [times(1)], [times(factor)])], threshold)
    assert (comparison.verdict, comparison.changes[0].change) == (verdict, pytest.approx(factor - 1))
    assert f"{threshold:.0%}" in wording.summary(comparison)


def test_interleaving_decides_what_blocks_leave_open():
    old, new = [times(1)], [times(1.06)]
    assert (judged(old, new).verdict, judged(old, new, interleaved=True).verdict) == ("inconclusive", "regression")


@pytest.mark.parametrize("shift", [{"own_shift": 0.01}, {"own_shift": 0, "common_shift": 0.01}], ids=["own", "common"])
def test_unchanged_suites_pass_and_one_slower_benchmark_is_caught(shift):
    assert trials.failing(trials.suites(20, 1, **shift)) <= 0.05
    assert trials.caught(trials.suites(20, 2, 0.15, **shift)) >= 0.9


def test_one_recorded_command_is_not_its_own_regression():
    assert trials.failing(trials.one_command(same_command("gzip"))) <= 0.1
    assert trials.failing(trials.one_command(same_command("held_out"))) <= 0.05


@pytest.mark.parametrize("slowed", [25, 50])
def test_a_slowdown_of_many_benchmarks_is_not_taken_for_a_shift(slowed):
    (pairs,) = trials.suites(1, 0, 0.3, slowed)
    assert trials.regressions(pairs) == {"all", *(pair.name for pair in pairs[:slowed])}


def test_a_suite_whose_changes_scatter_widens_every_interval():
    (pairs,) = trials.suites(1, 0, own_shift=0.04, noise=0.002)
    assert any(check([pair], 0.05).verdict == "regression" for pair in pairs)
    assert trials.regressions(pairs) == set()


def test_one_among_many_needs_more_proof_than_one_alone():
    steady = [Pair(str(index), [times(1)], [times(1)]) for index in range(49)]
    noisy = Pair("noisy", [times(1, 0.15)], [times(1.4, 0.15)])
    among_many = check([noisy, *steady], 0.05)
    assert (check([noisy], 0.05).verdict, among_many.verdict) == ("regression", "inconclusive")
    assert "among 50 benchmarks" in wording.summary(among_many)


def test_very_noisy_times_need_more_proof_than_their_interval():
    comparison = check([Pair("noisy", [times(1, 0.15)], [times(1.33, 0.15)])], 0.05)
    assert (comparison.verdict, comparison.changes[0].low > 0.05) == ("inconclusive", True)
    assert "with times this noisy" in wording.summary(comparison)


def test_the_geometric_mean_proves_what_no_single_timing_does():
    pairs = [Pair(str(index), [np.ones(1)], [np.array([1.25 + index / 100])]) for index in range(7)]
    comparison = check(pairs, 0.05)
    assert (comparison.verdict, comparison.with_verdict("regression")) == ("regression", [])
    assert comparison.geometric_mean.change == pytest.approx(stats.gmean([pair.new[0][0] for pair in pairs]) - 1)
    assert wording.summary(comparison).startswith("Together")


def test_runs_that_disagree_outweigh_their_steady_samples():
    old = [times(seconds) for seconds in (1, 1.3, 0.8)]
    new = [times(seconds) for seconds in (1.2, 1.45, 0.95)]
    assert (judged(old[:1], new[:1]).verdict, judged(old, new).verdict) == ("regression", "inconclusive")
    assert judged(old[:1], new[::2]).verdict == "inconclusive"


def test_runs_that_agree_prove_a_smaller_change_than_one_does():
    old = [times(1, seed=seed) for seed in range(4)]
    new = [1.065 * run for run in old]
    assert (judged(old[:1], new[:1]).verdict, judged(old, new).verdict) == ("inconclusive", "regression")


def test_two_runs_that_agree_by_luck_are_held_to_the_spread_of_the_suite():
    pairs = synthetic.suite(np.random.default_rng(0), np.zeros(20), runs=2, own_shift=0.1)
    lucky = Pair("lucky", [times(1)] * 2, [times(1.15)] * 2)
    assert (trials.regressions([lucky]), trials.regressions([lucky, *pairs])) == ({"lucky", "all"}, set())


def test_one_delay_neither_makes_nor_hides_a_regression():
    delayed = times(1)
    delayed[4] *= 10
    assert judged([times(1)], [delayed]).verdict == "no_change"
    assert judged([delayed], [times(1.3)]).verdict == "regression"


def test_a_slow_first_call_does_not_widen_the_interval():
    cold = np.array([5, 1.06, 1.03, 1, 0.99, 0.99, 0.96])
    assert judged([cold], [1.3 * cold]).verdict == "regression"


def test_frequent_new_delays_count_though_trimming_hides_them():
    old, new = times(1, count=200), times(1, count=200)
    new[5::10] *= 20
    change = judged([old], [new])
    assert (change.verdict, change.delayed, change.change) == ("regression", True, pytest.approx(1.9, abs=0.01))


def test_one_timing_proves_less_than_a_tools_mean():
    def verdict(factor, are_means):
        return check([Pair("a", [np.ones(1)], [np.array([factor])], are_means=are_means)], 0.05).verdict

    assert [verdict(1.3, False), verdict(2, False), verdict(1.3, True)] == ["inconclusive", "regression", "regression"]
    assert verdict(1, True) == "inconclusive"


def test_a_tools_mean_is_compared_with_the_plain_mean_of_samples():
    samples = np.array([1.0] * 8 + [6.0] * 2)
    (change,) = check([Pair("a", [samples], [np.array([2.0])], are_means=True)], 0.05).changes
    assert change.change == pytest.approx(0)


def test_an_improvement_is_not_announced_beside_a_suspect():
    faster = Pair("faster", [times(1)], [times(0.5)])
    suspect = Pair("suspect", [times(1)], [times(1.06)])
    assert (check([faster], 0.05).verdict, check([faster, suspect], 0.05).verdict) == ("improvement", "inconclusive")


_RUNS = st.lists(
    st.lists(st.sampled_from([0, 1e-24, 1e-3, 1, 1.1, 1e18]), min_size=1, max_size=6), min_size=1, max_size=3
)


@given(st.lists(st.tuples(_RUNS, _RUNS), min_size=1, max_size=9), st.booleans())
def test_any_times_give_a_finite_interval_around_the_change(sides, interleaved):
    pairs = [Pair("a", *([np.array(run, float) for run in side] for side in pair)) for pair in sides]
    comparison = check(pairs, 0.05, interleaved)
    for change in comparison.compared:
        assert -1 <= change.low <= change.change <= change.high < np.inf
    assert wording.summary(comparison).endswith(".")
