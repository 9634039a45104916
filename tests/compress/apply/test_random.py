"""The program in programs/random checks all that it receives, and prints a digest of that for each seed."""

import shutil

import pytest

from hpcsift.compress.apply.library import libraries
from tests.compress.apply.trials import MPIS, NO_OPTION, ONE_CODEC, STATED_LINK, Trials
from tests.rigs.native import require_address_sanitizer
from tests.rigs.programs import program

SANITIZERS = ["-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
# Measuring, with messages too short for the default to code.
ANY_SIZE = {"MIN_SIZE": 256}
LEAST_MEMORY = {"CODEC": "lz4", "MIN_SIZE": 256, "MEMORY": 16 << 20}

# Debian's MPICH spins while it waits, so it gets no more ranks than a small machine has cores.
# MPICH 5 talks through libfabric on a shaped link, and there fails by itself on a few later seeds.
LAUNCHES = {
    "openmpi-codec": ("openmpi", 2, range(30), ONE_CODEC, None),
    "openmpi-link": ("openmpi", 4, range(30, 55), STATED_LINK, None),
    "openmpi-memory": ("openmpi", 3, range(55, 75), LEAST_MEMORY, None),
    "openmpi-measuring": ("openmpi", 2, range(75, 90), NO_OPTION, "50Mb/s"),
    "openmpi-measuring-any-size": ("openmpi", 3, range(90, 100), ANY_SIZE, "30Mb/s"),
    "mpich4-codec": ("mpich4", 2, range(100, 115), ONE_CODEC, None),
    "mpich4-link": ("mpich4", 2, range(115, 125), STATED_LINK, None),
    "mpich4-measuring": ("mpich4", 2, range(125, 135), NO_OPTION, "30Mb/s"),
    "mpich5-codec": ("mpich5", 3, range(135, 165), ONE_CODEC, None),
    "mpich5-two-truncations": ("mpich5", 2, range(1015, 1016), ONE_CODEC, None),
    "mpich5-link": ("mpich5", 4, range(165, 180), STATED_LINK, None),
    "mpich5-measuring": ("mpich5", 2, range(180, 200), NO_OPTION, "100Mb/s"),
}


@pytest.mark.parametrize(("mpi", "ranks", "seeds", "options", "rate"), LAUNCHES.values(), ids=LAUNCHES)
def test_a_random_program_gives_the_same_as_without_the_layer(trials_for, mpi, ranks, seeds, options, rate):
    trials = trials_for(mpi)
    flags = ["-DON_LIBFABRIC"] if mpi == "mpich5" and rate else []
    command = [trials.build("random", "-O1", *flags), seeds.start, len(seeds)]
    outcome = trials.compressed(*command, ranks=ranks, options=options, rate=rate)
    assert len(outcome.printed.splitlines()) == len(seeds)
    assert outcome.printed == trials.plain(*command, ranks=ranks)


@pytest.fixture(scope="module")
def sanitized(trials_for, tmp_path_factory):
    """Open MPI's export, with a layer that checks its accesses and its arithmetic."""
    require_address_sanitizer()
    trials = Trials(MPIS["openmpi"], tmp_path_factory.mktemp("sanitized"))
    shutil.copytree(trials_for("openmpi").exported, trials.exported)
    built = libraries(program("mpicc" + trials.mpi), ["-O1", *SANITIZERS])
    shutil.copy(built.front, trials.exported)
    shutil.copy(built.layer, trials.exported)
    assert b"__asan_report_load" in (trials.exported / built.layer.name).read_bytes()
    return trials


@pytest.mark.parametrize(("options", "rate"), [(STATED_LINK, None), (ANY_SIZE, "30Mb/s")], ids=["link", "measuring"])
def test_the_sanitizers_find_nothing_in_the_layer(sanitized, options, rate):
    command = [sanitized.build("random", "-fsanitize=address"), 200, 8]
    # MPI has leaks of its own, and the preloaded front comes before the sanitizer's library.
    settings = "detect_leaks=0:verify_asan_link_order=0"
    outcome = sanitized.compressed(*command, ranks=3, options=options, rate=rate, ASAN_OPTIONS=settings)
    assert len(outcome.printed.splitlines()) == 8
