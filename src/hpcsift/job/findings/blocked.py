"""Ranks that sleep or do I/O while nothing else gets done."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from hpcsift.core.words import binary, percent, sentence
from hpcsift.job.findings.clues import Clue, Subject, numbered, ranks_named
from hpcsift.job.losses.ledger import Ledger

# A rank is named if it is blocked this share as long as the worst one is.
NAMED_RATIO = 0.5
# Loading a program and its libraries from a disk takes about this long.
SHORTEST_BLOCK_S = 0.05
# Even a slow disk moves this many bytes in a second, so a rank that moves fewer is waiting for something else.
SLOWEST_TRANSFER = 1e6


def _sleepers(ledger: Ledger, ranks: list[int]) -> Subject:
    """The ranks, or their threads if only some of those are blocked."""
    recording = ledger.recording
    who = ranks_named(recording, ranks)
    threads = recording.threads.filter(ledger.paths.working_rows, pl.col("rank").is_in(ranks))
    asleep = threads.filter(pl.col("blocked_s") >= NAMED_RATIO * pl.col("blocked_s").max())
    if asleep["thread"].n_unique() == threads["thread"].n_unique():
        return who
    numbers = numbered(asleep["thread"], "thread", "threads")
    return Subject(f"{numbers} of {who}", numbers.is_plural)


def blocked(ledger: Ledger) -> Iterator[Clue]:
    blocked_s = ledger.paths.blocked_s
    if ledger.blocked_s < SHORTEST_BLOCK_S:
        return
    recording = ledger.recording
    if not blocked_s.any():
        # All that were recorded computed, so the time passed between them.
        seen = f"For {percent(ledger.blocked_s / ledger.run_s)} of the run, none of the job's processes computes."
        yield Clue(code="blocked", loss_s=ledger.blocked_s, seen=seen, action="Look at what runs between them.")
        return
    is_named = blocked_s >= NAMED_RATIO * blocked_s.max()
    named = recording.ranks.filter(is_named)
    ranks = named["rank"].to_list()
    who = ranks_named(recording, ranks)
    own_s = float(blocked_s[is_named].mean())
    shown_s = ledger.blocked_s if ledger.processes else own_s
    share = percent(min(shown_s / ledger.run_s, 1))
    seen = f"{sentence(_sleepers(ledger, ranks).are)} asleep or in I/O for {share} of the run"
    if ledger.ranks and not is_named.all():
        seen += ", while the others wait"

    action = "Find what it waits for: a sleep, a lock, a device such as a GPU, another program, or a slow file system."
    if named["read_bytes"].null_count() or named["written_bytes"].null_count():
        yield Clue(code="blocked", loss_s=ledger.blocked_s, ranks=ranks, seen=f"{seen}.", action=action)
        return
    read = float(np.mean(named["read_bytes"].to_numpy()))
    written = float(np.mean(named["written_bytes"].to_numpy()))
    reader = "On average each" if who.is_plural else sentence(who.text)
    seen += f". {reader} read {binary(read)} and wrote {binary(written)}."
    if read + written > SLOWEST_TRANSFER * own_s:
        seen += " That is enough for I/O to be the likely cause."
        action = "Do less I/O, do it in the background, or use a faster or node-local file system."
        if ledger.ranks and not is_named.all():
            action += " Or spread it over all ranks with MPI-IO."
    yield Clue(code="blocked", loss_s=ledger.blocked_s, ranks=ranks, seen=seen, action=action)
