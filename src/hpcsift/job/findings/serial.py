"""One thread that works alone, and threads or ranks that work in turn."""

from collections.abc import Iterator, Sequence

import numpy as np

from hpcsift.core.words import percent, sentence, significant
from hpcsift.job import functions
from hpcsift.job.findings.clues import Clue, most_in, quoted, ranks_named, within, work_in
from hpcsift.job.losses.accounts import Team
from hpcsift.job.losses.ledger import Ledger, outside_span
from hpcsift.job.losses.stepwise import NOISE

# Ranks work in turn if few compute for this share of the time in which any does. Less is an imbalance that moves.
IN_TURN_SHARE = 0.4
# A team is named if it loses this share of what the worst one does.
NAMED_RATIO = 0.5
# An interpreter takes about this long to start, before it can start any workers.
SHORTEST_START_S = 0.1


def outside_regions(ledger: Ledger) -> Iterator[Clue]:
    teams = [team for team in ledger.teams if team.serial_loss_s > 0 and not team.is_fine_grained]
    teams = [team for team in teams if team.is_openmp or team.serial_s >= SHORTEST_START_S]
    if not teams:
        return
    worst_s = max(team.serial_loss_s for team in teams)
    named = [team for team in teams if team.serial_loss_s >= NAMED_RATIO * worst_s]
    ranks = _ranks(ledger, named)
    names = _serial_functions(ledger, named)
    share = percent(float(np.mean([team.serial_s for team in named])) / ledger.run_s)
    how = "outside parallel regions" if named[0].is_openmp else "alone"
    action = f"Parallelise {work_in(names)}, or take fewer threads"
    yield Clue(
        code="serial",
        loss_s=sum(team.serial_loss_s for team in teams) / ledger.width,
        is_cpu_time=True,
        ranks=ranks,
        functions=names,
        seen=sentence(
            f"{within(ledger.recording, ranks)}the main thread works {how} for {share} of the run{_in(names)}."
        ),
        action=f"{action} and more ranks." if ledger.ranks else f"{action}.",
    )


def in_parent(ledger: Ledger) -> Iterator[Clue]:
    team = ledger.processes
    if team is None or team.serial_loss_s <= 0 or team.serial_s < SHORTEST_START_S:
        return
    names = _serial_functions(ledger, [team])
    share = percent(team.serial_s / ledger.run_s)
    yield Clue(
        code="serial",
        loss_s=team.serial_loss_s,
        is_cpu_time=True,
        ranks=_ranks(ledger, [team]),
        functions=names,
        seen=f"The parent process works alone for {share} of the run{_in(names)}.",
        action="Move that work into the workers, or do it while they run.",
    )


def outside_mpi(ledger: Ledger) -> Iterator[Clue]:
    """Ranks that go on after MPI_Finalize, or come late to MPI_Init."""
    if ledger.ranks is None:
        return
    recording = ledger.recording
    outside_s = outside_span(recording)
    is_late = outside_s > NAMED_RATIO * outside_s.max()
    # Ranks that all take long to start, as on a slow file system, do not wait for each other.
    if outside_s.max() - outside_s.mean() < SHORTEST_START_S or is_late.mean() > NAMED_RATIO:
        return
    ranks = recording.ranks["rank"].filter(is_late).to_list()
    share = percent(outside_s.max() / ledger.run_s)
    yield Clue(
        code="serial",
        loss_s=float(outside_s.max() - outside_s.mean()),
        ranks=ranks,
        seen=sentence(
            f"{ranks_named(recording, ranks).do('spend')} {share} of the run before `MPI_Init` or after "
            "`MPI_Finalize`, while the others have nothing to do."
        ),
        action="Do that work in a job of its own, or spread it over the ranks.",
    )


