"""Ordinary things that a preloaded library can spoil. The same program without it says what is right."""

import sys

import numpy as np
import pytest

from hpcsift.recording.job.contents import WINDOW_PARTS
from hpcsift.recording.job.library import library
from tests.compress.record import jobs
from tests.compress.record.jobs import DEBIAN_MPICH, OPEN_MPI
from tests.job.recorder.recorded import PROGRAMS, build, call_counts, computing_ms, perf_refused, record, share_of
from tests.rigs.programs import program


def about(milliseconds):
    return pytest.approx(milliseconds, abs=15)


def record_and_compare(folder, *command, **variables):
    printed, recording = record(folder, *command, **variables)
    assert printed == jobs.run(*command, **variables).stdout != ""
    return recording


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    return build("awkward.c", tmp_path_factory.mktemp("awkward") / "awkward", "-Wl,-z,now")


@pytest.fixture(scope="module")
def without_perf(tmp_path_factory):
    return perf_refused(tmp_path_factory.mktemp("without_perf"))


@pytest.mark.parametrize(
    "mode",
    [
        "catch_in_strict_c",
        "fork_without_handlers",
        "exit_on_a_small_stack",
        "count_arenas",
        "keep_an_error_of_the_loader",
        "look_for_mpi_and_openmp",
    ],
)
def test_it_prints_the_same(awkward, tmp_path, mode):
    record_and_compare(tmp_path, awkward, mode)


def test_a_thread_that_blocks_signals_finds_none_of_ours_and_is_sampled_again_later(awkward, without_perf, tmp_path):
    recording = record_and_compare(tmp_path, *without_perf, awkward, "wait_for_any_signal")
    assert share_of("extra_work", recording, 0) > 0.6


def test_a_wait_that_a_handler_jumps_out_of_has_ended(awkward, tmp_path):
    recording = record_and_compare(tmp_path, awkward, "jump_out_of_a_wait")
    assert computing_ms(recording.threads) == about([100])


def test_a_child_is_recorded_although_its_parent_is_waiting_when_it_first_runs(awkward, tmp_path):
    recording = record_and_compare(tmp_path, awkward, "wait_right_after_forking")
    assert computing_ms(recording.ranks)[-4:] == about([50] * 4)


@pytest.mark.parametrize("perf", [True, False])
def test_the_timeline_tells_work_from_a_later_sleep_with_no_call_between(awkward, without_perf, tmp_path, perf):
    printed, recording = record(tmp_path, *([] if perf else without_perf), awkward, "work_and_then_sleep")
    assert printed == "slept 0\n"
    windows = recording.windows
    begins_s = windows.begin_s + windows.width_s * np.arange(windows.seconds.shape[1])
    computing_s = windows.seconds[0, :, WINDOW_PARTS.index("compute")]
    assert computing_s.sum() == pytest.approx(2.1, abs=0.03)
    assert computing_s[begins_s > recording.duration_s - 1].sum() < 0.15


@pytest.mark.parametrize("mode", ["use_threads_of_c11", "end_main_first"])
def test_a_second_thread_has_its_time_and_its_function(awkward, tmp_path, mode):
    recording = record_and_compare(tmp_path, awkward, mode)
    assert computing_ms(recording.threads) == about([0, 100])
    assert share_of("extra_work", recording, 1) > 0.6


def test_a_process_that_goes_on_without_its_main_thread_keeps_its_functions(awkward, tmp_path):
    _, recording = record(tmp_path, awkward, "end_main_long_before")
    assert share_of("extra_work", recording, 1) > 0.6


def test_of_too_many_threads_the_first_are_kept(awkward, tmp_path):
    recording = record_and_compare(tmp_path, awkward, "start_2500_threads")
    assert [notice.code for notice in recording.notices] == ["unrecorded_threads"]
    assert f"{2501 - 1024:,} threads" in recording.notices[0].message


