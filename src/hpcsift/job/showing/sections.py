"""The sentences of the report, beyond the summary."""

from collections.abc import Iterator
from dataclasses import asdict

from hpcsift.core.words import listing, percent, plural, sentence, shorten, si, signed
from hpcsift.job.comparison.likeness import NOISE
from hpcsift.job.result import Baseline, Energy, Finding, JobResult
from hpcsift.job.showing.terms import FINDING_NAMES, MEASURES
from hpcsift.report.model import Section

_PARTS = {"cpu": "CPU", "gpu": "GPU"}
_JOULES_PER_KWH = 3.6e6
# A smaller energy is easier to grasp in joules alone.
_LEAST_KWH = 0.1
# The others are in the figure of changes.
_MOST_NAMED_CHANGES = 3


def actions(result: JobResult) -> list[str]:
    """Each finding with its gain, in their order, and then any advice that belongs to none."""
    lines = [
        f"{sentence(FINDING_NAMES[finding.code])}{_gain(finding)}: {finding.action}" for finding in result.findings
    ]
    for advice in result.advice:
        if not any(finding.action in advice for finding in result.findings):
            lines.append(advice)
    return lines


def _gain(finding: Finding) -> str:
    if finding.code == "stuck":
        return ""
    if finding.gain_share is None:
        return " (gain unknown)"
    return f" (gain up to {percent(finding.gain_share)})"


def notes(result: JobResult) -> list[str]:
    """What was seen of each finding that the summary does not tell."""
    further = [finding for finding in result.findings if finding.summary not in result.summary]
    return [*(f"{sentence(FINDING_NAMES[finding.code])}: {finding.summary}" for finding in further), *result.notes]


def beside_the_answer(result: JobResult) -> list[Section]:
    found = []
    if result.baseline is not None:
        found.append(Section("baseline", "Since the baseline", list(_since(result, result.baseline))))
    if result.energy is not None:
        found.append(Section("energy", "Energy", [_energy(result, result.energy)]))
    if result.compression is not None:
        lines = [result.compression.summary, result.compression.action]
        never_pays = result.compression.break_even_bit_per_s is None
        found.append(Section("messages", "Messages", lines, found_nothing=never_pays))
    return found


def gaps(result: JobResult) -> list[Section]:
    lines = [f"{sentence(part)}: {reason}" for part, reason in result.not_measured.items()]
    return [Section("not-measured", "Not measured", lines)] if lines else []


def _energy(result: JobResult, energy: Energy) -> str:
    amount = si(energy.energy_j, "J")
    if energy.energy_j >= _LEAST_KWH * _JOULES_PER_KWH:
        amount += f" ({si(energy.energy_j / _JOULES_PER_KWH * 1000, 'Wh')})"
    text = f"The sensors measured {amount} in {si(energy.duration_s, 's')}, at a mean of {si(energy.mean_w, 'W')}"
    if len(energy.shares) > 1:
        text += ": " + listing([f"{_PARTS.get(part, part)} {percent(share)}" for part, share in energy.shares.items()])
    job_hosts = result.ranks["host"].n_unique()
    if energy.hosts < job_hosts:
        text += f". That covers {energy.hosts:,} of the job's {plural(job_hosts, 'host')}"
    return f"{text}. A sensor also counts whatever else runs on its host."


def _since(result: JobResult, baseline: Baseline) -> Iterator[str]:
    if baseline.verdict != "unfinished" and baseline.run_s > 0:
        growth = result.run_s / baseline.run_s - 1
        if abs(growth - (result.duration_s / baseline.duration_s - 1)) >= NOISE:
            times = f"from {si(baseline.run_s, 's')} to {si(result.run_s, 's')}"
            yield f"Without MPI's start and end, the time went {times}: {signed(growth)}."
    if baseline.gone_findings:
        yield f"No longer found: {listing([FINDING_NAMES[code] for code in baseline.gone_findings])}."
    if baseline.new_findings:
        yield f"Newly found: {listing([FINDING_NAMES[code] for code in baseline.new_findings])}."
    if not baseline.gone_findings and not baseline.new_findings:
        yield "Both runs have the same kinds of findings." if result.findings else "Neither run has a finding."

    now = asdict(result.efficiency)
    for key, before in asdict(baseline.efficiency).items():
        if before is not None and now[key] is not None and abs(now[key] - before) >= NOISE:
            yield f"{sentence(MEASURES[key].name)} went from {percent(before)} to {percent(now[key])}."

    for change in baseline.changes[:_MOST_NAMED_CHANGES]:
        verb = "grew" if change.after_s > change.before_s else "shrank"
        owner = "thread" if change.kind == "function" else "rank"
        times = f"from {si(change.before_s, 's')} to {si(change.after_s, 's')}"
        yield f"`{shorten(change.name, 80)}` {verb} {times} per {owner}."
    yield (
        f"One run of each cannot show a change under {percent(NOISE)}, nor a larger one on a busy machine. "
        "To be sure, race the two commands with `hpcsift pick run`."
    )
