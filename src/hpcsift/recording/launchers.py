"""Finding the compiler that belongs to a launcher, and getting our variables to the ranks on other hosts."""

import os
import shutil
import subprocess
from collections.abc import Collection, Sequence
from pathlib import Path

from hpcsift.core.errors import MissingToolError

_LAUNCHERS = ("mpiexec", "mpirun", "orterun")
_OPEN_MPI_LIST = "OMPI_MCA_mca_base_env_list"


def compiler_for(command: Sequence[str]) -> str:
    """The mpicc beside the launcher, with its suffix as in Debian's mpirun.openmpi, or else the one on the PATH."""
    candidates = ["mpicc"]
    if (at := _launcher_in(command)) is not None:
        launcher = Path(shutil.which(command[at]) or command[at])
        candidates[:0] = [str(launcher.with_name(f"mpicc{suffix}")) for suffix in (launcher.suffix, "")]
    if found := next(filter(None, map(shutil.which, candidates)), None):
        return found
    raise MissingToolError("the recorder is built with the program's mpicc, and none was found. Name it with --mpicc.")


def forwarding(command: Sequence[str], names: Collection[str]) -> tuple[list[str], dict[str, str]]:
    """The command, and further variables. MPICH and Slurm hand on all variables, Open MPI only those named."""
    at = _launcher_in(command)
    if at is None or not _is_open_mpi(command[at]):
        return list(command), {}
    # Open MPI refuses its list beside -x, so the way that the user has taken is kept.
    if "-x" not in command[at:]:
        separator = os.environ.get(f"{_OPEN_MPI_LIST}_delimiter", ";")
        return list(command), {_OPEN_MPI_LIST: separator.join(filter(None, [os.environ.get(_OPEN_MPI_LIST), *names]))}
    flags = [word for name in names for word in ("-x", name)]
    words = [*command[: at + 1], *flags]
    for word in command[at + 1 :]:
        words += [word, *flags] if word == ":" else [word]
    return words, {}


def _launcher_in(command: Sequence[str]) -> int | None:
    """It may follow a word like `env` or `time`."""
    return next((at for at, word in enumerate(command) if Path(word).stem in _LAUNCHERS and shutil.which(word)), None)


def _is_open_mpi(launcher: str) -> bool:
    try:
        done = subprocess.run([launcher, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=20)
    except (OSError, subprocess.TimeoutExpired):
        return False
    return b"open-mpi.org" in done.stdout + done.stderr
