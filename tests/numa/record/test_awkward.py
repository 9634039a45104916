"""Programs that signals, cancellation, exec or a full disk get in the way of. The scenes are in programs/awkward.c."""

from pathlib import Path

import pytest

from hpcsift.numa.record import layout
from hpcsift.numa.record.recorder import record
from tests.rigs.confinement import HPCSIFT, with_own_mounts
from tests.rigs.native import WITHIN_A_MINUTE, accesses_to, build, site, warnings_of

AWKWARD = Path(__file__).parent / "programs" / "awkward.c"
RESULT = site(AWKWARD, "site: result")


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    return build(AWKWARD, tmp_path_factory.mktemp("awkward") / "awkward", hooks=True)


@pytest.fixture
def recorded(awkward, tmp_path):
    def play(scene, **options):
        assert record([*WITHIN_A_MINUTE, str(awkward), scene], tmp_path / "trace", **options).code == 0
        return tmp_path / "trace"

    return play


@pytest.mark.parametrize("mode", ["counts", "full"])
@pytest.mark.parametrize("scene", ["jump", "cancel", "fork in handler", "register frames", "inherit masks"])
def test_the_program_ends_and_its_later_accesses_are_all_counted(recorded, scene, mode):
    assert sum(accesses_to(RESULT, recorded(scene, mode=mode) / "process")) == 1000


def test_a_handler_that_interrupts_the_recorder_has_its_own_accesses_counted(recorded):
    assert accesses_to(site(AWKWARD, "site: handler"), recorded("count in handler")) == [100]


def test_a_threads_number_is_free_again_however_it_is_joined_or_detached(recorded):
    assert layout.header(recorded("end threads") / "process").threads == 2


def test_a_child_is_recorded_after_the_environment_was_cleared(recorded):
    assert accesses_to(RESULT, recorded("fork after clearing") / "process.2") == [1000]


def test_a_program_that_calls_exec_is_not_said_to_have_crashed(recorded):
    folder = recorded("exec")
    assert list(warnings_of(folder / "process")) == ["called_exec"]
    assert warnings_of(folder / "process.2") == {}
    assert accesses_to(RESULT, folder / "process") == accesses_to(RESULT, folder / "process.2") == [1000]


def test_an_exec_that_failed_does_not_hide_a_kill(awkward, tmp_path):
    record([str(awkward), "failed exec"], tmp_path)
    assert list(warnings_of(tmp_path)) == ["unfinished"]


@pytest.mark.parametrize("scene", ["_exit", "quick_exit"])
def test_an_exit_that_runs_no_destructor_is_no_crash(recorded, scene):
    assert warnings_of(recorded(scene)) == {}


# Disks on which each of these is the first thing to find no room.
FULL_DISKS = {
    "folder": "mount -t tmpfs -o nr_inodes=2 none /mnt",
    "header": "mount -t tmpfs -o size=4k none /mnt; head -c 4096 /dev/zero >/mnt/filler",
    "modules": "mount -t tmpfs -o size=4k none /mnt",
    "counts": "mount -t tmpfs -o size=1m none /mnt",
}


@pytest.mark.parametrize("first", FULL_DISKS)
def test_a_disk_that_is_full_from_the_start_is_named_as_the_cause(awkward, first):
    done = with_own_mounts(FULL_DISKS[first], *HPCSIFT, "numa", "record", "-o", "/mnt/trace", "--", awkward)
    assert (done.returncode, done.stdout) == (1, "done\n")
    assert "nothing was recorded in /mnt/trace" in done.stderr
    assert "No space left on device. Record into a folder with more room." in done.stderr
    assert "ompile" not in done.stderr


def test_the_analysis_of_an_empty_recording_names_the_cause_too(cli, awkward, tmp_path):
    record(["sh", "-c", 'ulimit -f 1000 && exec "$0"', str(awkward)], tmp_path)
    outcome = cli("numa", tmp_path, "--nodes", 2)
    assert outcome.code == 1
    assert "holds no accesses. The program could not write to it: File too large." in " ".join(outcome.err.split())
