"""`pick run`: measure shell commands, and answer."""

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace

import polars as pl

from hpcsift.core.compute.seeds import generator
from hpcsift.core.compute.workers import Workers
from hpcsift.core.errors import InputError, Notice, Terminated, UsageError, check_choice
from hpcsift.core.keywords import Keywords, as_texts
from hpcsift.core.result import Provenance
from hpcsift.core.units import Quantity, parse_share
from hpcsift.core.words import listing, plural
from hpcsift.pick.analysis import analyze
from hpcsift.pick.comparison import wording as check_wording
from hpcsift.pick.estimates.methods import METHODS
from hpcsift.pick.grouping.groups import to_timings
from hpcsift.pick.measurements import Timings
from hpcsift.pick.quantities import Measure
from hpcsift.pick.readers.series import Request
from hpcsift.pick.record import scaling
from hpcsift.pick.record.baseline import AgainstBaseline
from hpcsift.pick.record.entrants import Entrant, Lineup, line_up, templates
from hpcsift.pick.record.race import Fastest, Limits, Rule, race
from hpcsift.pick.record.shell import Timer
from hpcsift.pick.result import RunResult

_USUAL_THRESHOLD = "5%"


def run(
    commands: Sequence[str],
    *,
    names: Sequence[str] = (),
    rounds: int | None = None,
    budget: Quantity | None = None,
    sweeps: Mapping[str, Sequence[object]] | None = None,
    time_from: str | None = None,
    rate_from: str | None = None,
    prepare: str | None = None,
    check: str | None = None,
    baseline: str | None = None,
    threshold: Quantity | None = None,
    method: str = "auto",
    candidates: Sequence[str] = (),
    group_by: Sequence[str] = (),
    workers: Workers = None,
    seed: int = 0,
) -> RunResult:
    """Time shell commands in shuffled rounds, and say which is fastest. Ctrl-C gives the answer from the times so far.

    Args:
        commands: Each is run by /bin/sh, with this process's environment, no input, and its output discarded.
        names: What to call the commands, one for each. By default a candidate is called by its settings, as "alg=4".
        rounds: Time each command at most this often, after one warm-up. By default until one wins, for at most 100
            rounds or 60 s.
        budget: Stop after this time, such as "10min". With `rounds`, whichever comes first.
        sweeps: For each NAME, the values to put in place of {NAME} in the commands, their names, `prepare` and
            `check`. {"ranks:threads": ["1:4", "2:2"]} pairs values.
        time_from: A regular expression that takes the time from a command's output: the first parentheses of its last
            match, in seconds unless a unit stands near it. A rate, such as ns/day, fails its command.
        rate_from: The same for a rate, or any figure of which more is better. The answer keeps its unit.
        prepare: A command that runs before each timing, and is not timed.
        check: A command that runs after each timing. If it fails, the candidate is set aside.
        baseline: The label or the command of a candidate. The verdict then says whether another is slower than it.
        threshold: The least change from the baseline that counts, by default "5%".
        method: How a command's times become one estimate, as for `analyze`.
        candidates: The sweeps that tell rivals apart, or "command".
        group_by: The sweeps whose values are different jobs, which never compete.
        workers: A number of threads, or a Dask client, for the ranking. Commands always run here, one at a time.
        seed: The seed of the rounds' order, and of the ranking's random draws.

    Returns:
        What `analyze` returns, every single measurement in `timings`, and any `scaling` and `changes`.
    """
    keywords = Keywords(run, locals())
    check_choice("--method", method, METHODS)
    limits = Limits.of(rounds, budget)
    timer = Timer(time_from, rate_from)
    commands = list(as_texts(commands))
    settings = {name: list(dict.fromkeys(map(str, values))) for name, values in (sweeps or {}).items()}
    request = Request(as_texts(candidates), as_texts(group_by))
    lineup = line_up(templates(commands, as_texts(names), prepare, check), settings, request)
    against = _against(lineup, baseline, threshold)

    notices = _race(lineup, against, limits, timer, seed)
    timings = to_timings([replace(lineup.sheet(), rate_unit=timer.rate_unit)], request)
    ranking = analyze(timings, method=method, workers=workers, seed=seed)

    swept = {name: ",".join(value.replace(",", r"\,") for value in values) for name, values in settings.items()}
    values = {field.name: getattr(ranking, field.name) for field in fields(ranking)}
    # Ours says how each command failed.
    values["warnings"] = (*notices, *(notice for notice in ranking.warnings if notice.code != "failed"))
    values["provenance"] = Provenance.of(commands, seed, **keywords.recorded(always=["method"], sweeps=swept))
    result = _with_scaling(RunResult(**values, timings=_table(timings)), lineup, timings)
    return _with_check(result, against) if against else result


