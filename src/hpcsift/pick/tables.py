"""The tables of the report."""

from collections.abc import Sequence

from hpcsift.core.words import percent, significant
from hpcsift.pick.labels import shortened
from hpcsift.pick.quantities import Measure
from hpcsift.pick.result import Contest, Estimate, PickResult, RunResult
from hpcsift.report.model import Cell, Listing, Number

# A terminal would cut a longer cell in the middle, where settings differ.
_CELL_WIDTH = 90
_LEADS = {"winner": "clear", "tie": "may be noise", "inconclusive": "too few samples"}


def candidates(contest: Contest, measure: Measure, has_ratios: bool) -> Listing:
    """The columns about delays appear only if there are any."""
    best_s = contest.candidates[0].estimate_s if has_ratios else None
    has_delays = any(candidate.delayed_share for candidate in contest.candidates)
    labels = shortened([candidate.label for candidate in contest.candidates], _CELL_WIDTH)
    rows = []
    for label, candidate in zip(labels, contest.candidates, strict=True):
        row: list[Cell] = [label, _value(candidate.estimate_s, measure), _behind(candidate.estimate_s, best_s, measure)]
        if has_delays:
            row += [_value(candidate.body_s, measure), Number.of(candidate.delayed_share, percent)]
        rows.append([*row, Number.whole(candidate.samples), _shortlisted(candidate.name, contest)])
    about_delays = ["undelayed", "delayed rounds"] if has_delays else []
    return Listing("Candidates", ["candidate", measure.noun, "behind", *about_delays, "samples", "shortlist"], rows)


def groups(result: PickResult, measure: Measure) -> Listing:
    """The contests, and then the candidates that have no rival. The largest lead is first, except in a row of sizes."""
    contests = [group for group in result.groups if group.winner]
    is_a_row_of_sizes = result.candidates["series"].n_unique() == 1 and not result.candidates["size"].null_count()
    if not is_a_row_of_sizes:
        contests.sort(key=_lead, reverse=True)
    rows: list[list[Cell]] = []
    for group in contests:
        best, second = group.candidates[:2]
        behind = _behind(second.estimate_s, best.estimate_s, measure)
        rows.append([*_leader_cells(group, measure), second.label, behind, _LEADS[group.verdict]])
    for group in result.groups:
        if group.candidates and not group.winner:
            rows.append([*_leader_cells(group, measure), "", "", "no rival"])
    return Listing("Groups", ["group", "fastest", measure.noun, "next", "behind", "lead"], rows)


def measurements(result: PickResult, measure: Measure) -> Listing:
    rows = [_leader_cells(group, measure) for group in result.groups if group.candidates]
    return Listing("Measurements", ["group", "candidate", measure.noun], rows)


def scaling(result: RunResult, measure: Measure) -> Listing:
    contests = {group.name: group for group in result.groups}
    rows = []
    for scaled in result.scaling:
        contest = contests[scaled.group]
        estimate = _named(scaled.name, contest.candidates)
        row: list[Cell] = [
            scaled.full_label,
            _value(estimate.estimate_s, measure),
            Number.whole(scaled.cores),
            Number(f"{scaled.speedup:.2f}", scaled.speedup),
            Number.of(scaled.efficiency, percent),
        ]
        if measure.work:
            row.append(Number.of(scaled.core_hours, significant))
        rows.append([*row, Number.whole(estimate.samples), _shortlisted(scaled.name, contest)])
    cost = [f"core-hours/{measure.work}"] if measure.work else []
    headers = ["candidate", measure.noun, "cores", "speed-up", "efficiency", *cost, "samples", "shortlist"]
    return Listing("Scaling", headers, rows)


def _named(name: str, estimates: Sequence[Estimate]) -> Estimate:
    return next(estimate for estimate in estimates if estimate.name == name)


def _shortlisted(name: str, contest: Contest) -> str:
    return "yes" if name in contest.shortlist else ""


def _lead(contest: Contest) -> float:
    best, second = contest.candidates[:2]
    return second.estimate_s / best.estimate_s if best.estimate_s else 0.0


def _leader_cells(group: Contest, measure: Measure) -> list[Cell]:
    best = group.candidates[0]
    return [group.name, best.label, _value(best.estimate_s, measure)]


def _value(seconds: float, measure: Measure) -> Number:
    return Number(measure.text(seconds), measure.shown(seconds))


def _behind(seconds: float, best_s: float | None, measure: Measure) -> Number:
    """A dash where no ratio holds, and nothing for the best."""
    if not best_s:
        return Number("-", 0.0)
    ratio = seconds / best_s
    return Number(measure.gap(ratio) if ratio > 1 else "", ratio)
