"""Running a user's program as if we were not there, and knowing where a launcher has put us."""

import os
import re
import shutil
import signal
import socket
import subprocess
from collections.abc import Mapping, Sequence

from hpcsift.core.errors import MissingToolError, UsageError

# The launcher's own come first: under mpiexec in a Slurm job, Slurm's are those of its daemon.
_RANK = ("OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "PALS_RANKID", "SLURM_PROCID")
_LOCAL_RANK = ("OMPI_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "PALS_LOCAL_RANKID", "SLURM_LOCALID")
_PASSED_ON = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2)


def rank() -> int | None:
    """Among all tasks, under a launcher."""
    return first_number(_RANK)


def local_rank() -> int | None:
    """Among the tasks of this host, under a launcher."""
    return first_number(_LOCAL_RANK)


def first_number(variables: Sequence[str]) -> int | None:
    return next((int(value) for name in variables if (value := os.environ.get(name, "")).isdecimal()), None)


def host() -> str:
    return os.environ.get("SLURMD_NODENAME") or socket.gethostname()


def as_file_name(name: str) -> str:
    return re.sub(r"[^\w.-]", "_", name)


def check_command(command: Sequence[str]) -> None:
    if not command:
        raise UsageError("give the program and its arguments after --.")
    if shutil.which(command[0]) is None:
        here = f" For the one in this folder, write ./{command[0]}." if shutil.which(command[0], path=".") else ""
        raise MissingToolError(f"{command[0]}: no such program.{here}")


def run(command: Sequence[str], variables: Mapping[str, str]) -> int:
    """The exit code as a shell gives it. Descriptors stay open, since a launcher talks to its ranks through one."""
    try:
        child = subprocess.Popen(command, env={**os.environ, **variables}, close_fds=False)
    except OSError as error:
        raise MissingToolError(f"{command[0]} cannot be started: {error.strerror}.") from error

    def pass_on(number: int, _: object) -> None:
        # A terminal sends its keys to the command as well.
        if number not in (signal.SIGINT, signal.SIGQUIT) or not _in_foreground():
            child.send_signal(number)

    before = {number: signal.signal(number, pass_on) for number in _PASSED_ON}
    try:
        code = child.wait()
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    return 128 - code if code < 0 else code


def _in_foreground() -> bool:
    return any(os.isatty(descriptor) and os.tcgetpgrp(descriptor) == os.getpgrp() for descriptor in range(3))
