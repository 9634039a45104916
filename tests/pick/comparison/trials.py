"""Suites with known changes and how often a check fails them, for the tests and for `make bench`."""

import numpy as np

from hpcsift.pick.comparison import synthetic
from hpcsift.pick.comparison.checking import check
from hpcsift.pick.comparison.measurements import Pair

BENCHMARKS = 50
THRESHOLD = 0.05


def suites(count, seed, slowdown=0.0, slowed=1, **shape):
    """In each, the first `slowed` benchmarks are slower by `slowdown`."""
    rng = np.random.default_rng(seed)
    changes = np.where(np.arange(BENCHMARKS) < slowed, slowdown, 0.0)
    return [synthetic.suite(rng, changes, **shape) for _ in range(count)]


def one_command(files, slowdown=0.0):
    """A suite of one benchmark for each file's two rows of times, with the first as old and the second as new."""
    return [[Pair("the command", [old], [(1 + slowdown) * new])] for old, new in files]


def regressions(pairs):
    """The names of the benchmarks that fail the check, and "all" if their geometric mean does."""
    comparison = check(pairs, THRESHOLD)
    names = {change.name for change in comparison.with_verdict("regression")}
    return names | {"all"} if comparison.geometric_mean.verdict == "regression" else names


def failing(trials, method=regressions):
    return np.mean([bool(method(pairs)) for pairs in trials])


def caught(trials, method=regressions):
    """The share in which the first benchmark is named."""
    return np.mean([pairs[0].name in method(pairs) for pairs in trials])


def coverage(trials):
    """The share of the intervals that hold 0."""
    changes = [change for pairs in trials for change in check(pairs, THRESHOLD).changes]
    return np.mean([change.low <= 0 <= change.high for change in changes])
