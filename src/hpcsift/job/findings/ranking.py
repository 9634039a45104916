"""From all clues to the findings that are worth acting on, with the largest gain first."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from hpcsift.core.words import percent
from hpcsift.job.findings import serial, uneven_ranks, uneven_teams
from hpcsift.job.findings.blocked import blocked
from hpcsift.job.findings.clues import Clue
from hpcsift.job.findings.communication import communication
from hpcsift.job.findings.cores import waiting_for_cores
from hpcsift.job.findings.placement import placement
from hpcsift.job.findings.stuck import stuck
from hpcsift.job.losses.ledger import Ledger
from hpcsift.job.result import Finding

Item = TypeVar("Item")

SEARCHES = (
    stuck,
    waiting_for_cores,
    uneven_ranks.among_ranks,
    uneven_teams.among_threads,
    uneven_teams.among_processes,
    serial.outside_regions,
    serial.in_parent,
    serial.outside_mpi,
    serial.threads_in_turn,
    serial.processes_in_turn,
    serial.ranks_in_turn,
    blocked,
    communication,
    placement,
)
CORE_CODES = ("pinning", "contention")

LEAST_GAIN = 0.05
# A clue that is smaller than this is left out of its finding.
LEAST_CLUE = 0.02
# A shorter run is mostly the loading of libraries, and a time slice of the scheduler is a large part of it.
SHORTEST_RUN_S = 0.1

_REMEDIES = {
    "imbalance": "Balancing would save",
    "serial": "Doing it in parallel would save",
    "pinning": "A core for each thread would save",
    "contention": "An otherwise idle machine would save",
}


def find_all(ledger: Ledger) -> tuple[Finding, ...]:
    searches = SEARCHES if ledger.run_s >= SHORTEST_RUN_S else (stuck,)
    clues = [clue for search in searches for clue in search(ledger)]
    clues = _on_shared_cores(ledger, clues)
    advised = list(_worth_advice(ledger, clues))
    lacks_cores = any(own[0].code in CORE_CODES for own in advised)
    findings = [_finding(ledger, own, lacks_cores) for own in advised]
    # A job that is stuck will never end, so nothing matters more. Any other unknown gain comes last.
    findings.sort(key=lambda finding: (finding.code != "stuck", -(finding.gain_share or 0)))
    return tuple(findings)


def _loss_s(clues: Iterable[Clue]) -> float:
    return sum(clue.loss_s or 0 for clue in clues)


def _on_shared_cores(ledger: Ledger, clues: list[Clue]) -> list[Clue]:
    """On shared cores a loss of CPU time is stretched, as all computing is. The cores are charged that much less.

    So a finding has the same share of the run as it will have once every thread has a core.
    """
    core_s = _loss_s(clue for clue in clues if clue.code in CORE_CODES)
    if not 0 < core_s < ledger.span_s:
        return clues
    stretch = ledger.span_s / (ledger.span_s - core_s)
    stretched = [_scaled(clue, stretch) if clue.is_cpu_time else clue for clue in clues if clue.code not in CORE_CODES]
    advised = list(itertools.chain.from_iterable(_worth_advice(ledger, stretched)))
    moved_s = _loss_s(clue for clue in advised if clue.is_cpu_time) * (1 - 1 / stretch)
    return advised + [_scaled(clue, 1 - moved_s / core_s) for clue in clues if clue.code in CORE_CODES]


def _scaled(clue: Clue, factor: float) -> Clue:
    return replace(clue, loss_s=factor * (clue.loss_s or 0))


def _worth_advice(ledger: Ledger, clues: list[Clue]) -> Iterator[list[Clue]]:
    """The clues of each finding, with the largest first."""
    notable = [clue for clue in clues if clue.loss_s is None or clue.loss_s >= LEAST_CLUE * ledger.run_s]
    notable.sort(key=lambda clue: (clue.code, -(clue.loss_s or 0)))
    for _, group in itertools.groupby(notable, lambda clue: clue.code):
        own = list(group)
        if own[0].loss_s is None or _loss_s(own) >= LEAST_GAIN * ledger.run_s:
            yield own


def _finding(ledger: Ledger, clues: Sequence[Clue], lacks_cores: bool) -> Finding:
    code = clues[0].code
    gain = None if clues[0].loss_s is None else float(_loss_s(clues) / ledger.run_s)
    summary = " ".join(clue.seen for clue in clues)
    if gain is not None and code in _REMEDIES:
        summary += f" {_REMEDIES[code]} up to {percent(gain)} of the run"
        summary += ", once every thread has a core." if lacks_cores and clues[0].is_cpu_time else "."
    return Finding(
        code=code,
        gain_share=gain,
        ranks=tuple(sorted(_distinct(clue.ranks for clue in clues))),
        functions=_distinct(clue.functions for clue in clues),
        summary=summary,
        action=" ".join(clue.action for clue in clues),
    )


def _distinct(groups: Iterable[Sequence[Item]]) -> tuple[Item, ...]:
    return tuple(dict.fromkeys(itertools.chain.from_iterable(groups)))
