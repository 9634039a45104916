"""The warnings about what a recording leaves out."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from hpcsift.compress.record import causes
from hpcsift.compress.record.causes import named_ranks
from hpcsift.compress.record.ranks import RankFiles
from hpcsift.core.errors import Notice
from hpcsift.core.words import plural
from hpcsift.recording.notes import called_exec


def gaps_in(folder: Path, job: Mapping[int, RankFiles], size: int, has_other_jobs: bool) -> Iterator[Notice]:
    """`job` has the ranks that were recorded, of `size`."""
    yield from _missing_ranks(folder, job, size)
    yield from _unfinished_ranks(job)
    yield from causes.failure_notices(folder)
    if has_other_jobs:
        yield Notice("several_jobs", "the command started several MPI jobs, and this is the first.")
    one_sided = sum(int(files.state["one_sided"]) for files in job.values())
    if one_sided:
        yield Notice("one_sided", f"{plural(one_sided, 'one-sided transfer')}, such as MPI_Put, went uncounted.")
    lost = sum(int(files.state["lost"]) for files in job.values())
    if lost:
        reasons = "for lack of room on the disk or in memory, or as part of an MPI_Reduce_scatter between two groups"
        yield Notice("lost", f"{plural(lost, 'message')} could not be recorded, {reasons}.")


def _missing_ranks(folder: Path, job: Mapping[int, RankFiles], size: int) -> Iterator[Notice]:
    missing = set(range(size)) - set(job)
    if not missing:
        return
    message = f"the recording lacks {named_ranks(missing)} of {size:,}, whose messages are left out."
    explained = {failure.rank for failure in causes.failures_in(folder)}
    if missing - explained:
        message += " All hosts must share the folder, and get LD_PRELOAD."
    yield Notice("missing_ranks", message)


def _unfinished_ranks(job: Mapping[int, RankFiles]) -> Iterator[Notice]:
    unfinished = {rank for rank, files in job.items() if not files.state["finished"]}
    replaced = {rank for rank in unfinished if called_exec(job[rank].folder)}
    ended = unfinished - replaced
    if replaced:
        message = f"{named_ranks(replaced)} called exec before MPI_Finalize, so this is the run up to there."
        yield Notice("unfinished", message)
    if ended:
        yield Notice("unfinished", f"{named_ranks(ended)} did not reach MPI_Finalize, so this is the run up to there.")
