"""What `pick` found."""

from dataclasses import dataclass

import polars as pl

from hpcsift.pick.comparison.changes import Change, Overall
from hpcsift.report.shown import ShownResult

# From the weakest to the strongest.
VERDICTS = ("inconclusive", "tie", "winner")
# This many candidates of the group in focus are kept in detail, which is as many rows as a figure holds.
LEADERS = 16


@dataclass(frozen=True)
class Estimate:
    """One candidate. The body, the delays, the interval and the chance are `auto`'s, whatever the method.

    Where a rate was measured, the times are those of one unit of its work, such as one ns for ns/day.

    Attributes:
        name: The candidate's name within its group.
        samples: The number of its times, on the rank that has the fewest.
        estimate_s: The cost of one round, by the chosen method.
        body_s: The mean of its undelayed rounds.
        delayed_share: The share of its rounds that were delayed.
        delay_s: The mean excess of those rounds, if there are any.
        low_s: The lower end of a 95% interval of its long-run cost, which allows for shifts of the machine's
            speed. None with under three samples.
        high_s: The upper end of that interval.
        chance_best: The chance that it is the fastest of its group. None if the group is inconclusive.
        label: What sentences, tables and figures call it, such as "alg=4".
        rate: The estimate as a rate, in the result's `rate_unit`. None where times were measured.
        rate_low: The lower end of the interval, as a rate.
        rate_high: Its upper end.
    """

    name: str
    samples: int
    estimate_s: float
    body_s: float
    delayed_share: float
    delay_s: float | None
    low_s: float | None
    high_s: float | None
    chance_best: float | None
    label: str = ""
    rate: float | None = None
    rate_low: float | None = None
    rate_high: float | None = None

    def __post_init__(self) -> None:
        # Earlier results have no labels.
        object.__setattr__(self, "label", self.label or self.name)


@dataclass(frozen=True)
class Contest:
    """One group of candidates that did the same job.

    Attributes:
        name: The group's name.
        verdict: "winner", "tie" or "inconclusive".
        winner: The candidate with the best estimate, even in a tie. None if nothing has a rival.
        shortlist: The candidates that may be the best.
        candidates: Their estimates, from the fastest to the slowest.
        failed: The candidates that failed, and took no part.
        winners_by_method: Each method's pick.
        order: How the candidates were measured: "interleaved", in "blocks", or "unknown", which counts as blocks.
        undecided_by: Why a tie is no win although the times differ: "order", if a shift between blocks may explain
            the lead, or "groups", if such a lead comes by chance among so many groups. Otherwise None.
    """

    name: str
    verdict: str
    winner: str | None
    shortlist: tuple[str, ...]
    candidates: tuple[Estimate, ...]
    failed: tuple[str, ...]
    winners_by_method: dict[str, str]
    order: str = "unknown"
    undecided_by: str | None = None


@dataclass(frozen=True)
class Crossover:
    """The winner changes between two neighbouring sizes, whose groups are `below` and `above`."""

    series: str
    below: str
    above: str
    winner_below: str
    winner_above: str


@dataclass(frozen=True)
class Verified:
    """Where a method's pick stands in the long runs.

    Attributes:
        group: The group in which it was picked.
        method: The method that picked it.
        winner: The pick.
        rank: Its place in the long runs, from 1. None if they lack it.
        regret: How much longer it takes there than the best, as a share. None if they lack it.
        best: The fastest candidate in the long runs.
        candidates: How many of the group's candidates they have.
    """

    group: str
    method: str
    winner: str
    rank: int | None
    regret: float | None
    best: str
    candidates: int


@dataclass(frozen=True)
class Scaled:
    """One candidate in a sweep over ranks or threads.

    Attributes:
        series: The other settings, which it shares with those it is compared with. Empty if there are none.
        group: Its group.
        name: Its name there.
        label: Its ranks and threads as they were swept, such as "ranks=4, threads=2".
        cores: Its ranks times its threads.
        speedup: Its speed over that of the first candidate with the fewest cores.
        efficiency: The speed-up divided by how many times as many cores it has.
        core_hours: Of one run, or of one unit of a rate's work. None for a score that is not per unit of time.
    """

    series: str
    group: str
    name: str
    label: str
    cores: int
    speedup: float
    efficiency: float
    core_hours: float | None

    @property
    def full_label(self) -> str:
        return f"{self.series}, {self.label}" if self.series else self.label


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PickResult(ShownResult):
    """Which candidate is the fastest in each group.

    Attributes:
        verdict: "winner", "tie" or "inconclusive": the weakest among the groups in which there was a contest.
        summary: The answer, in a sentence or two.
        advice: What to do next.
        notes: What else bears on the answer.
        warnings: Each has a `code` and a `message`.
        provenance: The inputs, options, seed and version that give this result.
        method: The method whose estimates rank the candidates.
        reading: How the input was split into candidates and groups, as a sentence.
        groups: Each group's `verdict`, `winner`, `shortlist` and `candidates`, the fastest first.
        crossovers: The sizes between which the winner changes.
        validation: Where each method's pick stands in the long runs, if any were given.
        candidates: A frame of every candidate of every group, with each method's estimate and quantiles of its rounds.
        focus: The name of the group that the page shows in detail: the one with the largest lead.
        rounds: A frame of the rounds of that group's leading candidates, thinned.
        ranks: A frame of those candidates' mean time on each rank.
        rate_unit: The unit of the rates, such as "ns/day". It is None for times, and empty for a bare score.
    """

    format = "hpcsift.pick"

    method: str
    reading: str
    groups: tuple[Contest, ...]
    crossovers: tuple[Crossover, ...]
    validation: tuple[Verified, ...]
    candidates: pl.DataFrame
    focus: str
    rounds: pl.DataFrame
    ranks: pl.DataFrame
    rate_unit: str | None = None


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RunResult(PickResult):
    """Which command is the fastest. It has all the attributes of a `PickResult`, and these.

    Attributes:
        timings: A frame of every time that was measured, with the columns group, candidate, sequence and time_s.
            Rates have rate and rate_unit in place of time_s.
        scaling: The speed-up, efficiency and core-hours of each candidate in a sweep over ranks or threads.
        baseline: The label of the baseline, if there is one. `verdict` is then that of the check against it:
            "regression", "improvement", "no_change" or "inconclusive".
        threshold: The least change that counts, as a share.
        changes: Each other candidate's change in time from the baseline, the worst first. Above 0 is slower, also
            where a rate was measured.
        geometric_mean: Of the changes, if the baseline has one rival in each group.
    """

    format = "hpcsift.pick.run"

    timings: pl.DataFrame
    scaling: tuple[Scaled, ...] = ()
    baseline: str | None = None
    threshold: float | None = None
    changes: tuple[Change, ...] = ()
    geometric_mean: Overall | None = None
