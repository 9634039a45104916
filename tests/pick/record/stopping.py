"""Races against a baseline with drawn times, to count the check's verdicts."""

import numpy as np

from hpcsift.pick.readers.series import Request
from hpcsift.pick.record.baseline import AgainstBaseline
from hpcsift.pick.record.entrants import Template, line_up
from hpcsift.pick.record.race import Limits, race

THRESHOLD = 0.05


class DrawnTimer:
    """The baseline takes 1 s and its rivals `change` more, with lognormal noise."""

    def __init__(self, change, noise, rng):
        self.change, self.noise, self.rng = change, noise, rng

    def seconds(self, command, *_):
        return (1 if command == "old" else 1 + self.change) * self.rng.lognormal(0, self.noise)


def alarms(change, noise, trials, seed, rivals=1, rounds=None):
    """The share of the trials that find a regression, and their mean number of rounds."""
    rng = np.random.default_rng(seed)
    found = []
    for _ in range(trials):
        lineup = line_up([Template("old"), *(Template(f"new{rival}") for rival in range(rivals))], {}, Request())
        rule = AgainstBaseline.of(lineup, "old", THRESHOLD)
        race(rule, Limits.of(rounds, None), DrawnTimer(change, noise, rng), rng)
        found.append((rule.compare().verdict == "regression", len(rule.baselines[0].times)))
    return tuple(np.mean(found, axis=0))
