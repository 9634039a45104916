"""Which of the MPI library's settings make this program faster?"""

import math
import shlex
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import polars as pl

from hpcsift.core.compute import progress
from hpcsift.core.compute.seeds import generator
from hpcsift.core.compute.workers import Workers
from hpcsift.core.errors import InputError, Terminated, check_range
from hpcsift.core.files.opening import PathLike
from hpcsift.core.keywords import Keywords
from hpcsift.core.result import Provenance
from hpcsift.core.units import Quantity
from hpcsift.core.words import listing, si
from hpcsift.pick.mpi_settings import gains, notices, wording
from hpcsift.pick.mpi_settings.costs import costs_of, plan
from hpcsift.pick.mpi_settings.profiling import profile, run_to_its_end
from hpcsift.pick.mpi_settings.program import Program, check_input
from hpcsift.pick.mpi_settings.result import MpiResult, Winner
from hpcsift.pick.mpi_settings.search import LEAST_RUNS, Search, settings_of
from hpcsift.pick.mpi_settings.trials import Trials
from hpcsift.pick.mpi_settings.wording import Findings
from hpcsift.pick.record.shell import check_is_text, parse_budget, time_pattern
from hpcsift.recording.job.reader.reading import read
from hpcsift.recording.running import check_command

_MOST_RUNS = 10_000
_TRIALS = pl.Schema(
    {
        "run": pl.Int32(),
        "stage": pl.String(),
        "option": pl.String(),
        "settings": pl.String(),
        "time_s": pl.Float64(),
        "failure": pl.String(),
    }
)


def mpi(
    command: Sequence[str],
    *,
    budget: Quantity = "10min",
    max_runs: int = 60,
    time_from: str | None = None,
    from_job: PathLike | None = None,
    reductions: bool = False,
    prepare: str | None = None,
    check: str | None = None,
    workers: Workers = None,
    seed: int = 0,
) -> MpiResult:
    """Race the settings of Open MPI or MPICH on a program. Ctrl-C gives what was measured so far.

    Args:
        command: The launcher, the program and their arguments. It runs many times, and its output is discarded.
        budget: The most time that all runs may take, such as "30min".
        max_runs: The most runs of the program.
        time_from: A regular expression that takes the time from the program's output, as for `run`. By default the
            whole command is timed.
        from_job: A folder that `job run` wrote, which then tells which calls take the time. By default the first run
            does.
        reductions: Also race the algorithms of reductions, which changes the last bits of their results.
        prepare: A shell command to run before each run, such as one that removes the last run's output.
        check: A shell command to run after each. Settings under which it fails are set aside.
        workers: Not used, since the runs take turns. Every analysis accepts it.
        seed: The seed of the runs' order.

    Returns:
        The settings to change, if any, with the speed-up that fresh runs confirmed.
    """
    keywords = Keywords(mpi, locals())
    words = shlex.split(command) if isinstance(command, str) else [str(word) for word in command]
    budget_s = parse_budget(budget)
    check_command(words)
    check_input()
    check_range("--max-runs", max_runs, LEAST_RUNS, _MOST_RUNS)
    for text in filter(None, [*words, prepare, check]):
        check_is_text(text)
    program = Program(words, None if time_from is None else time_pattern(time_from), prepare, check)
    given = None if from_job is None else read(Path(from_job))
    if given is not None and given.mpi_size is None:
        raise InputError("this job made no MPI calls. Give the recording of an MPI job.", given.origin)

    progress.note("Recording one run, to learn which MPI this is and which calls take the time.")
    first = profile(program, budget_s)
    # A pipe may have been empty so far.
    check_input()
    costs = costs_of(given) if given else costs_of(first.recording, first.outcome.time_s)
    planned = plan(costs, first.library, words, reductions)

    trials = Trials(
        program.run, partial(run_to_its_end, program, first), first.outcome, budget_s, max_runs, generator(seed)
    )
    search = Search(trials, list(planned.attributes))
    was_interrupted = False
    if planned.attributes:
        _check_budget(trials)
        was_interrupted = _race(search, first.library.name)

    findings = Findings(program, first, costs, planned, search, was_interrupted, given)
    provenance = Provenance.of((), seed, **keywords.recorded(command=words))
    return _describe(findings, provenance)


def _check_budget(trials: Trials) -> None:
    if trials.count + trials.runs_left >= LEAST_RUNS:
        return
    minutes = math.ceil(trials.most_runs * trials.usual_s / 60)
    raise InputError(
        f"a budget of {si(trials.budget_s, 's')} is too small to decide: one run takes {si(trials.usual_s, 's', 2)}, "
        f"and a decision needs {LEAST_RUNS} to {trials.most_runs} runs. "
        f"Give --budget {minutes}min, or give the program a shorter input."
    )


def _race(search: Search, library: str) -> bool:
    """Returns whether Ctrl-C or SIGTERM ended it."""
    names = listing([attribute.name for attribute in search.waiting])
    progress.note(f"Racing {names} in {library}. A run takes {si(search.trials.usual_s, 's', 2)}.")
    try:
        with progress.task("Racing", 1) as search.trials.reach:
            search.run()
    except (KeyboardInterrupt, Terminated):
        return True
    if search.defaults_failure and not search.trials.times_with({}):
        raise InputError(
            f"the program worked once, but its second run gives no time: {search.defaults_failure}. "
            "If a run leaves something in the next one's way, remove that with --prepare."
        )
    return False


def _describe(findings: Findings, provenance: Provenance) -> MpiResult:
    search = findings.search
    proposed = settings_of(search.proposal)
    winners = search.proposal if search.is_confirmed else search.taken
    speedup = low = high = None
    if len(search.ratios) > 1:
        speedup = gains.speedup(search.ratios)
        low, high = gains.interval(search.ratios)
    return MpiResult(
        verdict="change" if search.is_confirmed else "keep",
        summary=wording.summary(findings),
        advice=wording.advice(findings),
        notes=wording.notes(findings),
        warnings=notices.warnings(findings),
        provenance=provenance,
        settings=proposed if search.is_confirmed else {},
        speedup=speedup,
        speedup_low=low,
        speedup_high=high,
        runs=search.trials.count,
        is_complete=findings.is_complete,
        proposed=proposed,
        winners=tuple(Winner(choice.attribute.name, choice.option.label) for choice in winners),
        library=findings.first.library.name,
        transports=tuple(findings.first.library.transports),
        mpi_share=findings.costs.share,
        calls=tuple(findings.costs.calls),
        trials=_frame(search.trials),
    )


def _frame(trials: Trials) -> pl.DataFrame:
    rows = []
    for run, trial in enumerate(trials.made, 2):
        settings = " ".join(wording.assignments(trial.settings))
        rows.append((run, trial.stage, trial.label, settings, trial.outcome.time_s, trial.outcome.failure))
    return pl.DataFrame(rows, _TRIALS, orient="row")
