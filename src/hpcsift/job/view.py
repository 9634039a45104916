"""The report of `job`."""

from functools import partial

from hpcsift.job.findings.ranking import SHORTEST_RUN_S
from hpcsift.job.result import JobResult
from hpcsift.job.showing import sections, tables
from hpcsift.report.model import Plot, Report

METHOD = (
    "A preloaded library timed every MPI call and OpenMP region, and split the time between them into CPU time, time "
    "in the queue for a core, and the rest. Functions come from samples of the CPU time, without those taken while a "
    "thread spins in MPI or at a barrier. Balance goes by CPU time, from one collective or barrier to the next, so a "
    "busy core does not pass for imbalance. The efficiencies are those of the POP centre of excellence. A gain is "
    "what the run would save if that one cause were gone, so gains need not add up."
)
# By the verdict.
_BADGES = {
    "imbalance": "Uneven work",
    "serial": "Serial work",
    "communication": "Slowed by communication",
    "pinning": "Bound to too few cores",
    "contention": "Waiting for busy cores",
    "blocked": "Asleep or waiting for I/O",
    "placement": "Memory far from its threads",
    "stuck": "The job hangs",
    "fine": "No bottleneck found",
}


def report(result: JobResult) -> Report:
    return Report(
        question="Why is this job slow?",
        summary=result.summary,
        advice=sections.actions(result),
        table=tables.overview(result),
        make_plots=partial(_plots, result),
        method=METHOD,
        badge=_badge(result),
        notes=sections.notes(result),
        sections=sections.beside_the_answer(result),
        gaps=sections.gaps(result),
        summary_has_code=True,
        ranked=bool(result.findings),
    )


def _badge(result: JobResult) -> str:
    if result.verdict == "fine" and (result.exit_code or not result.finished):
        return "The job failed" if result.exit_code else "The job did not finish"
    if result.verdict == "fine" and result.run_s < SHORTEST_RUN_S:
        return "Too short to judge"
    return _BADGES[result.verdict]


def _plots(result: JobResult) -> list[Plot]:
    from hpcsift.job.showing.plots import plots

    return plots(result)
