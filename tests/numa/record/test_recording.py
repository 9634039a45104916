"""`numa cc` and `numa record` as a user runs them."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.rigs.native import EXAMPLES, accesses_to, build, call, numa, site, succeeded, warnings_of
from tests.rigs.programs import SCRIPTS, program

PROGRAMS = Path(__file__).parent / "programs"
SHARED = site(PROGRAMS / "scenes.c", "site: shared")


def test_output_and_exit_code_are_the_programs_and_any_path_may_have_spaces(scenes, tmp_path):
    output, cache = tmp_path / "my trace", tmp_path / "my cache"
    done, alone = numa("record", "-o", output, "--", scenes, "--help", HPCSIFT_CACHE=cache), call(scenes)
    assert (done.returncode, done.stdout) == (alone.returncode, alone.stdout) == (7, "ready\n")
    assert done.stderr == f"Recorded. Next: hpcsift numa '{output}' --nodes N -o RESULT\n"
    assert accesses_to(SHARED, output) == [1234]
    again = numa("record", "-o", output, "--", scenes)
    assert (again.returncode, again.stdout) == (1, "")
    assert "replaces nothing" in again.stderr


def test_atomics_and_virtual_calls_give_the_same_results(tmp_path):
    plain = build(PROGRAMS / "atomics.cpp", tmp_path / "plain")
    hooked = build(PROGRAMS / "atomics.cpp", tmp_path / "hooked", hooks=True)
    assert succeeded(numa("record", "-o", tmp_path / "trace", "--", hooked)).stdout == call(plain).stdout != ""


def test_a_crash_keeps_what_came_before(scenes, tmp_path):
    assert numa("record", "-o", tmp_path, "--", scenes, "crash", cwd=scenes.parent).returncode == 128 + signal.SIGSEGV
    assert accesses_to(SHARED, tmp_path) == [1234]
    assert list(warnings_of(tmp_path)) == ["unfinished"]


@pytest.mark.parametrize("mode", ["counts", "full"])
def test_a_kill_of_the_whole_job_keeps_what_came_before(scenes, tmp_path, mode):
    own, output = Path(shutil.copy(scenes, tmp_path)), tmp_path / "trace"
    command = [program("hpcsift"), "numa", "record", "-o", output, "--mode", mode, "--", own, "wait"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, process_group=0) as job:
        job.stdout.readline()
        os.killpg(job.pid, signal.SIGKILL)
    assert accesses_to(SHARED, output) == [1234]
    os.utime(own, (0, 0))
    assert "has changed or gone" in warnings_of(output)["program_changed"]


def test_a_recording_outlives_its_program(scenes, tmp_path):
    own = Path(shutil.copy(scenes, tmp_path))
    numa("record", "-o", "trace", "--", "sh", "-c", 'cd / && "$0"', own, cwd=tmp_path)
    own.unlink()
    assert accesses_to(SHARED, tmp_path / "trace") == [1234]


def test_with_no_more_room_the_program_goes_on(scenes, tmp_path):
    limited = ["sh", "-c", 'ulimit -f 30000 && exec "$0" long', scenes]
    done = succeeded(numa("record", "-o", tmp_path, "--mode", "full", "--", *limited))
    assert (done.stdout, done.stderr.count("File too large. Raise the limit on file size")) == ("errno 0\n", 1)
    assert "stops early" in warnings_of(tmp_path)["incomplete"]
    assert accesses_to(SHARED, tmp_path) == [pytest.approx(2**20, abs=100)]


@pytest.mark.parametrize("launcher", ["outside", "inside"])
def test_two_ranks_record_side_by_side(tmp_path, launcher):
    source, output, start = PROGRAMS / "ranks.c", tmp_path / "trace", [program("mpiexec"), "-n", "2"]
    ranks = build(source, tmp_path / "ranks", hooks=True, HPCSIFT_CC=program("mpicc"))
    record = [program("hpcsift"), "numa", "record", "-o", output, "--"]
    done = succeeded(call(*(start + record if launcher == "outside" else record + start), ranks))
    assert done.stderr.count("Recorded.") == 1
    values = site(source, "site: values")
    assert [accesses_to(values, output / rank) for rank in ("rank0", "rank1")] == [[500, 500], [501, 500]]
    assert warnings_of(output)["several_processes"].endswith(
        f"rank0 was read. For another, name its folder: {output}/rank1"
    )


def test_a_task_under_flux_has_the_folder_of_its_rank(scenes, tmp_path):
    """Slurm's rank is that of the daemon which Flux runs under."""
    numa("record", "-o", tmp_path, "--", scenes, FLUX_TASK_RANK=3, SLURM_PROCID=0)
    assert [part.name for part in tmp_path.iterdir()] == ["rank3"]