def _against(lineup: Lineup, baseline: str | None, threshold: Quantity | None) -> AgainstBaseline | None:
    if baseline is not None:
        share = parse_share(_USUAL_THRESHOLD if threshold is None else threshold, "--threshold")
        return AgainstBaseline.of(lineup, baseline, share)
    if threshold is not None:
        raise UsageError("--threshold needs a --baseline to compare with.")
    return None


def _race(lineup: Lineup, rule: Rule | None, limits: Limits, timer: Timer, seed: int) -> list[Notice]:
    """Fill in the entrants' times, and say what kept any of them from being timed."""
    everyone = lineup.everyone
    rng = generator(seed)
    notices: list[Notice] = []
    try:
        race(rule or Fastest(lineup, rng), limits, timer, rng)
    except (KeyboardInterrupt, Terminated):
        if not any(entrant.was_timed for entrant in everyone):
            raise
        notices.append(Notice("interrupted", "interrupted. The answer is from the times so far."))
    notices += _failures(everyone)
    without_a_turn = sum(not entrant.times and not entrant.failure for entrant in everyone)
    if not any(entrant.was_timed for entrant in everyone):
        causes = [notice.message for notice in notices[:3]]
        if without_a_turn:
            causes.insert(0, "the budget ended within the warm-up. Raise --budget.")
        raise InputError(f"no command was timed: {' '.join(causes)}")
    if without_a_turn:
        notices.append(Notice("not_measured", f"left out {plural(without_a_turn, 'command')} that never had a turn."))
    return notices


def _failures(everyone: Sequence[Entrant]) -> list[Notice]:
    """One warning for each cause."""
    labels_by_cause: dict[str, list[str]] = {}
    for entrant in everyone:
        if entrant.failure:
            labels_by_cause.setdefault(entrant.failure, []).append(entrant.full_label)
    notices = []
    for cause, labels in labels_by_cause.items():
        # A label of several settings has commas of its own.
        who = listing([f"({label})" if len(labels) > 1 and ", " in label else label for label in labels])
        notices.append(Notice("failed", f"{who} failed: {cause}."))
    return notices


def _table(timings: Timings) -> pl.DataFrame:
    measure = Measure(timings.rate_unit)
    parts = []
    for group in timings.groups:
        for candidate in group.candidates:
            columns = {"group": group.name, "candidate": candidate.name, "sequence": candidate.when}
            if measure.rate_unit is None:
                columns["time_s"] = candidate.times[0]
            else:
                columns["rate"] = measure.shown(candidate.times[0])
                columns["rate_unit"] = measure.rate_unit
            parts.append(pl.DataFrame(columns))
    return pl.concat(parts).with_columns(pl.col("sequence").cast(pl.Int64)).sort("sequence")


def _with_scaling(result: RunResult, lineup: Lineup, timings: Timings) -> RunResult:
    rows = scaling.scale(_outcomes(result, lineup, timings), Measure(result.rate_unit))
    if not rows:
        return result
    summary = " ".join([result.summary, *scaling.summary(rows)])
    advice = (*result.advice, *scaling.advice(rows))
    return replace(
        result, scaling=tuple(rows), summary=summary, advice=advice, notes=(*scaling.notes(rows), *result.notes)
    )


def _outcomes(result: RunResult, lineup: Lineup, timings: Timings) -> list[scaling.Outcome]:
    """In the order of the sweeps. One name may stand in several groups, but a turn is one entrant's alone."""
    by_first_turn = {}
    for group, contest in zip(timings.groups, result.groups, strict=True):
        estimates = {estimate.name: estimate for estimate in contest.candidates}
        for candidate in group.candidates:
            if candidate.when is not None:
                by_first_turn[candidate.when[0]] = (contest, estimates[candidate.name])
    timed = [entrant for entrant in lineup.everyone if entrant.was_timed]
    return [scaling.Outcome(entrant, *by_first_turn[entrant.turns[0]]) for entrant in timed]


def _with_check(result: RunResult, against: AgainstBaseline) -> RunResult:
    """The check gives the verdict and the summary. The ranking's own becomes a note, if it says more."""
    comparison = against.compare()
    labels = {baseline.label for baseline in against.baselines}
    baseline = labels.pop() if len(labels) == 1 else against.baselines[0].title
    use = result.advice if result.verdict == "winner" else ()
    ranking = [result.summary] if len(against.lineup.everyone) > 2 else []
    return replace(
        result,
        verdict=comparison.verdict,
        summary=f"{check_wording.summary(comparison)} The baseline is {baseline}.",
        advice=(*use, *check_wording.advice(comparison)),
        notes=(*ranking, *check_wording.notes(comparison), *result.notes),
        baseline=baseline,
        threshold=comparison.threshold,
        changes=comparison.changes,
        geometric_mean=comparison.geometric_mean,
    )
