"""From a partition to all that is said of it: the verdict, each cluster's traits, and where the time goes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from hpcsift.core.arrays import Bools, Floats, Ints
from hpcsift.core.errors import Notice
from hpcsift.threads.clustering import Clustering
from hpcsift.threads.counters import Threads, every_measure
from hpcsift.threads.distance.validity import Validity, members_by_cluster, validate
from hpcsift.threads.findings.load import Cost, Spread, Total, cost_of, gradient_of, load_of, loaded_first, spread_of
from hpcsift.threads.findings.naming import Naming
from hpcsift.threads.findings.ranges import as_ranges
from hpcsift.threads.findings.timesplit import split_time, split_totals
from hpcsift.threads.findings.traits import Traits, traits_of
from hpcsift.threads.measurements import Run
from hpcsift.threads.result import Gradient, TimeSplit
from hpcsift.threads.rule.evidence import Evidence

# Threads outside the largest cluster are outliers while they are no more than this share, or only one.
_OUTLIER_SHARE = 0.1
# Shifts under this are not worth a sentence, however small the tolerance.
_LEAST_NOTABLE_SHIFT = 0.02
# Threads whose totals are further apart than this are never called alike, whatever their noise.
_WIDE_SPREAD = 1.1
# A cluster has more of something than another from this ratio on.
_CLEARLY_MORE = 1.02
# Each end of a gradient is one of this many equal parts of it.
_GRADIENT_PARTS = 4


@dataclass(frozen=True)
class ThreadCluster:
    id: int
    size: int
    medoid: str
    ranges: list[str]  # the names of its threads
    traits: Traits


class Contrast(NamedTuple):
    """The two sets of threads that the answer compares. Where some hold the others up, those come first."""

    cluster: ThreadCluster
    against: ThreadCluster
    traits: Traits  # of the first against the second


@dataclass(frozen=True)
class Findings:
    """What the sentences, warnings and tables of a result are made from."""

    threads: Threads
    evidence: Evidence
    clustering: Clustering
    verdict: str
    clusters: list[ThreadCluster]
    validity: Validity
    totals: dict[str, Total]  # by name, for the measures that were clustered on and then all others
    time: TimeSplit
    time_notices: list[Notice]
    notable_shift: float  # totals that differ by a smaller share count as the same
    cost: Cost | None
    spread: Spread | None  # None where all totals are close
    gradient: Gradient | None
    contrast: Contrast | None  # None with one cluster and no gradient
    naming: Naming

    @property
    def run(self) -> Run:
        return self.threads.run

    @property
    def noun(self) -> str:
        return self.naming.noun


def explain(threads: Threads, evidence: Evidence, clustering: Clustering, tolerance: float) -> Findings:
    run = threads.run
    labels = clustering.labels
    notable_shift = max(tolerance, _LEAST_NOTABLE_SHIFT)
    totals = {}
    for measure in [*threads.measures, *every_measure(run)]:
        totals[measure.name] = Total(measure, measure.totals(run))
    validity = validate(clustering.matrix, clustering.compared, labels)

    compare = partial(traits_of, run, totals=totals, bands=evidence.bands, notable_shift=notable_shift)
    largest = np.flatnonzero(labels == 0)
    clusters = []
    for label, members in enumerate(members_by_cluster(labels)):
        names = threads[members].names
        medoid = run.threads[validity.medoids[label]]
        clusters.append(ThreadCluster(label, len(names), medoid, as_ranges(names), compare(labels == label, largest)))

    cost = cost_of(run, totals)
    load = load_of(threads, totals, cost)
    spread = spread_of(threads, totals, _WIDE_SPREAD)
    gradient = None
    contrast = None
    if spread is not None:
        spread = loaded_first(spread, load, _CLEARLY_MORE)
        if clustering.method == "auto":
            gradient = gradient_of(run, totals, spread, len(clusters), 1 + notable_shift)
        if gradient is not None:
            contrast = _ends_of_gradient(run, spread, totals[spread.counter].by_thread, compare)
    if contrast is None and len(clusters) > 1:
        contrast = _leading_clusters(clusters, labels, load, compare)

    time_notices: list[Notice] = []
    time = split_time(run, time_notices)
    if run.timeline is None and cost is not None and cost.name == "time":
        time = split_totals(cost.by_thread)
    return Findings(
        threads=threads,
        evidence=evidence,
        clustering=clustering,
        verdict=verdict_of(labels, clustering.undecided),
        clusters=clusters,
        validity=validity,
        totals=totals,
        time=time,
        time_notices=time_notices,
        notable_shift=notable_shift,
        cost=cost,
        spread=spread,
        gradient=gradient,
        contrast=contrast,
        naming=Naming.of(run),
    )


def verdict_of(labels: Ints, undecided: bool) -> str:
    """`undecided` means that finding no clusters says nothing."""
    outside_largest = np.count_nonzero(labels)
    if outside_largest == 0:
        return "inconclusive" if undecided else "uniform"
    if len(labels) > 2 and outside_largest <= max(1, _OUTLIER_SHARE * len(labels)):
        return "outliers"
    return "clusters"


def _ends_of_gradient(run: Run, spread: Spread, totals: Floats, compare: Callable[[Bools, Ints], Traits]) -> Contrast:
    """The threads at its more loaded end against those at the other. They are no clusters, so they have no id."""
    size = max(1, len(totals) // _GRADIENT_PARTS)
    nearest_first = np.argsort(np.abs(totals - totals[spread.first]))
    inside = np.isin(np.arange(len(totals)), nearest_first[:size])
    # The ends are cut at will, so it says nothing that one of them is a node.
    traits = replace(compare(inside, nearest_first[-size:]), coincides_with=None)
    end = ThreadCluster(-1, size, run.threads[spread.first], [], traits)
    return Contrast(end, replace(end, medoid=run.threads[spread.second]), traits)


def _leading_clusters(
    clusters: list[ThreadCluster], labels: Ints, load: Floats | None, compare: Callable[[Bools, Ints], Traits]
) -> Contrast:
    """The most loaded cluster against the largest or, if that is itself, against the least loaded."""
    largest = clusters[0]
    if load is not None:
        mean_loads = np.bincount(labels, load) / np.bincount(labels)
        heaviest = clusters[mean_loads.argmax()]
        lightest = clusters[mean_loads.argmin()]
        if mean_loads.max() > _CLEARLY_MORE * mean_loads[0]:
            return Contrast(heaviest, largest, heaviest.traits)
        if mean_loads[0] > _CLEARLY_MORE * mean_loads.min() > 0:
            return Contrast(largest, lightest, compare(labels == 0, np.flatnonzero(labels == lightest.id)))
    notable = max(clusters[1:], key=_notability)
    return Contrast(notable, largest, notable.traits)


def _notability(cluster: ThreadCluster) -> tuple[bool, float]:
    """Among clusters that are equally loaded, the one with most of what sets it apart comes first."""
    differences = cluster.traits.differences
    ratio = differences[0].ratio if differences else 1.0
    if ratio is None:
        return True, np.inf
    return ratio > _CLEARLY_MORE, abs(np.log(max(ratio, 1e-9)))