def test_make_compiles_and_links_in_steps(tmp_path):
    for name in ("stencil.c", "where.h"):
        shutil.copy(EXAMPLES / name, tmp_path)
    (tmp_path / "Makefile").write_text(
        "CFLAGS = -O2 -fopenmp -Werror -flto -MMD\nLDFLAGS = -fopenmp\nstencil: stencil.o\n"
    )
    path = f"{SCRIPTS}{os.pathsep}{os.environ['PATH']}"
    assert not succeeded(call(program("make"), "CC=hpcsift numa cc", cwd=tmp_path, PATH=path, MAKEFLAGS="")).stderr
    succeeded(numa("record", "-o", "trace", "--", "./stencil", 66, 1, cwd=tmp_path))
    written = accesses_to(site(EXAMPLES / "stencil.c", "double *next = "), tmp_path / "trace")
    assert written[1:3] == [16 * 64, 16 * 64]


def test_the_compiler_answers_its_own_questions():
    for flag in ("--version", "--help", "-dumpmachine"):
        assert numa("cc", flag).stdout == call(program("gcc"), flag).stdout


def test_the_compilers_errors_and_exit_code_are_passed_on(saved):
    done = numa("cc", "-c", saved("int main( {", "wrong.c"), "-o", os.devnull)
    assert done.returncode == 1
    assert "wrong.c:1" in done.stderr


def test_compiling_loads_no_large_library(tmp_path):
    script = "import sys; from hpcsift.cli.main import main; main(sys.argv[1:]); print(*sys.modules)"
    arguments = ["numa", "cc", EXAMPLES / "cyclic.c", "-o", tmp_path / "cyclic"]
    loaded = set(succeeded(call(sys.executable, "-c", script, *arguments)).stdout.split())
    assert "hpcsift.numa.record.compiling" in loaded
    assert not {"numpy", "polars", "numba", "elftools"} & loaded


@pytest.mark.parametrize(
    ("arguments", "variables", "code", "message"),
    [
        ("cc x.c", {"PATH": ""}, 1, "there is no compiler: install or load gcc"),
        ("fortran x.f90", {"PATH": ""}, 1, "install or load gfortran"),
        ("c++ x.cpp", {"CXX": "no-such++"}, 1, "CXX names the compiler no-such++"),
        ("cc x.c", {"HPCSIFT_CC": sys.executable}, 1, "needs GCC or Clang"),
        ("cc -static x.c", {}, 2, "Leave out -static"),
        ("record -o out -- /bin/true", {"PATH": ""}, 1, "Install or load a C compiler"),
        ("record -o out -- true", {}, 1, "nothing was recorded. Compile and link the program with `hpcsift numa cc`"),
        ("record -o out -- no-such", {}, 1, "no-such: no such program"),
        ("record -o out", {}, 2, "after --"),
        ("record -o out --every 5 -- true", {}, 2, "--mode sample"),
    ],
)
def test_the_message_says_what_is_missing(cli, monkeypatch, tmp_path, arguments, variables, code, message):
    program("gcc")
    monkeypatch.chdir(tmp_path)
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    outcome = cli("numa", *arguments.split())
    assert outcome.code == code
    assert message in outcome.err


def test_a_stripped_program_is_recorded_and_the_warning_says_what_it_lacks(tmp_path):
    stripped = build(EXAMPLES / "stencil.c", tmp_path / "stencil", "-s", hooks=True)
    done = succeeded(numa("record", "-o", tmp_path / "trace", "--", stripped, 64, 1))
    assert "has no debug information" in done.stderr
    assert "no_debug_information" in warnings_of(tmp_path / "trace")
