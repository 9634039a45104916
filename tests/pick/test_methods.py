import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hpcsift import Error
from hpcsift.pick import analyze, estimate, synthetic
from hpcsift.pick.estimates.methods import METHODS
from tests.pick.twins import chosen_and_listed, cluster_by_linkage, t_by_nelder_mead, window_regrets
from tests.rigs.stand_ins import stand_ins

TIGHT = {"xatol": 1e-9, "fatol": 1e-12, "maxiter": 5000, "maxfev": 5000}


def iqr(times):
    low, high = np.quantile(times, [0.25, 0.75])
    return times[(times >= low - 1.5 * (high - low)) & (times <= high + 1.5 * (high - low))].mean()


TWINS = {"mean": np.mean, "median": np.median, "min": np.min, "iqr": iqr, "cluster": cluster_by_linkage}
TWINS["robust"] = lambda times: t_by_nelder_mead(times, **TIGHT)


@pytest.mark.parametrize("method", TWINS)
@given(seed=st.integers(0, 10**6), rounds=st.integers(5, 80))
def test_a_method_equals_an_independent_computation_on_the_slowest_rank(method, seed, rounds):
    rng = np.random.default_rng(seed)
    times = rng.lognormal(0, 0.1, (2, rounds)) + (rng.random((2, rounds)) < 0.15) * rng.exponential(5, (2, rounds))
    times[1, rounds - seed % 3 :] = np.nan
    wanted = max(TWINS[method](own[~np.isnan(own)]) for own in times)
    assert estimate([times], method)[0] == pytest.approx(wanted, rel=1e-6)


@pytest.mark.parametrize("tails", [1.5, 4, 50])
def test_estimated_degrees_of_freedom_equal_nelder_meads(tails):
    times = 1000 + np.random.default_rng(0).standard_t(tails, 300)
    assert estimate([times], "robust", freedom="estimate")[0] == pytest.approx(
        t_by_nelder_mead(times, None, **TIGHT), abs=1e-4
    )


def test_the_heuristic_keeps_everything_once_any_rank_has_too_many_outliers():
    few, many = [2.0] * 8 + [6, 9], [1.0] * 7 + [4] * 3
    assert estimate([[few, few], [few, many]], "heuristic") == pytest.approx([2, 3.1])
    assert estimate([[few, many]], "heuristic", max_outliers="30%")[0] == 2
    assert estimate([[few]], "heuristic", bound=4)[0] == pytest.approx(22 / 9)


@pytest.mark.parametrize("method", METHODS)
def test_equal_times_and_single_times_are_their_own_estimate(method):
    assert estimate([[3.0] * 5, [0.0] * 5, [7, *[np.nan] * 4]], method) == pytest.approx([3, 0, 7])


def test_an_iqr_of_zero_keeps_the_equal_times():
    assert estimate([[115, 114, 115, 115, 115]], "iqr")[0] == 115


@pytest.mark.parametrize("times", [[1, 2], [[1, -2]], [[np.nan]], [[1, np.inf]], [[1], [1, 2]]])
def test_times_that_are_none_are_refused(times):
    with pytest.raises(Error, match="time"):
        estimate(times)


@pytest.mark.parametrize(
    ("regime", "limit"),
    [("ties", 0.002), ("noisy", 0.006), ("one delayed", 0.15), ("mixed", 0.06), ("all delayed", 0.3)],
)
def test_auto_has_little_regret_and_its_shortlist_holds_the_best(regime, limit):
    """A cut of `make bench`, with room for the luck of 200 trials."""
    rng, facts = np.random.default_rng(0), []
    for _ in range(200):
        times, costs = synthetic.REGIMES[regime](rng).draw(rng)
        listed = chosen_and_listed(times, rng)
        facts.append((costs[listed[0]] / costs.min() - 1, costs.argmin() in listed, len(listed)))
    regret, held, names = np.mean(facts, axis=0)
    assert regret <= limit
    assert held >= 0.93
    assert names <= 7


def test_one_name_stands_alone_when_it_is_ahead_and_seldom_by_luck():
    rng = np.random.default_rng(0)
    assert all(chosen_and_listed(synthetic.one_ahead(rng).draw(rng).times, rng).tolist() == [0] for _ in range(30))
    assert sum(len(chosen_and_listed(synthetic.identical(2).draw(rng).times, rng)) == 1 for _ in range(200)) <= 10


def test_independent_delays_on_many_ranks_cost_every_round():
    times, costs = synthetic.jitter(np.random.default_rng(0))
    assert estimate(times) == pytest.approx(costs, rel=0.15)
    assert estimate(times, "mean").argmin() == 0


def test_with_many_rounds_auto_tells_delays_of_different_sizes_apart():
    rng = np.random.default_rng(0)
    times = rng.normal(1, 0.01, (2, 1, 20_000)) + (rng.random((2, 1, 20_000)) < 0.1) * np.array([3.5, 8])[:, None, None]
    assert estimate(times) == pytest.approx([1.35, 1.8], rel=0.05)


def test_a_slow_candidates_delays_are_not_laid_on_a_fast_one():
    assert estimate([[0.001] * 50, [1.0] * 47 + [2.0] * 3]) == pytest.approx([0.001, 1.06])


@pytest.mark.parametrize("load", ["addednoise", "ambient"])
def test_on_loaded_recordings_auto_is_near_the_best_filter(data, load):
    rows = pl.read_csv(data / f"pick/mpi/halo_ompi_4ranks_{load}_interleaved.csv.gz")
    times = rows.sort("implementation", "rank", "iteration")["time_us"].to_numpy().reshape(12, 4, -1)
    assert window_regrets(times, "auto") <= 0.06 + min(
        window_regrets(times, m) for m in ("iqr", "heuristic", "cluster", "robust")
    )


@pytest.mark.parametrize(
    ("times", "verdict"),
    [
        ({"a": [115, 114, 115, 115, 115], "b": [78.8] * 5}, "winner"),
        ({"a": [115, 114], "b": [78.8] * 2}, "inconclusive"),
        ({"a": [5] * 9, "b": [5] * 9}, "tie"),
        ({"a": [1.5], "b": [1] * 9}, "inconclusive"),
        ({"a": [9], "b": [1] * 9}, "winner"),
    ],
)
def test_the_verdict_claims_only_what_the_samples_bear(times, verdict):
    assert analyze(times).verdict == verdict


@pytest.mark.parametrize("method", ["cluster", "robust"])
def test_python_runs_a_compiled_filter_to_the_same_bits(method):
    rng = np.random.default_rng(0)
    tied = rng.integers(0, 3, (20, 12)) // 2
    times = np.concatenate(
        [rng.lognormal(0, 0.01, (20, 12)), rng.lognormal(-9, 2, (20, 12)), tied + 1, np.ones((1, 12))]
    )
    times[:, 1:][rng.random((len(times), 11)) < 0.2] = np.nan
    with stand_ins():
        interpreted = estimate(times, method)
    assert np.array_equal(interpreted, estimate(times, method))
