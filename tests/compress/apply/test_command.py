"""`compress run` and its export, as commands: options, the last line, the stats, and what happens when a part fails."""

import json
import shlex
import sys
from pathlib import Path

import pytest

from tests.compress.record import jobs
from tests.promises.results import SAVED
from tests.rigs.programs import program

RANKS = Path(__file__).parents[2] / "recording" / "programs" / "ranks.c"
# What that program broadcasts.
BYTES = 2**20
HEURISTICS = SAVED / "results" / "compress_simulate" / "heuristics.json"
NOTHING = "hpcsift: nothing was compressed. "


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    return jobs.build(RANKS, tmp_path_factory.mktemp("app") / "ranks")


@pytest.fixture(scope="module")
def static(tmp_path_factory):
    folder = tmp_path_factory.mktemp("static")
    (folder / "main.c").write_text("int main(void) { return 0; }\n")
    return jobs.build(folder / "main.c", folder / "alone", "-static", compiler="gcc")


@pytest.fixture
def stats(tmp_path):
    """An earlier run's file."""
    path = tmp_path / "stats.json"
    path.write_text('{"active": true, "coded_bytes": 1}')
    return path


def compress(*words):
    return [program("hpcsift"), "compress", "run", *words]


def only_line(done, code=0):
    assert done.returncode == code, done.stderr
    (line,) = (line for line in done.stderr.splitlines() if line.startswith(("hpcsift:", "warning:", "error:")))
    return line


def read(path):
    return json.loads(path.read_text())


def check_coded(done, stats):
    assert only_line(done).startswith("hpcsift: sent ")
    assert [line.split()[1] for line in done.stdout.splitlines()] == ["131071", "131071"]
    found = read(stats)
    assert (found["active"], found["reason"], found["ranks"], found["coded_bytes"]) == (True, None, 2, BYTES)
    assert found["ratio"] == pytest.approx(found["bytes"] / found["sent_bytes"], rel=1e-3)


def check_inactive(done, stats, words, code=0):
    line = only_line(done, code)
    found = read(stats)
    assert (found["active"], found["coded_bytes"]) == (False, 0)
    assert line == NOTHING + found["reason"]
    assert words in line


@pytest.mark.parametrize(
    "options",
    [["--codec", "shuffle-zstd"], ["--link", "10Mb/s"], ["--heuristics", HEURISTICS, "--link", "10Mb/s"]],
    ids=["codec", "link", "heuristics"],
)
def test_a_job_is_compressed_and_one_line_says_so(app, stats, options):
    check_coded(jobs.run(*compress(*options, "--stats", stats, "--", *jobs.launch(2, app))), stats)


def test_the_launcher_may_stand_first(app, stats):
    check_coded(jobs.run(*jobs.launch(2, *compress("--codec", "lz4", "--stats", stats, "--", app))), stats)


@pytest.mark.parametrize("wants_stats", [True, False])
def test_after_the_launcher_a_later_rank_may_be_the_one_that_reports(app, stats, wants_stats):
    start = compress("--codec", "lz4", *(["--stats", stats] if wants_stats else []), "--")
    done = jobs.run(*jobs.launch(1, *start, app, ":", "-n", 1, *start, "env", "HPCSIFT_COMPRESS_LINK=slow", app))
    assert "HPCSIFT_COMPRESS_LINK is 'slow'" in only_line(done)
    if wants_stats:
        check_inactive(done, stats, "slow")


def test_the_options_reach_the_ranks_and_inherited_variables_do_not(app, stats):
    words = compress("--codec", "lz4", "--min-size", "1025KiB", "--stats", stats, "--", *jobs.launch(2, app))
    done = jobs.run(*words, HPCSIFT_COMPRESS_MIN_SIZE="256", HPCSIFT_COMPRESS_TABLE="/no/such/table")
    assert only_line(done).startswith(NOTHING)
    assert (read(stats)["active"], read(stats)["coded_bytes"]) == (True, 0)


