import json
import signal
import subprocess
import time

import pytest

import hpcsift
from hpcsift.pick import run
from hpcsift.pick.record.printed import Failed, printed_time
from hpcsift.pick.record.shell import Timer, time_pattern
from tests.rigs.programs import program

PRINTED = r"took (\S+)"


def test_rounds_are_shuffled_after_a_warm_up_and_the_hopeless_are_dropped(tmp_path):
    log = tmp_path / "log"
    commands = [f"printf {name} >> {log}; echo took {seconds}" for name, seconds in zip("abc", (1, 1, 9), strict=True)]
    (group,) = run(commands, rounds=12, time_from=PRINTED).groups
    order = log.read_text()
    rounds = [order[at : at + 3] for at in range(0, 18, 3)]
    assert all(sorted(one) == list("abc") for one in rounds)
    assert len(set(rounds)) > 1
    assert [order.count(name) for name in "abc"] == [13, 13, 6]
    assert (group.verdict, [row.samples for row in group.candidates]) == ("tie", [12, 12, 5])


def test_a_dropped_command_returns_when_the_leader_turns_slow(tmp_path):
    fading = f"printf x >> {tmp_path}/n; [ $(wc -c < {tmp_path}/n) -gt 8 ] && echo took 9 || echo took 1"
    (group,) = run([fading, "echo took 2"], rounds=30, time_from=PRINTED).groups
    assert group.winner == "echo took 2"
    assert group.candidates[0].samples > 15


def test_a_command_that_fails_is_set_aside_and_named():
    result = run(["echo took 2", "echo took 1; echo no GPU >&2; exit 3", "echo took 3", "true"], time_from=PRINTED)
    assert (result.groups[0].winner, len(result.groups[0].failed)) == ("echo took 2", 2)
    assert "exit code 3: no GPU" in result.warnings[0].message
    with pytest.raises(hpcsift.Error, match="no command was timed"):
        run(["exit 1", "exit 2"])


def test_the_clock_times_a_command():
    assert Timer().seconds("sleep 0.05") >= 0.05


@pytest.mark.parametrize(
    ("printed", "seconds"),
    [("took 1.5", 1.5), ("took 9; took 2 ms", 0.002), ("took 1,5s", 1.5), ("took 1.5D-1 here", 0.15)],
)
def test_a_printed_time_is_the_last_one_with_its_unit(printed, seconds):
    assert Timer(r"took ([\d.]+)").seconds(f"echo '{printed}'") == pytest.approx(seconds)


@pytest.mark.parametrize(
    ("commands", "sweep", "groups"),
    [
        (["echo took {block}"], "block", ["all"]),
        (["echo took {n}"], "n", ["n=1", "n=2"]),
        (["echo took {k}", "echo took {k}0"], "k", ["k=1", "k=2"]),
    ],
)
def test_a_sweep_of_numbers_makes_groups_unless_it_is_the_contest(commands, sweep, groups):
    assert [group.name for group in run(commands, sweeps={sweep: [1, 2]}, rounds=1, time_from=PRINTED).groups] == groups


def test_a_budget_ends_a_command_that_hangs(tmp_path):
    hanging = f"printf x >> {tmp_path}/n; [ $(wc -c < {tmp_path}/n) -lt 4 ] || sleep 90"
    rows = run([hanging, "true"], budget="2s").groups[0].candidates
    assert {row.name: row.samples for row in rows}[hanging] == 2


def test_kept_timings_give_the_same_ranking(cli, tmp_path):
    ran = cli(
        "pick", "run", "--time-from", PRINTED, "echo took 2", "echo took 1", "-o", tmp_path / "out", "--json"
    ).json
    assert hpcsift.load(tmp_path / "out").timings.height == 15
    for kept in ("out", "out/tables/timings.csv"):
        assert (
            cli("pick", tmp_path / kept, "--json").json["groups"][0]["shortlist"]
            == ran["groups"][0]["shortlist"]
            == ["echo took 1"]
        )


@pytest.mark.parametrize(("number", "code"), [(signal.SIGINT, 0), (signal.SIGTERM, 143)])
def test_after_ctrl_c_or_a_time_limit_it_answers_from_what_it_has(tmp_path, number, code):
    stalling = (
        f"printf x >> {tmp_path}/n; [ $(wc -c < {tmp_path}/n) -lt 5 ] || {{ touch {tmp_path}/stalled; sleep 90; }}"
    )
    command = [program("hpcsift"), "pick", "run", "--json", stalling, "true"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as child:
        while not (tmp_path / "stalled").exists() and child.poll() is None:
            time.sleep(0.05)
        child.send_signal(number)
        answer = json.loads(child.communicate(timeout=60)[0])
    assert (child.returncode, answer["warnings"][0]["code"]) == (code, "interrupted")
    assert min(row["samples"] for row in answer["groups"][0]["candidates"]) == 3


@pytest.mark.parametrize(
    ("printed", "seconds"),
    [
        ("t=900 [ms]", 0.9),
        ("t=900(ms)", 0.9),
        ("t=900 (us/step)", 0.0009),
        ("time [ms]=900", 0.9),
        ("t=2 (best of 3)", 2),
        ("t=2 (min) 3 (max)", 2),
        ("t=2 min", 120),
        ("t=1.234 ms", 0.001234),
        ("t=0,234", 0.234),
        ("t=5.E-03", 0.005),
        ("t=1,234.5 ms", 1.2345),
        ("t=1.234,5 ms", 1.2345),
        ("t=1,234,567 us", 1.234567),
        ("t=1'234 ms", 1.234),
        ("t=1 234 steps", 1),
        ("t=1_234.5", 1234.5),
        ("t=12.D-03", 0.012),
        ("t=1.5,2.5", 1.5),
        ("t=1:23.5elapsed", 83.5),
        ("t=0m1,5s", 1.5),
        ("t=1 min 3 s", 63),
    ],
)
def test_a_printed_time_may_have_groups_of_digits_and_a_unit_in_brackets(printed, seconds):
    assert printed_time(time_pattern(r"=(\S+)"), printed) == pytest.approx(seconds)


@pytest.mark.parametrize("expression", [r"t=(\S+)", r"t=([\d.]+)"])
@pytest.mark.parametrize(
    ("printed", "cause"),
    [("1,234 ms", "thousands separator"), *((text, "one number") for text in ("1:23", "1.5m3s", "9ps"))],
)
def test_a_printed_time_that_could_be_misread_fails(expression, printed, cause):
    with pytest.raises(Failed, match=cause):
        printed_time(time_pattern(expression), f"t={printed}")


def test_a_sweep_fills_a_name_written_as_a_variable():
    (group,) = run(["echo took ${B}"], sweeps={"B": [3, 4]}, rounds=1, time_from=PRINTED).groups
    assert [row.name for row in group.candidates] == ["echo took 3", "echo took 4"]
