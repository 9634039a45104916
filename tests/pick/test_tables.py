import numpy as np
import polars as pl
import pytest

from hpcsift import Error
from hpcsift.pick import analyze, read


def codes(result):
    return [warning.code for warning in result.warnings]


def test_long_wide_and_ragged_tables_agree(saved):
    long = "impl,iteration,Time (ms)\nb,1,5\na,1,2\na,0,1\nb,0,4\na,2,3\n"
    for text in (long, "run;a [ms];b [us]\n0;1;4000\n1;2;5000\n2;3;\n"):
        times = {one.name: one.times[0].tolist() for one in read(saved(text)).groups[0].candidates}
        assert times == {"a": pytest.approx([0.001, 0.002, 0.003]), "b": pytest.approx([0.004, 0.005])}


def test_ranks_are_lined_up_by_iteration_and_a_missing_one_is_a_gap(saved):
    (one,) = read(saved("name,rank,iter,time_s\na,1,1,4\na,0,0,1\na,0,1,2\na,0,2,3\na,1,2,5\n")).groups[0].candidates
    assert one.ranks == ["1", "0"]
    assert np.array_equal(one.times, [[np.nan, 4, 5], [1, 2, 3]], equal_nan=True)


def test_a_file_for_each_candidate_is_named_by_what_differs(saved):
    files = [saved(f"time_s\n{time}\n{time}\n", f"runs/{name}/t.csv") for name, time in (("gcc", 2), ("icx", 1))]
    assert [row.name for row in analyze(files).groups[0].candidates] == ["icx", "gcc"]


SIZES = pl.DataFrame(
    [
        (name, size, fixed + each * size)
        for size in (1000, 10, 100)
        for name, fixed, each in (("small", 1, 1.0), ("big", 50, 0.1))
    ]
    * 4,
    ["algorithm", "size", "time_ms"],
    orient="row",
)


def test_sizes_never_compete_and_their_crossover_is_given():
    result = analyze(SIZES)
    assert [(group.name, group.winner) for group in result.groups] == [
        ("size=10", "small"),
        ("size=100", "big"),
        ("size=1000", "big"),
    ]
    assert "big takes over between size=10 and size=100" in result.summary
    assert "groups" in result.figures()


def test_an_unknown_condition_is_pooled_with_a_warning_until_it_is_named():
    frame = SIZES.rename({"size": "blocking"})
    assert codes(analyze(frame)) == ["pooled"]
    assert len(analyze(frame, group_by=["blocking"]).groups) == 3
    assert analyze(frame, candidates=["algorithm", "blocking"]).groups[0].winner == "small,10"
    with pytest.raises(Error, match="The fields are"):
        analyze(frame, group_by=["block"])


def test_with_no_unit_seconds_are_assumed_and_said(saved):
    path = saved("name,time\na,1\nb,2\n")
    assert codes(analyze(path)) == ["unit_assumed"]
    assert analyze(path, units={"time": "ms"}).groups[0].candidates[0].estimate_s == 0.001


def test_a_negative_time_names_its_line(saved):
    with pytest.raises(Error, match=r"line 3: .*negative"):
        read(saved("name,time_s\na,1\nb,-2\n"))


@pytest.mark.parametrize(("interleaved", "code"), [(True, "drift"), (False, "not_interleaved")])
def test_a_changing_load_is_warned_of(interleaved, code):
    sequence = np.arange(200)
    names = np.where(sequence % 2 if interleaved else sequence >= 100, "a", "b")
    assert codes(analyze(pl.DataFrame({"name": names, "sequence": sequence, "time_s": 1 + sequence / 200}))) == [code]


def test_a_slow_first_call_and_times_of_zero_are_warned_of():
    assert codes(analyze({"a": [9, 1, 1, 1, 1], "b": [9, 2, 2, 2, 2]})) == ["slow_first_call"]
    zeros = analyze({"a": [0, 0, 1e-3], "b": [5, 5, 5]})
    assert codes(zeros) == ["below_resolution"]
    assert "times as long" not in zeros.summary


def test_long_runs_rank_each_methods_pick(saved):
    short = {"risky": [1.0] * 45 + [30.0] * 5, "steady": [2.0] * 50, "slow": [3.0] * 50}
    totals = saved("implementation,total time (s)\nrisky,2800\nsteady,1400\nslow,2100\n")
    result = analyze(short, validate=[totals])
    found = {one.method: (one.rank, one.regret) for one in result.validation}
    assert (found["auto"], found["iqr"]) == ((1, 0), (3, 1))
    assert "validation" in result.figures()
    with pytest.raises(Error, match="long runs need two"):
        analyze(short, validate=[{"other": [1.0]}])


def test_names_that_differ_only_in_spelling_are_warned_of():
    assert codes(analyze({"eager": [1] * 3, "Eager.": [2] * 3})) == ["similar_names"]
