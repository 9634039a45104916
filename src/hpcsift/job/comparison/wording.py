"""The answer of `job compare` in sentences."""

import shlex
from collections.abc import Iterator, Sequence

from hpcsift.core.words import percent, sentence, shorten, si, significant
from hpcsift.job.comparison.factors import FACTOR_NAMES, GOOD, Point
from hpcsift.job.comparison.likeness import NOISE
from hpcsift.job.result import Finding

# The findings that can lie behind each factor. The other ranks wait in MPI for one that sleeps or lacks a core.
_CAUSES = {
    "load_balance": ("imbalance", "serial"),
    "communication": ("communication", "pinning", "contention", "blocked", "serial"),
    "openmp_balance": ("imbalance",),
    "serial": ("serial",),
    "computation": ("placement",),
    "other": ("pinning", "contention", "blocked", "serial"),
}
_NOT_THE_NETWORK = {
    "pinning": "its threads wait for cores",
    "contention": "other processes take its cores",
    "blocked": "ranks sleep or do I/O",
    "serial": "work is done in turn",
}


def blamed(point: Point, falling: str) -> str:
    """The factor that falls, or the finding behind it where that factor's name would mislead."""
    cause = _cause(point, falling)
    if cause is not None and falling in ("communication", "other") and cause.code in _NOT_THE_NETWORK:
        return cause.code
    return falling


def summary(first: Point, judged: Point, falling: str, scaling: str) -> str:
    before, after = first.repeats, judged.repeats
    times = f"the time goes from {si(before.run_s, 's')} to {si(after.run_s, 's')}"
    text = f"From {before.size} to {after.size}, {times}"
    if scaling == "weak":
        efficiency = f"a weak scaling efficiency of {percent(judged.efficiency)}"
        text += f". If the problem grew with the threads, that is {efficiency}."
    else:
        ideal = significant(after.size.threads / before.size.threads)
        speedup = f"a speed-up of {significant(judged.speedup)} where {ideal} is ideal"
        text += f": {speedup}, or an efficiency of {percent(judged.efficiency)}."
    if not _falls(first, judged, falling):
        return f"{text} No efficiency falls by more than {percent(NOISE)}."

    fall = f"from {percent(first.factors[falling] or 1)} to {percent(judged.factors[falling] or 1)}"
    if falling == "other":
        text += f" The largest loss is to sleep, waits for a core or OpenMP's own time, whose factor falls {fall}"
    else:
        text += f" {sentence(FACTOR_NAMES[falling])} falls most, {fall}"
    if (code := blamed(judged, falling)) != falling:
        text += f", mainly because {_NOT_THE_NETWORK[code]}"
    return f"{text}."


def advice(points: Sequence[Point], judged: Point, falling: str, scaling: str) -> Iterator[str]:
    first = points[0]
    size = judged.repeats.size
    if _falls(first, judged, falling):
        if falling == "computation":
            yield _where_computing_grew(first, judged, scaling)
            if scaling == "strong":
                yield "If the problem grew with the job, add `--scaling weak`."
        if (cause := _cause(judged, falling)) is not None:
            yield f"At {size}: {cause.action}"
        elif falling == "other":
            yield "Try a larger problem. Sleep, I/O and the start of parallel regions do not shrink with more cores."
    if judged.efficiency < GOOD:
        good = [point.repeats for point in points if point.efficiency >= GOOD]
        largest = max(good, key=lambda repeats: repeats.size.threads)
        if largest is not first.repeats:
            yield f"To keep an efficiency of {percent(GOOD)} as the program is, stay at {largest.size}."
    yield f"For the details at {size}, run `{_command_for(judged)}`."


def notes(first: Point, judged: Point, falling: str) -> tuple[str, ...]:
    cause = _cause(judged, falling)
    if cause is None or not _falls(first, judged, falling):
        return ()
    return (f"What was seen at {judged.repeats.size}: {cause.summary}",)


def _falls(first: Point, judged: Point, factor: str) -> bool:
    return judged.kept(factor, first) <= 1 - NOISE


def _cause(point: Point, factor: str) -> Finding | None:
    findings = point.repeats.median.result.findings
    return next((finding for finding in findings if finding.code in _CAUSES[factor]), None)


def _where_computing_grew(first: Point, judged: Point, scaling: str) -> str:
    work = judged.repeats.size.threads / first.repeats.size.threads if scaling == "weak" else 1
    expected_s = work * first.repeats.cpu_s
    extra_s = judged.repeats.cpu_s - expected_s
    growth = f"At {judged.repeats.size}, the same work takes {percent(extra_s / expected_s)} more CPU time"
    before_s = {function.name: work * function.time_s for function in first.repeats.median.result.functions}
    functions = judged.repeats.median.result.functions
    if before_s and functions:
        growth_s = {function.name: function.time_s - before_s.get(function.name, 0) for function in functions}
        name = max(growth_s, key=lambda name: growth_s[name])
        growth += f", and {percent(min(growth_s[name] / extra_s, 1))} of that is in `{shorten(name, 80)}`"
    return f"Look for work that every rank repeats, or for cores that share the memory's bandwidth. {growth}."


def _command_for(point: Point) -> str:
    run = point.repeats.median
    return f"hpcsift {'report' if run.was_saved else 'job'} {shlex.quote(run.origin)}"
