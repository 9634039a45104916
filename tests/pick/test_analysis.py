"""How `analyze` passes its options on, records them, and shows its answer."""

import subprocess
import sys

from hpcsift.pick import analyze

TIMINGS = "name,time_s\n" + "a,1\nb,2\n" * 5
USUAL_OPTIONS = {"method": "auto", "bound": 3.0, "max_outliers": "20%", "iqr_factor": 1.5, "freedom": "4"}


def test_the_filters_options_are_recorded_even_at_their_defaults(cli, saved):
    path = saved(TIMINGS)
    assert analyze(path).provenance.options == USUAL_OPTIONS
    assert cli("pick", path, "--json").json["provenance"]["options"] == USUAL_OPTIONS


def test_flags_are_recorded_under_their_keywords(cli, saved):
    path = saved(TIMINGS)
    flags = ["--candidate", "name", "--validate", path, "--freedom", "estimate", "--unit", "time_s=ms"]
    given = {"candidates": ["name"], "validate": [str(path)], "freedom": "estimate", "units": {"time_s": "ms"}}
    assert cli("pick", path, *flags, "--json").json["provenance"]["options"] == USUAL_OPTIONS | given


def test_the_columns_of_the_timings_do_not_apply_to_the_long_runs(saved):
    timings = saved("name,lap\n" + "a,1\nb,2\n" * 5, "short.csv")
    long_run = saved("name,time_s\na,300\nb,200\n", "long.csv")
    result = analyze(timings, columns={"time": "lap"}, units={"lap": "ms"}, validate=[long_run])
    assert {(pick.winner, pick.rank, pick.regret) for pick in result.validation} == {("a", 2, 0.5)}


def test_an_answer_on_the_terminal_does_not_import_matplotlib(saved):
    script = "import sys; from hpcsift.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script, "pick", saved(TIMINGS)], capture_output=True, text=True, check=True
    )
    assert done.stdout.startswith("a is the fastest of 2")
    assert "hpcsift.pick.view" in done.stdout.split()
    assert "matplotlib" not in done.stdout.split()
