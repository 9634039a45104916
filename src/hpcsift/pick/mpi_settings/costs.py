"""Which attributes can matter, by the time that a recording shows in each MPI call."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl

from hpcsift.pick.mpi_settings.attributes import Attribute, Library
from hpcsift.pick.mpi_settings.gains import LEAST_GAIN
from hpcsift.pick.mpi_settings.result import CallShare
from hpcsift.recording.job.contents import COMPUTE_S, Recording
from hpcsift.recording.launchers.finding import words_with_scripts

# No setting of ours changes these.
_NO_MESSAGES = r"^MPI_(Init|Finalize|File_)"
# Every rank waits for the last one in these, so only the time of the rank that waits least is the call's own.
_SYNCHRONISING = r"^MPI_(All|Barrier|Reduce_scatter)"
# A nonblocking collective's time is spent in these.
_COMPLETING = r"^MPI_(Wait|Test)"
_NONBLOCKING_COLLECTIVE = re.compile(r"MPI_I(all|b(arrier|cast)|exscan|gather|neighbor|reduce|sca)")
REDUCTION = re.compile(r"reduce|scan", re.IGNORECASE)
# Where a printed time is that of one step, every call seems long beside it. So it must also count within MPI's time.
_LEAST_SHARE_OF_MPI = 0.05


@dataclass(frozen=True)
class Costs:
    """Shares are of the time from MPI_Init to MPI_Finalize.

    Attributes:
        share: The most that faster messages could save. The busiest rank must still do its computing, and no rank can
            save more than it spends on messages.
        calls: Each call's share, the largest first.
        least_share: A share below this is not worth a run.
    """

    share: float
    calls: Sequence[CallShare]
    least_share: float


@dataclass(frozen=True)
class Plan:
    """What to race, and what is left out although it may matter.

    Attributes:
        attributes: Those to race, the most promising first.
        reductions: The costly reductions that keep their algorithm.
        fixed: The attributes that the command sets itself, so that no variable of ours would change them.
    """

    attributes: Sequence[Attribute]
    reductions: Sequence[CallShare]
    fixed: Sequence[Attribute]


def costs_of(recording: Recording, timed_s: float | None = None) -> Costs:
    """`timed_s` is the time to be shortened, where that may be of a part of the run."""
    ranks = recording.ranks
    span_s = float((ranks["span_end_s"] - ranks["span_begin_s"]).to_numpy().max())
    calls = recording.calls.with_columns(pl.col("name").cast(pl.String))
    calls = calls.filter(~pl.col("name").str.contains(_NO_MESSAGES), pl.col("count") > 0)
    by_rank = calls.group_by("name", "rank").agg(share=pl.col("time_s").sum() / span_s)
    if by_rank.is_empty():
        return Costs(0.0, (), LEAST_GAIN)
    most_in_messages = by_rank.group_by("rank").agg(pl.col("share").sum())["share"].to_numpy().max()
    most_computing = ranks.select(COMPUTE_S + pl.col("queue_s") + pl.col("waiting_s")).to_numpy().max() / span_s
    bound = float(max(0, min(most_in_messages, 1 - most_computing)))

    by_name = by_rank.group_by("name").agg(least=pl.col("share").min(), mean=pl.col("share").mean())
    own_share = pl.when(pl.col("name").str.contains(_SYNCHRONISING)).then("least").otherwise("mean")
    shares = by_name.select("name", share=own_share.clip(upper_bound=bound)).sort("share", "name", descending=True)
    timed_share = 1.0 if timed_s is None else min(1.0, timed_s / span_s)
    least_share = max(LEAST_GAIN * timed_share, _LEAST_SHARE_OF_MPI * bound)
    return Costs(bound, [CallShare(*row) for row in shares.iter_rows()], least_share)


def plan(costs: Costs, library: Library, command: Sequence[str], reductions: bool) -> Plan:
    if costs.share < costs.least_share:
        return Plan((), (), ())
    completing_share = sum(call.share for call in costs.calls if re.match(_COMPLETING, call.name))
    point_to_point_share = 0.0
    weighted: list[tuple[float, Attribute]] = []
    kept_reductions = []
    for call in costs.calls:
        algorithms = library.algorithms_of(call.name)
        if algorithms is None:
            point_to_point_share += call.share
            continue
        share = call.share
        if _NONBLOCKING_COLLECTIVE.match(call.name):
            share = min(share + completing_share, costs.share)
        if share < costs.least_share:
            continue
        if REDUCTION.search(call.name) and not reductions:
            kept_reductions.append(CallShare(call.name, share))
        else:
            weighted.append((share, algorithms))
    # Collectives are made of messages too, so the eager limits are raced whatever the calls.
    weighted += [(point_to_point_share, limit) for limit in library.eager_limits]
    ordered = [attribute for _, attribute in sorted(weighted, key=lambda pair: -pair[0])]

    words = words_with_scripts(command)
    fixed = [attribute for attribute in ordered if any(attribute.variable in word for word in words)]
    return Plan([attribute for attribute in ordered if attribute not in fixed], kept_reductions, fixed)
