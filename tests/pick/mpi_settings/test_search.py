"""The search and its confirmation, on simulated programs with a planted truth."""

import itertools

import numpy as np
import pytest
from scipy import stats

import hpcsift
from hpcsift.pick.mpi_settings import gains
from tests.pick.mpi_settings.simulated import (
    ALLREDUCE,
    BCAST,
    EAGER,
    HANG,
    SEGMENT,
    broadcast,
    crashing,
    eager_gain,
    raced,
)

SENDS = {"MPI_Send": 0.5}


def stages(result):
    return set(result.trials["stage"]) - {"defaults", "recorded run", "confirmation"}


def codes(result):
    return [warning.code for warning in result.warnings]


def from_run(number, then, before=broadcast):
    """A program that behaves otherwise from this run on."""
    runs = itertools.count(1)
    return lambda settings: then(settings) if next(runs) >= number else before(settings)


def press_ctrl_c(_):
    raise KeyboardInterrupt


def test_an_algorithm_that_wins_only_with_segments_is_found_with_its_best_size():
    result = raced(broadcast)
    assert result.verdict == "change"
    assert result.settings == {"OMPI_MCA_coll_tuned_use_dynamic_rules": "1", BCAST: "pipeline", SEGMENT: "4096"}
    assert result.speedup == pytest.approx(3, rel=0.03)
    assert result.runs == result.trials.height + 1 <= 60
    assert result.advice[0].splitlines()[1:] == [f"export {name}={value}" for name, value in result.settings.items()]


def test_the_speedup_is_that_of_the_confirming_runs_alone():
    result = raced(eager_gain(1.3), shares=SENDS, noise=0.05)
    confirming = result.trials.filter(stage="confirmation")
    old, new = (np.log(confirming.filter(option=name)["time_s"].to_numpy()) for name in ("defaults", "new settings"))
    test = stats.ttest_rel(old, new)
    assert result.speedup == pytest.approx(np.exp((old - new).mean()))
    assert (result.speedup_low, result.speedup_high) == pytest.approx(np.exp(test.confidence_interval()))
    assert gains.p_value(np.exp(old - new)) == pytest.approx(test.pvalue / 2)


@pytest.mark.parametrize("noise", [0.01, 0.1])
def test_equal_settings_are_seldom_recommended(noise):
    verdicts = [raced(lambda _: 1.0, noise=noise, seed=seed).verdict for seed in range(60)]
    assert verdicts.count("change") <= 3


def test_a_gain_of_twice_the_noise_and_more_is_mostly_found():
    verdicts = [raced(eager_gain(1.15), shares=SENDS, noise=0.05, seed=seed).verdict for seed in range(30)]
    assert verdicts.count("change") >= 26


def test_a_certain_gain_of_one_percent_is_not_worth_a_setting():
    result = raced(eager_gain(1.01), shares=SENDS, noise=0.0001)
    assert (result.verdict, result.settings, result.speedup, result.is_complete) == ("keep", {}, None, True)


def test_a_lead_that_the_fresh_runs_do_not_repeat_is_refuted():
    searched = raced(eager_gain(1.3), shares=SENDS).trials.filter(stage="confirmation")["run"][0]
    result = raced(from_run(searched, lambda _: 1.0, eager_gain(1.3)), shares=SENDS)
    assert (result.verdict, result.settings, result.is_complete) == ("keep", {}, True)
    assert EAGER in result.proposed
    assert result.speedup == pytest.approx(1, abs=0.02)


def test_a_program_that_hardly_communicates_runs_once():
    result = raced(broadcast, shares={"MPI_Bcast": [0.01, 0.6, 0.6, 0.6]})
    assert (result.verdict, result.runs) == ("keep", 1)
    assert "Messages hold up the program for under 2% of its run" in result.summary


def test_a_spare_rank_that_waits_in_finalize_is_not_the_busiest():
    result = raced(broadcast, shares={"MPI_Bcast": [0.6, 0.6, 0.6, 0.003], "MPI_Finalize": [0, 0, 0, 0.99]})
    assert (result.verdict, result.mpi_share) == ("change", pytest.approx(0.6))


def test_only_costly_calls_are_raced():
    shares = {"MPI_Send": 0.4, "MPI_Bcast": 0.005, "MPI_Barrier": [0.001, 0.3, 0.3, 0.3], "MPI_File_write": 0.2}
    assert stages(raced(lambda _: 1.0, shares=shares)) == {"the eager limit of TCP"}


