"""The summary, the advice and the notes."""

from collections.abc import Sequence

from hpcsift.core.words import listing, percent, si
from hpcsift.job.findings.clues import quoted
from hpcsift.job.findings.ranking import SHORTEST_RUN_S
from hpcsift.job.findings.stuck import whereabouts
from hpcsift.job.functions import is_interpreted
from hpcsift.job.losses.ledger import Ledger
from hpcsift.job.result import Efficiency, Finding, Function
from hpcsift.recording.job.contents import Recording

# A function with less of the computing time is not worth naming in the summary.
LEADING_SHARE = 0.1
# POP calls an efficiency acceptable from here on.
GOOD_EFFICIENCY = 0.8
# Start-up is mentioned once it takes this share of the run.
NOTABLE_SETUP = 0.1
# A job without findings is told of its losses from this share of the run on.
NOTABLE_LOSS = 0.03


def is_finished(recording: Recording) -> bool:
    """Whether every rank came to its end."""
    is_whole = recording.ranks.height >= (recording.mpi_size or 0)
    return is_whole and not recording.running and not _was_killed(recording)


def _was_killed(recording: Recording) -> bool:
    """Without MPI only the last process counts, since a parent may kill the workers that it no longer needs."""
    ranks = recording.ranks
    if recording.mpi_size:
        return not ranks["exited"].all()
    return recording.exit_code != 0 and not ranks.sort("end_s")["exited"][-1]


def summary(ledger: Ledger, findings: Sequence[Finding], efficiency: Efficiency, functions: Sequence[Function]) -> str:
    sentences = _state(ledger)
    if findings:
        sentences.append(findings[0].summary)
    elif ledger.run_s < SHORTEST_RUN_S:
        sentences.append(f"The job worked for only {si(ledger.run_s, 's', 2)}, which is too short to judge.")
    else:
        sentences += _fine(ledger, efficiency, functions)
    return " ".join(sentences)


def notes(ledger: Ledger) -> tuple[str, ...]:
    setup_s = ledger.recording.duration_s - ledger.standstill_s - ledger.run_s
    if setup_s > NOTABLE_SETUP * ledger.recording.duration_s and not ledger.is_stuck:
        return (f"The shares of the run leave out the {si(setup_s, 's', 2)} that MPI takes to start and end.",)
    return ()


def _state(ledger: Ledger) -> list[str]:
    """What there is to say about a job that did not simply end."""
    recording = ledger.recording
    after = f"after {si(recording.duration_s, 's')}"
    if recording.running:
        sentences = [f"The job was still running {after}."]
    elif _was_killed(recording):
        sentences = [f"The job was killed, or crashed, {after}."]
    elif recording.exit_code:
        sentences = [f"The job failed with exit code {recording.exit_code} {after}."]
    else:
        return []
    if not ledger.is_stuck and recording.ranks["in_call"].is_not_null().any():
        sentences.append(f"As last seen, {whereabouts(recording)}.")
    return sentences


def _fine(ledger: Ledger, efficiency: Efficiency, functions: Sequence[Function]) -> list[str]:
    sentences = ["Nothing stands out: the program itself computes on one thread."]
    if efficiency.parallel is not None:
        opening = "Nothing stands out: the" if efficiency.parallel >= GOOD_EFFICIENCY else "The"
        sentences = [f"{opening} parallel efficiency is {percent(efficiency.parallel)}."]
    losses = []
    for cause, loss_s in sorted(_small_losses(ledger).items(), key=lambda entry: -entry[1]):
        if loss_s >= NOTABLE_LOSS * ledger.run_s:
            losses.append(f"{percent(loss_s / ledger.run_s)} to {cause}")
    if losses:
        sentences.append(f"The run loses {listing(losses)}.")
    if ledger.run_s - ledger.span_s > NOTABLE_SETUP * ledger.run_s:
        share = percent(1 - ledger.span_s / ledger.run_s)
        sentences.append(f"That leaves out the {share} of the run before `MPI_Init` and after `MPI_Finalize`.")
    if functions and functions[0].share >= LEADING_SHARE:
        sentences.append(f"{quoted([functions[0].name])} takes {percent(functions[0].share)} of the computing time.")
    return sentences


def _small_losses(ledger: Ledger) -> dict[str, float]:
    """The seconds that no finding took up, by cause."""
    uneven_s = 0.0
    serial_s = 0.0
    overhead_s = 0.0
    for team in ledger.teams:
        if team.is_fine_grained:
            overhead_s += (team.critical_s - team.useful_s + team.overhead_s) / ledger.width
        else:
            uneven_s += team.balance.loss_s / ledger.width
            serial_s += (team.serial_loss_s + team.turns_s) / ledger.width
            overhead_s += team.overhead_s / ledger.width
    if ledger.ranks:
        uneven_s += ledger.ranks.balance.loss_s + ledger.ranks.turns_s
    if ledger.processes:
        uneven_s += ledger.processes.balance.loss_s
    return {
        "imbalance from noise": uneven_s,
        "serial work": serial_s,
        "starting threads and passing barriers": overhead_s,
        "MPI": ledger.ranks.communication_s if ledger.ranks else 0.0,
        "brief waits for a core": ledger.queue_s,
        "brief sleeps or I/O": ledger.blocked_s,
    }


def advice(ledger: Ledger, findings: Sequence[Finding], functions: Sequence[Function]) -> tuple[str, ...]:
    if findings:
        return tuple(finding.action for finding in findings)
    recording = ledger.recording
    if not recording.running and (recording.exit_code or _was_killed(recording)):
        return ("See the job's own output for why it ended.",)
    if ledger.run_s < SHORTEST_RUN_S:
        return ("Record a run that works for a second or more.",)
    if any(team.is_fine_grained for team in ledger.teams):
        return ("Give each parallel region more work: they last only microseconds.",)
    if not functions or functions[0].share < LEADING_SHARE or is_interpreted(functions):
        return ()
    if ledger.width == 1 and not ledger.teams and not recording.ranks["library_threads"].sum():
        return (f"To go faster, speed up {quoted([functions[0].name])}, or run it in parallel.",)
    return (f"To go faster, speed up {quoted([functions[0].name])}, or try more cores.",)
