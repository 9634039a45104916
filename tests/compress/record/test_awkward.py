"""The recorder inside programs that do unusual things, beside other tools, and on a disk that fails it."""

import functools
from pathlib import Path

import pytest

import hpcsift
from hpcsift.compress.record.recording import read
from tests.compress.record import jobs
from tests.compress.record.counts import place_of, samples_at, sent
from tests.compress.record.jobs import DEBIAN_MPICH, MPICH, OPEN_MPI
from tests.rigs.confinement import with_own_mounts
from tests.rigs.native import require_address_sanitizer

SOURCE = Path(__file__).with_name("awkward.c")
TOOL = Path(__file__).with_name("tool.c")
PLAIN = place_of(SOURCE, "// plain")
MANY = {PLAIN: (20_000, 10_000 * (8 + 8 * 4096))}


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """Gives the program for an MPI."""
    folder = tmp_path_factory.mktemp("awkward")
    return functools.cache(lambda mpi: jobs.build(SOURCE, folder / f"awkward{mpi}", mpi=mpi))


@pytest.fixture
def recorded(awkward, tmp_path):
    """Gives the recording and the output of the program with some arguments."""

    def record(*words, mpi=MPICH, ranks=1, **variables):
        done = jobs.record(tmp_path / "recording", *jobs.launch(ranks, awkward(mpi), *words, mpi=mpi), **variables)
        return read(tmp_path / "recording"), done

    return record


def messages_of(recording):
    return [warning.message for warning in recording.warnings]


@pytest.mark.parametrize("mpi", [MPICH, DEBIAN_MPICH, OPEN_MPI])
def test_absolute_addresses_and_negative_extents_are_sampled_as_they_travel(recorded, mpi):
    recording, _ = recorded("bottom", "backwards", mpi=mpi, ranks=2)
    bottom = place_of(SOURCE, "// bottom")
    backwards = place_of(SOURCE, "// backwards")
    assert sent(recording) == {bottom: (1, 24), backwards: (2, 64)}
    assert [sample.tolist() for sample in samples_at(recording, bottom)] == [[5, 6, 7]]
    assert [sample.tolist() for sample in samples_at(recording, backwards)] == [[3, 2, 1, 0]] * 2


@pytest.mark.parametrize("mpi", [DEBIAN_MPICH, OPEN_MPI])
def test_a_wrong_call_returns_its_error_and_counts_for_nothing(recorded, mpi):
    recording, done = recorded("mistakes", "plain", mpi=mpi)
    assert done.stdout == "4 refused\n"
    assert sent(recording) == {PLAIN: (1, 8)}


def test_recording_goes_on_after_an_error_handler_jumps_out_of_a_call(recorded):
    recording, _ = recorded("jump", "plain", mpi=OPEN_MPI)
    assert sent(recording) == {PLAIN: (1, 8)}


@pytest.mark.parametrize("mpi", [DEBIAN_MPICH, OPEN_MPI])
def test_the_messages_that_mpi_io_sends_for_itself_are_not_the_programs(recorded, tmp_path, mpi):
    """Of Open MPI's two implementations of MPI-IO, only ROMIO goes through the PMPI functions."""
    recording, _ = recorded("file", tmp_path / "file", "plain", mpi=mpi, ranks=2, OMPI_MCA_io="^ompio")
    assert (tmp_path / "file").stat().st_size == 2 * 8 * 4096
    assert sent(recording) == {PLAIN: (2, 16)}


@pytest.mark.parametrize("where", ["preloaded", "linked", "in the executable"])
def test_another_tool_still_sees_each_call_and_so_do_we_once(tmp_path, where):
    """A preloaded tool and one in the executable come before the recorder, and a linked library after it."""
    tool = jobs.build(TOOL, tmp_path / "libtool.so", "-shared", "-fPIC")
    additions = {"preloaded": [], "linked": [tool], "in the executable": [TOOL]}
    job = jobs.build(SOURCE, tmp_path / "job", *additions[where])
    variables = {"LD_PRELOAD": str(tool)} if where == "preloaded" else {}
    done = jobs.record(tmp_path / "recording", job, "plain", "plain", **variables)
    assert done.stdout == "the tool saw 2\n"
    recording = read(tmp_path / "recording")
    assert (sent(recording), recording.warnings) == ({PLAIN: (2, 16)}, ())


def test_a_program_built_with_address_sanitizer_is_recorded(tmp_path):
    require_address_sanitizer()
    job = jobs.build(SOURCE, tmp_path / "job", "-fsanitize=address")
    jobs.record(tmp_path / "recording", job, "plain", ASAN_OPTIONS="detect_leaks=0")
    assert sent(read(tmp_path / "recording")) == {PLAIN: (1, 8)}


def test_a_limit_on_file_size_ends_the_files_and_not_the_program(recorded):
    recording, done = recorded("limit", "many")
    assert done.stdout == "errno kept\n"
    assert sent(recording) == MANY
    assert messages_of(recording) == [
        "rank 0 could not write to the recording: File too large. So there are fewer samples and a simulation "
        "replays only the start of the run. Raise the limit on file size (ulimit -f)."
    ]
    assert f"warning: {recording.warnings[0].message}" in done.stderr


def on_a_small_disk(folder, size, *command):
    """Records onto a file system of this size, and keeps a copy of the recording in `folder`."""
    disk = folder / "disk"
    disk.mkdir()
    script = f'mount -t tmpfs -o size={size} none {disk}; "$@"; cp -r {disk}/recording {folder}; exit'
    return with_own_mounts(script, *jobs.recorder(disk / "recording", *command), env=jobs.ENVIRONMENT)


def test_a_disk_that_fills_up_is_named_and_the_counts_stay_exact(awkward, tmp_path):
    done = on_a_small_disk(tmp_path, "256k", awkward(MPICH), "many")
    assert (done.returncode, done.stdout) == (0, "errno kept\n")
    assert "warning: rank 0 could not write to the recording: No space left on device." in done.stderr
    recording = read(tmp_path / "recording")
    assert sent(recording) == MANY
    assert [warning.code for warning in recording.warnings] == ["not_written"]


def test_a_disk_with_no_room_to_begin_is_named(awkward, tmp_path):
    """The disk's one page goes to the recording's header."""
    done = on_a_small_disk(tmp_path, "1", awkward(MPICH), "many")
    assert (done.returncode, done.stdout) == (0, "errno kept\n")
    cause = "rank 0 could not write to the recording: No space left on device. Record into a folder with more room."
    assert done.stderr == f"warning: nothing was recorded: {cause}\n"
    with pytest.raises(hpcsift.Error, match=cause):
        read(tmp_path / "recording")


@pytest.mark.parametrize(
    ("ending", "cause"), [("exec", "called exec before MPI_Finalize"), ("quit", "did not reach MPI_Finalize")]
)
def test_a_rank_that_calls_exec_is_told_from_one_whose_child_does(awkward, tmp_path, ending, cause):
    jobs.record(tmp_path / "recording", awkward(MPICH), "child", "plain", ending)
    recording = read(tmp_path / "recording")
    assert sent(recording) == {PLAIN: (1, 8)}
    assert messages_of(recording) == [f"rank 0 {cause}, so this is the run up to there."]
