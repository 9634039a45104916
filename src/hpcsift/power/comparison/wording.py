"""The answer of `power compare` in sentences."""

import math
from collections.abc import Iterator, Sequence

from hpcsift.core.words import listing, percent, shorten, si
from hpcsift.power.comparison.ranking import Ranking
from hpcsift.power.energy.breakdown import PART_NAMES
from hpcsift.power.tariff import Tariff, kilowatt_hours, mass
from hpcsift.power.wording import shares, what_the_bill_covers

OBJECTIVE_NAMES = {"energy": "energy", "time": "time", "edp": "energy-delay product"}


def summary(ranking: Ranking) -> str:
    winner, *rivals = ranking.shortlist
    if len(ranking.costs) == 1:
        costs = ranking.costs[winner]
        spread = percent((costs.energy_spread_j or 0) / costs.energy_j)
        return (
            f"All {costs.runs} runs are of one configuration, {shorten(winner)}. They used "
            f"{si(costs.energy_j, 'J')} on average, with a standard deviation of {spread}."
        )
    sentences = [_against_baseline(ranking)]
    if tied := [rival for rival in rivals if rival not in ranking.near_limit]:
        sentences.append(_tie(ranking, tied))
    if near_limit := [rival for rival in rivals if rival in ranking.near_limit]:
        sentences.append(f"The runs cannot tell whether {_names(near_limit)} would stay within --max-slowdown.")
    if _all_ran_once(ranking):
        least_gap = ranking.least_gap(ranking.baseline, ranking.objective)
        difference = f"a difference in {OBJECTIVE_NAMES[ranking.objective]} under {least_gap:.0%}"
        sentences.append(f"With one run of each the noise is unknown, so {difference} counts as a tie.")
    return " ".join(sentences)


def advice(ranking: Ranking) -> Iterator[str]:
    winner, *rivals = ranking.shortlist
    if len(ranking.costs) == 1:
        yield "To compare configurations, give each its own name, as in `old=a.csv new=b.csv`."
        return
    yield f"Use `{winner}`."
    best = ranking.order[0]
    is_too_slow = best not in ranking.allowed or best in ranking.near_limit
    if is_too_slow and ranking.differs(best, ranking.objective):
        yield f"Raise --max-slowdown if you can wait longer: {_trade_off(ranking, best)}."
    if _all_ran_once(ranking):
        yield "Run each configuration five times, interleaved, to measure the noise."
    elif single := _run_once(ranking):
        yield f"Run each configuration five times, interleaved: {_names(single)} ran only once."
    elif rivals:
        least_gap = min(ranking.least_gap(rival, ranking.objective) for rival in rivals)
        share = percent(-math.expm1(-least_gap))
        yield f"Add more runs, interleaved, if a saving under {share} matters. With these runs it would count as a tie."


def notes(ranking: Ranking, tariff: Tariff) -> Iterator[str]:
    winner, *rivals = ranking.shortlist
    best = ranking.order[0]
    scores = ranking.means[ranking.objective]
    if (
        best in rivals
        and not ranking.differs(best, ranking.objective)
        and not math.isclose(scores[best], scores[winner])
    ):
        lead = percent(1 - scores[best] / scores[winner])
        objective = OBJECTIVE_NAMES[ranking.objective]
        yield f"The {objective} of {shorten(best)} is {lead} below that of {shorten(winner)}, which may be noise."
    for name in dict.fromkeys([winner, ranking.baseline]):
        yield _one_run(ranking, name, tariff)
    yield from _largest_change(ranking)
    yield from what_the_bill_covers(tariff)


def _against_baseline(ranking: Ranking) -> str:
    winner = ranking.shortlist[0]
    if winner == ranking.baseline:
        objective = OBJECTIVE_NAMES[ranking.objective]
        is_limited = len(ranking.allowed) < len(ranking.costs) or ranking.near_limit
        others = "no choice within --max-slowdown" if is_limited else "no other choice"
        return f"Stay with {shorten(winner)}: {others} is clearly better in {objective}."
    text = _trade_off(ranking, winner)
    if unclear := _gaps_within_noise(ranking):
        text += f", though the difference in {listing(unclear)} may be noise"
    return f"{text}."


