import subprocess
from pathlib import Path

import pytest

from tests.rigs import link
from tests.rigs.programs import program

SHOW = "PATH=$PATH:/usr/sbin:/sbin tc qdisc show dev lo"
MESSAGE_BYTES = 4_000_000
ONE_MESSAGE = f"""
#include <mpi.h>
#include <unistd.h>

static char message[{MESSAGE_BYTES}];

int main(void) {{
    int rank;
    MPI_Init(0, 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0)
        MPI_Send(message, sizeof message, MPI_CHAR, 1, 0, MPI_COMM_WORLD);
    else
        MPI_Recv(message, sizeof message, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    /* MPICH 4.0 on UCX may hang if one rank begins to disconnect while the other is still in a call. */
    MPI_Barrier(MPI_COMM_WORLD);
    usleep(300000);
    return MPI_Finalize();
}}
"""


@pytest.mark.parametrize(
    ("rate", "shown"), [("1Gb/s", "1Gbit"), ("125MB/s", "1Gbit"), ("100Mbps", "100Mbit"), ("2.5 gbit", "2500Mbit")]
)
def test_rates_are_read_as_people_type_them(rate, shown):
    link.require()
    assert f"rate {shown} " in link.over_link(rate, "sh", "-c", SHOW).stdout


def test_the_command_has_a_network_of_its_own_and_keeps_its_arguments_and_exit_code():
    link.require()
    script = f'readlink /proc/self/ns/net; "{link.SCRIPT}" --change 5Mb/s; {SHOW}; echo "$0"; exit 7'
    done = link.over_link("1Gb/s", "sh", "-c", script, "two  words *")
    namespace, shaper, argument = done.stdout.splitlines()
    assert namespace != str(Path("/proc/self/ns/net").readlink())
    assert (done.returncode, "rate 5Mbit " in shaper, argument) == (7, True, "two  words *")


@pytest.mark.parametrize("arguments", [[], ["1Gb/s"], ["fast", "true"], ["100", "true"], ["0Gb/s", "true"]])
def test_misuse_is_explained(arguments):
    done = subprocess.run([link.SCRIPT, *arguments], capture_output=True, text=True, timeout=60)
    assert (done.returncode, done.stderr.startswith("error: ")) == (2, True)


def test_it_changes_no_link_but_its_own():
    """The one that it must leave alone is in a namespace that this test makes."""
    link.require()
    done = link.over_link("1Gb/s", "unshare", "-n", link.SCRIPT, "--change", "5Mb/s")
    assert (done.returncode, "only inside" in done.stderr) == (1, True)


@pytest.mark.parametrize(("library", "flags"), [("mpich", []), ("openmpi", ["--oversubscribe"])])
def test_the_link_carries_the_messages_of_debians_libraries(library, flags, tmp_path):
    compiler, launcher = program(f"mpicc.{library}"), program(f"mpiexec.{library}")
    link.require()
    source, executable = tmp_path / "one_message.c", tmp_path / "one_message"
    source.write_text(ONE_MESSAGE)
    subprocess.run([compiler, source, "-o", executable], check=True, timeout=120)
    job = [launcher, *flags, "-n", 2, executable]
    done = link.over_link("1Gb/s", "sh", "-c", '"$@" && cat /proc/net/dev', "sh", *job, timeout=60)
    assert (done.returncode, done.stderr) == (0, "")
    assert MESSAGE_BYTES < link.bytes_on_loopback(done.stdout) < 1.5 * MESSAGE_BYTES
