"""What correct programs seldom do or meet. The cases are in programs/corners.c and programs/starving.c."""

from tests.compress.apply.trials import NO_OPTION, WITHIN_TIME
from tests.compress.record import jobs


def test_a_callback_may_communicate_while_its_list_is_completed(trials):
    assert trials.compressed(trials.build("corners.c"), "callback").printed == "1\n"


def test_timing_the_link_does_not_hold_up_a_write_that_needs_polling(trials_for, tmp_path):
    mpich = trials_for("mpich5")
    outcome = mpich.compressed(mpich.build("corners.c"), "file", tmp_path / "data", options=NO_OPTION, must_code=False)
    assert outcome.printed == "1\n"
    assert outcome.stats["active"]


def test_a_sender_that_runs_ahead_does_not_fill_its_receiver(trials_for):
    open_mpi = trials_for("openmpi")
    limit = 16 * 2**20
    command = [open_mpi.build("corners.c"), "ahead"]
    outcome = open_mpi.compressed(*command, options={"CODEC": "lz4", "MEMORY": limit}, rate="100Gb/s")
    assert int(outcome.printed) - int(open_mpi.plain(*command)) < limit


def test_a_replacing_exchange_may_have_more_bytes_than_an_int_counts(trials_for):
    open_mpi = trials_for("openmpi")
    assert open_mpi.compressed(open_mpi.build("corners.c"), "huge").printed == "2049\n"


def test_the_cause_of_an_abort_outlasts_a_launcher_that_is_held_up(trials):
    job = [trials.exported / "run", *jobs.launch(2, trials.build("starving.c"), mpi=trials.mpi)]
    done = jobs.run(*WITHIN_TIME, *job, HPCSIFT_COMPRESS_CODEC="lz4")
    assert done.returncode != 0
    assert "hpcsift ends the job, since there is no memory left" in done.stderr
