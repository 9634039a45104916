"""The summary, the advice and the notes of `pick mpi`."""

import math
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from hpcsift.core.words import flag, listing, percent, plural
from hpcsift.pick.mpi_settings import gains, open_mpi
from hpcsift.pick.mpi_settings.costs import REDUCTION, Costs, Plan
from hpcsift.pick.mpi_settings.profiling import Profile
from hpcsift.pick.mpi_settings.program import Program, input_file
from hpcsift.pick.mpi_settings.search import LEAST_ROUNDS, RESERVED_RUNS, Choice, Search, settings_of
from hpcsift.pick.mpi_settings.trials import Trials
from hpcsift.recording.job.contents import Recording
from hpcsift.recording.launchers.forwarding import forwarded


@dataclass(frozen=True)
class Findings:
    """All that one call of `pick mpi` has learned. `given` is the recording of --from."""

    program: Program
    first: Profile
    costs: Costs
    plan: Plan
    search: Search
    was_interrupted: bool
    given: Recording | None

    @property
    def is_in_doubt(self) -> bool:
        """Whether the search proposed something that was neither confirmed nor refuted."""
        return bool(self.search.proposal) and not self.search.is_confirmed and not self.search.is_refuted

    @property
    def is_complete(self) -> bool:
        return not self.search.waiting and not self.is_in_doubt


def assignments(settings: Mapping[str, str]) -> list[str]:
    return [f"{name}={shlex.quote(value)}" for name, value in settings.items()]


def times_as_fast(speedup: float) -> str:
    return f"{speedup:.2f} times as fast"


def summary(findings: Findings) -> str:
    search = findings.search
    library = findings.first.library.name
    if search.is_confirmed:
        low, high = gains.interval(search.ratios)
        return (
            f"The program runs {times_as_fast(gains.speedup(search.ratios))} with {_described(search.proposal)} "
            f"({low:.2f} to {high:.2f}, in {len(search.ratios)} fresh pairs of runs)."
        )
    if findings.is_in_doubt:
        return _in_doubt(findings)
    if search.waiting:
        return f"{_why_it_stopped(findings)}, before a faster setting was found. Keep the defaults for now."
    if findings.costs.share < findings.costs.least_share:
        return (
            f"Keep the defaults. Messages hold up the program for under {percent(gains.LEAST_GAIN)} of its run, "
            f"so no setting of {library} can gain more."
        )
    if not findings.plan.attributes:
        return f"Keep the defaults. {library} has no setting left to race for the calls that take the time."
    if search.has_proposal_failed:
        return f"Keep the defaults. The program seemed faster with {_described(search.proposal)}, but then failed."
    if search.proposal:
        return (
            f"Keep the defaults. The program seemed faster with {_described(search.proposal)}, "
            f"but in {len(search.ratios)} fresh pairs of runs it was {times_as_fast(gains.speedup(search.ratios))}."
        )
    tried = {tuple(trial.settings.items()) for trial in search.trials.made if trial.settings}
    return f"Keep the defaults. None of {plural(len(tried), 'other setting')} of {library} was clearly faster."


def _in_doubt(findings: Findings) -> str:
    search = findings.search
    was_cut_short = findings.was_interrupted or search.defaults_failure or len(search.ratios) < LEAST_ROUNDS
    reason = _why_it_stopped(findings) if was_cut_short else "The runs vary too much to decide"
    if len(search.ratios) > 1:
        low, high = gains.interval(search.ratios)
        measured = (
            f"was {times_as_fast(gains.speedup(search.ratios))}, "
            f"but anything from {low:.2f} to {high:.2f} fits {len(search.ratios)} fresh pairs of runs"
        )
    else:
        seemed = math.prod(gains.speedup(choice.ratios) for choice in search.proposal)
        measured = f"seemed {times_as_fast(seemed)}, which is not confirmed"
    return f"{reason}. With {_described(search.proposal)} the program {measured}. Keep the defaults for now."


