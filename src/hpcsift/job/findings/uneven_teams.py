"""Threads, or processes without MPI, that differ in CPU time by more than noise does."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from hpcsift.core.arrays import Bools, Ints
from hpcsift.core.words import percent, sentence
from hpcsift.job import functions
from hpcsift.job.findings.clues import Clue, Subject, most_in, numbered, quoted, ranks_named, within, work_in
from hpcsift.job.findings.contrast import (
    MOSTLY_ALONE,
    Contrast,
    cause_of,
    contrast,
    excess_in,
    longer,
    ratio_of,
    suspects_of,
)
from hpcsift.job.findings.rotation import cause_among_threads
from hpcsift.job.losses.accounts import Team
from hpcsift.job.losses.ledger import Ledger
from hpcsift.job.losses.stepwise import NOISE, noise_ceiling
from hpcsift.recording.job.contents import Recording

# A team that loses less than this is not looked at.
LEAST_TEAM_LOSS = 0.04
# Waits for a core can explain an imbalance among threads if they are at least this share of it.
QUEUE_RATIO = 0.5


def among_threads(ledger: Ledger) -> Iterator[Clue]:
    """All uneven teams are taken together, since one alone may have too few samples."""
    teams = [team for team in ledger.teams if _is_uneven(team)]
    if not teams:
        return
    recording = ledger.recording
    loss_s = sum(team.balance.loss_s for team in teams)
    steady_s = sum(team.balance.steady_s for team in teams)
    alone_s = sum(team.balance.alone_share * team.balance.loss_s for team in teams)
    slowest_s = sum(team.balance.slowest_s for team in teams)
    exceeds_noise = loss_s > noise_ceiling(max(len(team.members) for team in teams)) * slowest_s
    may_be_the_cores = all(_may_be_the_cores(team) for team in teams)

    if loss_s > 2 * steady_s:
        if may_be_the_cores or not exceeds_noise:
            return
        members = _mask(recording, [rows for team in teams for rows in team.members])
        names, suspects = suspects_of(recording, sum(team.balance.surplus_s for team in teams), members)
        excess = percent(slowest_s / (slowest_s - loss_s) - 1)
        uneven = f"the busiest thread rotates: in each step, one or another computes {excess} longer than the mean."
        uneven += suspects + cause_among_threads(recording, members)
        alone = f"one thread or another computes alone from one barrier to the next.{suspects}"
    else:
        found = _busiest_members(recording, teams)
        is_real = found.difference.is_other_work if may_be_the_cores else exceeds_noise or found.is_proven
        if not is_real:
            return
        names = found.difference.names
        who = numbered(recording.threads["thread"].filter(found.rows), "thread", "threads")
        uneven = f"{who.do('compute')} {longer(found.ratio)} the rest of the team{excess_in(found)}.{cause_of(found)}"
        alone = f"{who.do('compute')} alone from one barrier to the next{excess_in(found)}."

    ranks = recording.ranks["rank"].gather([team.rank for team in teams]).to_list()
    clue = Clue(
        code="imbalance",
        loss_s=loss_s / ledger.width,
        is_cpu_time=True,
        ranks=ranks,
        functions=names,
        seen=sentence(within(recording, ranks) + uneven),
        action=_schedule(names, teams[0].is_openmp),
    )
    if alone_s > MOSTLY_ALONE * loss_s:
        action = f"Share {work_in(names)} among the threads, or let the others go on meanwhile."
        clue = replace(clue, code="serial", seen=sentence(within(recording, ranks) + alone), action=action)
    yield clue


def _is_uneven(team: Team) -> bool:
    least_loss_s = max(LEAST_TEAM_LOSS * team.balance.slowest_s, team.sampling_loss_s)
    return not team.is_fine_grained and team.balance.loss_s > least_loss_s


def _may_be_the_cores(team: Team) -> bool:
    """A thread that waits for a core gets fewer tasks or dynamic chunks. Then some steps are even, or one does all."""
    if team.queue_s < QUEUE_RATIO * team.balance.loss_s:
        return False
    return team.balance.least_loss_share <= NOISE or team.balance.alone_share > MOSTLY_ALONE


def _mask(recording: Recording, rows: list[Ints]) -> Bools:
    mask = np.zeros(recording.threads.height, bool)
    mask[np.concatenate(rows)] = True
    return mask


def _busiest_members(recording: Recording, teams: list[Team]) -> Contrast:
    busiest: list[Ints] = []
    others: list[Ints] = []
    busiest_s = 0.0
    others_s = 0.0
    for team in teams:
        totals_s = team.balance.totals_s
        is_busiest = team.balance.is_busiest
        busiest_s += totals_s[is_busiest].sum()
        others_s += totals_s[~is_busiest].sum()
        for member, rows in enumerate(team.members):
            (busiest if is_busiest[member] else others).append(rows)
    ratio = ratio_of(busiest_s / len(busiest), others_s / len(others))
    return contrast(recording, _mask(recording, busiest), len(busiest), _mask(recording, others), len(others), ratio)


def _schedule(names: Sequence[str], is_openmp: bool) -> str:
    if not is_openmp:
        return f"Divide {work_in(names)} evenly among the threads, or let them take small pieces from a queue."
    loop = f"the loop that runs {quoted(names[:1])}" if names else "the uneven loop"
    return f"Add `schedule(dynamic)` to {loop}. If it has `schedule(runtime)`, set `OMP_SCHEDULE=dynamic`."


def among_processes(ledger: Ledger) -> Iterator[Clue]:
    """Without barriers there are only totals, which may differ by chance as much as steps do."""
    team = ledger.processes
    if team is None or team.balance.loss_s <= noise_ceiling(len(team.members)) * team.balance.slowest_s:
        return
    recording = ledger.recording
    # Of tasks from a queue, a process that waits for a core gets fewer, and is no sooner done for it.
    loss_s = min(team.balance.loss_s, team.waited_s)
    action = "Divide the work evenly among the processes, or let them take small pieces from a queue."
    if team.balance.rotates:
        names = functions.leading(recording)
        seen = f"The processes take about the same time in all, but often some wait for the rest.{most_in(names)}"
        yield Clue(code="imbalance", loss_s=loss_s, functions=names, seen=seen, action=action)
        return
    found = _busiest_members(recording, [team])
    at_fault = recording.threads["rank"].filter(found.rows).unique(maintain_order=True).to_list()
    who = ranks_named(recording, at_fault)
    programs = recording.ranks.filter(pl.col("rank").is_in(at_fault))["program"].unique(maintain_order=True).to_list()
    if recording.ranks["program"].n_unique() > 1:
        who = Subject(f"{who} ({quoted(programs)})", who.is_plural)
        action = f"Speed up {quoted(programs)}, or run more copies of it side by side."
    yield Clue(
        code="imbalance",
        loss_s=loss_s,
        is_cpu_time=True,
        ranks=at_fault,
        functions=found.difference.names,
        seen=f"{sentence(who.do('compute'))} {longer(found.ratio)} those that run alongside{excess_in(found)}.",
        action=action,
    )
