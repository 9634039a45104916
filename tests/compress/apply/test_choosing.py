"""With no option, the layer codes on a slow link and not on a fast one, within its memory."""

import pytest

from tests.compress.apply.pacing import steps_to_follow
from tests.compress.apply.trials import NO_OPTION, ONE_CODEC
from tests.rigs import link

PATTERNS = ["exchange", "one_way", "probed", "matched", "polled", "persistent", "all_to_all", "broadcast", "gather"]
# So slow that it shows as such even if the ranks get a small share of their cores.
SLOW = "15Mb/s"
FAST = "100Gb/s"


@pytest.fixture
def open_mpi(trials_for):
    return trials_for("openmpi")


@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_slow_link_is_found_however_the_program_waits(open_mpi, pattern):
    stats = open_mpi.compressed(open_mpi.build("pacing.c"), pattern, 20, options=NO_OPTION, rate=SLOW).stats
    assert stats["coded_bytes"] > 0.25 * stats["bytes"]


@pytest.mark.parametrize("pattern", ["exchange", "persistent", "all_to_all"])
def test_a_slow_link_is_found_under_mpich(trials_for, pattern):
    mpich = trials_for("mpich5")
    stats = mpich.compressed(mpich.build("pacing.c"), pattern, 20, options=NO_OPTION, rate=SLOW).stats
    assert stats["coded_bytes"] > 0.25 * stats["bytes"]


@pytest.mark.parametrize("pattern", ["exchange", "all_to_all", "late_sender", "absent_sender", "listener"])
def test_shared_memory_is_not_taken_for_a_slow_link(open_mpi, pattern):
    stats = open_mpi.compressed(open_mpi.build("pacing.c"), pattern, 200, options=NO_OPTION, must_code=False).stats
    assert stats["active"]
    assert stats["raw_bytes"]["fast_link"] > 0.8 * stats["bytes"]


@pytest.mark.parametrize("pattern", ["one_way", "broadcast"])
@pytest.mark.parametrize(("before", "after"), [(FAST, "50Mb/s"), ("50Mb/s", FAST)])
def test_the_choice_follows_a_link_that_changes(open_mpi, pattern, before, after):
    command = [open_mpi.build("pacing.c"), pattern, 440, f"{link.SCRIPT} --change {after}"]
    outcome = open_mpi.compressed(*command, options=NO_OPTION, rate=before)
    assert steps_to_follow(outcome.printed, is_coded=after != FAST) <= 200


@pytest.mark.parametrize(("ranks", "message_bytes"), [(4, 2**20), (12, 2**19)])
def test_memory_stays_within_the_limit_for_any_number_of_peers(open_mpi, ranks, message_bytes):
    limit = 16 * 2**20
    command = [open_mpi.build("crowd.c"), message_bytes, 12]
    plain_peak = int(open_mpi.plain(*command, ranks=ranks))
    outcome = open_mpi.compressed(*command, ranks=ranks, options=ONE_CODEC | {"MEMORY": limit})
    assert outcome.stats["peak_memory_bytes"] <= limit
    assert int(outcome.printed) - plain_peak <= limit


def test_a_message_that_is_too_long_for_the_memory_goes_raw_and_says_so(open_mpi):
    options = ONE_CODEC | {"MEMORY": 16 * 2**20}
    stats = open_mpi.compressed(open_mpi.build("crowd.c"), 5 * 2**20, 2, options=options, must_code=False).stats
    assert stats["raw_bytes"]["memory"] == stats["bytes"] == 2 * 2 * 5 * 2**20
    assert "--memory" in stats["reason"]


def test_a_message_is_predicted_from_the_earlier_ones(open_mpi):
    """Each value is that of the step before, plus one, and half of its bits are noise."""
    stats = open_mpi.compressed(open_mpi.build("crowd.c"), 2**16, 100).stats
    assert stats["ratio"] > 10