def _one_run(ranking: Ranking, name: str, tariff: Tariff) -> str:
    costs = ranking.costs[name]
    text = f"A run of {shorten(name)} uses {kilowatt_hours(costs.energy_j)} at a mean of {si(costs.mean_w, 'W')}"
    if len(costs.part_energy_j) > 1:
        text += f" ({shares(costs.part_energy_j, costs.energy_j)})"
    bill = []
    if (cost := tariff.cost(costs.energy_j)) is not None:
        bill.append(f"costs {tariff.money(cost)}")
    if (grams := tariff.co2_g(costs.energy_j)) is not None:
        bill.append(f"emits {mass(grams)} of CO2")
    if bill:
        text += f". It {listing(bill)}"
    return f"{text}."


def _largest_change(ranking: Ranking) -> Iterator[str]:
    """Which kind of device makes the winner's saving."""
    winner = ranking.costs[ranking.shortlist[0]]
    baseline = ranking.costs[ranking.baseline]
    parts = winner.part_energy_j
    saves = winner.energy_j < baseline.energy_j and ranking.differs(ranking.baseline, "energy")
    if not saves or len(parts) < 2 or parts.keys() != baseline.part_energy_j.keys():
        return
    part = max(parts, key=lambda part: baseline.part_energy_j[part] - parts[part])
    before = si(baseline.part_energy_j[part], "J")
    yield f"The largest saving is in {PART_NAMES[part]} energy, which falls from {before} to {si(parts[part], 'J')}."


def _names(names: Sequence[str]) -> str:
    return listing([shorten(name) for name in names], 3)


def _run_once(ranking: Ranking) -> list[str]:
    """Those on which the answer rests: the shortlist, the baseline and the runner-up."""
    allowed = [name for name in ranking.order if name in ranking.allowed]
    deciding = dict.fromkeys([*ranking.shortlist, ranking.baseline, *allowed[:2]])
    return [name for name in deciding if ranking.costs[name].runs == 1]


def _all_ran_once(ranking: Ranking) -> bool:
    return all(costs.runs == 1 for costs in ranking.costs.values())


def _gaps_within_noise(ranking: Ranking) -> list[str]:
    """Of the two that the summary gives between the winner and the baseline."""
    unclear = []
    for quantity in ("energy", "time"):
        means = ranking.means[quantity]
        is_same = math.isclose(means[ranking.shortlist[0]], means[ranking.baseline])
        if not is_same and not ranking.differs(ranking.baseline, quantity):
            unclear.append(quantity)
    return unclear


def _tie(ranking: Ranking, tied: Sequence[str]) -> str:
    winner = ranking.shortlist[0]
    text = f"It ties with {_names(tied)} in {OBJECTIVE_NAMES[ranking.objective]}"
    if ranking.objective == "time":
        return f"{text}."
    if all(math.isclose(ranking.costs[rival].time_s, ranking.costs[winner].time_s) for rival in tied):
        return f"{text}, and takes the same time."
    if all(ranking.differs(rival, "time") for rival in tied):
        return f"{text}, and is faster."
    if any(ranking.costs[rival].time_s < ranking.costs[winner].time_s for rival in tied):
        return f"{text}, and is not clearly slower."
    return f"{text}, and is no slower."


def _trade_off(ranking: Ranking, name: str) -> str:
    """Such as "slow uses 12% less energy than fast, and takes 4% more time"."""
    costs = ranking.costs[name]
    baseline = ranking.costs[ranking.baseline]
    energy = _more_or_less(costs.energy_j, baseline.energy_j)
    than = "as" if energy == "the same" else "than"
    time = _more_or_less(costs.time_s, baseline.time_s)
    return f"{shorten(name)} uses {energy} energy {than} {shorten(ranking.baseline)}, and takes {time} time"


def _more_or_less(value: float, reference: float) -> str:
    if math.isclose(value, reference):
        return "the same"
    direction = "more" if value > reference else "less"
    return f"{percent(abs(value / reference - 1))} {direction}"
