"""From the options to a partition: by the default rule, or by the publication's threshold and methods."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.core.errors import InputError, Notice, UsageError, check_choice, check_range
from hpcsift.core.units import Quantity
from hpcsift.core.words import plural
from hpcsift.threads.distance.pairs import Metric, Threads
from hpcsift.threads.distance.validity import threads_to_compare
from hpcsift.threads.measurements import Run
from hpcsift.threads.paper import medoids, two_runs
from hpcsift.threads.paper.leader import FITS, leader
from hpcsift.threads.result import Threshold
from hpcsift.threads.rule.one_run import FEWEST_SAMPLES, Evidence
from hpcsift.threads.rule.partition import MAX_GROUPS, by_size, partition

METHODS = ("auto", "leader", "kmedoids", "clarans")


@dataclass(frozen=True)
class Method:
    threshold: Quantity = "auto"
    method: str = "auto"
    clusters: int | None = None
    fit: str = "best"
    start: str = "leader"
    finish: str = "swaps"
    numlocal: int = 3
    maxneighbor: int | None = None
    cost: str = "medoids"

    def __post_init__(self) -> None:
        check_choice("--method", self.method, METHODS)
        check_choice("--fit", self.fit, FITS)
        check_choice("--start", self.start, ("leader", "random"))
        check_choice("--finish", self.finish, ("swaps", "none"))
        check_choice("--cost", self.cost, medoids.COSTS)
        check_range("--clusters", 1 if self.clusters is None else self.clusters, 1, MAX_GROUPS)
        check_range("--numlocal", self.numlocal, 1, 1000)
        check_range("--maxneighbor", 1 if self.maxneighbor is None else self.maxneighbor, 1, 10**6)
        check_range("--threshold", self.number or 0, 0, 1)
        if self.method == "leader" and self.clusters is not None:
            raise UsageError(
                "leader finds the number of clusters itself. Use --threshold, or another --method with -k."
            )
        if self.method != "clarans" and (
            self.cost != "medoids" or self.maxneighbor or self.numlocal != Method.numlocal
        ):
            raise UsageError("--cost, --numlocal and --maxneighbor go with --method clarans.")

    @property
    def number(self) -> float | None:
        try:
            return None if self.threshold in ("auto", "rerun") else float(self.threshold)
        except ValueError:
            raise UsageError(f"--threshold cannot be {self.threshold!r}. Give auto, rerun or a number.") from None

    @property
    def is_default(self) -> bool:
        return (self.threshold, self.method, self.clusters) == ("auto", "auto", None)


@dataclass(frozen=True)
class Clustering:
    labels: Ints
    compared: Ints  # the threads of the matrix
    matrix: Floats
    method: str
    threshold: Threshold
    undecided: bool  # finding no clusters says nothing
    between: Floats = field(default_factory=lambda: np.empty(0))  # each thread's distance from itself in a rerun
    notices: Sequence[Notice] = ()


def cluster(
    threads: Threads, evidence: Evidence, how: Method, metric: Metric, reruns: Sequence[Run], rng: np.random.Generator
) -> Clustering:
    by_rule = by_size(partition(evidence.views)) if evidence.differs else np.zeros(len(threads.rows), np.int64)
    compared = threads_to_compare(threads.run, by_rule, rng)
    matrix = metric.matrix(threads[compared])
    between, notices = two_runs.between_runs(threads[compared], reruns, metric) if reruns else (np.empty(0), [])
    if how.is_default or len(threads.rows) == 1:
        return Clustering(by_rule, compared, matrix, "auto", Threshold("auto"), evidence.blind, between, notices)
    if (how.clusters or 0) > len(compared):
        raise InputError(f"has {len(compared):,} threads, too few for {how.clusters} clusters.", threads.run.origin)
    if not evidence.testable:
        message = f"-k, --threshold, --rerun and --method have no effect under {FEWEST_SAMPLES} samples a thread."
        notices.append(Notice("few_samples", message))
        return Clustering(by_rule, compared, matrix, "auto", Threshold("auto"), True, between, notices)
    if how.threshold == "rerun" and between.max() <= two_runs.NO_DISTANCE:
        raise InputError(
            f"this rerun is identical to the run {threads.run.origin}, so it shows no noise to set a threshold by. "
            "Give another run of the program, or leave out --rerun.",
            reruns[0].origin,
        )
    limit = _threshold(how, matrix, by_rule[compared], between)
    labels = _equals_joined(matrix, _partition(matrix, how, limit, int(by_rule.max()) + 1, rng))
    if (count := int(labels.max()) + 1) < (how.clusters or 0):
        message = f"-k {how.clusters} gave {plural(count, 'cluster')}, since threads at distance 0 stay together."
        notices.append(Notice("fewer_clusters", message))
    if len(compared) < len(by_rule):
        sampled, centres = labels, threads[compared[medoids.central(matrix, labels)]]
        labels = metric.nearest(threads, centres) if sampled.any() else np.zeros_like(by_rule)
        labels[compared] = sampled
    if labels.any() != evidence.differs and not evidence.blind:
        found = "the threads differ beyond their noise" if evidence.differs else "these clusters are within the noise"
        notices.append(Notice("default_disagrees", f"by the default rule {found}."))
    undecided = limit.volatile or (limit.source == "auto" and evidence.blind)
    name = "kmedoids" if how.method == "auto" else how.method
    return Clustering(by_size(labels), compared, matrix, name, limit, undecided, between, notices)


def _equals_joined(matrix: Floats, labels: Ints) -> Ints:
    """A method that must deliver so many clusters parts even threads that are the same."""
    first_equal = (matrix <= two_runs.NO_DISTANCE).argmax(axis=1)
    return np.unique(labels[first_equal], return_inverse=True)[1]


def _threshold(how: Method, matrix: Floats, by_rule: Ints, between: Floats) -> Threshold:
    if how.threshold == "rerun":
        return two_runs.threshold(matrix[np.triu_indices(len(matrix), 1)], between)
    if how.number is not None:
        return Threshold("given", how.number)
    return Threshold("auto", float(matrix.max(where=by_rule[:, None] == by_rule, initial=0)))


def _partition(matrix: Floats, how: Method, limit: Threshold, by_rule: int, rng: np.random.Generator) -> Ints:
    led = leader(matrix, limit.value or 0.0, how.fit, rng)
    count = how.clusters or (by_rule if limit.source == "auto" and how.method != "leader" else int(led.max()) + 1)
    if count > MAX_GROUPS:
        raise UsageError(
            f"the threshold {limit.value:.3g} gives {count:,} clusters. The limit is {MAX_GROUPS}: raise it."
        )
    if how.method == "leader":
        return led
    leaders = np.unique(led, return_index=True)[1]
    start = medoids.resized(matrix, leaders, count) if how.start == "leader" else rng.permutation(len(matrix))[:count]
    if how.method == "clarans":
        return medoids.assign(matrix, medoids.clarans(matrix, start, how.numlocal, how.maxneighbor, how.cost, rng))
    found = medoids.park_jun(matrix, start)
    return medoids.assign(matrix, medoids.swapped(matrix, found) if how.finish == "swaps" else found)
