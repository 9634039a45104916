"""Threads that wait for a core: because the job gave them too few, or because something else uses them."""

from collections.abc import Iterator

import numpy as np

from hpcsift.core.arrays import Bools, Floats, Ints
from hpcsift.core.words import listing, percent, plural, printable, runs, sentence
from hpcsift.job.findings.binding import OPENMP_BINDING, how_to_bind
from hpcsift.job.findings.clues import Clue, ranks_named
from hpcsift.job.losses.cpus import Crowd, find_crowds, hosts_of_rows, parse_cpus, waits_for_core
from hpcsift.job.losses.ledger import Ledger
from hpcsift.recording.job.contents import Recording

# A thread is named if it waits for a core this share as long as the worst one does.
NAMED_RATIO = 0.4
# The start of any one process on the host takes about this long, and says nothing about the next run.
SHORTEST_CONTENTION_S = 0.1
# A wait for a core under this share of the time is not worth its words.
LEAST_WAIT = 0.02

_OTHER_WAITS = {"mpi_queue_s": "in MPI", "waiting_queue_s": "waiting for threads"}


def waiting_for_cores(ledger: Ledger) -> Iterator[Clue]:
    """The loss divides between the two causes as the waits of their worst threads do."""
    recording = ledger.recording
    queue_s = waits_for_core(recording)
    if ledger.queue_s <= 0:
        return
    crowds = find_crowds(recording)
    is_crowded = np.zeros(len(queue_s), bool)
    for crowd in crowds:
        is_crowded[crowd.rows] = True
    crowded_s = float(queue_s[is_crowded].max(initial=0))
    disturbed_s = float(queue_s[~is_crowded & ledger.paths.working_rows].max(initial=0))
    if disturbed_s < NAMED_RATIO * crowded_s:
        disturbed_s = 0.0
    if not crowded_s + disturbed_s:
        return
    if crowded_s > 0:
        loss_s = ledger.queue_s * crowded_s / (crowded_s + disturbed_s)
        yield _pinning(ledger, crowds, queue_s, loss_s)
    loss_s = ledger.queue_s * disturbed_s / (crowded_s + disturbed_s)
    if loss_s >= SHORTEST_CONTENTION_S:
        disturbed = ~is_crowded & ledger.paths.working_rows & (queue_s >= NAMED_RATIO * disturbed_s)
        yield _contention(ledger, disturbed, loss_s)


def _how_long(recording: Recording, rows: Ints) -> str:
    """The figures show only the waits of a thread that has work, so the others are given apart."""
    threads = recording.threads[rows]
    life_s = float((threads["end_s"] - threads["begin_s"] - threads["setup_s"]).sum())
    shares = {name: min(float(threads[name].sum()) / life_s, 1) for name in ("queue_s", *_OTHER_WAITS)}
    others = [
        f"{percent(shares[name])} while {state}" for name, state in _OTHER_WAITS.items() if shares[name] >= LEAST_WAIT
    ]
    if not others:
        return f"{percent(shares['queue_s'])} of the time"
    return f"{percent(shares['queue_s'])} of the time (and another {listing(others)})"


def _pinning(ledger: Ledger, crowds: list[Crowd], queue_s: Floats, loss_s: float) -> Clue:
    recording = ledger.recording
    worst = max(crowds, key=lambda crowd: (crowd.busy / crowd.usable, queue_s[crowd.rows].sum()))
    ranks = recording.threads["rank"].gather(np.concatenate([crowd.lasting for crowd in crowds])).unique().to_list()
    worst_ranks = recording.threads["rank"].gather(worst.lasting).unique().to_list()
    cpus = f"{'CPUs' if len(worst.cpus) > 1 else 'CPU'} {listing(runs(worst.cpus))}"
    if worst.usable < len(worst.cpus):
        cpus = f"a quota of {plural(worst.usable, 'CPU')}"
    who = ranks_named(recording, worst_ranks)
    sharing = who.do("share")
    if worst.busy > len(worst_ranks):
        sharing = f"{worst.busy:,} busy threads of {who} share"
    wait = _how_long(recording, worst.lasting)
    seen = f"On {printable(worst.host)}, {sharing} {cpus}, and on average each waits for a core for {wait}."
    if len(ranks) > len(worst_ranks):
        seen += f" In the whole job, this affects {ranks_named(recording, ranks)}."
    return Clue(code="pinning", loss_s=loss_s, ranks=ranks, seen=seen, action=how_to_bind(ledger, worst))


def _contention(ledger: Ledger, rows: Bools, loss_s: float) -> Clue:
    recording = ledger.recording
    ranks = recording.threads["rank"].filter(rows).unique(maintain_order=True).to_list()
    hosts = [printable(host) for host in hosts_of_rows(recording).filter(rows).unique(maintain_order=True)]
    wait = _how_long(recording, np.flatnonzero(rows))
    who = ranks_named(recording, ranks)
    action = f"Look for other processes on {listing(hosts, 3)} with `top`"
    if recording.hosts.height > len(hosts):
        action += ", or leave out that host" if len(hosts) == 1 else ", or leave out those hosts"
    action += ". Under Slurm, ask for `--exclusive`. In a virtual machine, check the steal time too."
    is_unbound = any(len(parse_cpus(mask)) > 1 for mask in recording.threads["cpus"].filter(rows).unique())
    if is_unbound and recording.ranks.height == 1 and any(team.is_openmp for team in ledger.teams):
        action += f" Set {OPENMP_BINDING}, so that two threads are never put on one core."
    return Clue(
        code="contention",
        loss_s=loss_s,
        ranks=ranks,
        seen=sentence(
            f"on {listing(hosts, 3)}, {who.do('wait')} for a core for {wait}, although the job has enough cores. "
            "The cause is the machine, and not the program."
        ),
        action=action,
    )
