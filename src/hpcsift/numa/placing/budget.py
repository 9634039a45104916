"""Spending the budget of rules on the sites where it gains the most."""

from collections.abc import Sequence
from typing import NamedTuple

from hpcsift.numa.plan import Rule

# Rules for one site, which are taken together or not at all.
Offer = list[Rule]

# A rule must make this share of all events local to be worth reading.
LEAST_RULE_GAIN = 0.001
# Blocks on the nodes in order are what a static schedule gives, so they are preferred by this factor.
_ORDER_BONUS = 1.1


class _Choice(NamedTuple):
    worth: float
    offers: list[Offer]


def best_offers(offers_by_site: Sequence[Sequence[Offer]], most: int) -> list[Offer]:
    """At most one offer of each site, with at most `most` rules in all: a multiple-choice knapsack.

    After each site, `best[budget]` is the best choice among the sites so far that has at most `budget` rules.
    """
    best = [_Choice(0.0, []) for _ in range(most + 1)]
    for offers in offers_by_site:
        by_size = _best_of_each_size(offers)
        best = [_best_within(budget, best, by_size) for budget in range(most + 1)]
    return best[most].offers


def worth_of(offers: Sequence[Offer]) -> float:
    return sum(_worth(offer) for offer in offers)


def _best_of_each_size(offers: Sequence[Offer]) -> dict[int, _Choice]:
    """Of two that are worth the same, the earlier offer is kept."""
    ranked = sorted(offers, key=_worth, reverse=True)
    by_size = {}
    for offer in reversed(ranked):
        by_size[len(offer)] = _Choice(_worth(offer), [offer])
    return by_size


def _best_within(budget: int, earlier: Sequence[_Choice], by_size: dict[int, _Choice]) -> _Choice:
    """Leave a site out, or take one of its offers and give the rest of the budget to the earlier sites."""
    best = earlier[budget]
    for size, choice in by_size.items():
        if size > budget:
            continue
        rest = earlier[budget - size]
        if rest.worth + choice.worth > best.worth:
            best = _Choice(rest.worth + choice.worth, rest.offers + choice.offers)
    return best


def _worth(offer: Offer) -> float:
    return sum(_rule_worth(rule) for rule in offer)


def _rule_worth(rule: Rule) -> float:
    gain = rule.gain_share
    is_in_order = len(rule.nodes) > 1 and list(rule.nodes) == sorted(set(rule.nodes))
    if is_in_order:
        gain *= _ORDER_BONUS
    return gain - LEAST_RULE_GAIN
