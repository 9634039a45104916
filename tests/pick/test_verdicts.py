"""Winners, crossovers and intervals under the noise of real machines. The rates are a cut of `make bench`."""

import json
import re
import shlex
from functools import partial

import numpy as np
import polars as pl
import pytest
from scipy import stats

from hpcsift import Error
from hpcsift.pick import analyze, run, synthetic
from hpcsift.pick.judging.confirmation import p_value
from hpcsift.pick.record.shell import Timer
from tests.pick import verdicts

# Ten steady times, and the same 3% longer: plain when interleaved, and within a shift between blocks.
FAST = 1 + 0.002 * np.sin(np.arange(10) * 2.4)
SLOW = 1.03 * FAST[::-1]


def test_one_command_under_two_names_seldom_wins_and_twice_the_time_loses():
    pairs = verdicts.same_command("gzip")
    assert verdicts.false_winners(pairs) <= 4 / 40
    assert min(verdicts.found_when_slowed(pairs, 2)) >= 24 / 40
    assert verdicts.false_winners(verdicts.same_command("held_out")) <= 0.05


@pytest.mark.parametrize("case", verdicts.EQUAL)
def test_equal_candidates_in_blocks_seldom_have_a_winner(case):
    """Twice the target leaves room for the luck of 60 trials."""
    generator, target = verdicts.EQUAL[case]
    assert verdicts.false_winners(verdicts.generated(generator, 60, seed=0)) <= 2 * target


def test_two_valued_times_seldom_have_a_winner_when_interleaved():
    assert verdicts.false_winners(verdicts.generated(synthetic.two_valued, 100, seed=0), "interleaved") <= 0.08


def test_a_run_of_bad_luck_does_not_put_a_command_to_rest(monkeypatch):
    times = {"a": iter([1, *[1, 1, 1.4, 1, 1] * 2]), "b": iter([1, *[1.4, 1.4, 1, 1.4, 1.4], *[1] * 5])}
    monkeypatch.setattr(Timer, "seconds", lambda _timer, command, *_: next(times[command]))
    (group,) = run(["a", "b"], rounds=10).groups
    assert (group.verdict, group.order, [row.samples for row in group.candidates]) == ("tie", "interleaved", [10, 10])


@pytest.mark.parametrize(("order", "gap", "least"), [("blocks", 0.1, 0.95), ("interleaved", 0.03, 0.7)])
def test_a_real_gap_is_found_in_ten_samples(order, gap, least):
    assert verdicts.found(verdicts.generated(partial(synthetic.apart, gap=gap), 40, seed=0), order) >= least


def test_the_second_opinion_is_the_better_of_welchs_tests_on_times_and_on_ranks():
    rng = np.random.default_rng(0)
    for _ in range(20):
        leader, rival = rng.lognormal(0, 1, 8).round(1), rng.lognormal(0.5, 1, 13).round(1)
        ranks = stats.rankdata([*leader, *rival])
        pairs = [(leader, rival), (ranks[:8], ranks[8:])]
        wanted = min(stats.ttest_ind(*pair, equal_var=False, alternative="less").pvalue for pair in pairs)
        assert p_value(leader, rival) == pytest.approx(wanted)


@pytest.mark.parametrize("rounds", [1, 10])
def test_equal_candidates_at_many_sizes_seldom_have_a_winner_or_a_crossover(rounds):
    rng = np.random.default_rng(0)
    results = [verdicts.over_sizes(rng, "interleaved", rounds=rounds) for _ in range(15)]
    assert sum(any(group.verdict == "winner" for group in result.groups) for result in results) <= 1
    assert not any(result.crossovers for result in results)
    assert re.search("No candidate is clearly|No change of the lead", results[0].summary)


@pytest.mark.parametrize(("rounds", "sizes", "reach"), [(1, 20, 0.3), (10, 20, 0.2), (1, 2, 0.8)])
def test_a_real_crossover_is_named_once(rounds, sizes, reach):
    (crossover,) = verdicts.over_sizes(np.random.default_rng(0), rounds=rounds, sizes=sizes, reach=reach).crossovers
    assert (crossover.winner_below, crossover.winner_above) == ("a", "b")


def test_one_disturbed_measurement_makes_no_crossover():
    rows = [(name, size, time) for size in range(1, 13) for name, time in (("a", 9 if size == 6 else 1), ("b", 2.0))]
    assert analyze(pl.DataFrame(rows, ["name", "size", "time_s"], orient="row")).crossovers == ()


def test_the_crossover_of_two_real_mpi_libraries_is_named(data):
    (crossover,) = analyze(data / "pick/mpi_benchmarks/osu_allreduce").crossovers
    assert (crossover.below, crossover.above, crossover.winner_above) == ("size=512", "size=1024", "ib-openmpi")


