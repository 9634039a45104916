"""The findings of `threads` in sentences: the summary, and each cluster's description."""

import numpy as np

from hpcsift.core.words import listing, percent, plural, sentence, si, significant
from hpcsift.threads.findings.explanation import Contrast, Findings, ThreadCluster
from hpcsift.threads.findings.load import Spread
from hpcsift.threads.findings.traits import Difference, is_shift
from hpcsift.threads.measurements import GPU_TIME, Run
from hpcsift.threads.result import Baseline, Change, Gradient
from hpcsift.threads.rule.evidence import FEWEST_SAMPLES
from hpcsift.threads.sentences.baseline import against_baseline
from hpcsift.threads.sentences.costs import what_it_costs
from hpcsift.threads.sentences.phrases import (
    members,
    more_or_less,
    notable_shifts,
    plain_name,
    predicate_of,
    what_differs,
)

ALL_ALIKE = "all alike"
# A GPU earns a remark when it works this many times as long as the others.
_REMARKABLE_RATIO = 1.25
# A cluster's number of samples is mentioned when it differs by more than this share.
_NOTABLE_SAMPLE_SHIFT = 0.25
# A difference is mostly in the longest samples when they hold more than this share of it.
_MOSTLY = 0.8
# An earlier moment has no percentage to show.
_AT_THE_START = 0.001


def summary(findings: Findings, changes: tuple[Change, ...], baseline: Baseline | None) -> str:
    if findings.gradient is not None:
        sentences = [_gradient(findings, findings.gradient)]
    elif findings.contrast is not None:
        sentences = [_who_differs(findings, findings.contrast)]
    elif findings.verdict == "inconclusive":
        sentences = [_why_inconclusive(findings), *_spread(findings)]
    else:
        sentences = [_none_apart(findings), *_spread(findings)]
    sentences += [_when(findings, change) for change in changes[:1]]
    sentences += _busiest_gpu(findings)
    if len(findings.run.threads) > 1:
        sentences += what_it_costs(findings)
    if baseline is not None:
        sentences.append(against_baseline(findings, baseline))
    return " ".join(sentences)


def description(findings: Findings, cluster: ThreadCluster) -> str:
    """What a cluster has that the largest has not: `30% more instructions and 28% more cycles`."""
    if findings.verdict == "inconclusive":
        return "not told apart"
    if findings.verdict == "uniform":
        return ALL_ALIKE if findings.spread is None else "not told apart"
    if cluster.id == 0:
        return "the reference"
    return what_differs(findings, cluster.traits)


def _why_inconclusive(findings: Findings) -> str:
    run = findings.run
    if len(run.threads) == 1:
        return "The run has one thread, so there is nothing to compare it with."
    if findings.clustering.threshold.volatile:
        furthest = findings.clustering.between_runs.distances.max()
        reason = f"the same thread differs from run to run by a distance of up to {furthest:.2f}, where 1 is the most"
        return f"The program is too volatile to judge by a rerun: {reason}."
    sample_count = findings.evidence.median_samples
    samples = plural(sample_count, run.sample_kind.removesuffix("s"))
    if sample_count < FEWEST_SAMPLES:
        reason = f"since each has only {samples}, and it takes {FEWEST_SAMPLES} to tell a difference from noise"
    else:
        reason = f"since each varies too much over its {samples}"
    return f"The {len(run.threads):,} {findings.noun}s cannot be judged, {reason}."


def _none_apart(findings: Findings) -> str:
    threads = plural(len(findings.run.threads), findings.noun)
    if findings.spread is not None:
        return f"None of the {threads} stands apart by more than noise and the tolerance allow."
    names = [plain_name(findings.run, measure.name) for measure in findings.threads.measures]
    return f"The {threads} are alike in {listing(names)}."


def _spread(findings: Findings) -> list[str]:
    if findings.spread is None:
        return []
    return [f"Their totals do differ: {_extremes(findings, findings.spread)}."]


def _extremes(findings: Findings, spread: Spread) -> str:
    """`rank 16 has 30% more instructions than rank 1`."""
    names = findings.run.threads
    ratio = spread.ratio if np.isfinite(spread.ratio) else None
    comparison = predicate_of(findings, [Difference(spread.counter, ratio, [])], is_plural=False)
    return f"{findings.naming.name(names[spread.first])} {comparison} {findings.naming.name(names[spread.second])}"


