"""What the method found, and the verdict that follows from it."""

from dataclasses import dataclass
from functools import cached_property

import polars as pl

from hpcsift.core.arrays import Ints
from hpcsift.numa.machine.nodes import Machine
from hpcsift.numa.measurements import PageCounts
from hpcsift.numa.placing import scoring
from hpcsift.numa.placing.demand import Demand
from hpcsift.numa.placing.rules import apply
from hpcsift.numa.placing.study import Study
from hpcsift.numa.plan import Rule
from hpcsift.numa.result import Score, Validation

# A plan that makes a smaller share of all events local is not worth the trouble.
WORTHWHILE_GAIN = 0.02
# A gain is a difference of two shares, so one of exactly 2% can come out just below.
_ROUNDING = 1e-12


@dataclass(frozen=True)
class Findings:
    study: Study
    demand: Demand
    by_address: Demand | None  # the same trace with every address a page, if that was asked for
    pages: pl.DataFrame  # the trace's features
    rules: tuple[Rule, ...]
    outcomes: dict[str, Ints]
    scores: dict[str, Score]
    validation: tuple[Validation, ...]

    @property
    def trace(self) -> PageCounts:
        return self.demand.trace

    @property
    def machine(self) -> Machine:
        return self.study.machine

    @property
    def baseline(self) -> str:
        return scoring.baseline(self.scores)

    @cached_property
    def homes(self) -> Ints:
        """Each page's node under the rules."""
        return apply(self.rules, self.pages, self.demand)

    @property
    def remote_only(self) -> bool:
        """Whether the trace lacks the local accesses, which a move would make remote."""
        return any(notice.code == "remote_only" for notice in self.trace.notices)

    @property
    def independent_runs(self) -> list[Validation]:
        return [run for run in self.validation if run.independent]

    @property
    def losing_runs(self) -> list[Validation]:
        """The other runs on which the rules do worse than the baseline."""
        return [run for run in self.validation if scoring.gain(run.policies) < 0]

    @property
    def verdict(self) -> str:
        is_worthwhile = self.gain("rules") >= WORTHWHILE_GAIN - _ROUNDING
        if is_worthwhile and not self.losing_runs and not self.remote_only:
            return "place"
        return "keep"

    def gain(self, policy: str) -> float:
        """The share of all events that the policy makes local, beyond the baseline."""
        return scoring.gain(self.scores, policy)
