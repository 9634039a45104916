"""The flags that give each busy thread a core, for the launcher that started the job."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from hpcsift.core.words import plural, sentence
from hpcsift.job.losses.cpus import Crowd
from hpcsift.job.losses.ledger import Ledger
from hpcsift.recording.launchers.finding import MPI_LAUNCHERS, launcher_name

OPENMP_BINDING = "`OMP_PLACES=cores OMP_PROC_BIND=close`"
# Open MPI and MPICH both take this.
UNBOUND = "`--bind-to none`"
# Commands that confine whatever they start to some CPUs.
CONFINERS = ("taskset", "numactl")


def how_to_bind(ledger: Ledger, crowd: Crowd) -> str:
    recording = ledger.recording
    words = [word for argument in recording.command for word in argument.split()]
    on_host = recording.ranks.with_row_index().filter(pl.col("host") == crowd.host)
    ranks_here = set(on_host["index"])
    teams = [team for team in ledger.teams if team.rank in ranks_here]
    threads = max((len(team.members) for team in teams), default=1)
    has_openmp = any(team.is_openmp for team in teams)
    if crowd.in_libraries and crowd.busy - crowd.in_libraries <= crowd.usable:
        return (
            "Set `OPENBLAS_NUM_THREADS=1 MKL_NUM_THREADS=1 BLIS_NUM_THREADS=1`, or give each thread a core. "
            f"A library such as BLAS started {crowd.in_libraries:,} of the busy threads."
        )
    if crowd.host_busy > crowd.host_cpus:
        return _take_fewer(ledger, crowd, words, on_host.height, has_openmp)

    steps = [f"widen or drop `{name}`" for name in CONFINERS if name in map(launcher_name, words)]
    has_own_cpus = on_host.height == 1
    if recording.mpi_size or _launcher(words):
        flags = _launcher_flags(words, threads)
        steps.append(flags)
        has_own_cpus |= UNBOUND not in flags
    if has_openmp:
        # Processes that may all use the same CPUs would each bind their threads to the first of them.
        steps.append(f"set {OPENMP_BINDING}" if has_own_cpus else "set `OMP_PROC_BIND=false`")
    if not steps:
        steps.append("unset `OMP_PLACES` and `OMP_PROC_BIND`, or widen whatever else sets the program's affinity")
    return f"{sentence(', and '.join(steps))}. The job may use {plural(crowd.host_cpus, 'CPU')} on that host."


def _take_fewer(ledger: Ledger, crowd: Crowd, words: Sequence[str], ranks: int, has_openmp: bool) -> str:
    cpus = crowd.host_cpus
    if has_openmp and ranks <= cpus:
        fewer = f"set `OMP_NUM_THREADS={cpus // ranks}`"
    elif ledger.ranks and ranks > cpus:
        launcher = _launcher(words)
        flag = f"--ntasks-per-node={cpus}" if launcher == "srun" else f"-n {cpus * ledger.recording.hosts.height}"
        fewer = f"start {plural(cpus, 'rank')} on each host with `{flag}`"
        if has_openmp:
            fewer += " and `OMP_NUM_THREADS=1`"
    else:
        fewer = f"run at most {cpus:,} threads or processes at once"
    more = f"Ask for {crowd.host_busy:,} cores"
    return f"{more}, since the job may use only {cpus:,} on that host. Or {fewer}, which gains less."


def _launcher_flags(words: Sequence[str], threads: int) -> str:
    slurm = f"`--cpus-per-task={threads} --cpu-bind=cores`"
    launcher = _launcher(words)
    if launcher == "srun":
        return f"give srun {slurm}"
    if threads == 1:
        flags = "`--bind-to core`"
    elif _is_from(launcher, ("openmpi", "orterun", "prterun", "prte")):
        flags = f"`--map-by slot:PE={threads} --bind-to core`"
    elif _is_from(launcher, ("mpich", "hydra")):
        flags = f"`-bind-to core:{threads}`"
    else:
        flags = UNBOUND
    if launcher is None:
        return f"give srun {slurm} or give mpirun {flags}"
    return f"give {launcher_name(launcher)} {flags} in place of any other binding"


def _launcher(words: Sequence[str]) -> str | None:
    for word in words:
        if launcher_name(word) == "srun":
            return "srun"
        if launcher_name(word) in MPI_LAUNCHERS:
            return word
    return None


def _is_from(launcher: str | None, marks: Sequence[str]) -> bool:
    """Which MPI a launcher belongs to shows in its name, or in that of the file to which it links."""
    if launcher is None:
        return False
    names = f"{Path(launcher).name} {Path(shutil.which(launcher) or launcher).resolve().name}"
    return any(mark in names for mark in marks)