def _gradient(findings: Findings, gradient: Gradient) -> str:
    assert findings.spread is not None
    threads = plural(len(findings.run.threads), findings.noun)
    extremes = sentence(_extremes(findings, findings.spread))
    if gradient.exception is not None:
        exception = findings.naming.name(gradient.exception)
        span = f"over a factor of {significant(gradient.ratio, 2)}"
        return f"{extremes}. Apart from {exception}, the {threads} form a gradient: they differ gradually, {span}."
    subject = f"The {threads}" if gradient.in_order else f"Sorted by that, the {threads}"
    return f"{extremes}. {subject} form a gradient: they differ gradually, and not in groups."


def _who_differs(findings: Findings, contrast: Contrast) -> str:
    cluster, against, traits = contrast
    cluster_count = len(findings.clusters)
    if against.size == 1:
        others = findings.naming.name(against.medoid)
    elif cluster_count == 2:
        others = f"the other {against.size:,}"
        if findings.naming.numbering == "ranks_and_threads":
            # The last noun before it is "rank".
            others += " threads"
    else:
        others = members(findings, against)

    who = sentence(members(findings, cluster))
    is_plural = findings.naming.is_plural(cluster.ranges, cluster.size)
    if shifts := notable_shifts(findings, traits):
        predicate = predicate_of(findings, shifts[:3], is_plural)
    else:
        predicate = f"{'have' if is_plural else 'has'} {what_differs(findings, traits)} from"
    comparison = f"{who} {predicate} {others}{_in_which_samples(findings, contrast)}."
    if cluster_count == 2:
        return comparison
    return f"{comparison} The {plural(len(findings.run.threads), findings.noun)} fall into {cluster_count} clusters."


def _in_which_samples(findings: Findings, contrast: Contrast) -> str:
    cluster, _, traits = contrast
    sample_kind = findings.run.sample_kind
    if is_shift(traits.sample_ratio, _NOTABLE_SAMPLE_SHIFT):
        return f", in {significant(traits.sample_ratio, 2)} times as many {sample_kind}"
    has_several_samples = findings.evidence.median_samples > 1
    if has_several_samples and traits.longest_share is not None and traits.longest_share > _MOSTLY:
        pronoun = "their" if findings.naming.is_plural(cluster.ranges, cluster.size) else "its"
        return f", mostly in {pronoun} longest {sample_kind}"
    return ""


def _when(findings: Findings, change: Change) -> str:
    """`The difference begins at 1.5 s, 67% into the run: from then on, rank 3 has 50% more instructions.`"""
    cluster = findings.clusters[change.cluster]
    verb = "have" if findings.naming.is_plural(cluster.ranges, cluster.size) else "has"
    what = f"{members(findings, cluster)} {verb} {more_or_less(findings, change.counter, change.ratio)}"
    begin = _moment(findings.run, change.begin_share, change.begin_sample, change.begin_s)
    if change.end_share is None:
        return f"The change begins {begin}: from then on, {what}."
    end = _moment(findings.run, change.end_share, change.end_sample, change.end_s)
    if change.begin_sample == 0 or change.begin_share == 0:
        return f"The difference ends {end}: until then, {what}."
    return f"The change begins {begin}, and ends {end}: in between, {what}."


def _moment(run: Run, share: float, sample: int | None, time_s: float | None) -> str:
    into_run = f"{percent(share)} into the run" if share >= _AT_THE_START else "right at the start"
    if time_s is not None:
        return f"at {si(time_s, 's')}, {into_run}"
    if sample is not None:
        return f"after {plural(sample, run.sample_kind.removesuffix('s'))}, {into_run}"
    return into_run


def _busiest_gpu(findings: Findings) -> list[str]:
    """Ranks are compared by their GPUs here, unless the clusters do that: each rank is then one thread."""
    if GPU_TIME not in findings.totals:
        return []
    totals = findings.totals[GPU_TIME].by_thread
    hosts = np.flatnonzero(totals > 0)
    clustered_on = [measure.name for measure in findings.threads.measures]
    in_clusters = len(hosts) == len(totals) and GPU_TIME in clustered_on and findings.verdict != "inconclusive"
    if len(hosts) < 2 or in_clusters:
        return []
    busiest = hosts[totals[hosts].argmax()]
    ratio = totals[busiest] / totals[hosts[hosts != busiest]].mean()
    if ratio < _REMARKABLE_RATIO:
        return []
    name = findings.naming.name(findings.run.threads[busiest])
    return [f"The GPU of {name} works {significant(ratio, 2)} times as long as the other GPUs."]
