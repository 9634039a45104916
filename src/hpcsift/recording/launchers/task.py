"""Where a launcher has put this process, as in `srun hpcsift power record`."""

import os
import socket
from collections.abc import Sequence
from typing import NamedTuple


class _Variables(NamedTuple):
    rank: str
    local_rank: str


# Launchers nest: under mpiexec or Flux in a Slurm job, Slurm's variables are those of a daemon. The inner come first.
_LAUNCHERS = (
    _Variables("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK"),
    _Variables("MV2_COMM_WORLD_RANK", "MV2_COMM_WORLD_LOCAL_RANK"),
    _Variables("PMI_RANK", "MPI_LOCALRANKID"),  # Hydra, which MPICH and Intel MPI use
    _Variables("PALS_RANKID", "PALS_LOCAL_RANKID"),
    _Variables("FLUX_TASK_RANK", "FLUX_TASK_LOCAL_ID"),
    _Variables("PMIX_RANK", "JSM_NAMESPACE_LOCAL_RANK"),  # the second is jsrun's
    _Variables("SLURM_PROCID", "SLURM_LOCALID"),
)
RANK_VARIABLES = tuple(launcher.rank for launcher in _LAUNCHERS)
_HOST_COUNTS = ("FLUX_JOB_NNODES", "SLURM_STEP_NUM_NODES", "SLURM_JOB_NUM_NODES", "SLURM_NNODES")


def rank() -> int | None:
    """Among all tasks of the job. None without a launcher."""
    return _first_number(RANK_VARIABLES)


def local_rank() -> int | None:
    """Among the tasks of this host. None if the launcher that gave the rank does not say."""
    for launcher in _LAUNCHERS:
        local = _first_number([launcher.local_rank])
        if local is not None and _first_number([launcher.rank]) in (None, rank()):
            return local
    return None


def is_launched() -> bool:
    """Whether other tasks may be running the same command now."""
    return rank() is not None or local_rank() is not None or "SLURMD_NODENAME" in os.environ


def host() -> str:
    return os.environ.get("SLURMD_NODENAME") or socket.gethostname()


def host_count() -> int | None:
    """The hosts of the job, where its scheduler says."""
    return _first_number(_HOST_COUNTS)


def _first_number(variables: Sequence[str]) -> int | None:
    for name in variables:
        value = os.environ.get(name, "")
        if value.isdecimal():
            return int(value)
    return None