@pytest.mark.parametrize("mpi", [OPEN_MPI, DEBIAN_MPICH])
def test_fortran_with_a_second_underscore_and_the_lengths_of_its_strings(tmp_path, mpi):
    built = jobs.build(PROGRAMS / "files.f90", tmp_path / "files", "-fsecond-underscore", mpi=mpi, compiler="mpif90")
    recording = record_and_compare(tmp_path, *jobs.launch(2, built, tmp_path / "data", mpi=mpi))
    made = ["Init", "File_open", "File_set_view", "File_write_at_all", "File_read_at", "File_close", "Finalize"]
    assert call_counts(recording) == {f"MPI_{name}": 2 for name in made}


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_a_program_with_a_sanitizer_runs(tmp_path, sanitizer):
    built = build("awkward.c", tmp_path / "awkward", f"-fsanitize={sanitizer}")
    # ThreadSanitizer needs addresses that newer kernels give out at random.
    recording = record_and_compare(tmp_path, program("setarch"), "-R", built, "keep_an_error_of_the_loader")
    assert computing_ms(recording.threads)[1] == about(20)


@pytest.mark.parametrize("way", ["throw", "longjmp"])
def test_a_call_that_an_error_handler_leaves_has_ended(tmp_path, way):
    built = build("errors.cpp", tmp_path / "errors", compiler="mpicxx" + OPEN_MPI)
    _, recording = record(tmp_path, *jobs.launch(1, built, way, mpi=OPEN_MPI))
    assert call_counts(recording) == {"MPI_Init": 1, "MPI_Send": 1, "MPI_Barrier": 5, "MPI_Finalize": 1}
    assert computing_ms(recording.ranks) == about([100])


def test_mpi4py_does_not_take_our_wrappers_for_functions_that_open_mpi_lacks(tmp_path):
    script = "from mpi4py import MPI\nMPI.COMM_WORLD.Bcast(bytearray(8))\nprint('sent')"
    command = jobs.launch(1, sys.executable, "-c", script, mpi=OPEN_MPI)
    recording = record_and_compare(tmp_path, *command, MPI4PY_MPIABI="openmpi")
    assert call_counts(recording)["MPI_Bcast"] == 1


def test_each_solver_keeps_its_own_stand_ins_beside_a_real_mpi(tmp_path):
    solvers = [build("serial_mpi.c", tmp_path / f"{n}.so", "-shared", "-fPIC", f"-DANSWER={n}") for n in (0, 1, 2)]
    script = (
        "import _ctypes, ctypes, sys\n"
        "kept = ctypes.CDLL(sys.argv[1])\n"
        "for path in [*sys.argv[2:], *sys.argv[2:]]:\n"
        "    passing = ctypes.CDLL(path)\n"
        "    print(kept.solve(), passing.solve())\n"
        "    _ctypes.dlclose(passing._handle)\n"
        "    print(path in open('/proc/self/maps').read())\n"
        "from mpi4py import MPI\n"
        "MPI.COMM_WORLD.Barrier()\n"
        "print(kept.solve())"
    )
    recording = record_and_compare(tmp_path, *jobs.launch(1, sys.executable, "-c", script, *solvers, mpi=DEBIAN_MPICH))
    assert call_counts(recording)["MPI_Barrier"] == 1


@pytest.mark.parametrize("loading", ["linked", "dlopen"])
def test_threads_that_a_constructor_starts_run_and_are_recorded(tmp_path, loading):
    early = build("early.c", tmp_path / "early.so", "-shared", "-fPIC", "-fopenmp")
    source = tmp_path / "main.c"
    source.write_text(f'#include <dlfcn.h>\nint main(void) {{ return !dlopen("{early}", RTLD_NOW); }}')
    flags = ["-Wl,--no-as-needed", early] if loading == "linked" else []
    _, recording = record(tmp_path, program("timeout"), "20", build(source, tmp_path / "main", *flags))
    assert computing_ms(recording.threads)[:2] == about([100, 100])


def test_it_loads_no_library_of_which_a_program_may_bring_a_newer_one():
    listing = jobs.run(program("readelf"), "-d", library()).stdout
    needed = [line.split("[")[1] for line in listing.splitlines() if "(NEEDED)" in line]
    assert needed
    assert all(name.startswith(("libc.so", "libdl.so", "libpthread.so", "ld-linux", "ld64")) for name in needed)
