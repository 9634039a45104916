"""The parts from which the sentences are built: who the threads are, and what they have more or less of."""

from hpcsift.core.words import listing, percent, significant
from hpcsift.threads.counters import busy_time, cycles, instructions, is_time
from hpcsift.threads.findings.explanation import Findings, ThreadCluster
from hpcsift.threads.findings.naming import Naming
from hpcsift.threads.findings.traits import Difference, Traits, is_shift
from hpcsift.threads.measurements import BUSY_TIME, GPU_TIME, Run

# From this ratio on, which rounds to 2, a difference is given as a multiple and not in percent.
_TWICE = 1.95


def members(findings: Findings, cluster: ThreadCluster) -> str:
    return findings.naming.members(cluster.ranges, cluster.size)


def place_of(naming: Naming, coincides_with: str) -> str:
    """Where a cluster's threads are. The numbers of threads are the input's there, which the answer may not use."""
    if coincides_with.startswith("thread number") and naming.numbering != "ids":
        return "the same ones in every rank"
    if coincides_with.startswith("node"):
        return f"those on {coincides_with}"
    return coincides_with


def what_differs(findings: Findings, traits: Traits) -> str:
    if shifts := notable_shifts(findings, traits):
        return listing([more_or_less(findings, difference.counter, difference.ratio) for difference in shifts[:3]])
    clustered_on = [measure.name for measure in findings.threads.measures]
    counters = [difference.counter for difference in traits.differences if difference.counter in clustered_on]
    names = [plain_name(findings.run, counter) for counter in counters or clustered_on[:1]]
    return f"a different distribution of {listing(names, 4)}"


def notable_shifts(findings: Findings, traits: Traits) -> list[Difference]:
    """The differences in the totals of what was clustered on."""
    clustered_on = [measure.name for measure in findings.threads.measures]
    differences = [difference for difference in traits.differences if difference.counter in clustered_on]
    return [difference for difference in differences if is_shift(difference.ratio, findings.notable_shift)]


def plain_name(run: Run, counter: str) -> str:
    if counter == instructions(run):
        return "instructions"
    if counter == cycles(run):
        return "cycles"
    if counter == GPU_TIME:
        return "GPU time"
    if counter in (BUSY_TIME, "time"):
        return "busy time"
    return counter


def more_or_less(findings: Findings, counter: str, ratio: float | None) -> str:
    name = plain_name(findings.run, counter)
    if ratio is None:
        return f"nonzero {name}"
    if ratio == 0:
        return f"no {name}"
    if ratio < 0:
        return f"a different sum of {name}"
    if ratio < 0.01:
        return f"under 1% of the {name}"
    if ratio >= _TWICE:
        return f"{significant(ratio, 2)} times the {name}"
    if findings.totals[counter].measure.is_ratio:
        direction = "higher" if ratio > 1 else "lower"
    elif ratio > 1:
        direction = "more"
    else:
        direction = "fewer" if name.endswith("s") and not is_time(counter) else "less"
    return f"{percent(abs(ratio - 1))} {direction} {name}"


def predicate_of(findings: Findings, shifts: list[Difference], is_plural: bool) -> str:
    """What stands between some threads and those that they are compared with: `have 30% more cycles than`."""
    ratio = shifts[0].ratio
    if len(shifts) == 1 and shifts[0].counter == busy_time(findings.run) and ratio is not None and ratio > 1:
        return f"{'take' if is_plural else 'takes'} {longer(ratio)} {'as' if ratio >= _TWICE else 'than'}"
    what = listing([more_or_less(findings, shift.counter, shift.ratio) for shift in shifts])
    return f"{'have' if is_plural else 'has'} {what}{_comparison_word(what)}"


def longer(ratio: float) -> str:
    if ratio >= _TWICE:
        return f"{significant(ratio, 2)} times as long"
    return f"{percent(abs(ratio - 1))} {'longer' if ratio > 1 else 'less time'}"


def _comparison_word(what: str) -> str:
    """What joins a description to those whom it compares with. Its last part decides."""
    last_part = what.rpartition(" and ")[2]
    if last_part.startswith("a different"):
        return " from"
    if last_part.startswith(("no ", "nonzero ")):
        return ", unlike"
    if "%" in last_part and not last_part.startswith("under"):
        return " than"
    return " of"
