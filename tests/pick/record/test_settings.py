"""Labels, sweeps, the commands around a timing, and scaling."""

import json
import shlex

import pytest

from hpcsift import load
from hpcsift.pick import analyze, run
from hpcsift.pick.record.cores import cores_of
from hpcsift.report.page import command_line

PRINTED = r"took (\S+)"


def labels(result):
    return [[row.label for row in group.candidates] for group in result.groups]


@pytest.mark.parametrize(
    ("commands", "keywords", "expected"),
    [
        (["echo took {alg}"], {"sweeps": {"alg": [4, 2]}}, [["alg=2", "alg=4"]]),
        (["echo took 2", "echo took 1"], {"names": ["slow", "fast"]}, [["fast", "slow"]]),
        (["echo took 1", "echo took 1"], {"names": ["a", "b"]}, [["a", "b"]]),
        (["echo took {k}"], {"sweeps": {"k": [1, 2]}, "names": ["v{k}"]}, [["v1", "v2"]]),
        (["echo took {k} {v}"], {"sweeps": {"v:k": ["a:1", "b:2"]}}, [["v=a, k=1", "v=b, k=2"]]),
        (["echo took {k}", "printf 'took 3{k}'"], {"sweeps": {"k": [1, 2]}}, [["echo", "printf"]] * 2),
        (["echo took 1"], {"sweeps": {"opt": ["x", "y"]}, "prepare": ": {opt}"}, [["opt=x", "opt=y"]]),
    ],
)
def test_a_candidate_is_labelled_by_its_settings_or_its_name(commands, keywords, expected):
    assert labels(run(commands, rounds=1, time_from=PRINTED, **keywords)) == expected


def test_long_commands_are_shown_by_their_labels_and_keep_their_names(tmp_path):
    command = f": {'a' * 70}; echo took {{alg}}; : {'z' * 70}"
    result = run([command], sweeps={"alg": [1, 2, 3]}, rounds=3, time_from=PRINTED)
    assert result.summary == "alg=1 is the fastest of 3, at 1 s. Next, alg=2 takes 2 times as long."
    assert result.groups[0].winner == command.replace("{alg}", "1")
    result.save(tmp_path / "out")
    for figure in (tmp_path / "out/figures").iterdir():
        assert ("alg=3" in figure.read_text(), "aaaaaa…" in figure.read_text()) == (True, False), figure
    assert analyze(tmp_path / "out").summary == result.summary


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--sweep", "a:b=1:2,3"], "needs 2 values joined by colons, and '3' has 1"),
        (["--sweep", "a=1,2", "--sweep", "a=3"], "two sweeps have the same name"),
        (["--sweep", "a=1,2", "--sweep", "a:b=1:2"], "a is in two sweeps"),
        (["true", "--name", "x"], "1 name for 2 commands"),
        (["true", "--name", "x", "--name", "x"], "2 candidates would be called 'x'"),
        (["true", "--threshold", "5%"], "needs a --baseline"),
        (["true", "--time-from", "(1)", "--rate-from", "(1)"], "not both"),
    ],
)
def test_a_mistake_in_the_flags_is_named(cli, flags, cause):
    outcome = cli("pick", "run", "echo {a} {b}", *flags)
    assert outcome.code == 2
    assert cause in " ".join(outcome.err.split())


def test_the_command_on_the_page_gives_the_result_again(cli, tmp_path):
    flags = ["--sweep", r"k:cpus=1:0\,1,2:2\,3", "--name=-O{k}", "--prepare", ": {k}", "--check", "true"]
    flags += ["--rate-from", r"(\d+) it/s", "--rounds", 3, "--budget", "1min", "--baseline=-O1, cpus=0,1"]
    first = cli("pick", "run", "echo {k} it/s on {cpus}", *flags, "-o", tmp_path / "out", "--json").json
    assert first["groups"][0]["winner"] == "echo 2 it/s on 2,3"
    assert cli(*shlex.split(command_line(load(tmp_path / "out")))[1:], "--json").json == first


def test_prepare_and_check_surround_every_run_and_a_wrong_result_cannot_win(tmp_path):
    log = tmp_path / "log"
    result = run(
        [f"printf r{{k}} >> {log}; echo took {{k}}"],
        sweeps={"k": [1, 2, 3]},
        prepare=f"printf p{{k}} >> {log}",
        check=f"echo c{{k}} >> {log}; [ {{k}} != 1 ] || {{ echo ERROR: the energy differs; echo done; exit 4; }}",
        rounds=2,
        time_from=PRINTED,
    )
    assert sorted(log.read_text().split()) == ["p1r1c1", *["p2r2c2"] * 3, *["p3r3c3"] * 3]
    assert labels(result) == [["k=2", "k=3"]]
    assert result.warnings[0].message == "k=1 failed: its --check ended with exit code 4: ERROR: the energy differs."


