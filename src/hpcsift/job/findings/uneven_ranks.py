"""Ranks that differ in CPU time between collectives, by more than noise does."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from hpcsift.core.words import percent, sentence
from hpcsift.job import functions
from hpcsift.job.findings.clues import Clue, Subject, most_in, quoted, ranks_named, work_in
from hpcsift.job.findings.contrast import (
    IDLE_RATIO,
    MOSTLY_ALONE,
    Contrast,
    cause_of,
    contrast,
    excess_in,
    longer,
    ratio_of,
    suspects_of,
)
from hpcsift.job.findings.rotation import cause_among_ranks
from hpcsift.job.losses import activity
from hpcsift.job.losses.ledger import Ledger
from hpcsift.job.losses.stepwise import Balance, noise_ceiling
from hpcsift.recording.job.contents import Recording

# An excess under the noise counts if the totals show this share of it, and nearly every step loses this much.
STEADY_SHARE = 0.75
LEAST_STEP_LOSS = 0.04


def among_ranks(ledger: Ledger) -> Iterator[Clue]:
    """A rank with less work may spend the difference asleep or without a core. Only its waiting can be gained."""
    if ledger.ranks is not None:
        for clue in _among_ranks(ledger, ledger.ranks.balance):
            yield replace(clue, loss_s=min(ledger.ranks.balance.loss_s, ledger.ranks.waited_s))


def _among_ranks(ledger: Ledger, spread: Balance) -> Iterator[Clue]:
    recording = ledger.recording
    if spread.loss_s <= 0:
        return
    exceeds_noise = spread.loss_s > noise_ceiling(len(spread.totals_s)) * spread.slowest_s
    if spread.rotates and exceeds_noise:
        yield _rotating(ledger, spread, recording.ranks["rank"].filter(spread.often_slowest).to_list())
        return
    is_busiest = spread.is_busiest
    if is_busiest.all():
        return
    rows = is_busiest[activity.rank_of_rows(recording)]
    ratio = ratio_of(spread.totals_s[is_busiest].mean(), spread.totals_s[~is_busiest].mean())
    working = ledger.paths.working_rows
    found = contrast(recording, rows & working, is_busiest.sum(), ~rows & working, (~is_busiest).sum(), ratio)
    if exceeds_noise or _is_in_every_step(spread) or (found.is_proven and spread.steady_s > spread.loss_s / 3):
        yield _steady(ledger, spread, recording.ranks["rank"].filter(is_busiest).to_list(), found)


def _is_in_every_step(spread: Balance) -> bool:
    """Of two ranks, one is often steadily slower by chance. Among more, the others show what is usual."""
    is_steady = spread.steady_s > STEADY_SHARE * spread.loss_s
    return len(spread.totals_s) > 2 and is_steady and spread.least_loss_share > LEAST_STEP_LOSS


def _rotating(ledger: Ledger, spread: Balance, at_fault: list[int]) -> Clue:
    names = functions.leading(ledger.recording)
    if spread.alone_share > MOSTLY_ALONE:
        return Clue(
            code="serial",
            loss_s=spread.loss_s,
            is_cpu_time=True,
            functions=names,
            seen=f"The ranks work in turn: between two collectives, one computes and the others wait.{most_in(names)}",
            action="Let the ranks do this work at the same time. If they take turns to read or write, use MPI-IO.",
        )
    names, suspects = suspects_of(ledger.recording, spread.surplus_s)
    excess = percent(spread.slowest_s / spread.mean_s - 1)
    seen = f"The busiest rank rotates: in each step, one or another computes {excess} longer than the mean."
    return Clue(
        code="imbalance",
        loss_s=spread.loss_s,
        is_cpu_time=True,
        ranks=at_fault,
        functions=names,
        seen=f"{seen} The ranks' totals hide this.{suspects}{cause_among_ranks(ledger.recording)}",
        action=(
            "Rebalance as the run goes on, do the occasional work on all ranks in the same step, or synchronise less "
            "often. A fixed division of the work will not help."
        ),
    )


def _steady(ledger: Ledger, spread: Balance, at_fault: list[int], found: Contrast) -> Clue:
    recording = ledger.recording
    who = ranks_named(recording, at_fault)
    names = found.difference.names
    idle = recording.ranks["rank"].filter(spread.totals_s < IDLE_RATIO * spread.totals_s.max()).to_list()
    has_idle_master = idle == [0]
    if spread.alone_share > MOSTLY_ALONE and len(at_fault) == 1 and not has_idle_master:
        return Clue(
            code="serial",
            loss_s=spread.loss_s,
            is_cpu_time=True,
            ranks=at_fault,
            functions=names,
            seen=f"{sentence(who.do('compute'))} alone while all others wait{excess_in(found)}.",
            action=f"Spread {work_in(names)} over the ranks, or let the others go on meanwhile.",
        )
    others = "the other" if recording.ranks.height - len(at_fault) == 1 else "the others"
    seen = f"{sentence(who.do('compute'))} {longer(found.ratio)} {others}{excess_in(found)}."
    action = _action(found, who, _hosts(recording, at_fault))
    if len(idle) + len(at_fault) == recording.ranks.height:
        idlers = ranks_named(recording, idle)
        seen = f"{sentence(idlers.do('compute'))} next to nothing, while {who.do('work')}{excess_in(found)}."
        action = f"Give {idlers} a share of the work, or start fewer ranks."
        if has_idle_master:
            action = "Give rank 0 a share of the work. If it only hands out tasks, add a worker on its core."
    elif _is_lost_among_threads(ledger, spread):
        seen += f" Most of that is lost among {who.their} threads."
        action = f"Balance the threads of {who} first."
    else:
        seen += cause_of(found)
    return Clue(
        code="imbalance",
        loss_s=spread.loss_s,
        is_cpu_time=True,
        ranks=at_fault,
        functions=names,
        seen=seen,
        action=action,
    )


def _is_lost_among_threads(ledger: Ledger, spread: Balance) -> bool:
    lost_s = np.zeros(len(spread.totals_s))
    for team in ledger.teams:
        lost_s[team.rank] = team.balance.loss_s
    return bool(lost_s[spread.totals_s.argmax()] - lost_s.mean() > spread.steady_s * 2 / 3)


def _hosts(recording: Recording, ranks: list[int]) -> list[str]:
    """The hosts of these ranks, if they hold no other rank and are not all of the job's."""
    is_ours = pl.col("rank").is_in(ranks)
    ours = set(recording.ranks.filter(is_ours)["host"])
    return [] if ours & set(recording.ranks.filter(~is_ours)["host"]) else sorted(ours)


def _action(found: Contrast, who: Subject, hosts: Sequence[str]) -> str:
    move = f"Move some of {work_in(found.difference.names)} from {who} to the other ranks"
    where = f"the cores of {who}"
    if hosts:
        where = f"{quoted(hosts)}, where only {who.do('run')}"
    if found.is_proven:
        return f"{move}."
    if found.instruction_ratio is not None:
        return f"Look at {where}: a lower clock, a core shared with a second hardware thread, or memory that is slower."
    return f"{move}, or switch on the program's load balancing. If the work is even, suspect {where}."
