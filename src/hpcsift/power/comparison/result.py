"""What `power compare` found."""

from dataclasses import dataclass

import polars as pl

from hpcsift.power.result import Band
from hpcsift.report.shown import ShownResult


@dataclass(frozen=True)
class Distance:
    """A mean absolute log2 ratio to the baseline's runs, and the same among repeats. None where it cannot be had."""

    to_baseline: float | None
    among_repeats: float | None


@dataclass(frozen=True)
class Configuration:
    """Means over its runs. A spread is a standard deviation, and None for a single run."""

    name: str
    runs: int
    energy_j: float
    time_s: float
    energy_spread_j: float | None
    time_spread_s: float | None
    pareto: bool  # no other is as good in both and better in one
    allowed: bool  # within --max-slowdown
    level: Distance
    duration: Distance
    shape: Distance
    bands: tuple[Band, ...]  # of the total power, that recur in more than half of the runs


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CompareResult(ShownResult):
    """The verdict is `winner` or `tie`. A tie goes to the fastest of the shortlist."""

    format = "hpcsift.power.compare"

    objective: str
    baseline: str
    winner: str
    shortlist: tuple[str, ...]
    configurations: tuple[Configuration, ...]
    runs: pl.DataFrame
    # Of the first run of the leading configurations, with the same bins.
    histograms: pl.DataFrame
