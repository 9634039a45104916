"""Every run after the first, and what is left of the budget."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from hpcsift.core.compute.progress import Reach
from hpcsift.core.words import si
from hpcsift.pick.mpi_settings.attributes import Option
from hpcsift.pick.mpi_settings.program import Outcome

DEFAULTS = Option("defaults", {})
# The stage in which the proposal shows that all ranks reach their end.
RECORDED = "recorded run"
# A run counts as hung when it has taken this many times the slowest with the defaults, and this much more, which allows
# for a slow start. A setting that is merely so slow is of no use either.
_HUNG_FACTOR = 3
_HUNG_MARGIN_S = 5.0

# Runs the program with these settings, for at most so many seconds.
Run = Callable[[Mapping[str, str], float], Outcome]


class Spent(Exception):
    """The budget, or the number of runs, is used up."""


class DefaultsFailed(Exception):
    """The program gave no time with MPI's defaults, although it had before. The message says why."""


@dataclass(frozen=True)
class Trial:
    stage: str
    label: str
    settings: Mapping[str, str]
    outcome: Outcome


@dataclass
class Trials:
    """`first` is the recorded run. It tells how long a run takes, but its time is never compared.

    Nor are those of `run_to_its_end`, which is recorded too.
    """

    run: Run
    run_to_its_end: Run
    first: Outcome
    budget_s: float
    most_runs: int
    rng: np.random.Generator
    reach: Reach = lambda _: None
    made: list[Trial] = field(default_factory=list)

    @property
    def count(self) -> int:
        return len(self.made) + 1

    @property
    def seconds_left(self) -> float:
        return self.budget_s - self.first.spent_s - sum(trial.outcome.spent_s for trial in self.made)

    @property
    def usual_s(self) -> float:
        return statistics.median(self._spent_by_defaults())

    @property
    def runs_left(self) -> int:
        """As many as take about as long as one with the defaults."""
        return min(self.most_runs - self.count, int(self.seconds_left / self.usual_s))

    def round(self, stage: str, options: Sequence[Option], reserve: int = 0) -> dict[str, float]:
        """Run each option once, in a random order, and give the times of those that worked by their labels.

        Raises Spent before a run that would leave fewer than `reserve`.
        """
        times = {}
        for position in self.rng.permutation(len(options)):
            if self.runs_left <= reserve:
                raise Spent
            time_s = self.time(stage, options[position])
            if time_s is not None:
                times[options[position].label] = time_s
        return times

    def time(self, stage: str, option: Option) -> float | None:
        """None for settings that fail or hang."""
        run = self.run_to_its_end if stage == RECORDED else self.run
        hung_s = _HUNG_FACTOR * max(self._spent_by_defaults()) + _HUNG_MARGIN_S
        seconds_left = self.seconds_left
        outcome = run(option.settings, min(hung_s, seconds_left))
        was_ended = outcome.time_s is None and outcome.failure is None
        if was_ended and hung_s < seconds_left:
            outcome = Outcome(outcome.spent_s, failure=f"it had not ended after {si(hung_s, 's', 2)}")
        self.made.append(Trial(stage, option.label, option.settings, outcome))
        self.reach(max(self.count / self.most_runs, 1 - self.seconds_left / self.budget_s))
        if outcome.time_s is None and outcome.failure is None:
            raise Spent
        if outcome.failure and not option.settings:
            raise DefaultsFailed(outcome.failure)
        return outcome.time_s

    def times_with(self, settings: Mapping[str, str]) -> list[float]:
        outcomes = [trial.outcome for trial in self.made if trial.settings == settings and trial.stage != RECORDED]
        return [outcome.time_s for outcome in outcomes if outcome.time_s is not None]

    def _spent_by_defaults(self) -> list[float]:
        plain = [trial.outcome for trial in self.made if not trial.settings and trial.outcome.time_s is not None]
        return [outcome.spent_s for outcome in plain or [self.first]]
