"""Threads, under GCC's and LLVM's OpenMP and under none. teams.c gives each mode's true CPU times."""

import subprocess
import sys
from pathlib import Path

import pytest

from hpcsift.recording.job.contents import WINDOW_PARTS
from tests.compress.record import jobs
from tests.job.recorder.recorded import build, computing_ms, record, share_of
from tests.rigs.programs import program


def about(milliseconds):
    """A runtime's start takes a few milliseconds."""
    return pytest.approx(milliseconds, rel=0.03, abs=10)


@pytest.fixture(scope="module", params=["gcc", "clang"])
def teams(request, tmp_path_factory):
    return build("teams.c", tmp_path_factory.mktemp("teams") / "teams", "-fopenmp", compiler=request.param)


def test_spinning_at_barriers_is_no_work_and_each_step_is_told_apart(teams, tmp_path):
    _, recording = record(tmp_path, teams, "uneven", OMP_WAIT_POLICY="active")
    assert (1000 * recording.threads["serial_s"]).to_list() == about([100, 0])
    assert (1000 * recording.threads["parallel_s"]).to_list() == about([100, 300])
    assert recording.threads["regions"].to_list() == [20, 0]
    for row, expected_ms in enumerate([[0, 5], [10, 5]]):
        steps_ms = 1000 * recording.team_steps.filter(row=row).sort("step")["cpu_s"]
        assert len(steps_ms) == 40
        assert [steps_ms[::2].median(), steps_ms[1::2].median()] == pytest.approx(expected_ms, abs=0.3)
    assert share_of("extra_work", recording, 0) == pytest.approx(0.5, abs=0.25)
    assert share_of("common_work", recording, 1) > 0.8


@pytest.mark.parametrize("mode", ["old_compiler", "posix_barriers"])
def test_other_ways_to_meet_are_waits_too(teams, tmp_path, mode):
    _, recording = record(tmp_path, teams, mode)
    assert computing_ms(recording.threads) == about([100, 300])
    assert (1000 * recording.threads["blocked_s"]).to_list() == pytest.approx([0, 0], abs=40)
    assert 1000 * recording.team_steps.filter(row=1)["cpu_s"].median() == pytest.approx(15, abs=0.3)


def test_tasks_are_work_although_they_run_inside_barriers(teams, tmp_path):
    _, recording = record(tmp_path, teams, "tasks")
    assert sum(computing_ms(recording.threads)) == about(300)
    assert 1000 * recording.team_steps["cpu_s"].sum() == about(300)


def test_a_thread_that_has_run_a_task_inside_a_wait_is_waiting_again(teams, tmp_path):
    _, recording = record(tmp_path, teams, "idle_after_a_task", OMP_WAIT_POLICY="active")
    assert sum(computing_ms(recording.threads)) == pytest.approx(325, abs=20)


@pytest.mark.parametrize("policy", ["active", "passive"])
def test_waiting_for_a_lock_is_neither_work_nor_input_and_output(teams, tmp_path, policy):
    _, recording = record(tmp_path, teams, "critical", OMP_WAIT_POLICY=policy)
    threads = recording.threads
    assert sum(computing_ms(threads)) - 1000 * threads["lock_s"].sum() == pytest.approx(400, rel=0.25)
    assert threads["blocked_s"].sum() < 0.05
    in_windows_s = dict(zip(WINDOW_PARTS, recording.windows.seconds.sum(axis=(0, 1)), strict=True))
    assert in_windows_s["blocked"] < 0.05
    assert 1000 * in_windows_s["compute"] == about(sum(computing_ms(threads)))


@pytest.mark.parametrize("policy", ["active", "passive"])
def test_sleeping_at_a_lock_is_told_from_spinning(tmp_path, policy):
    teams = build("teams.c", tmp_path / "teams", "-fopenmp")
    _, recording = record(tmp_path, teams, "critical", OMP_WAIT_POLICY=policy)
    threads = recording.threads
    if policy == "active":
        assert threads["lock_sleep_s"].sum() < 0.01
    else:
        assert sum(computing_ms(threads)) - 1000 * threads["lock_sleep_s"].sum() == about(400)