def test_an_error_on_stdout_is_quoted_though_the_clock_does_the_timing():
    result = run(["seq 100000; echo ERROR: Lost atoms; exit 1", "true"], rounds=1)
    assert result.warnings[0].message.endswith("exit code 1: ERROR: Lost atoms.")


def test_rounds_and_a_budget_end_the_race_at_whichever_comes_first():
    assert run(["true", ":"], rounds=2, budget="1min").timings.height == 4
    assert 0 < run(["sleep 0.02", "sleep 0.021"], rounds=10_000, budget="1.5s").timings.height < 75


def test_a_sweep_over_ranks_and_threads_gives_speedup_efficiency_and_core_hours():
    sweeps = {"ranks:threads": ["2:4", "1:2", "2:2"]}
    command = "case {ranks}x{threads} in 1x2) echo took 3600;; 2x2) echo took 2000;; *) echo took 1800;; esac"
    result = run([command], sweeps=sweeps, rounds=3, time_from=PRINTED)
    found = [(row.cores, row.speedup, row.efficiency, row.core_hours) for row in result.scaling]
    assert found == [(2, 1, 1, 2), pytest.approx((4, 1.8, 0.9, 20 / 9)), (8, 2, 0.5, 4)]
    assert result.summary.endswith("From 2 cores to 8 the speed-up is 2.00, an efficiency of 50%.")
    assert (
        "use ranks=2, threads=2. It costs 44% less than ranks=2, threads=4, and takes 11% longer" in result.advice[-1]
    )
    assert next(iter(result.figures())) == "scaling"


def test_each_program_scales_on_its_own_and_a_growing_problem_not_at_all():
    commands = ["echo took $((8 / {threads}))", "printf 'took 9 {threads}'"]
    result = run(commands, sweeps={"threads": [1, 4]}, rounds=1, time_from=PRINTED)
    assert [(row.series, row.speedup) for row in result.scaling] == [
        ("echo", 1),
        ("echo", 4),
        ("printf", 1),
        ("printf", 1),
    ]
    assert not run(["echo took {ranks}{size}"], sweeps={"ranks:size": ["1:1", "2:2"]}, rounds=1).scaling


def test_the_launchers_n_is_a_number_of_ranks_and_no_size():
    result = run([": mpirun -n {n} ./app; echo took 1"], sweeps={"n": [1, 2]}, rounds=1, time_from=PRINTED)
    assert (labels(result), [row.cores for row in result.scaling]) == ([["n=1", "n=2"]], [1, 2])


@pytest.mark.parametrize(
    ("command", "setting", "cores"),
    [
        ("mpirun --bind-to none --mca btl self,tcp -np 4 ./app -n 100", {"threads": "2"}, 8),
        ("OMP_NUM_THREADS=5 srun --ntasks=2 ./app", {"ranks": "2"}, 10),
        ("srun --exclusive ./app -n 100", {"threads": "2"}, 2),
        ("./launch 2", {"ranks": "2"}, 6),
        ("mpirun -n $N ./app", {"threads": "2"}, None),
        ("mpirun -n {cores} ./app", {"cores": "4"}, 12),
        ("OMP_NUM_THREADS={nprocs} ./app", {"nprocs": "4"}, 4),
        ("mpirun --hostfile ./hosts -n 4 ./app", {"threads": "2"}, 8),
        ('OMP_NUM_THREADS="4" mpirun -n {ranks} ./app', {"ranks": "2"}, 8),
        ("srun -n $SLURM_NTASKS ./app", {"threads": "2"}, 14),
        ("xz -T0", {"threads": "0"}, None),
    ],
)
def test_cores_are_ranks_times_threads_wherever_they_are_given(command, setting, cores):
    assert cores_of(command, setting, {"OMP_NUM_THREADS": "3", "SLURM_NTASKS": "7"}) == cores


@pytest.mark.parametrize("sizes", [[1], [1, 2]])
def test_a_saved_run_keeps_its_failures(cli, tmp_path, sizes):
    sweeps = {"a": ["x", "y", "z"], "size": sizes}
    for name, failing in (("old", "none"), ("new", "z")):
        timed = run([": {size}; echo took 1"], sweeps=sweeps, prepare=f"[ {{a}} != {failing} ]", rounds=3)
        timed.save(tmp_path / name)
    assert [len(group["failed"]) for group in cli("pick", tmp_path / "new", "--json").json["groups"]] == [1] * len(
        sizes
    )
    compared = json.loads(cli("pick", "compare", tmp_path / "old", tmp_path / "new", "--json").out)
    assert [change["status"] for change in compared["changes"]].count("failed") == len(sizes)
