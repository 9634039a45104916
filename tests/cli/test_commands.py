import gzip
import inspect
import json
import shlex
import subprocess
import sys

import numpy as np
import pytest

import hpcsift
from hpcsift.cli.main import build
from hpcsift.report.page import FLAGS, command_line
from tests.rigs.programs import program

NEEDS = {"threads": [], "pick": [], "power": [], "numa": ["--nodes", "2"], "compress": ["--link", "1Gb/s"]}
INPUTS = {
    "threads": "run.prv",
    "pick": "timings.csv",
    "power": "power.csv",
    "numa": "stencil.parquet",
    "compress": "ice_cover.npy",
}
TIMINGS = "name,time_s\n" + "a,1\nb,2\n" * 5
BAD = {
    "empty": b"",
    "blank": b"\n \n",
    "binary": np.random.default_rng(0).bytes(5000),
    "prose": b"Nothing was measured today.\nThe queue was full.\n",
    "json": b'{"a": [1, 2]}',
    "a table of something else": b"city,country,founded,people\nRome,Italy,-753,2.8\nOslo,Norway,1040,0.7\n",
    "damaged gzip": gzip.compress(b"a,b\n1,2\n" * 99)[:10] + b"\xff" * 50,
    "damaged parquet": b"PAR1" + bytes(range(200)),
}


def refused(outcome, path):
    return (outcome.code, outcome.out, outcome.err.count("\n")) == (1, "", 1) and outcome.err.startswith(
        f"error: {path}"
    )


@pytest.mark.parametrize("analysis", NEEDS)
@pytest.mark.parametrize("kind", ["missing", *BAD])
def test_a_bad_file_gets_one_message_and_nothing_is_written(cli, saved, tmp_path, analysis, kind):
    path = saved(BAD[kind]) if kind in BAD else tmp_path / "missing"
    outcome = cli(analysis, path, *NEEDS[analysis], "-o", tmp_path / "out")
    assert refused(outcome, path), outcome
    assert [entry for entry in tmp_path.iterdir() if entry != path] == []


@pytest.mark.parametrize(
    ("analysis", "other"), [(a, b) for a in NEEDS for b in NEEDS if a != b and (a, b) != ("threads", "pick")]
)
def test_the_input_of_another_analysis_is_refused(cli, demo, analysis, other):
    """Timings by rank are left out: they are samples of threads too."""
    path = demo / "inputs" / INPUTS[other]
    outcome = cli(analysis, path, *NEEDS[analysis], "-q")
    assert refused(outcome, path), outcome


@pytest.mark.parametrize(
    "arguments",
    [
        "thread x",
        "pick",
        "pick x --method best",
        "pick x run",
        "power x --sifts 0",
        "compress x --link 5",
        "numa x --nodes 0",
        "pick x --no-json",
    ],
)
def test_a_usage_error_exits_2(cli, arguments):
    outcome = cli(*arguments.split())
    assert (outcome.code, outcome.err[:6]) == (2, "error:")


def keywords_of(function):
    parameters = inspect.signature(function).parameters
    return {name for name, parameter in parameters.items() if parameter.kind is parameter.KEYWORD_ONLY}


@pytest.mark.parametrize("command", [*NEEDS, "job", "job compare", "pick run", "pick mpi", "power compare"])
def test_the_keywords_are_the_long_flags(command):
    app, (analysis, _, verb) = build(), command.partition(" ")
    for word in command.split():
        app = app[word]
    arguments = app.assemble_argument_collection()
    flags = {one.name for one in arguments if one.name.startswith("--")} - {
        "--output",
        "--json",
        "--figures",
        "--quiet",
        "--scheduler",
    }
    module = getattr(hpcsift, analysis)

    def keywords(function):
        return {"--" + FLAGS.get(name, name).replace("_", "-") for name in keywords_of(function)}

    assert keywords(getattr(module, verb or "analyze")) == flags
    assert verb or keywords(module.read) <= flags
    # A command passes its options on by name, so one under another name would be dropped in silence.
    converted = {"column", "unit", "sweep", "common"}
    command_names = keywords_of(app.default_command) - converted
    assert command_names <= keywords_of(getattr(module, verb or "analyze"))


@pytest.mark.parametrize("analysis", ["job", "threads", "pick", "power", "numa"])
def test_the_command_on_a_page_gives_the_result_again_with_any_number_of_workers(cli, demo, analysis):
    before = hpcsift.load(demo / analysis)
    again = cli(*shlex.split(command_line(before))[1:], "--json", "-j", 3).json
    assert {**again, "warnings": None} == {**before.to_dict(), "warnings": None}


def test_json_is_the_saved_result_and_report_needs_no_input(cli, saved, tmp_path):
    path, out = saved(TIMINGS), tmp_path / "out"
    printed = cli("pick", path, "--json", "-o", out, "--figures", "png").json
    assert printed == json.loads((out / "result.json").read_text())
    assert (out / "figures/estimates.png").read_bytes().startswith(b"\x89PNG")
    path.unlink()
    (out / "report.html").unlink()
    assert printed["summary"] in cli("report", out).out
    assert (out / "report.html").exists()


def test_nothing_is_written_without_being_asked(cli, saved, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert cli("pick", saved(TIMINGS)).code == 0
    assert [entry.name for entry in tmp_path.iterdir()] == ["input.csv"]


def test_help_loads_no_numerical_library():
    script = "import sys; from hpcsift.cli.main import main; main(['power', '--help']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "cyclopts" in loaded
    assert not {"numpy", "polars", "numba", "matplotlib"} & set(loaded)


def test_the_installed_command_answers_on_stdout_and_warns_on_stderr(saved):
    done = subprocess.run(
        [program("hpcsift"), "pick", saved(TIMINGS.replace("_s", ""))], capture_output=True, text=True, check=True
    )
    assert done.stdout.startswith("a is the fastest of 2")
    assert "seconds were assumed" in done.stderr
