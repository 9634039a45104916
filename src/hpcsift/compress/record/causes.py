"""Why a recording lacks something, from the notes that the ranks left. native/base/folder.h describes them."""

import os
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from hpcsift.compress.record import layout
from hpcsift.core.errors import Notice
from hpcsift.core.words import listing, runs
from hpcsift.recording.launchers.forwarding import IF_ON_OTHER_HOSTS
from hpcsift.recording.notes import REMEDIES, error_notes

_NOTHING_SEEN = (
    "no MPI program was seen. The recorder cannot see one that is linked statically, or that never calls MPI_Init. "
    f"All hosts must share the recording's folder. {IF_ON_OTHER_HOSTS}"
)
# What it means for the answer that a file is incomplete.
_CONSEQUENCES = {
    "totals": "some messages are not counted, or not by their peer",
    "sites": "some call sites have no name",
    "samples": "there are fewer samples",
    "messages": "a simulation replays only the start of the run",
}


class Failure(NamedTuple):
    """A rank could not write one of its files."""

    rank: int
    file: str
    error: int


def failures_in(folder: Path) -> list[Failure]:
    failures = []
    for rank, rank_folder in layout.rank_folders(folder).items():
        for file, error in error_notes(rank_folder):
            failures.append(Failure(rank, file, error))
    # A rank that could not make its folder leaves the note beside it.
    for name, error in error_notes(folder):
        number = name.removeprefix(layout.RANK_PREFIX)
        if number.isdecimal():
            failures.append(Failure(int(number), name, error))
    return failures


def failure_notices(folder: Path) -> Iterator[Notice]:
    """A warning for each error that the ranks met."""
    started = started_ranks(folder)
    by_error = defaultdict(list)
    for failure in failures_in(folder):
        by_error[failure.error].append(failure)
    for error, failures in sorted(by_error.items()):
        ranks = {failure.rank for failure in failures}
        sentences = [f"{named_ranks(ranks)} could not write to the recording: {os.strerror(error)}."]
        files = {failure.file for failure in failures if failure.rank in started}
        consequences = [consequence for file, consequence in _CONSEQUENCES.items() if file in files]
        if consequences:
            sentences.append(f"So {listing(consequences)}.")
        if error in REMEDIES:
            sentences.append(REMEDIES[error])
        yield Notice("not_written", " ".join(sentences))


def why_nothing_was_recorded(folder: Path, exit_code: int = 0) -> str:
    failures = [notice.message for notice in failure_notices(folder)]
    if failures:
        return " ".join(failures)
    if exit_code:
        return f"the command ended with code {exit_code}, and {_NOTHING_SEEN}"
    return _NOTHING_SEEN


def started_ranks(folder: Path) -> dict[int, Path]:
    """The folders of the ranks that got as far as their counts, which are the last file that they begin."""
    started = {}
    for rank, rank_folder in layout.rank_folders(folder).items():
        totals = rank_folder / "totals"
        if totals.is_file() and totals.stat().st_size > 0:
            started[rank] = rank_folder
    return started


def named_ranks(ranks: Collection[int]) -> str:
    noun = "rank" if len(ranks) == 1 else "ranks"
    return f"{noun} {listing(runs(ranks))}"
