"""All ranks turn the layer on or none does, whatever the folder in which they meet holds."""

import os
import time

import pytest

from tests.compress.apply.starting.launches import (
    MPIS,
    RING_BYTES,
    assert_compressed,
    assert_plain,
    assert_ran,
    front,
    launch,
    library,
    named,
    ring,
)
from tests.compress.record.jobs import MPICH, OPEN_MPI
from tests.rigs.cluster import HOSTS, on_two_hosts
from tests.rigs.programs import program

WITHOUT_LAYER = {"LD_PRELOAD": ""}
# Hydra's launches then pass for those of another launcher, and all have one name.
SAME_NAME = {"MPI_LOCALRANKID": "", "PALS_APID": "same"}
ADVICE = "set HPCSIFT_COMPRESS_ON_ALL_RANKS=1."


def delayed(milliseconds):
    return {"LD_PRELOAD": f"{front()}:{library('slow_start.c', 'gcc')}", "DELAY_MS": milliseconds}


def make_older(folder, seconds):
    then = time.time() - seconds
    for path in [*folder.iterdir(), folder]:
        os.utime(path, (then, then), follow_symlinks=False)


def abandoned_folder(tmp_path):
    """That of a job which was killed while it ran plain."""
    (folder,) = launch(tmp_path, "killed", everywhere=SAME_NAME | named(LINK="bad")).left_behind
    return folder


@pytest.mark.parametrize("mpi", MPIS.values(), ids=MPIS)
def test_three_ranks_meet(tmp_path, mpi):
    assert_compressed(launch(tmp_path, mpi=mpi, by_rank=[{}, {}, {}]), rights=3, coded_bytes=3 * RING_BYTES)


@pytest.mark.parametrize("mpi", MPIS.values(), ids=MPIS)
def test_ranks_on_two_hosts_meet(tmp_path, mpi):
    variables = {"LD_PRELOAD": front(mpi), **named(CODEC="zstd", ROLL=tmp_path)}
    assignments = [f"{name}={value}" for name, value in variables.items()]
    done = on_two_hosts(program(f"mpiexec{mpi}"), "-host", ",".join(HOSTS), "-n", "2", "env", *assignments, ring(mpi))
    assert done.stdout.split() == ["right", "right"]
    assert "times fewer bytes" in done.stderr


@pytest.mark.parametrize(("mpi", "absent"), [(MPICH, 0), (OPEN_MPI, 1)], ids=MPIS)
def test_a_rank_that_lacks_the_layer(tmp_path, mpi, absent):
    by_rank = [WITHOUT_LAYER if rank == absent else {} for rank in range(3)]
    outcome = launch(tmp_path, mpi=mpi, by_rank=by_rank)
    assert_plain(outcome, f"Rank {absent} of 3 did not answer within 3 s.", rights=3)
    assert outcome.lines[0].endswith(ADVICE)


def test_a_folder_that_one_rank_cannot_use(tmp_path):
    assert_plain(launch(tmp_path, by_rank=[{}, named(ROLL="absent")]), "Rank 1 of 2 did not answer")


def test_each_host_with_a_folder_of_its_own_says_so(tmp_path):
    (tmp_path / "own").mkdir()
    outcome = launch(tmp_path, by_rank=[{}, named(ROLL="own")])
    assert_ran(outcome)
    assert [line.endswith(ADVICE) for line in outcome.lines] == [True, True]
    assert not outcome.stats["active"]


@pytest.mark.parametrize(
    ("variables", "reason"),
    [
        (named(ROLL=""), "HPCSIFT_COMPRESS_ROLL names no folder"),
        (named(ROLL="/dev/null"), "The ranks cannot meet in /dev/null: Not a directory."),
        ({"MPI_LOCALRANKID": ""}, "The launcher gives this launch no name"),
    ],
)
def test_no_place_to_meet_unless_the_user_vouches_for_all_ranks(tmp_path, variables, reason):
    assert_plain(launch(tmp_path, everywhere=variables), reason)
    assert_compressed(launch(tmp_path, everywhere=variables | named(ON_ALL_RANKS=1)))


def test_a_reason_is_heard_without_a_roll_call(tmp_path):
    outcome = launch(tmp_path, everywhere=named(ON_ALL_RANKS=1), by_rank=[{}, named(LINK=0)])
    assert_plain(outcome, "HPCSIFT_COMPRESS_LINK is '0'")
    outcome = launch(tmp_path, everywhere=named(ON_ALL_RANKS=1) | {"LD_PRELOAD": front(OPEN_MPI)})
    assert_plain(outcome, "the layer was built for")


def test_a_slow_rank_is_waited_for(tmp_path):
    assert_compressed(launch(tmp_path, by_rank=[{}, delayed(300)]))


def test_rank_0_obeys_a_verdict_that_came_before_it(tmp_path):
    assert_plain(launch(tmp_path, by_rank=[delayed(4500), {}]), "Rank 0 of 2 did not answer")


@pytest.mark.parametrize("mpi", MPIS.values(), ids=MPIS)
def test_two_launches_of_one_command_do_not_mix(tmp_path, mpi):
    shared = named(ROLL=tmp_path, RUN="token")
    # The first leaves its verdict "off" behind, as if it were still running.
    assert_plain(launch(tmp_path / "first", "killed", mpi=mpi, everywhere=shared | named(LINK="bad")), "LINK is 'bad'")
    assert_compressed(launch(tmp_path / "second", mpi=mpi, everywhere=shared))


@pytest.mark.parametrize("verdict", ["on", "off"])
def test_the_verdict_of_an_earlier_launch_is_not_obeyed(tmp_path, verdict):
    folder = abandoned_folder(tmp_path)
    (folder / "verdict").unlink()
    (folder / "verdict").symlink_to(verdict)
    make_older(folder, 60)
    assert_plain(launch(tmp_path, everywhere=SAME_NAME, by_rank=[{}, WITHOUT_LAYER]), "An earlier launch has left")
    assert_compressed(launch(tmp_path, everywhere=SAME_NAME))


def test_the_ranks_of_an_earlier_launch_are_not_counted(tmp_path):
    folder = abandoned_folder(tmp_path)
    (folder / "verdict").rename(folder / "1")
    (folder / "0").symlink_to("present")
    make_older(folder, 60)
    assert_plain(launch(tmp_path, everywhere=SAME_NAME, by_rank=[{}, WITHOUT_LAYER]), "Rank 1 of 2 did not answer")


def test_only_old_folders_of_roll_calls_are_cleared_away(tmp_path):
    old = abandoned_folder(tmp_path)
    recent = old.with_name("hpcsift-roll-recent")
    other = old.with_name("other")
    recent.mkdir()
    other.mkdir()
    make_older(old, 2 * 24 * 3600)
    make_older(other, 2 * 24 * 3600)
    assert sorted(launch(tmp_path, everywhere=named(LINK="bad")).left_behind) == [recent, other]
