import subprocess
from pathlib import Path

import pytest

from tests.rigs import link

SHOW = "PATH=$PATH:/usr/sbin:/sbin tc qdisc show dev lo"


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
