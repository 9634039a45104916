"""What has changed since an earlier run of a job."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

import polars as pl

from hpcsift.core.errors import Notice
from hpcsift.core.words import percent, si
from hpcsift.job.comparison.likeness import NOISE, are_of_one_program, is_complete, size_of
from hpcsift.job.result import Baseline, Change, JobResult

# A part that changes by less than this share of itself has only followed the machine's speed.
_LEAST_OWN_CHANGE = 0.1
# The start of any program varies by this much.
_LEAST_CHANGE_S = 0.02
# More changes than this are not read.
_MOST_CHANGES = 20


def with_baseline(result: JobResult, earlier: JobResult, origin: str) -> JobResult:
    """The result with what has changed since `earlier`, which came from `origin`."""
    codes = list(dict.fromkeys(finding.code for finding in result.findings))
    earlier_codes = list(dict.fromkeys(finding.code for finding in earlier.findings))
    verdict = _verdict(result, earlier)
    baseline = Baseline(
        run=origin,
        verdict=verdict,
        duration_s=earlier.duration_s,
        run_s=earlier.run_s,
        efficiency=earlier.efficiency,
        new_findings=tuple(code for code in codes if code not in earlier_codes),
        gone_findings=tuple(code for code in earlier_codes if code not in codes),
        changes=() if verdict == "unfinished" else _changes(result, earlier),
    )
    options = {**result.provenance.options, "baseline": origin}
    return replace(
        result,
        baseline=baseline,
        summary=f"{result.summary} {_sentence(result, baseline)}",
        warnings=(*result.warnings, *_notices(result, earlier)),
        provenance=replace(result.provenance, options=options),
    )


def _verdict(result: JobResult, earlier: JobResult) -> str:
    if not is_complete(result) or not is_complete(earlier):
        return "unfinished"
    if abs(result.duration_s - earlier.duration_s) < max(NOISE * earlier.duration_s, _LEAST_CHANGE_S):
        return "same"
    return "faster" if result.duration_s < earlier.duration_s else "slower"


def _sentence(result: JobResult, baseline: Baseline) -> str:
    if baseline.verdict == "unfinished":
        unfinished = "the baseline" if is_complete(result) else "this run"
        return f"Its time cannot be compared with the baseline's, since {unfinished} failed or did not finish."
    times = f"{si(result.duration_s, 's')} against {si(baseline.duration_s, 's')}"
    if baseline.verdict == "same":
        return f"It took about as long as the baseline: {times}."
    change = percent(abs(result.duration_s / baseline.duration_s - 1))
    return f"It took {change} {'less' if baseline.verdict == 'faster' else 'more'} time than the baseline: {times}."


def _changes(result: JobResult, earlier: JobResult) -> tuple[Change, ...]:
    least_s = max(NOISE * min(result.duration_s, earlier.duration_s), _LEAST_CHANGE_S)
    changes = list(_changed("call", _call_seconds(earlier), _call_seconds(result), least_s))
    if result.functions and earlier.functions:
        changes += _changed("function", _function_seconds(earlier), _function_seconds(result), least_s)
    changes.sort(key=lambda change: -abs(change.after_s - change.before_s))
    return tuple(changes[:_MOST_CHANGES])


def _changed(kind: str, before: Mapping[str, float], after: Mapping[str, float], least_s: float) -> Iterator[Change]:
    """A function that a result does not list has under 1% of its time, and counts as none."""
    for name in {**before, **after}:
        before_s = before.get(name, 0.0)
        after_s = after.get(name, 0.0)
        if abs(after_s - before_s) >= max(least_s, _LEAST_OWN_CHANGE * min(before_s, after_s)):
            yield Change(kind, name, before_s, after_s)


def _function_seconds(result: JobResult) -> dict[str, float]:
    threads = size_of(result).threads
    return {function.name: function.time_s / threads for function in result.functions}


def _call_seconds(result: JobResult) -> dict[str, float]:
    """By name alone, since a site moves when its program is edited or built again."""
    by_name = result.calls.group_by("name", maintain_order=True).agg(pl.sum("time_s") / result.ranks.height)
    return dict(by_name.rows())


def _notices(result: JobResult, earlier: JobResult) -> Iterator[Notice]:
    if not are_of_one_program(result, earlier):
        message = "the baseline spends its time in other functions, so it may be of another program or build."
        yield Notice("other_program", message)
    if size_of(result) != size_of(earlier):
        sizes = f"the baseline had {size_of(earlier)}, and this run {size_of(result)}."
        yield Notice("other_size", f"{sizes} `hpcsift job compare` says how a job scales.")
    for run, name in ((earlier, "the baseline"), (result, "this run")):
        if any(finding.code == "contention" for finding in run.findings):
            yield Notice("disturbed_run", f"other processes took cores from {name}, which changes its time too.")
