"""On which hosts the launcher in a command will start ranks, as far as that can be told beforehand."""

import itertools
import os
import re
import socket
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from hpcsift.recording.launchers import task
from hpcsift.recording.launchers.finding import (
    MPI_LAUNCHERS,
    launcher_name,
    option_positions,
    position_of,
    words_with_scripts,
)

# These ask a scheduler for hosts, so their ranks may run anywhere.
SCHEDULER_LAUNCHERS = ("srun", "flux", "aprun", "jsrun", "ibrun", "mpirun_rsh")
_LIST_FLAGS = ("H", "host", "hosts")
_FILE_FLAGS = ("hostfile", "machinefile", "machine", "f", "rankfile")
# Schedulers and sites name a file of hosts in these, and MPI's launchers read it unasked.
_FILE_VARIABLES = ("PBS_NODEFILE", "LSB_DJOB_HOSTFILE", "PE_HOSTFILE", "HYDRA_HOST_FILE", "I_MPI_HYDRA_HOST_FILE")


class Spread(NamedTuple):
    leaves_this_host: bool  # or may do so
    host_count: int | None


def names_a_launcher(command: Sequence[str]) -> bool:
    """For a recorded command, whose programs need not exist here. It has none if the recorder stood after one."""
    names = {launcher_name(word) for word in " ".join(command).split()}
    return not names.isdisjoint([*MPI_LAUNCHERS, *SCHEDULER_LAUNCHERS])


def spread_of(command: Sequence[str]) -> Spread:
    words = words_with_scripts(command)
    launchers = [*MPI_LAUNCHERS, *SCHEDULER_LAUNCHERS]
    position = position_of(launchers, words)
    if position is None:
        return Spread(False, None)
    options = [words[option_at] for option_at in option_positions(launchers, words)]
    try:
        hosts = {_short_name(name) for name in _named_hosts(options)}
    except OSError:
        return Spread(True, None)
    if any("$" in name for name in hosts):
        return Spread(True, None)
    if hosts:
        return Spread(hosts != {"localhost"}, len(hosts))
    count = task.host_count()
    if count is not None and count > 1:
        return Spread(True, count)
    # A batch script runs on one of its job's hosts. The shell of an interactive job need not.
    in_batch_script = "SLURMD_NODENAME" in os.environ
    return Spread(launcher_name(words[position]) in SCHEDULER_LAUNCHERS and not in_batch_script, count)


def _named_hosts(arguments: Sequence[str]) -> list[str]:
    """Those on the command line, else those in the scheduler's file."""
    names: list[str] = []
    for flag, value in _options(arguments):
        if flag in _LIST_FLAGS:
            names += value.split(",")
        elif flag in _FILE_FLAGS:
            names += _hosts_in(value)
    if names:
        return names
    for variable in _FILE_VARIABLES:
        if os.environ.get(variable):
            return _hosts_in(os.environ[variable])
    return []


def _options(arguments: Sequence[str]) -> Iterator[tuple[str, str]]:
    """Each flag without its dashes, and the value after its = or in the next word."""
    for word, following in itertools.pairwise([*arguments, ""]):
        if word.startswith("-"):
            flag, equals, value = word.lstrip("-").partition("=")
            yield flag, value if equals else following


def _hosts_in(file: str) -> list[str]:
    """A line starts with its host, or in Open MPI's file of ranks with `rank 0=`."""
    hosts: list[str] = []
    for line in Path(file).read_text(errors="replace").splitlines():
        entry = line.partition("#")[0].strip()
        words = re.sub(r"^rank\s+\d+\s*=\s*", "", entry).split()
        hosts += words[:1]
    return hosts


def _short_name(name: str) -> str:
    """Without the count of slots and the domain. This host is always `localhost`."""
    name = name.partition(":")[0]
    if not re.fullmatch(r"[\d.]+", name):
        name = name.partition(".")[0]
    own_names = ("127.0.0.1", socket.gethostname().partition(".")[0], task.host().partition(".")[0])
    return "localhost" if name in own_names else name