def test_work_after_a_test_for_a_lock_is_not_a_wait_for_it(teams, tmp_path):
    _, recording = record(tmp_path, teams, "taken_lock")
    assert computing_ms(recording.threads) == about([100, 100])
    assert recording.threads["lock_s"].sum() < 0.02


@pytest.mark.parametrize(("mode", "total_ms"), [("league", 200), ("odd_tasks", 300), ("nested", 400)])
def test_no_work_is_lost_in_the_rarer_constructs(teams, tmp_path, mode, total_ms):
    _, recording = record(tmp_path, teams, mode, OMP_CANCELLATION="true")
    assert sum(computing_ms(recording.threads)) == pytest.approx(total_ms, abs=20)


def test_a_team_that_the_runtime_tells_nothing_of_is_missing_and_not_idle(tmp_path):
    teams = build("teams.c", tmp_path / "teams", "-fopenmp", compiler="clang")
    _, recording = record(tmp_path, teams, "uneven", OMP_TOOL="disabled")
    assert recording.threads["kind"].to_list() == ["main"]
    assert "unrecorded_threads" in [notice.code for notice in recording.notices]


def test_every_construct_gives_the_result_that_it_gives_unrecorded(teams, tmp_path):
    printed, recording = record(tmp_path, teams, "constructs")
    assert printed == jobs.run(teams, "constructs", OMP_NUM_THREADS="2").stdout != "0\n"
    assert recording.threads["regions"].sum() == 6


def test_threads_that_follow_each_other_share_a_record(teams, tmp_path):
    _, recording = record(tmp_path, teams, "passing_threads")
    assert recording.threads["kind"].to_list() == ["main", "own"]
    assert computing_ms(recording.threads)[1] == about(300)


def test_a_team_keeps_the_same_sample_of_its_steps(teams, tmp_path):
    _, recording = record(tmp_path, teams, "many_barriers", OMP_WAIT_POLICY="passive")
    first, second = (recording.team_steps.filter(row=row)["step"].to_list() for row in range(2))
    assert first == second
    assert 200 < len(first) <= 512
    assert recording.threads["team_steps"].min() >= 3000


def test_a_program_of_gcc_on_llvms_runtime_is_not_counted_twice(tmp_path):
    runtime = jobs.run(program("clang"), "-print-file-name=libomp.so.5").stdout.strip()
    teams = build("teams.c", tmp_path / "teams", "-fopenmp")
    _, recording = record(tmp_path, teams, "uneven", LD_PRELOAD=runtime)
    assert recording.threads["regions"].to_list() == [20, 0]
    assert computing_ms(recording.threads) == about([200, 300])


def with_a_runtime_of_its_own(folder, name):
    """The plug-in with a renamed copy of libgomp, as a Python wheel has."""
    original = subprocess.check_output([program("gcc"), "-print-file-name=libgomp.so.1"], text=True).strip()
    renamed = f"libgomp-{name}"
    assert len(renamed) == len("libgomp.so.1")
    (folder / renamed).write_bytes(Path(original).read_bytes().replace(b"libgomp.so.1", renamed.encode()))
    compiled = build("plug_in.c", folder / f"{name}.o", "-fopenmp", "-fPIC", "-c")
    target = folder / f"{name}.so"
    subprocess.run([program("gcc"), "-shared", compiled, folder / renamed, f"-Wl,-rpath,{folder}", "-o", target])
    return target


def test_each_privately_loaded_library_keeps_its_own_runtime(tmp_path):
    first, second = (with_a_runtime_of_its_own(tmp_path, name) for name in ("one0", "two0"))
    script = (
        "import ctypes, sys\n"
        "first = ctypes.CDLL(sys.argv[1])\n"
        "second = ctypes.CDLL(sys.argv[2], ctypes.RTLD_GLOBAL)\n"
        "print(first.team_bits(), second.team_bits())"
    )
    printed, recording = record(tmp_path, sys.executable, "-c", script, first, second)
    assert printed == "3 3\n"
    assert recording.threads["regions"].to_list() == [4, 0, 0]