def test_our_stats_have_the_promised_keys_as_the_ranks_have(app, stats, tmp_path):
    jobs.run(*compress("--codec", "lz4", "--stats", stats, "--", *jobs.launch(2, app)))
    jobs.run(*compress("--stats", tmp_path / "ours.json", "--", "true"))
    promised = read(SAVED / "compress_stats.json")
    for found in (read(stats), read(tmp_path / "ours.json")):
        assert (found["format"], found["format_version"]) == (promised["format"], promised["format_version"])
        assert found.keys() == promised.keys()
    assert read(stats)["raw_bytes"].keys() == promised["raw_bytes"].keys()


@pytest.mark.parametrize("launcher_first", [False, True])
def test_a_static_program_is_named(static, stats, launcher_first):
    start = compress("--stats", stats, "--")
    words = jobs.launch(2, *start, static) if launcher_first else [*start, *jobs.launch(2, static)]
    check_inactive(jobs.run(*words), stats, f"{static} is linked statically")


@pytest.mark.parametrize(
    ("script", "code", "words"),
    [("true", 0, "called MPI_Init"), ("exit 3", 3, "ended with code 3"), ("kill -KILL $$", 137, "code 137")],
)
def test_a_command_without_a_report_gets_its_reason_and_keeps_its_code(stats, script, code, words):
    check_inactive(jobs.run(*compress("--stats", stats, "--", "sh", "-c", script)), stats, words, code)


def test_an_earlier_file_is_gone_even_if_we_are_killed(stats):
    assert jobs.run(*compress("--stats", stats, "--", "sh", "-c", "kill -KILL $PPID")).returncode == -9
    assert read(stats)["active"] is False


def test_each_launch_of_a_script_reports_and_the_stats_are_those_of_the_last(app, stats):
    script = "; ".join(shlex.join(jobs.launch(ranks, app)) for ranks in (3, 2))
    done = jobs.run(*compress("--codec", "lz4", "--stats", stats, "--", "sh", "-c", script))
    assert (done.returncode, done.stderr.count("hpcsift:"), done.stderr.count("hpcsift: sent")) == (0, 2, 2)
    assert read(stats)["ranks"] == 2


def test_a_launch_that_aborts_does_not_leave_the_stats_of_the_one_before(app, stats, saved):
    body = "MPI_Init(0, 0); MPI_Barrier(MPI_COMM_WORLD); MPI_Abort(MPI_COMM_WORLD, 5);"
    source = saved(f"#include <mpi.h>\nint main(void) {{ {body} }}\n", "abort.c")
    aborting = jobs.build(source, source.with_suffix(""))
    script = "; ".join(shlex.join(jobs.launch(2, binary)) for binary in (app, aborting))
    done = jobs.run(*compress("--codec", "lz4", "--stats", stats, "--", "sh", "-c", script))
    assert done.stderr.splitlines()[-1] == NOTHING + read(stats)["reason"]
    assert (done.returncode, read(stats)["active"]) == (5, False)


def test_the_program_runs_plain_if_the_library_cannot_be_built(app, stats):
    done = jobs.run(*compress("--mpicc", program("gcc"), "--stats", stats, "--", *jobs.launch(2, app)))
    check_inactive(done, stats, "mpi.h")
    assert len(done.stdout.splitlines()) == 2


def test_the_program_runs_plain_without_an_mpicc(stats, tmp_path):
    done = jobs.run(*compress("--stats", stats, "--", "/bin/sh", "-c", "echo ${LD_PRELOAD:-plain}"), PATH=str(tmp_path))
    check_inactive(done, stats, "--mpicc")
    assert done.stdout == "plain\n"


