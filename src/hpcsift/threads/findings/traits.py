"""What sets each cluster apart from the largest: in which counters, by how much, where, and whose doing it is."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.core.words import listing
from hpcsift.threads.counters import Measure, Nature
from hpcsift.threads.measurements import Run
from hpcsift.threads.rule.contrast import widest_gap
from hpcsift.threads.rule.noise import Banded

# Shifts under this are not worth a sentence, however small the tolerance.
_LEAST_NOTABLE = 0.02
_LONGEST = 0.1
_MOST_LINES = 3
_LEAST_LINE_SHARE = 0.1
_MOST_EXAMINED = 256


@dataclass(frozen=True)
class Difference:
    counter: str
    ratio: float | None  # of the mean thread's total to that of cluster 0; None where cluster 0 has none
    views: list[str]  # those in which the two clusters differ by more than their noise


@dataclass(frozen=True)
class SourceLine:
    line: str
    share: float  # of the cluster's excess, or of its shortfall


@dataclass(frozen=True)
class Traits:
    differences: list[Difference]  # the one that says most comes first
    cause: Nature | None
    coincides_with: str | None
    sample_ratio: float
    longest_share: float | None  # of the first difference, in the longest tenth of the samples
    lines: list[SourceLine]


def traits_of(
    run: Run,
    labels: Ints,
    cluster: int,
    totals: dict[str, tuple[Measure, Floats]],
    views: list[Banded],
    tolerance: float,
) -> Traits:
    members, reference = np.flatnonzero(labels == cluster), np.flatnonzero(labels == 0)
    counts = run.sample_counts
    sample_ratio = float(counts[members].mean() / counts[reference].mean())
    place = _coincidence(run, labels == cluster)
    if cluster == 0:
        return Traits([], None, place, sample_ratio, None, [])
    separating = [view.profile for view in views if widest_gap(view, members, reference).strength > 1]
    notable = max(tolerance, _LEAST_NOTABLE)
    differences = []
    for name, (_, values) in totals.items():
        mine, theirs = (values[group][~np.isnan(values[group])] for group in (members, reference))
        seen_in = [profile.view for profile in separating if profile.measure.name == name]
        if len(mine) and len(theirs):
            ratio = float(mine.mean() / theirs.mean()) if theirs.mean() else None if mine.mean() else 1.0
            if seen_in or is_shift(ratio, notable):
                differences.append(Difference(name, ratio, seen_in))
    clustered = {view.profile.measure.name for view in views}
    differences.sort(key=lambda each: (each.counter not in clustered, not is_shift(each.ratio, notable)))
    decisive = [each for each in differences if each.counter in clustered]
    decisive = [each for each in decisive if is_shift(each.ratio, notable)] or decisive
    natures = {totals[each.counter][0].nature for each in decisive}
    # To blame the machine takes a counter of work that was measured, and is the same.
    work = {name for name, (one, values) in totals.items() if one.nature == "work" and np.nansum(values[reference])}
    same_work = bool(work) and not any(each.counter in work and is_shift(each.ratio, notable) for each in differences)
    cause: Nature = "work" if "work" in natures else "machine" if natures == {"machine"} and same_work else "unknown"
    lead = totals[decisive[0].counter][0] if decisive and is_shift(decisive[0].ratio, notable) else None
    if lead is None or lead.denominator is not None:
        return Traits(differences, cause, place, sample_ratio, None, [])
    return Traits(differences, cause, place, sample_ratio, *_whereabouts(run, lead, members, reference))


def is_shift(ratio: float | None, tolerance: float) -> bool:
    return ratio is None or not 1 / (1 + tolerance) <= ratio <= 1 + tolerance


def _whereabouts(run: Run, lead: Measure, members: Ints, reference: Ints) -> tuple[float | None, list[SourceLine]]:
    """How much of the difference in the mean thread's total lies in its longest samples, and at each source line."""
    total, longest, by_site = 0.0, 0.0, np.zeros(max(1, len(run.site_names)))
    for sign, group in ((1, members), (-1, reference)):
        group = group[:: 1 + len(group) // _MOST_EXAMINED]
        for thread in group:
            rows = slice(run.offsets[thread], run.offsets[thread + 1])
            own = np.nan_to_num(lead.numerator[rows]) / len(group)
            if run.whole is not None and own.any():
                own *= run.whole.sums[lead.name][thread] / len(group) / own.sum()
            total += sign * own.sum()
            longest += sign * np.sort(own)[int(len(own) * (1 - _LONGEST)) :].sum()
            if run.sites is not None:
                by_site += sign * np.bincount(run.sites[rows], own, len(by_site))
    if total == 0:
        return None, []
    shares = np.maximum(by_site / total, 0)
    shares /= max(1.0, shares.sum())
    top = [site for site in np.argsort(-shares) if site and shares[site] >= _LEAST_LINE_SHARE][:_MOST_LINES]
    return float(np.clip(longest / total, 0, 1)), [
        SourceLine(run.site_names[site], float(shares[site])) for site in top
    ]


def _coincidence(run: Run, inside: Ints) -> str | None:
    """The nodes, or the thread number, that hold exactly these threads."""
    if inside.all():
        return None
    numbers = [name.rpartition(".")[2] for name in run.threads] if "." in run.threads[0] else None
    for noun, places in (("node", run.nodes), ("thread number", numbers)):
        if places is None:
            continue
        mine = dict.fromkeys(itertools.compress(places, inside))
        one_thread_each = len(mine) == inside.sum() and noun == "thread number"
        if not one_thread_each and mine.keys().isdisjoint(itertools.compress(places, ~inside)):
            names = [name.removeprefix("node ") for name in mine]
            return f"{noun}{'s' * (len(names) > 1)} {listing(names)}"
    return None


def as_ranges(names: Sequence[str]) -> list[str]:
    """Runs of names in which one number counts up: `1.5.1-1.8.1`."""
    spans: list[tuple[str, str, int | None]] = []
    for name in names:
        moved = _successor_field(spans[-1][1], name) if spans else None
        if moved is not None and spans[-1][2] in (None, moved):
            spans[-1] = (spans[-1][0], name, moved)
        else:
            spans.append((name, name, None))
    joiner = " to " if any("-" in name for name in names) else "-"
    return [first if first == last else f"{first}{joiner}{last}" for first, last, _ in spans]


def _successor_field(before: str, after: str) -> int | None:
    old, new = re.split(r"([0-9]{1,18})", before), re.split(r"([0-9]{1,18})", after)
    changed = [at for at, (a, b) in enumerate(zip(old, new, strict=False)) if a != b]
    if (
        len(old) == len(new)
        and len(changed) == 1
        and changed[0] % 2
        and int(new[changed[0]]) == int(old[changed[0]]) + 1
    ):
        return changed[0]
    return None
