"""Time in MPI that no other cause explains."""

import shlex
from collections.abc import Iterator, Sequence

import numpy as np
import polars as pl

from hpcsift.compress.apply.advice import command_for, leaves_raw
from hpcsift.core.words import listing, percent, plural, printable, shorten, si
from hpcsift.job.findings.clues import Clue
from hpcsift.job.losses.ledger import Ledger
from hpcsift.recording.launchers.hosts import names_a_launcher

SETUP_CALLS = ("MPI_Init", "MPI_Init_thread", "MPI_Finalize")
# The calls are named as the quarter of the ranks that wait least spend them, since the others also wait for those.
LEAST_WAITING = 0.25
MOST_NAMED = 3
NAMED_SHARE = 0.1
# A call that takes less than this is bound by latency, so fewer bytes would not shorten it.
LATENCY_S = 50e-6


def communication(ledger: Ledger) -> Iterator[Clue]:
    losses = ledger.ranks
    if losses is None or losses.communication_s <= 0:
        return
    sites = _longest_sites(ledger)
    if sites.is_empty():
        return
    share = percent(losses.communication_s / ledger.run_s)
    described = []
    for name, site, count, time_s in sites.iter_rows():
        calls = f"{plural(round(count), 'call')} of {si(time_s / count, 's', 2)}"
        described.append(f"`{name}` at `{shorten(printable(site), 70)}` ({calls})")
    seen = f"MPI takes {share} of the run, not counting waits for a slower rank. Most of it is in {listing(described)}."
    if losses.may_be_in_turn:
        seen += " The hosts' clocks differ too much to rule out that the ranks work in turn."
    name, _, count, time_s = sites.row(0)
    yield Clue(
        code="communication",
        loss_s=losses.communication_s,
        functions=sites["name"].unique(maintain_order=True).to_list(),
        seen=seen,
        action=_action(ledger, name, time_s / count),
    )


def _longest_sites(ledger: Ledger) -> pl.DataFrame:
    """The name, site, count and time of the calls that take longest, in the mean rank that makes them."""
    ranks = ledger.recording.ranks
    mpi_s = ledger.paths.mpi_s
    least = ranks.filter(mpi_s <= np.quantile(mpi_s, LEAST_WAITING))
    calls = ledger.recording.calls.with_columns(pl.col("name", "site").cast(pl.String))
    calls = calls.join(least.select("rank", "in_call", "in_call_site", "in_call_s"), on="rank")
    if ledger.standstill_s:
        is_open = (pl.col("name") == pl.col("in_call")) & (pl.col("site") == pl.col("in_call_site"))
        calls = calls.with_columns(pl.col("time_s") - pl.when(is_open).then("in_call_s").otherwise(0))
    sites = calls.filter(~pl.col("name").is_in(SETUP_CALLS), pl.col("count") > 0).group_by("name", "site")
    means = sites.agg(pl.col("count", "time_s").mean(), total_s=pl.col("time_s").sum())
    longest = means.sort("total_s", "name", "site", descending=True).head(MOST_NAMED)
    return longest.filter(pl.col("total_s") >= NAMED_SHARE * pl.col("total_s").max()).drop("total_s")


def _try_settings(command: Sequence[str]) -> str:
    """A recorder that stood after the launcher does not know it."""
    opening = "Find faster settings for MPI, on a short input"
    if names_a_launcher(command):
        return f"{opening}: `hpcsift pick mpi -- {shlex.join(command)}`."
    return (
        f"{opening}: `hpcsift pick mpi -- LAUNCHER {shlex.join(command)}`. Replace LAUNCHER by your `mpirun` or "
        "`srun` with its flags, or drop it if the command starts the ranks itself."
    )


def _action(ledger: Ledger, name: str, call_s: float) -> str:
    recording = ledger.recording
    if name.startswith("MPI_File_"):
        return "Read and write less often or in larger pieces, and check how the file is striped: this is file I/O."
    if name.startswith(("MPI_Test", "MPI_Iprobe", "MPI_Improbe")):
        return (
            f"Let the ranks do more work between two calls of `{name}`, since a gap of under 2 µs counts as waiting. "
            "If they have no work to do, send the messages earlier, or send fewer."
        )
    if call_s < LATENCY_S:
        return (
            f"Join the many short calls of `{name}` into fewer, or take fewer ranks, so that each has more work "
            "between two calls."
        )
    action = f"{_try_settings(recording.command)} Or send fewer bytes, or compute while they travel."
    if recording.hosts.height > 1 and recording.messages_folder is None and not leaves_raw(name):
        action += (
            " Record with `hpcsift job run --messages` to learn whether compressing them would pay. If a rank gets "
            f"only a few hundred Mb/s, try {command_for(recording.command)}."
        )
    return action
