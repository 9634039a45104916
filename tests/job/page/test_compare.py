"""Which efficiency falls as a job grows. A simulated thread works 50 ms a step, so fewer steps are strong scaling."""

import math
from dataclasses import replace

import polars as pl
import pytest

import hpcsift
from hpcsift.job import analyze, compare
from hpcsift.job.comparison.factors import FACTOR_NAMES
from hpcsift.job.comparison.likeness import size_of
from hpcsift.job.synthetic import simulate
from hpcsift.recording.job.writing import write

STEPS = 1600


def job(fault="none", ranks=2, threads=1, steps=None, **more):
    steps = steps or STEPS // ((ranks or 1) * threads)
    return simulate(fault, ranks=ranks, threads=threads, steps=steps, noise=0.002, **more)[0]


def codes(result):
    return [warning.code for warning in result.warnings]


@pytest.mark.parametrize(
    ("fault", "ranks", "threads", "verdict", "factor"),
    [
        ("imbalance", 8, 1, "load_balance", 1.125 / 1.5),
        ("communication", 8, 1, "communication", 1 / 1.5),
        ("thread_imbalance", 2, 4, "openmp_balance", 1.125 / 1.5),
        ("serial", 2, 4, "serial", 1.125 / 1.5),
    ],
)
def test_the_planted_fault_is_the_factor_that_falls(fault, ranks, threads, verdict, factor):
    """Each fault makes a step take 75 ms."""
    result = compare([job(fault, ranks, threads), job()])
    first, last = result.sizes.to_dicts()
    assert (result.verdict, result.scaling) == (verdict, "strong")
    assert last[verdict] == pytest.approx(factor, abs=0.015)
    assert (last["speedup"], last["scaling_efficiency"]) == pytest.approx((4 / 1.5, 1 / 1.5), rel=0.015)
    assert last["other"] == pytest.approx(1, abs=0.02)
    kept = math.prod((last[name] or 1) / (first[name] or 1) for name in FACTOR_NAMES)
    assert kept == pytest.approx(last["scaling_efficiency"])


def test_a_healthy_job_scales_also_from_one_thread_without_mpi():
    result = compare([job(ranks=None, threads=threads) for threads in (1, 2, 8)])
    assert (result.verdict, codes(result)) == ("scales", ["single_run"])
    assert result.sizes["speedup"].to_list() == pytest.approx([1, 2, 8], rel=0.01)


def test_more_cpu_time_for_the_same_problem_is_computation_and_the_last_good_size_is_named():
    result = compare([job(), job(ranks=4), job(ranks=8, steps=STEPS // 4)])
    assert (result.verdict, result.sizes["computation"][-1]) == ("computation", pytest.approx(0.5, rel=0.01))
    assert "`compute_forces`" in result.advice[0]
    assert "stay at 4 ranks" in result.advice[2]


def test_the_same_work_for_each_thread_is_taken_for_weak_scaling_unless_the_flag_says_otherwise():
    runs = [analyze(job(ranks=ranks, steps=100)) for ranks in (2, 8)]
    weak, strong = compare(runs), compare(runs, scaling="strong")
    assert (weak.scaling, weak.verdict, codes(weak)[0]) == ("weak", "scales", "weak_assumed")
    assert (strong.verdict, strong.sizes["scaling_efficiency"][-1]) == ("computation", pytest.approx(0.25, rel=0.01))


def test_waiting_for_cores_is_not_blamed_on_the_network():
    result = compare([job(), job("pinning", 8)])
    assert (result.verdict, "lacked_cores" in codes(result)) == ("pinning", True)


def test_repeats_are_judged_by_their_median_and_a_wide_spread_is_a_warning():
    result = compare([job(), job(seed=1), job(ranks=4), job("communication", 4), job(ranks=4, seed=1)])
    assert (result.verdict, result.sizes["repeats"].to_list(), codes(result)) == ("scales", [2, 3], ["unsteady"])


def test_two_ways_to_use_the_same_cores_are_set_against_each_other():
    result = compare([job("serial", 1, 4), job(ranks=4)])
    assert (result.sizes["size"].to_list(), result.verdict) == (["4 ranks", "1 x 4 threads"], "serial")


def test_helpers_and_a_main_thread_that_only_waits_need_no_core():
    result = analyze(job(ranks=None, threads=4))
    kinds = pl.Series(["main", "own", "own", "own"])
    times = {"compute_s": pl.Series([1, 9, 9, 0.01], dtype=pl.Float64, strict=False), "blocked_s": 9.0}
    assert size_of(replace(result, threads=result.threads.with_columns(kind=kinds, **times))) == (1, 2, False)
    assert size_of(replace(result, threads=result.threads.with_columns(**times))) == (1, 4, False)


def test_another_input_gets_a_warning_and_another_launcher_count_does_not():
    def with_command(recording, text):
        return replace(recording, command=text.split())

    first = with_command(job(), "mpirun -n 2 ./app -steps 2 -size 100")
    same = compare([first, with_command(job(ranks=4), "mpirun -n 4 ./app -steps 2 -size 100")])
    other = compare([first, with_command(job(ranks=4), "mpirun -n 4 ./app -steps 2 -size 200")])
    assert (codes(same), codes(other)) == (["single_run"], ["other_command", "single_run"])


def test_what_cannot_be_compared_is_refused_or_left_out():
    other = job(ranks=4)
    other = replace(other, functions=other.functions.with_columns(function=pl.lit("other").cast(pl.Categorical)))
    for runs, message in [
        ([job()], "at least two"),
        ([job(), job(seed=1)], "--baseline"),
        ([job(), other], "another program"),
        ([job(), job("stuck", 4)], "did not finish"),
        ([job(), replace(job(ranks=4), exit_code=1)], "failed"),
        (["a", "./a"], "given twice"),
    ]:
        with pytest.raises(hpcsift.Error, match=message):
            compare(runs)
    result = compare([job(), job(ranks=4), job("stuck", 8)])
    assert (result.sizes.height, codes(result)[0]) == (2, "unfinished")


def test_the_command_writes_a_result_that_loads(tmp_path, cli):
    write(job(), tmp_path / "two")
    write(job("imbalance", 8), tmp_path / "eight")
    printed = cli("job", "compare", tmp_path / "eight", tmp_path / "two", "--json", "-o", tmp_path / "out").json
    assert [size["size"] for size in printed["sizes"]] == ["2 ranks", "8 ranks"]
    result = hpcsift.load(tmp_path / "out")
    assert result.to_dict() == printed
    assert result.report().plots[0].title.startswith("The load balance falls most, to 75%")