def test_among_many_groups_a_narrow_lead_is_a_tie_and_a_wide_one_still_wins():
    noise = np.sin(np.arange(10) * 2.4) / 50
    gaps = [0.02, 1.0, *[0.0] * 198]
    rows = []
    for size, gap in enumerate(gaps):
        rows += [(name, size, level + off) for off in noise for name, level in (("a", 1), ("b", 1 + gap))]
    table = pl.DataFrame(rows, ["name", "size", "time_s"], orient="row")
    assert analyze(table.filter(size=0)).verdict == "winner"
    result = analyze(table)
    narrow, wide = result.groups[:2]
    assert (narrow.verdict, narrow.undecided_by, narrow.shortlist) == ("tie", "groups", ("a", "b"))
    assert wide.verdict == "winner"
    assert any("size=0. The lead there would count on its own, but among 200 groups" in line for line in result.advice)


@pytest.mark.parametrize("load", ["addednoise_interleaved", "ambient_interleaved", "quiet_interleaved_barrier"])
def test_the_intervals_cover_the_rest_of_a_real_recording(data, load):
    assert verdicts.coverage(verdicts.halo_times(data / f"pick/mpi/halo_ompi_4ranks_{load}.csv.gz")) >= 0.88


def test_the_interval_of_steady_times_stays_narrow():
    (row, _) = analyze([FAST, SLOW]).groups[0].candidates
    assert 0.95 < row.low_s < 1 < row.high_s < 1.05


IN_BLOCKS = pl.DataFrame({"name": ["a"] * 10 + ["b"] * 10, "time_s": [*FAST, *SLOW]})
IN_TURN = IN_BLOCKS[np.arange(20).reshape(2, 10).T.ravel()]


@pytest.mark.parametrize(
    ("table", "order"),
    [
        (IN_TURN, "interleaved"),
        (IN_TURN.with_row_index("sequence").sort("name"), "interleaved"),
        (IN_BLOCKS.with_row_index("sequence"), "blocks"),
        (IN_BLOCKS.with_row_index("sequence").sample(fraction=1, shuffle=True, seed=0), "blocks"),
        (IN_BLOCKS.with_columns(sequence=np.tile(np.arange(10), 2)), "unknown"),
        (IN_BLOCKS, "unknown"),
        (pl.DataFrame({"a": FAST, "b": SLOW}), "unknown"),
    ],
)
def test_a_narrow_lead_wins_only_where_the_table_shows_interleaving(table, order):
    (group,) = analyze(table).groups
    wanted = ("winner", None) if order == "interleaved" else ("tie", "order")
    assert (group.order, group.verdict, group.undecided_by) == (order, *wanted)


def test_rows_that_alternate_for_another_reason_show_no_order(saved):
    by_time = pl.DataFrame({"name": ["a", "b"] * 5, "time_s": np.linspace(1, 2, 10)})
    assert analyze(by_time).groups[0].order == "unknown"
    first = saved("name,size,time_s\n" + "a,1,1\na,2,2\n" * 5, "first.csv")
    second = saved("name,size,time_s\n" + "b,2,3\nb,1,2\n" * 5, "second.csv")
    assert [group.order for group in analyze([first, second]).groups] == ["unknown", "unknown"]


def test_the_user_can_say_the_order(cli, saved):
    path = saved(IN_BLOCKS.write_csv())
    assert "--order interleaved" in cli("pick", path).out
    assert cli("pick", path, "--order", "interleaved", "--json").json["verdict"] == "winner"
    assert analyze(IN_TURN, order="blocks").verdict == "tie"
    with pytest.raises(Error, match="interleaved"):
        analyze(IN_TURN, order="shuffled")


def hyperfine(**times):
    return json.dumps({"results": [{"command": command, "times": list(own)} for command, own in times.items()]})


def test_where_hyperfine_cannot_decide_the_advice_is_a_command_to_paste(saved):
    commands = ["grep -c 'it'\\''s' \"$HOME/a b\"", "awk '/x/ {n++}' a | wc -l"]
    result = analyze(saved(hyperfine(**{commands[0]: FAST, commands[1]: SLOW, "sleep 9": 9 * FAST})))
    assert result.verdict == "tie"
    assert "3% longer, but they were measured one after another" in result.summary
    (line,) = re.findall("`(hpcsift .*)`", "\n".join(result.advice))
    assert shlex.split(line) == ["hpcsift", "pick", "run", *commands]


def test_the_same_command_from_two_files_is_not_offered_as_its_own_rival(saved):
    files = [saved(hyperfine(**{"./app -n 1": times}), name) for name, times in (("a.json", FAST), ("b.json", SLOW))]
    assert "as `hpcsift pick run` does with commands" in " ".join(analyze(files).advice)


def test_when_failures_leave_one_candidate_the_advice_is_about_them(saved):
    result = analyze(saved("name,time_s,status\n" + "a,1,ok\nb,2,failed\n" * 3))
    assert result.advice == ("Fix the failure of b, and measure again. No other rival is left.",)


@pytest.mark.parametrize("times", [[[0] * 5, [0] * 5], [[0, 0, 1e-6, 0], [1] * 4], [[1e-20, 1e17] * 9, [1e-20] * 18]])
def test_extreme_times_have_finite_intervals(times):
    rows = analyze(times).groups[0].candidates
    assert np.isfinite([(row.low_s, row.high_s) for row in rows]).all()
