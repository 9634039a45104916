"""The answer of `power compare` in sentences."""

import math
from collections.abc import Iterator, Sequence

from hpcsift.core.words import listing, percent, shorten
from hpcsift.power.comparison.ranking import SINGLE_RUN_SPREAD
from hpcsift.power.comparison.result import Configuration

_OBJECTIVE_NAMES = {"energy": "energy", "time": "time", "edp": "energy times time"}


def summary(shortlist: Sequence[Configuration], baseline: Configuration, objective: str, configurations: int) -> str:
    winner, *tied = shortlist
    if configurations == 1:
        spread = percent((winner.energy_spread_j or 0) / winner.energy_j)
        return f"All {winner.runs} runs are of {shorten(winner.name)}, and their energy spreads by {spread}."
    if winner is baseline:
        text = f"Stay with {shorten(winner.name)}: no other choice is clearly better in {_OBJECTIVE_NAMES[objective]}."
    else:
        text = f"Against {shorten(baseline.name)}, {shorten(winner.name)} {_trade_off(winner, baseline)}."
    if tied:
        text += f" {_tie(winner, tied, objective)}"
    return text


def _tie(winner: Configuration, tied: Sequence[Configuration], objective: str) -> str:
    names = listing([shorten(rival.name) for rival in tied], 3)
    text = f"It ties with {names} in {_OBJECTIVE_NAMES[objective]}"
    is_as_fast = [math.isclose(rival.time_s, winner.time_s) for rival in tied]
    if all(is_as_fast) and objective == "time":
        return f"{text}."
    if all(is_as_fast):
        return f"{text}, and takes the same time."
    if any(is_as_fast):
        return f"{text}, and is no slower."
    return f"{text}, and is faster."


def advice(
    shortlist: Sequence[Configuration], best_at_any_speed: Configuration, baseline: Configuration
) -> Iterator[str]:
    yield f"Use `{shortlist[0].name}`."
    if not best_at_any_speed.allowed:
        yield f"Beyond --max-slowdown, {shorten(best_at_any_speed.name)} {_trade_off(best_at_any_speed, baseline)}."
    if any(configuration.runs == 1 for configuration in (*shortlist, baseline)):
        yield f"Single runs within {percent(SINGLE_RUN_SPREAD)} are a tie. Repeat each five times, interleaved."


def _trade_off(configuration: Configuration, baseline: Configuration) -> str:
    """Such as "saves 12% of the energy for 4% more time"."""
    energy_change = configuration.energy_j / baseline.energy_j - 1
    time_change = configuration.time_s / baseline.time_s - 1
    if math.isclose(configuration.energy_j, baseline.energy_j):
        energy_change = 0
        energy = "takes the same energy"
    elif energy_change < 0:
        energy = f"saves {percent(-energy_change)} of the energy"
    else:
        energy = f"takes {percent(energy_change)} more energy"

    if math.isclose(configuration.time_s, baseline.time_s):
        return f"{energy} in the same time"
    direction = "more" if time_change >= 0 else "less"
    time = f"{percent(abs(time_change))} {direction} time"
    if energy_change * time_change < 0:
        return f"{energy} for {time}"
    if energy_change < 0:
        return f"{energy} and takes {time}"
    return f"{energy} and {time}"
