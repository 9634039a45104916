"""What to do next, and the notes that go with it."""

from hpcsift.core.files.opening import PathLike
from hpcsift.core.words import flag, listing, percent, significant
from hpcsift.threads.counters import instructions
from hpcsift.threads.findings.causes import Cause
from hpcsift.threads.findings.explanation import Contrast, Findings
from hpcsift.threads.measurements import GPU_TIME
from hpcsift.threads.sentences.costs import MUCH_WAITING, WORTH_SAYING, always_slowest
from hpcsift.threads.sentences.phrases import longer, place_of

# A counter that was not clustered on earns a remark when its totals are this many times apart.
_REMARKABLE_RATIO = 1.25


def advice(findings: Findings, representatives: PathLike | None) -> tuple[str, ...]:
    """Only actions. `representatives` is the path of the trace of the medoids, if one is written."""
    if findings.contrast is not None:
        lines = _where_to_look(findings)
    elif findings.verdict == "inconclusive":
        lines = [_how_to_conclude(findings)]
    else:
        lines = _where_to_look(findings) + _other_counters(findings)
    if representatives is not None:
        lines.append(f"Open `{representatives}` in Paraver. It holds each cluster's most typical {findings.noun}.")
    return tuple(lines)


def notes(findings: Findings) -> tuple[str, ...]:
    lines = []
    if findings.contrast is not None and findings.contrast.traits.coincides_with:
        place = place_of(findings.naming, findings.contrast.traits.coincides_with)
        lines.append(f"The {findings.noun}s that differ are exactly {place}.")
    waiting = findings.time.waiting_share or 0.0
    if waiting >= MUCH_WAITING:
        lines.append(
            f"{percent(waiting)} of the run is waiting that no imbalance explains: start-up, communication, I/O or "
            "the runtime."
        )
    example = findings.run.threads[-1]
    if len(findings.run.threads) > 1 and findings.naming.is_renumbered(example):
        name = findings.naming.name(example)
        lines.append(f"Numbers count from 0, so {name} is `{example}` in Paraver and in the JSON.")
    return tuple(lines)


def _how_to_conclude(findings: Findings) -> str:
    if len(findings.run.threads) == 1:
        return "Trace a run with two or more threads or ranks."
    if findings.clustering.threshold.volatile:
        return "Try `--threshold auto`, which needs no rerun."
    return "Trace a longer run, or sample more often."


def _where_to_look(findings: Findings) -> list[str]:
    serial = findings.time.serial_share or 0.0
    imbalance = findings.time.imbalance_share or 0.0
    lines = []
    if serial > max(imbalance, WORTH_SAYING):
        lines.append("Start with the serial part, where the main thread works alone outside the parallel regions.")
    if findings.contrast is None:
        lines.append(_advice_when_alike(findings, imbalance))
    else:
        lines += _advice_on_contrast(findings, findings.contrast, mostly_serial=serial > imbalance)
    return lines


def _advice_when_alike(findings: Findings, imbalance: float) -> str:
    naming = findings.naming
    typical = naming.to_look_up(findings.clusters[0].medoid)
    slowest = always_slowest(findings)
    # Only a timeline shows who waits in which step.
    has_steps = findings.time.elapsed_s is not None and imbalance >= WORTH_SAYING
    if findings.spread is not None and not has_steps:
        first = naming.to_look_up(findings.run.threads[findings.spread.first])
        return f"Measure a second run, since this may be chance. The difference is real if {first} stands out again."
    if not has_steps:
        return f"To study the program, look at {typical} alone. It is the most typical, and stands for all."
    if slowest:
        return (
            f"Look at {naming.to_look_up(slowest)}, the busiest, beside {typical}. Its lead is within the tolerance "
            "or the noise, so confirm it with a longer trace or a smaller `--tolerance`."
        )
    return (
        f"Balance the work as the program runs, or synchronise less often. The slowest {findings.noun} changes from "
        "step to step, so no fixed division of the work will help."
    )


def _advice_on_contrast(findings: Findings, contrast: Contrast, mostly_serial: bool) -> list[str]:
    cluster, against, traits = contrast
    naming = findings.naming
    lines = [f"Look at {naming.to_look_up(cluster.medoid)} beside {naming.to_look_up(against.medoid)}."]
    if traits.lines:
        first, *others = traits.lines
        places = [f"`{first.line}` ({percent(first.share)} of the difference)"]
        places += [f"`{source.line}` ({percent(source.share)})" for source in others]
        lines.append(f"Check the code at {listing(places)}.")

    if traits.differences and traits.differences[0].counter == GPU_TIME:
        lines.append("Compare their GPU kernels, and check whether ranks share a GPU: the difference is on the GPU.")
    elif traits.cause is not None and (traits.cause.main == "machine" or not mostly_serial):
        lines += _cause(findings, traits.cause)
    return lines


def _cause(findings: Findings, cause: Cause) -> list[str]:
    if instructions(findings.run) is None and cause.main == "unknown":
        return ["Count instructions too. Without them, more work cannot be told from a slower machine."]
    if cause.main == "unknown":
        return []
    check = "pinning, memory and clock speed"
    if cause.time_ratio is None or cause.work_ratio is None:
        if cause.main == "work":
            return ["Look for the cause in the program: the work differs."]
        return [f"Check {check}. The instructions are the same, so the cause is the machine."]
    each = f"each instruction takes {longer(cause.time_ratio / cause.work_ratio)}"
    if cause.is_mixed:
        return [f"Check both the program and the machine ({check}): the work differs, and {each}."]
    if cause.main == "machine":
        return [f"Check {check}. The cause is the machine, on which {each}."]
    return ["Look for the cause in the program, and not in the machine: the work differs."]


def _other_counters(findings: Findings) -> list[str]:
    """Counters that differ between threads which are alike in those that were clustered on."""
    clustered_on = {measure.name for measure in findings.threads.measures}
    ratios = {}
    for name, total in findings.totals.items():
        # A NaN fails this test too.
        if name not in clustered_on and total.by_thread.min() > 0:
            ratios[name] = total.by_thread.max() / total.by_thread.min()
    names = [name for name, ratio in ratios.items() if ratio > _REMARKABLE_RATIO]
    if not names:
        return []
    names.sort(key=lambda name: -ratios[name])
    widest = names[0]
    return [
        f"Try `{flag('--counter', widest)}` too. The {findings.noun}s' totals of {listing(names, 3)} differ by a "
        f"factor of up to {significant(ratios[widest], 2)}."
    ]
