import json

import pytest

from hpcsift import Error
from hpcsift.pick import run
from tests.pick.record import stopping

PRINTED = r"took (\S+)"


@pytest.mark.parametrize(
    ("seconds", "verdict", "code"), [(1.3, "regression", 3), (1.02, "no_change", 0), (0.5, "improvement", 0)]
)
def test_the_check_gives_the_verdict_and_the_exit_code(cli, seconds, verdict, code):
    flags = ["--name", "old", "--name", "new", "--baseline", "old", "--time-from", PRINTED, "--json"]
    outcome = cli("pick", "run", "echo took 1", f"echo took {seconds}", *flags)
    answer = json.loads(outcome.out)
    (change,) = answer["changes"]
    assert (outcome.code, answer["verdict"], change["verdict"]) == (code, verdict, verdict)
    assert (change["name"], change["change"]) == ("new", pytest.approx(seconds - 1))
    assert answer["groups"][0]["winner"] == f"echo took {min(1, seconds)}"


def test_nobody_rests_and_a_lower_rate_is_a_regression():
    result = run(["echo {r} ns/day"], sweeps={"r": [8, 4, 80]}, rate_from=r"(\d+)", baseline="r=8", rounds=12)
    assert [row.samples for row in result.groups[0].candidates] == [12, 12, 12]
    assert [(row.name, row.verdict) for row in result.changes] == [("r=4", "regression"), ("r=80", "improvement")]
    assert list(result.figures())[:2] == ["changes", "estimates"]
    assert [cell.text for cell in result.report().table.rows[0][1:3]] == ["8 ns/day", "4 ns/day"]


def test_each_group_has_its_own_baseline():
    commands = ["echo took {n}", "echo took 2 # {n}"]
    result = run(commands, names=["old", "new"], sweeps={"n": [1, 2]}, time_from=PRINTED, baseline="old", rounds=3)
    assert [(row.name, row.change) for row in result.changes] == [("new at n=1", 1), ("new at n=2", 0)]


def test_a_rival_that_fails_is_a_regression_and_a_baseline_that_fails_is_an_error():
    assert run(["true", "false"], baseline="true").verdict == "regression"
    with pytest.raises(Error, match="the baseline false failed: exit code 1"):
        run(["true", "false"], baseline="false")


def test_an_unknown_baseline_is_refused_before_any_run(tmp_path):
    with pytest.raises(Error, match="They are 'k=1' and 'k=2'"):
        run([f"touch {tmp_path}/{{k}}"], sweeps={"k": [1, 2]}, baseline="k=3")
    assert not list(tmp_path.iterdir())


def test_a_clear_change_ends_the_race_early_and_one_at_the_threshold_does_not():
    assert stopping.alarms(0.3, noise=0.02, trials=20, seed=0) == (1, 10)
    share, rounds = stopping.alarms(stopping.THRESHOLD, noise=0.05, trials=200, seed=0)
    # The check's own risk is 5%. The rest is room for the luck of 200 trials.
    assert share <= 0.09
    assert rounds > 95