def _why_it_stopped(findings: Findings) -> str:
    trials = findings.search.trials
    if findings.was_interrupted:
        return f"The search was interrupted after {plural(trials.count, 'run')}"
    if findings.search.defaults_failure:
        return f"The search stopped at run {trials.count}, which failed with the defaults"
    return f"{_limit_reached(trials)} left no room to go on after {plural(trials.count, 'run')}"


def _limit_reached(trials: Trials) -> str:
    return "--max-runs" if trials.most_runs - trials.count <= RESERVED_RUNS else "--budget"


def _described(choices: Sequence[Choice]) -> str:
    return listing([f"{choice.option.label} as {choice.attribute.name}" for choice in choices])


def advice(findings: Findings) -> tuple[str, ...]:
    search = findings.search
    settings = settings_of(search.proposal)
    lines = []
    if search.is_confirmed:
        exports = "".join(f"\nexport {assignment}" for assignment in assignments(settings))
        lines.append(f"Put these lines in the job script, before the launcher:{exports}")
        lines += _forwarding(findings, settings)
        lines += _precautions(findings)
    elif findings.is_in_doubt:
        lines.append(f"Settle it with more runs: `{_confirming_command(findings.program, settings)}`")
    if search.waiting and not findings.was_interrupted and not search.defaults_failure:
        lines.append(f"Raise {_limit_reached(search.trials)} to finish the search.")
    if reductions := findings.plan.reductions:
        calls = listing([f"{call.name} ({percent(call.share)} of the run)" for call in reductions])
        lines.append(f"Add --reductions to race the algorithms of {calls} too, if the last bits of sums may change.")
    return tuple(lines)


def _forwarding(findings: Findings, settings: Mapping[str, str]) -> list[str]:
    """What we did to get the variables to the ranks, the user must do too."""
    command = list(findings.program.command)
    if findings.first.library.name.startswith("Open MPI") and findings.first.layout.hosts > 1:
        foreign = [f"-x {name}" for name in settings if not name.startswith(open_mpi.PREFIX)]
        if foreign:
            return [f"If mpirun starts the job, give it `{' '.join(foreign)}`, or the other hosts will not see that."]
    changed = forwarded(command, settings).command
    if changed != command:
        return [f"The launcher passes on only the variables that it is told of, so start it as `{shlex.join(changed)}`"]
    return []


def _precautions(findings: Findings) -> list[str]:
    attributes = [choice.attribute for choice in findings.search.proposal]
    algorithms = [attribute for attribute in attributes if attribute not in findings.first.library.eager_limits]
    lines = []
    if len(algorithms) < len(attributes):
        lines.append("Watch the memory of the first full run, since MPI must keep each eager message that comes early.")
    if any(REDUCTION.search(attribute.name) for attribute in algorithms):
        lines.append(
            "Compare the first full run's results with the defaults'. Sums may differ in their last bits, and some "
            "algorithms are wrong for an operation of the program's own that does not commute."
        )
    elif algorithms and not findings.program.check:
        lines.append("Check the results of one run, since they were not looked at here.")
    return lines


def _confirming_command(program: Program, settings: Mapping[str, str]) -> str:
    plain = shlex.join(program.command)
    changed = f"{' '.join(assignments(settings))} {shlex.join(forwarded(program.command, settings).command)}"
    if path := input_file():
        redirection = f" < {shlex.quote(str(path))}"
        plain += redirection
        changed += redirection
    pattern = program.time_pattern and program.time_pattern.pattern
    options = {"--time-from": pattern, "--prepare": program.prepare, "--check": program.check}
    flags = [flag(name, value) for name, value in options.items() if value]
    return " ".join(["hpcsift pick run --rounds 30", *flags, shlex.quote(plain), shlex.quote(changed)])


def notes(findings: Findings) -> tuple[str, ...]:
    library = findings.first.library
    layout = findings.first.layout
    job = f"{plural(layout.ranks, 'rank')} on {plural(layout.hosts, 'host')}"
    lines = [f"This holds for this input and {job}, with {library.name} over {listing(library.transports)}."]
    for attribute in findings.plan.fixed:
        lines.append(f"The command sets `{attribute.variable}` itself, so {attribute.name} was not raced.")
    if findings.costs.share >= findings.costs.least_share:
        lines += library.remarks
    return tuple(lines)
