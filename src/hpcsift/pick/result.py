"""What `pick` found."""

from dataclasses import dataclass

import polars as pl

from hpcsift.report.shown import ShownResult

# From the weakest to the strongest.
VERDICTS = ("inconclusive", "tie", "winner")


@dataclass(frozen=True)
class Estimate:
    """One candidate. The body, the delays, the interval and the chance are `auto`'s, whatever the method."""

    name: str
    samples: int
    estimate_s: float
    body_s: float
    delayed_share: float
    delay_s: float | None  # the mean excess of its delayed rounds
    low_s: float | None
    high_s: float | None
    chance_best: float | None


@dataclass(frozen=True)
class Contest:
    """One group, with its candidates from the fastest to the slowest."""

    name: str
    verdict: str
    winner: str | None
    shortlist: tuple[str, ...]
    candidates: tuple[Estimate, ...]
    failed: tuple[str, ...]
    winners_by_method: dict[str, str]


@dataclass(frozen=True)
class Crossover:
    """Between two neighbouring sizes the winner changes."""

    series: str
    below: str  # the groups on both sides
    above: str
    winner_below: str
    winner_above: str


@dataclass(frozen=True)
class Verified:
    """Where a method's pick stands in the long runs. Rank and regret are None if those lack it."""

    group: str
    method: str
    winner: str
    rank: int | None
    regret: float | None  # how much longer it takes than the best, as a share
    best: str
    candidates: int


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PickResult(ShownResult):
    """The verdict is `winner`, `tie` or `inconclusive`: the weakest of the groups in which there was a contest."""

    format = "hpcsift.pick"

    method: str
    reading: str
    groups: tuple[Contest, ...]
    crossovers: tuple[Crossover, ...]
    validation: tuple[Verified, ...]
    # Every candidate of every group, with each method's estimate and quantiles of its rounds.
    candidates: pl.DataFrame
    # Of the group that the page shows in detail: its leaders' rounds, thinned, and their mean on each rank.
    focus: str
    rounds: pl.DataFrame
    ranks: pl.DataFrame


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RunResult(PickResult):
    """With every time that `pick run` measured."""

    format = "hpcsift.pick.run"

    timings: pl.DataFrame
