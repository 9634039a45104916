"""`pick run`: measure shell commands, and answer."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import fields, replace

import numpy as np
import polars as pl

from hpcsift.core.compute.seeds import generator
from hpcsift.core.compute.workers import Workers
from hpcsift.core.errors import InputError, Notice, UsageError, check_choice, check_range
from hpcsift.core.result import Provenance
from hpcsift.core.units import Quantity, parse_duration
from hpcsift.core.words import plural, shorten
from hpcsift.pick.analysis import analyze
from hpcsift.pick.estimates.methods import METHODS
from hpcsift.pick.grouping.fields import assign_fields
from hpcsift.pick.grouping.groups import to_timings
from hpcsift.pick.measurements import Timings
from hpcsift.pick.readers.series import Request, Series, Sheet, as_times, is_size, worded
from hpcsift.pick.record.race import Entrant, Limits, entrants, race
from hpcsift.pick.record.shell import time_pattern
from hpcsift.pick.result import RunResult

_USUAL = Limits(rounds=100, budget_s=60.0, chosen=False)
_MAX_ROUNDS = 1_000_000


def run(
    commands: Sequence[str],
    *,
    rounds: int | None = None,
    budget: Quantity | None = None,
    sweeps: Mapping[str, Sequence[object]] | None = None,
    time_from: str | None = None,
    method: str = "auto",
    candidates: Sequence[str] = (),
    group_by: Sequence[str] = (),
    workers: Workers = None,
    seed: int = 0,
) -> RunResult:
    """Time shell commands and rank them. After Ctrl-C it answers from what it has. The keywords are the flags."""
    commands = [commands] if isinstance(commands, str) else list(dict.fromkeys(commands))
    settings = {name: list(dict.fromkeys(map(str, values))) for name, values in (sweeps or {}).items()}
    check_choice("--method", method, METHODS)
    limits, pattern = _limits(rounds, budget), None if time_from is None else time_pattern(time_from)
    request = Request(candidates, group_by)
    groups = _groups(entrants(commands, settings), request)
    everyone, notices = [one for group in groups for one in group], []
    if len(everyone) < 2:
        raise UsageError("give two different commands or more, or one with a --sweep.")
    # Bytes that are no text reach Python as halves of surrogate pairs, which no result can hold.
    if odd := next((one.command for one in everyone if re.search("[\ud800-\udfff]", one.command)), None):
        raise UsageError(f"the command {shorten(odd, 80)!r} is not UTF-8. Put it in a script, and time that.")
    try:
        race(groups, limits, pattern, generator(seed))
    except KeyboardInterrupt:
        if not any(one.times and not one.failure for one in everyone):
            raise
        notices.append(Notice("interrupted", "interrupted. The answer is from the times so far."))
    notices += [
        Notice("failed", f"{shorten(one.command, 80)} failed: {one.failure}.") for one in everyone if one.failure
    ]
    if not any(one.times and not one.failure for one in everyone):
        causes = " ".join(notice.message for notice in notices[:3])
        raise InputError(f"no command was timed: {causes or 'the budget ended within the warm-up. Raise --budget.'}")
    if unmeasured := sum(not one.times and not one.failure for one in everyone):
        notices.append(Notice("not_measured", f"left out {plural(unmeasured, 'command')} that never had a turn."))
    timings = to_timings([_sheet([one for one in everyone if one.times or one.failure], everyone)], request)
    result = analyze(timings, method=method, workers=workers, seed=seed)
    swept = {name: ",".join(values) for name, values in settings.items()}
    options = {"rounds": rounds, "budget": budget, "sweeps": swept, "time_from": time_from, "method": method}
    return replace(
        RunResult(**{field.name: getattr(result, field.name) for field in fields(result)}, timings=_table(timings)),
        warnings=(*notices, *(notice for notice in result.warnings if notice.code != "failed")),
        provenance=Provenance.of(commands, seed, **options, candidates=candidates, group_by=group_by),
    )


def _limits(rounds: int | None, budget: Quantity | None) -> Limits:
    if rounds is not None and budget is not None:
        raise UsageError("give --rounds or --budget, not both.")
    check_range("--rounds", 1 if rounds is None else rounds, 1, _MAX_ROUNDS)
    if budget is not None and not parse_duration(budget, "--budget"):
        raise UsageError("--budget must be above 0.")
    if rounds is None and budget is None:
        return _USUAL
    return Limits(rounds or _MAX_ROUNDS, None if budget is None else parse_duration(budget, "--budget"), chosen=True)


def _sheet(measured: Sequence[Entrant], everyone: Sequence[Entrant]) -> Sheet:
    """A sweep of numbers makes groups, unless nothing else could compete and it is not called a size."""
    rivals = worded([one.fields for one in everyone])
    if len({tuple(one.fields[name] for name in rivals) for one in everyone}) == 1:
        rivals = [name for name in everyone[0].fields if not is_size(name)]
    series = [
        Series(one.fields, as_times([] if one.failure else one.times), np.array(one.when, float), label=one.command)
        for one in measured
    ]
    return Sheet("the commands", series, ["command", *rivals])


def _groups(everyone: Sequence[Entrant], request: Request) -> list[list[Entrant]]:
    """A command that a sweep leaves unchanged runs once in each group."""
    sheet = _sheet(everyone, everyone)
    _, apart = assign_fields([sheet], sheet.series, request)
    groups: dict[tuple[str, ...], dict[str, Entrant]] = {}
    for one in everyone:
        groups.setdefault(tuple(one.fields[name] for name in apart), {}).setdefault(one.command, one)
    return [list(group.values()) for group in groups.values()]


def _table(timings: Timings) -> pl.DataFrame:
    parts = [
        pl.DataFrame({"group": group.name, "candidate": one.name, "sequence": one.when, "time_s": one.times[0]})
        for group in timings.groups
        for one in group.candidates
    ]
    return pl.concat(parts).with_columns(pl.col("sequence").cast(pl.Int64)).sort("sequence")