@pytest.mark.parametrize(
    ("options", "code", "words"),
    [
        ("--codec fpc", 2, "Choose from: lz4, zstd"),
        ("--codec lz4 --heuristics notes.txt", 2, "Give one of them"),
        ("--link 100", 2, "--link cannot be"),
        ("--link 0Gb/s", 2, "--link cannot be"),
        ("--memory 1MiB", 2, "between 16 MiB and 8 GiB"),
        ("--min-size 255", 2, "between 256 B"),
        ("--mpicc no-mpicc", 1, "no such program"),
        ("--heuristics notes.txt", 1, "notes.txt, line 1"),
        ("--stats .", 1, "it is a folder"),
        ("--stats notes.txt/stats.json", 1, "cannot write to notes.txt/stats.json"),
        ("--stats notes.txt", 1, "is an input"),
        ("--stats . --export out", 1, "it is a folder"),
        ("--export .", 1, "holds other files"),
        ("--export notes.txt", 1, "cannot be written"),
    ],
)
def test_a_bad_option_is_refused_before_the_program_starts(cli, saved, monkeypatch, options, code, words):
    notes = saved("mine\n", "notes.txt")
    monkeypatch.chdir(notes.parent)
    outcome = cli("compress", "run", *options.split(), "--", "rm", "notes.txt")
    assert (outcome.code, outcome.err.count("\n"), words in outcome.err) == (code, 1, True), outcome.err
    assert (list(notes.parent.iterdir()), notes.read_text()) == ([notes], "mine\n")


def exported(folder, *options):
    """It is moved after it was written, and needs neither the cache nor a Python."""
    first = folder / "first"
    done = jobs.run(*compress(*options, "--mpicc", program("mpicc"), "--export", first))
    assert (done.returncode, done.stdout) == (0, ""), done.stderr
    script = first.rename(folder / "moved here") / "run"
    assert sys.prefix not in script.read_text()
    return script


@pytest.mark.parametrize("launcher_first", [False, True])
def test_an_export_compresses_on_either_side_of_the_launcher(app, stats, tmp_path, launcher_first):
    script = exported(tmp_path, "--heuristics", HEURISTICS, "--link", "10Mb/s", "--stats", stats)
    words = jobs.launch(2, script, app) if launcher_first else [script, *jobs.launch(2, app)]
    check_coded(jobs.run(*words), stats)


def test_variables_override_the_options_of_an_export(app, tmp_path, monkeypatch):
    script = exported(tmp_path, "--heuristics", HEURISTICS, "--min-size", "2MiB", "--stats", tmp_path / "unused")
    monkeypatch.chdir(tmp_path)
    variables = {"CODEC": "zstd", "MIN_SIZE": "", "STATS": "it's here.json"}
    variables = {f"HPCSIFT_COMPRESS_{name}": value for name, value in variables.items()}
    check_coded(jobs.run(script, *jobs.launch(2, "-wdir", "/", app), **variables), tmp_path / "it's here.json")
    assert not (tmp_path / "unused").exists()


def test_an_export_says_what_it_can_know_beforehand(static, stats, tmp_path):
    script = exported(tmp_path, "--stats", stats)
    assert only_line(jobs.run(script), 2).startswith("error: give the program")
    assert jobs.run(script, "sh", "-c", "exit 3").returncode == 3
    assert (read(stats)["active"], read(stats)["reason"][:20]) == (False, "No rank has reported")
    for words in ([script, *jobs.launch(2, static)], jobs.launch(2, script, static)):
        assert only_line(jobs.run(*words)).startswith(f"{NOTHING}The program {static} is linked statically")
        assert "linked statically" in read(stats)["reason"]


def test_an_export_replaces_an_earlier_one_with_its_table(app, tmp_path):
    script = exported(tmp_path, "--heuristics", HEURISTICS)
    jobs.run(script, *jobs.launch(2, app))
    assert jobs.run(*compress("--export", script.parent, "--", *jobs.launch(2, app))).returncode == 0
    names = {path.name for path in script.parent.iterdir() if path.is_file()}
    assert names == {"run", "libhpcsift-compress.so", "libhpcsift-compress-layer.so", "liblz4.so", "libzstd.so"}


def test_our_library_is_preloaded_after_the_users(tmp_path):
    for start in (compress("--"), [exported(tmp_path)]):
        done = jobs.run(*start, "sh", "-c", "echo $LD_PRELOAD", LD_PRELOAD="libm.so.6")
        assert [Path(entry).name for entry in done.stdout.strip().split(":")] == ["libm.so.6", "libhpcsift-compress.so"]
