"""Searching attribute by attribute, as ADCL does, and confirming the outcome in fresh runs.

The search takes the best of many noisy runs, so its gains are too high. It only proposes, and the confirmation decides.
"""

import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from hpcsift.pick.mpi_settings import gains
from hpcsift.pick.mpi_settings.attributes import Attribute, Option
from hpcsift.pick.mpi_settings.trials import DEFAULTS, RECORDED, DefaultsFailed, Spent, Trials

CONFIRMATION = "confirmation"
PROPOSED = "new settings"
UNCHANGED = "unchanged"

# After one run of each option, this many go on, if they are within this factor of the round's fastest.
_FINALISTS = 2
_FINALISTS_WITHIN = 1.15
# An option is taken once its lead has this p value, from the third round to the fifth.
_SEARCH_P = 0.05
_SEARCH_ROUNDS = range(3, 6)

# The confirmation may end early at two looks, so equal settings pass with a chance of at most 3.5% in all.
LEAST_ROUNDS = 4
_EARLY_LOOKS = (LEAST_ROUNDS, 8)
_EARLY_P = 0.005
_MOST_ROUNDS = 12
_LAST_P = 0.025
# The search leaves enough runs for six rounds of confirmation, and for the recorded run before them.
RESERVED_RUNS = 13
# With these, a few options can be searched too.
LEAST_RUNS = RESERVED_RUNS + 9


@dataclass(frozen=True)
class Choice:
    """An option, with the ratio of the old time to its own in each round of the search."""

    attribute: Attribute
    option: Option
    ratios: Sequence[float]


@dataclass
class Search:
    """It holds what is known at every moment, since Ctrl-C or the budget may end it at any.

    Attributes:
        waiting: The attributes whose race has not been finished.
        taken: The options that won their races.
        hopeful: The best option that led its race without winning it.
        ratios: Those of the confirming rounds.
        is_confirmed: Whether the proposal is faster than the defaults.
        has_proposal_failed: Whether it crashed or hung in a confirming run.
        defaults_failure: Why a run with the defaults gave no time, if one did so.
    """

    trials: Trials
    waiting: list[Attribute]
    taken: list[Choice] = field(default_factory=list)
    hopeful: Choice | None = None
    ratios: list[float] = field(default_factory=list)
    is_confirmed: bool = False
    has_proposal_failed: bool = False
    defaults_failure: str | None = None

    @property
    def proposal(self) -> list[Choice]:
        """The confirmation has more rounds than a race, so it may yet prove a lead that the race could not."""
        if self.taken or self.hopeful is None:
            return self.taken
        return [self.hopeful]

    @property
    def is_refuted(self) -> bool:
        """Whether the confirming runs leave no reason to try the proposal again."""
        if self.has_proposal_failed:
            return True
        return len(self.ratios) >= LEAST_ROUNDS and not gains.is_worthwhile(self.ratios)

    def run(self) -> None:
        try:
            # This shows that the program can run again, and how long it takes when it is not recorded.
            self.trials.time(DEFAULTS.label, DEFAULTS)
            self._search()
            if self.proposal:
                self._confirm()
        except Spent:
            return
        except DefaultsFailed as failure:
            self.defaults_failure = str(failure)

    def _search(self) -> None:
        while self.waiting:
            try:
                winner = self._race(self.waiting[0])
            except Spent:
                self._note_unfinished(self.waiting[0])
                return
            del self.waiting[0]
            if winner is not None:
                self.taken.append(winner)
                if winner.option.follow_up:
                    self.waiting.insert(0, winner.option.follow_up)

    def _race(self, attribute: Attribute) -> Choice | None:
        """The option that beats the settings taken so far, if any does."""
        so_far = settings_of(self.taken)
        unchanged = Option(UNCHANGED, so_far)
        options = {option.label: option for option in attribute.options}
        ratios: dict[str, list[float]] = {label: [] for label in options}
        hopeful_before = self.hopeful
        for number in range(1, _SEARCH_ROUNDS.stop):
            rivals = [Option(label, {**so_far, **options[label].settings}) for label in ratios]
            times = self.trials.round(attribute.name, [unchanged, *rivals], RESERVED_RUNS)
            self.hopeful = hopeful_before
            if UNCHANGED not in times:
                return self._race_without_last_choice(attribute)
            ratios = {label: [*ratios[label], times[UNCHANGED] / times[label]] for label in ratios if label in times}
            ratios = _finalists(ratios) if number == 1 else _still_ahead(ratios)
            if not ratios:
                return None
            label = max(ratios, key=lambda label: gains.speedup(ratios[label]))
            leader = Choice(attribute, options[label], ratios[label])
            if number in _SEARCH_ROUNDS and gains.p_value(leader.ratios) <= _SEARCH_P:
                return leader
            self._note_hopeful(leader)
        return None

    def _race_without_last_choice(self, attribute: Attribute) -> Choice | None:
        """Settings that fail now and then are of no use, and neither is a question that followed from them."""
        failed = self.taken.pop()
        if attribute is failed.option.follow_up:
            return None
        return self._race(attribute)

    def _note_unfinished(self, attribute: Attribute) -> None:
        """Even a race that ended within its first round may have shown something worth confirming."""
        default_s = statistics.median(self.trials.times_with({}))
        for option in attribute.options:
            if times := self.trials.times_with(option.settings):
                self._note_hopeful(Choice(attribute, option, [default_s / time_s for time_s in times]))

    def _note_hopeful(self, leader: Choice) -> None:
        """Only an option that ran with the defaults can be proposed by itself."""
        if self.taken or not gains.is_worthwhile(leader.ratios):
            return
        if self.hopeful is None or gains.speedup(leader.ratios) > gains.speedup(self.hopeful.ratios):
            self.hopeful = leader

    def _confirm(self) -> None:
        proposed = Option(PROPOSED, settings_of(self.proposal))
        if self.trials.time(RECORDED, proposed) is None:
            self.has_proposal_failed = True
            return
        while len(self.ratios) < _MOST_ROUNDS and self.trials.runs_left >= 2:
            try:
                times = self.trials.round(CONFIRMATION, [DEFAULTS, proposed])
            except Spent:
                break
            if PROPOSED not in times:
                self.has_proposal_failed = True
                return
            self.ratios.append(times[DEFAULTS.label] / times[PROPOSED])
            if len(self.ratios) in _EARLY_LOOKS and (self._passes(_EARLY_P) or gains.speedup(self.ratios) < 1):
                break
        self.is_confirmed = len(self.ratios) >= LEAST_ROUNDS and self._passes(_LAST_P)

    def _passes(self, p_value: float) -> bool:
        return gains.is_worthwhile(self.ratios) and gains.p_value(self.ratios) <= p_value


def settings_of(choices: Sequence[Choice]) -> dict[str, str]:
    return {name: value for choice in choices for name, value in choice.option.settings.items()}


def _finalists(ratios: Mapping[str, list[float]]) -> dict[str, list[float]]:
    """One run is too few to drop an option for a small loss."""
    fastest_first = sorted(ratios, key=lambda label: -ratios[label][0])
    best = max([1.0, *(ratio for (ratio,) in ratios.values())])
    return {
        label: ratios[label] for label in fastest_first[:_FINALISTS] if ratios[label][0] * _FINALISTS_WITHIN >= best
    }


def _still_ahead(ratios: Mapping[str, list[float]]) -> dict[str, list[float]]:
    return {label: own for label, own in ratios.items() if gains.is_worthwhile(own)}
