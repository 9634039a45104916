"""Timing commands in shuffled rounds, for as long as a rule wants them timed."""

import itertools
import math
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from hpcsift.core.compute import progress
from hpcsift.core.errors import check_range
from hpcsift.core.units import Quantity
from hpcsift.pick.estimates.delays import split
from hpcsift.pick.estimates.pooling import Posterior
from hpcsift.pick.judging.confirmation import p_value
from hpcsift.pick.judging.shortlist import odds
from hpcsift.pick.record.entrants import Entrant, Lineup
from hpcsift.pick.record.printed import Failed
from hpcsift.pick.record.shell import OutOfTime, Timer, parse_budget, run_untimed, time_left

# The limits where the user sets none: a wait that one sits through.
_USUAL_ROUNDS = 100
_USUAL_BUDGET_S = 60.0
_MAX_ROUNDS = 1_000_000
# With fewer times nobody is dropped, and our own budget does not end the race.
_LEAST_ROUNDS = 5
# With fewer the race does not end by itself.
LEAST_ROUNDS_TO_DECIDE = 10
# A chance of winning that is not worth more timing. It is small, since it is tested anew in every round.
_HOPELESS = 0.001


@dataclass(frozen=True)
class Limits:
    """The race ends at whichever limit comes first.

    The user's limits are used up, and their budget ends a command midway. Ours wait for the rounds that an answer
    needs, and let the race end once it is decided.
    """

    rounds: int
    budget_s: float
    are_the_users: bool

    @classmethod
    def of(cls, rounds: int | None, budget: Quantity | None) -> "Limits":
        if rounds is None and budget is None:
            return cls(_USUAL_ROUNDS, _USUAL_BUDGET_S, are_the_users=False)
        rounds = _MAX_ROUNDS if rounds is None else rounds
        check_range("--rounds", rounds, 1, _MAX_ROUNDS)
        budget_s = math.inf if budget is None else parse_budget(budget)
        return cls(rounds, budget_s, are_the_users=True)


class Rule(Protocol):
    """Decides whom to time."""

    def next_round(self, rounds_done: int, may_end: bool) -> list[Entrant]:
        """Nobody, to end the race. Without `may_end`, a decided race goes on."""


@dataclass(frozen=True)
class Fastest:
    """Time those that can still win. Who was dropped returns if the leader turns out worse."""

    lineup: Lineup
    rng: np.random.Generator

    def next_round(self, rounds_done: int, may_end: bool) -> list[Entrant]:
        hopeful = [_hopeful(group, self.rng) for group in self.lineup.groups]
        is_decided = rounds_done >= LEAST_ROUNDS_TO_DECIDE and all(len(group) < 2 for group in hopeful)
        if may_end and is_decided:
            return []
        return [entrant for group in hopeful for entrant in group]


def race(rule: Rule, limits: Limits, timer: Timer, rng: np.random.Generator) -> None:
    """Fill in the entrants' times. Round 0 is a warm-up."""
    started = time.monotonic()
    deadline = started + limits.budget_s
    cutoff = deadline if limits.are_the_users else math.inf
    turns = itertools.count()
    with progress.task("Timing", 1) as reach:
        for number in range(limits.rounds + 1):
            running = rule.next_round(max(number - 1, 0), may_end=not limits.are_the_users)
            if not running:
                return
            for place in rng.permutation(len(running)):
                if number > _LEAST_ROUNDS and time.monotonic() >= deadline:
                    return
                entrant = running[place]
                try:
                    seconds = _take_turn(entrant, timer, cutoff, is_warm_up=number == 0)
                except OutOfTime:
                    return
                except Failed as failure:
                    entrant.failure = str(failure)
                    continue
                if number:
                    entrant.times.append(seconds)
                    entrant.turns.append(next(turns))
            reach(max(number / limits.rounds, (time.monotonic() - started) / limits.budget_s))


def _take_turn(entrant: Entrant, timer: Timer, cutoff: float, is_warm_up: bool) -> float:
    """The check follows every run, since the next entrant may overwrite what it checks."""
    run_untimed(entrant.prepare, "--prepare", cutoff)
    seconds = timer.seconds(entrant.command, time_left(cutoff), is_warm_up)
    run_untimed(entrant.check, "--check", cutoff)
    return seconds


def _hopeful(group: Sequence[Entrant], rng: np.random.Generator) -> list[Entrant]:
    working = [entrant for entrant in group if entrant.failure is None]
    if len(working) < 2 or min(len(entrant.times) for entrant in working) < _LEAST_ROUNDS:
        return working
    splits = split([np.array([entrant.times]) for entrant in working])
    likely = odds(Posterior(splits), rng)
    may_win = (likely.chances >= _HOPELESS) | (likely.low <= likely.high.min())
    leader_times = np.array(working[likely.chances.argmax()].times)
    hopeful = []
    for entrant, stays in zip(working, may_win, strict=True):
        # Resting on the model's word alone would freeze a run of bad luck.
        if stays or p_value(leader_times, np.array(entrant.times)) >= _HOPELESS:
            hopeful.append(entrant)
    return hopeful
