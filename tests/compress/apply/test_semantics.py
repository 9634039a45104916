"""Programs that check by themselves what the MPI standard promises them. They abort if it does not hold."""

import numpy as np
import pytest

from tests.compress.apply.trials import NO_OPTION, ONE_CODEC, STATED_LINK
from tests.compress.record.jobs import OPEN_MPI

# The messages of both ranks in one swap_fields of field.h.
SWAP = 2 * 5
# Those that ways.c sends for each way.
MESSAGES_PER_WAY = 3 * 6
# The ranks, steps, blocks and block length of files.c.
NUMBERS_IN_FILE = 2 * 6 * 200 * 64


def count_of_ways(trials):
    """Open MPI 4 has no MPI_Isendrecv."""
    return 14 if trials.mpi == OPEN_MPI else 15


@pytest.mark.parametrize("options", [ONE_CODEC, STATED_LINK], ids=["codec", "link"])
def test_a_coded_message_can_be_received_in_every_way(trials, options):
    outcome = trials.compressed(trials.build("ways.c"), options=options)
    assert len(outcome.printed.splitlines()) == count_of_ways(trials)
    assert outcome.stats["coded_messages"] == count_of_ways(trials) * MESSAGES_PER_WAY


def test_every_way_is_right_while_the_link_is_measured(trials):
    outcome = trials.compressed(trials.build("ways.c"), options=NO_OPTION, rate="30Mb/s")
    assert len(outcome.printed.splitlines()) == count_of_ways(trials)


def test_a_synchronous_send_stays_incomplete_while_the_receiver_only_probes(trials):
    stats = trials.compressed(trials.build("synchronous.c")).stats
    assert stats["raw_bytes"]["synchronous"] > 1_000_000


@pytest.mark.parametrize("mpi", ["openmpi", "mpich5"])
def test_probes_and_receives_leave_the_error_in_a_status_alone(trials_for, mpi):
    """MPICH 4 overwrites it by itself."""
    trials = trials_for(mpi)
    assert trials.compressed(trials.build("error_field.c")).stats["coded_messages"] == 4


def test_a_callback_may_communicate_within_finalize(trials):
    outcome = trials.compressed(trials.build("finalizing.c"))
    assert outcome.printed == "called back\n"
    assert outcome.stats["coded_messages"] == 2 + 2 * SWAP


@pytest.mark.parametrize("mpi", ["openmpi", "mpich5"])
def test_a_job_codes_its_own_messages_and_not_those_to_a_job_that_it_spawns(trials_for, mpi):
    """Debian's MPICH cannot spawn. Open MPI's jobs talk to each other over TCP."""
    trials = trials_for(mpi)
    stats = trials.compressed(trials.build("spawning.c"), OMPI_MCA_btl_tcp_if_include="lo").stats
    assert stats["coded_messages"] == 3 * SWAP
    assert stats["raw_bytes"]["foreign"] > 0


@pytest.mark.parametrize("mpi", ["mpich4", "mpich5"])
def test_a_session_beside_the_world_ends_the_coding(trials_for, mpi):
    trials = trials_for(mpi)
    assert trials.compressed(trials.build("sessions.c")).stats["coded_messages"] == SWAP + 2


def write_and_read(trials, folder, *flags, **variables):
    """Returns how many of the coded messages were MPI's own."""
    stats = trials.compressed(trials.build("files.c", *flags), folder / "numbers", **variables).stats
    np.testing.assert_array_equal(np.fromfile(folder / "numbers"), np.arange(NUMBERS_IN_FILE))
    return stats["coded_messages"] - SWAP


def test_romio_has_its_messages_coded_and_writes_the_right_file(trials, tmp_path):
    flags = ["-DONLY_BLOCKING"] if trials.mpi == OPEN_MPI else []
    assert write_and_read(trials, tmp_path, *flags, OMPI_MCA_io="romio321") > 0


def test_ompio_sends_beneath_the_layer_and_writes_the_right_file(trials_for, tmp_path):
    assert write_and_read(trials_for("openmpi"), tmp_path, OMPI_MCA_io="ompio") == 0