def _serial_functions(ledger: Ledger, teams: list[Team]) -> tuple[str, ...]:
    """What the parents do beyond that which their workers do too."""
    recording = ledger.recording
    parents = np.zeros(recording.threads.height, bool)
    workers = np.zeros_like(parents)
    worker_count = 0
    for team in teams:
        parents[team.parent] = True
        others = [rows for rows in team.members if not parents[rows].any()]
        workers[np.concatenate(others)] = True
        worker_count += len(others)
    if all(parents[team.members[0]].any() for team in teams):
        return functions.difference(recording, parents, len(teams), workers, worker_count).names
    return functions.leading(recording, parents)


def threads_in_turn(ledger: Ledger) -> Iterator[Clue]:
    teams = [team for team in ledger.teams if team.turns_s > 0]
    if not teams:
        return
    worst_s = max(team.turns_s for team in teams)
    named = [team for team in teams if team.turns_s >= NAMED_RATIO * worst_s]
    ranks = _ranks(ledger, named)
    rows = np.zeros(ledger.recording.threads.height, bool)
    rows[np.concatenate([member for team in named for member in team.members])] = True
    names = functions.leading(ledger.recording, rows)
    if named[0].is_openmp:
        seen = "the threads work in turn: they wait at a critical section, an `ordered` one or a lock"
        action = "Shorten the critical section, or replace it by a `reduction`, an `atomic` or a copy for each thread."
    else:
        seen = "the threads seem to work in turn, as they do behind a lock: on average, only one computes at a time"
        action = (
            "Hold the lock for less of the work. In Python, use processes, since the lock is the GIL. If there is no "
            "lock, look for I/O that the threads wait for."
        )
    yield Clue(
        code="serial",
        loss_s=sum(team.turns_s for team in teams) / ledger.width,
        ranks=ranks,
        functions=names,
        seen=sentence(f"{within(ledger.recording, ranks)}{seen}.{most_in(names)}"),
        action=action,
    )


def processes_in_turn(ledger: Ledger) -> Iterator[Clue]:
    if ledger.processes is None or ledger.processes.turns_s <= 0:
        return
    names = functions.leading(ledger.recording)
    yield Clue(
        code="serial",
        loss_s=ledger.processes.turns_s,
        functions=names,
        seen=f"The processes seem to work in turn: on average, only one computes at a time.{most_in(names)}",
        action="Look for a lock or a pipe at which they wait for each other, or for I/O.",
    )


def ranks_in_turn(ledger: Ledger) -> Iterator[Clue]:
    """Waiting that no collective over all ranks shows: along a chain of messages, or within sub-communicators."""
    losses = ledger.ranks
    if losses is None or losses.turns is None or losses.turns_s <= NOISE * losses.turns.any_s:
        return
    names = functions.leading(ledger.recording)
    share = percent(min(losses.turns.few_s / ledger.run_s, 1))
    count = ledger.recording.ranks.height
    at_once = significant(losses.turns.concurrency, 2)
    few = f"only {at_once} of the {count:,} {'computes' if at_once == '1' else 'compute'}"
    if losses.turns.few_s >= IN_TURN_SHARE * losses.turns.any_s:
        yield Clue(
            code="serial",
            loss_s=losses.turns_s,
            functions=names,
            seen=f"The ranks work in turn: for {share} of the run, {few} at a time.{most_in(names)}",
            action=(
                "Let the ranks overlap: send each result as soon as it is ready, or pass the data on in smaller pieces."
            ),
        )
        return
    yield Clue(
        code="imbalance",
        loss_s=losses.turns_s,
        functions=names,
        seen=(
            f"The busiest rank rotates between one exchange of messages and the next: for {share} of the run, "
            f"{few}.{most_in(names)}"
        ),
        action="Balance each phase between two exchanges, and not only their sum, or wait for messages later.",
    )


def _ranks(ledger: Ledger, teams: list[Team]) -> list[int]:
    return ledger.recording.ranks["rank"].gather([team.rank for team in teams]).to_list()


def _in(names: Sequence[str]) -> str:
    return f", in {quoted(names)}" if names else ""
