"""The publication's options, and the threshold and the partition that they ask for."""

from dataclasses import dataclass

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.core.errors import UsageError, check_choice, check_range
from hpcsift.core.units import Quantity
from hpcsift.threads.distance.metric import NO_DISTANCE, pair_distances
from hpcsift.threads.distance.validity import largest_diameter
from hpcsift.threads.paper import medoids
from hpcsift.threads.paper.clarans import COSTS, clarans
from hpcsift.threads.paper.leader import FITS, leader
from hpcsift.threads.paper.reruns import rerun_threshold
from hpcsift.threads.result import Threshold
from hpcsift.threads.rule.partition import MAX_CLUSTERS

_METHODS = ("auto", "leader", "kmedoids", "clarans")


@dataclass(frozen=True)
class ClusterOptions:
    """The keywords of `analyze` that say how to cluster, checked."""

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
        check_choice("--method", self.method, _METHODS)
        check_choice("--fit", self.fit, FITS)
        check_choice("--start", self.start, ("leader", "random"))
        check_choice("--finish", self.finish, ("swaps", "none"))
        check_choice("--cost", self.cost, tuple(COSTS))
        if self.clusters is not None:
            check_range("--clusters", self.clusters, 1, MAX_CLUSTERS)
        check_range("--numlocal", self.numlocal, 1, 1000)
        if self.maxneighbor is not None:
            check_range("--maxneighbor", self.maxneighbor, 1, 10**6)
        if self.given_threshold is not None:
            check_range("--threshold", self.given_threshold, 0, 1)
        if self.method == "leader" and self.clusters is not None:
            raise UsageError(
                "leader finds the number of clusters itself. Use --threshold, or another --method with -k."
            )
        tunes_clarans = self.cost != "medoids" or self.maxneighbor or self.numlocal != ClusterOptions.numlocal
        if tunes_clarans and self.method != "clarans":
            raise UsageError("--cost, --numlocal and --maxneighbor go with --method clarans.")

    @property
    def given_threshold(self) -> float | None:
        """The threshold, if it is a number."""
        if self.threshold in ("auto", "rerun"):
            return None
        try:
            return float(self.threshold)
        except ValueError:
            raise UsageError(f"--threshold cannot be {self.threshold!r}. Give auto, rerun or a number.") from None

    @property
    def use_default_rule(self) -> bool:
        return self.threshold == "auto" and self.method == "auto" and self.clusters is None


def choose_threshold(options: ClusterOptions, matrix: Floats, rule_labels: Ints, between_runs: Floats) -> Threshold:
    """From reruns, from the user, or else as wide as the widest cluster of the default rule."""
    if options.threshold == "rerun":
        return rerun_threshold(pair_distances(matrix), between_runs)
    if options.given_threshold is not None:
        return Threshold("given", options.given_threshold)
    return Threshold("auto", largest_diameter(matrix, rule_labels))


def partition_matrix(
    matrix: Floats, options: ClusterOptions, threshold: Threshold, rule_count: int, rng: np.random.Generator
) -> Ints:
    """The cluster of each thread of the matrix. `rule_count` is the number of clusters by the default rule."""
    labels = leader(matrix, threshold.value or 0.0, options.fit, rng)
    _, leaders = np.unique(labels, return_index=True)
    if options.clusters is not None:
        count = options.clusters
    elif threshold.source == "auto" and options.method != "leader":
        count = rule_count
    else:
        count = len(leaders)
    if count > MAX_CLUSTERS:
        raise UsageError(
            f"the threshold {threshold.value:.3g} gives {count:,} clusters. The limit is {MAX_CLUSTERS}: raise it."
        )
    if options.method != "leader":
        labels = medoids.assign(matrix, _find_medoids(matrix, options, leaders, count, rng))
    return _join_equal_threads(matrix, labels)


def _find_medoids(matrix: Floats, options: ClusterOptions, leaders: Ints, count: int, rng: np.random.Generator) -> Ints:
    if options.start == "leader":
        start = medoids.resized(matrix, leaders, count)
    else:
        start = rng.permutation(len(matrix))[:count]
    if options.method == "clarans":
        return clarans(matrix, start, options.numlocal, options.maxneighbor, options.cost, rng)
    found = medoids.park_jun(matrix, start)
    if options.finish == "swaps":
        return medoids.swapped(matrix, found)
    return found


def _join_equal_threads(matrix: Floats, labels: Ints) -> Ints:
    """A method that must deliver so many clusters parts even threads that are the same. Put those together again."""
    first_equal = (matrix <= NO_DISTANCE).argmax(axis=1)
    _, renumbered = np.unique(labels[first_equal], return_inverse=True)
    return renumbered
