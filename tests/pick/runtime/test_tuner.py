import json
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from hpcsift import Error
from hpcsift.pick import Tuner, analyze
from tests.pick.runtime.simulation import ADCL, World, call, calls_to_move, measurements, totals
from tests.rigs.mpi import ROOT


def steady(*milliseconds):
    return World(
        1e-3 * np.array(milliseconds)[:, None] * np.random.default_rng(0).lognormal(0, 0.02, (len(milliseconds), 500))
    )


def test_each_call_runs_one_candidate_once_and_returns_its_value():
    log = []
    tuner = Tuner({name: lambda x, self, name=name: log.append(name) or x + self for name in "ab"})
    assert tuner.winner is None
    assert [tuner(number, self=1) for number in range(300)] == list(range(1, 301))
    assert tuner.calls == {name: log.count(name) for name in "ab"}


@pytest.mark.parametrize(("regime", "limit"), [("ties", 0.01), ("one delayed", 0.06)])
def test_a_race_costs_little_more_than_always_using_the_best(regime, limit):
    tuned, best = np.sum([totals(regime, seed) for seed in range(15)], axis=0)
    assert tuned <= (1 + limit) * best


def test_adcls_way_measures_each_equally_and_decides_once():
    world = steady(3, 1, 2)
    tuner = call(world.tuner(**ADCL), 200)
    world.factors[1] = 9
    assert call(tuner, 300).calls == {"c00": 51, "c01": 398, "c02": 51}


def test_it_leaves_a_winner_that_slows_down():
    assert max(calls_to_move(seed) for seed in range(10)) <= 200


@pytest.mark.parametrize("search", ["race", "brute"])
def test_a_loser_that_speeds_up_returns(search):
    world = steady(1, 1.5)
    tuner = call(world.tuner(search=search), 1000)
    world.factors[1] = 0.3
    assert (tuner.winner, call(tuner, 2000).winner) == ("c00", "c01")


@pytest.mark.parametrize(("values", "count"), [(2, 4), (3, 4), (2, 5)])
def test_attributes_find_the_best_with_fewer_measurements(values, count):
    (calls, found), (all_calls, _) = (measurements(0, values, count, search) for search in ("attributes", "brute"))
    assert found
    assert calls <= 0.6 * all_calls


def test_a_region_counts_the_work_that_a_call_leaves_behind():
    world = steady(1, 2)
    tuner = world.tuner()
    for _ in range(200):
        with tuner.region():
            call(tuner, 2)
            assert world.log[-1] == world.log[-2]
            world.now += 0.005 * (world.log[-1] == 0)
    assert (tuner.winner, sum(tuner.calls.values())) == ("c01", 200)


def test_without_ranks_an_exception_reaches_the_caller_and_tuning_goes_on():
    tuner = Tuner({"a": lambda x: 1 / x, "b": lambda x: x**-1.0})
    for _ in range(100):
        with pytest.raises(ZeroDivisionError):
            tuner(0)
        assert tuner(2) == 0.5
    assert sum(tuner.calls.values()) == 100


def test_memory_stays_bounded():
    tuner = call(Tuner({"a": int, "b": lambda: sum(range(50))}), 100_000)
    tracemalloc.start()
    call(tuner, 300_000)
    grown = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert grown < 1e6


def test_its_result_and_its_saved_timings_give_its_winner(tmp_path):
    tuner = call(steady(3, 1, 2).tuner(search="brute", samples=10), 100)
    tuner.save_timings(tmp_path / "t.csv")
    assert tuner.result().groups == analyze(tmp_path / "t.csv").groups
    assert [(row.name, row.samples) for row in tuner.result().groups[0].candidates] == [
        ("c01", 77),
        ("c02", 10),
        ("c00", 10),
    ]


def test_the_next_job_starts_from_the_winner_of_the_same_problem_only(tmp_path):
    history = tmp_path / "history.json"
    call(steady(3, 1, 2).tuner(history=history, problem=64), 300)
    assert call(steady(3, 1, 2).tuner(history=history, problem=64), 100).calls == {"c00": 0, "c01": 100, "c02": 0}
    assert call(steady(3, 1, 2).tuner(history=history, problem=128), 100).calls["c00"] > 0
    assert call(steady(3, 9, 2).tuner(history=history, problem=64), 300).winner == "c02"
    assert {entry["key"]["problem"]: entry["winner"] for entry in json.loads(history.read_text())["entries"]} == {
        "64": "c02",
        "128": "c01",
    }


@pytest.mark.parametrize(
    "foreign", [b"my notes", b'{"format": "hpcsift.pick.history", "format_version": 2}', b"\xff\x00", None]
)
def test_a_damaged_history_is_replaced_and_a_foreign_one_left_alone(tmp_path, foreign):
    history = tmp_path / "history.json"
    call(steady(2, 1).tuner(history=history), 300)
    history.write_bytes(foreign or history.read_bytes()[:150])
    with pytest.warns(UserWarning, match="afresh"):
        assert call(steady(1, 2).tuner(history=history), 300).winner == "c00"
    assert (
        history.read_bytes() == foreign if foreign else json.loads(history.read_text())["entries"][0]["winner"] == "c00"
    )


def test_jobs_that_write_one_history_at_once_lose_no_entry(tmp_path):
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda job: call(steady(2, 1).tuner(history=tmp_path / "h.json", problem=job), 200), range(32)))
    assert len(json.loads((tmp_path / "h.json").read_text())["entries"]) == 32


@pytest.mark.parametrize(
    ("candidates", "options"),
    [({}, {}), ([int], {}), ({"a": int}, {"search": "attributes"}), ({"a": int}, {"method": "iqr"})],
)
def test_a_tuner_that_makes_no_sense_is_refused(candidates, options):
    with pytest.raises(Error):
        Tuner(candidates, **options)


def test_the_example_runs_and_naming_the_implementations_starts_no_mpi():
    script = "import runpy, sys; from hpcsift.pick import Halo\n"
    script += "runpy.run_path('examples/tuner.py'); assert 'mpi4py' not in sys.modules"
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=True)
    assert done.stdout.split()[0] == "einsum"


def test_a_name_or_a_count_of_the_wrong_type_is_named():
    with pytest.raises(Error, match="must be strings: write '16', not 16"):
        Tuner({16: abs})
    with pytest.raises(Error, match="samples must be one whole number"):
        Tuner({"a": abs}, samples=2.5)


@pytest.mark.parametrize("name", ["t.parquet", "t.json", "t.csv.gz"])
def test_timings_are_not_saved_under_the_suffix_of_another_format(tmp_path, name):
    with pytest.raises(Error, match="plain CSV"):
        Tuner({"a": abs}).save_timings(tmp_path / name)
    assert not any(tmp_path.iterdir())