def test_a_nonblocking_collective_is_as_costly_as_its_wait():
    assert "the algorithm of MPI_Ibcast" in stages(raced(lambda _: 1.0, shares={"MPI_Ibcast": 0.001, "MPI_Wait": 0.4}))


def test_reductions_keep_their_algorithm_unless_asked():
    def time_of(settings):
        return 0.5 if settings.get(ALLREDUCE) == "ring" else 1.0

    kept = raced(time_of, shares={"MPI_Allreduce": 0.6})
    assert not kept.trials["settings"].str.contains("allreduce").any()
    assert "Add --reductions to race the algorithms of MPI_Allreduce (60% of the run)" in kept.advice[-1]
    changed = raced(time_of, shares={"MPI_Allreduce": 0.6}, reductions=True)
    assert changed.settings[ALLREDUCE] == "ring"
    assert "last bits" in changed.advice[-1]


def test_what_the_command_sets_itself_is_not_raced():
    result = raced(broadcast, command=["true", "--mca", "coll_tuned_bcast_algorithm", "6"])
    assert stages(result) == {"the eager limit of TCP"}
    assert "The command sets `coll_tuned_bcast_algorithm` itself" in result.notes[1]


def test_settings_that_crash_or_hang_are_set_aside():
    def time_of(settings):
        return HANG if settings.get(BCAST) == "linear" else crashing("exit code 1")(settings)

    result = raced(time_of)
    assert result.settings[BCAST] == "pipeline"
    assert sorted(warning.message for warning in result.warnings) == [
        "set aside chain (the algorithm of MPI_Bcast): exit code 1.",
        "set aside linear (the algorithm of MPI_Bcast): it had not ended after 14 s.",
    ]


@pytest.mark.parametrize("number", [16, 24, 31])
def test_a_winner_that_fails_later_is_not_recommended(number):
    def failing(settings):
        return "signal 11" if settings.get(BCAST) == "pipeline" else 3.0

    result = raced(from_run(number, failing))
    assert (result.verdict, result.settings) == ("keep", {})
    assert "failed" in codes(result)


def test_a_program_that_cannot_run_twice_is_told_of_prepare():
    with pytest.raises(hpcsift.Error, match=r"second run gives no time: out exists.*--prepare"):
        raced(from_run(2, lambda _: "out exists"))


def test_a_later_failure_with_the_defaults_keeps_the_runs():
    result = raced(from_run(9, lambda settings: broadcast(settings) if settings else "node down"))
    assert (result.verdict, result.is_complete, codes(result)) == ("keep", False, ["defaults_failed"])
    assert result.proposed[BCAST] == "pipeline"


def test_a_budget_that_is_too_small_says_what_is_needed():
    with pytest.raises(hpcsift.Error, match=r"30 s is too small to decide: one run takes 3 s.*--budget 3min"):
        raced(broadcast, budget="30s", noise=0)


@pytest.mark.parametrize("limit", [{"budget": "70s"}, {"max_runs": 22}])
def test_a_tight_budget_is_kept_and_still_confirms_the_best_so_far(limit):
    result = raced(broadcast, **limit)
    assert result.runs <= limit.get("max_runs", 60)
    assert result.trials["time_s"].sum() + 3 <= (70 if "budget" in limit else HANG)
    assert (result.verdict, result.settings[BCAST], result.is_complete) == ("change", "pipeline", False)
    assert codes(result) == ["budget"]
    assert result.advice[-1] == f"Raise {'--budget' if 'budget' in limit else '--max-runs'} to finish the search."


def test_ctrl_c_keeps_the_runs_and_recommends_nothing_unconfirmed(tmp_path):
    result = raced(from_run(15, press_ctrl_c))
    assert (result.verdict, result.settings, result.runs, codes(result)) == ("keep", {}, 14, ["interrupted"])
    assert "With pipeline as the algorithm of MPI_Bcast the program seemed 2." in result.summary
    assert f"{BCAST}=pipeline" in result.advice[0]
    assert "Undecided" in result.save(tmp_path / "out").read_text()


@pytest.mark.parametrize("number", range(2, 44, 3))
def test_ctrl_c_at_any_run_gives_an_answer_that_can_be_shown(number):
    result = raced(from_run(number, press_ctrl_c))
    assert result.runs == number - 1 or result.is_complete
    assert result.report().plots
