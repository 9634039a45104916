"""Learning a few rules that leave as few events remote as they can.

For each site an entropy tree cuts each coordinate into ranges. Where equal blocks do as well they take the place of the
leaves, since they still fit at another size. The budget of rules then goes to the sites where it gains the most.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby, pairwise

import numpy as np
import polars as pl

from hpcsift.core.arrays import Floats, Ints
from hpcsift.core.compute import workers as pool
from hpcsift.core.compute.workers import Workers
from hpcsift.numa.machine.nodes import Machine
from hpcsift.numa.placing.demand import Demand
from hpcsift.numa.placing.rules import blocks, coordinate, in_words
from hpcsift.numa.plan import Rule

# A rule must make this share of all events local to be worth reading.
_LEAST_GAIN = 0.001
# Blocks on the nodes in order are what a static schedule gives, so they are preferred by this factor.
_ORDER_BONUS = 1.1
# The tree sees a coordinate in at most this many steps.
_STEPS = 4096
# The tree is grown for at least this many rules, so that a smaller budget can choose among its leaves.
_LEAST_TREE = 8
_LEAST_REPEATS = 3
# A page with less than this share of the events of a typical busy one is not worked on.
_IDLE_SHARE = 0.05
_NEAR_END = 0.01


@dataclass(frozen=True)
class _Site:
    name: str
    pages: pl.DataFrame
    counts: Ints  # [page, node]
    before: Ints  # each page's local events if nobody acts
    events: int  # of the whole trace
    page_size: int
    machine: Machine

    def rule(self, along: str, period: int | None, start: float, end: float, nodes: Sequence[int]) -> Rule:
        block = blocks(coordinate(self.pages, along, period), start, end, len(nodes))
        covered = np.flatnonzero(block >= 0)
        gain = int((self.counts[covered, np.array(nodes)[block[covered]]] - self.before[covered]).sum())
        ids = [self.machine.ids[node] for node in nodes]
        words = in_words(along, start, end, ids, period, self.pages["allocations"][0])
        bindable = bool((self.pages["size"].to_numpy()[covered] >= self.page_size).any())
        facts = len(covered), gain, gain / self.events, bindable
        return Rule(f"{self.name}: {words}", self.name, along, start, end, tuple(nodes), period, *facts)


def learn(pages: pl.DataFrame, need: Demand, most: int, workers: Workers) -> tuple[Rule, ...]:
    events, before = int(need.counts.sum()), need.local(need.unplaced)
    possible = need.counts.max(axis=1) - before
    sites = []
    for (name,), own in pages.partition_by("site", as_dict=True, maintain_order=True).items():
        rows = own["row"].to_numpy()
        if possible[rows].sum() > _LEAST_GAIN * events:
            sites.append(
                _Site(str(name), own, need.counts[rows], before[rows], events, need.trace.page_size, need.machine)
            )
    offers = pool.map(partial(_listed_offers, most=most), sites, workers, "Learning rules")
    chosen = _within_budget(offers, most)
    return tuple(rule for plan in sorted(chosen, key=lambda plan: -sum(rule.gain for rule in plan)) for rule in plan)


def _listed_offers(site: _Site, most: int) -> list[list[Rule]]:
    return list(_offers(site, most))


def _offers(site: _Site, most: int) -> Iterator[list[Rule]]:
    """Sets of rules for one site, of which at most one is taken."""
    nodes = site.counts.shape[1]
    coordinates: list[tuple[str, int | None]] = [("offset", None)]
    coordinates += [("position", None)] * (site.pages["allocations"][0] > 1)
    coordinates += [("cycle", period)] if (period := _period(site)) else []
    for along, period in coordinates:
        places = coordinate(site.pages, along, period)
        for start, end in dict.fromkeys([(0.0, 1.0), _busy_range(site, places)]):
            yield [site.rule(along, period, start, end, site.machine.homes.tolist())]
            block, votes = blocks(places, start, end, nodes), np.zeros((nodes + 1, nodes), np.int64)
            np.add.at(votes, block, site.counts)
            if len(set(winners := site.machine.homes[votes[:-1].argmax(axis=1)].tolist())) > 0.75 * nodes:
                yield [site.rule(along, period, start, end, winners)]
        known: dict[tuple[float, float, int], Rule] = {}
        for leaves in _trees(places, site.counts, 2 * max(most, _LEAST_TREE)):
            leaves = [(start, end, int(site.machine.homes[node])) for start, end, node in leaves]
            known |= {leaf: site.rule(along, period, *leaf[:2], leaf[2:]) for leaf in leaves if leaf not in known}
            best = sorted((known[leaf] for leaf in leaves), key=lambda rule: -rule.gain)[:most]
            best = [rule for rule in best if rule.gain_share > _LEAST_GAIN]
            yield from (sorted(best[:count], key=lambda rule: rule.start) for count in range(1, len(best) + 1))


def _busy_range(site: _Site, places: Floats) -> tuple[float, float]:
    """An array is often larger than the part that is worked on."""
    totals = site.counts.sum(axis=1)
    order = np.argsort(places, kind="stable")
    # Of all stretches of pages, the one in which busy pages outnumber the others by the most.
    lead = np.append(0, np.where(totals[order] >= _IDLE_SHARE * np.average(totals, weights=totals), 1, -1).cumsum())
    last = int(np.argmax(lead - np.minimum.accumulate(lead)))
    edges = np.concatenate([[0], (places[order][1:] + places[order][:-1]) / 2, [1]]).round(4)
    start, end = float(edges[np.argmin(lead[: last + 1])]), float(edges[last])
    return (start if start > _NEAR_END else 0.0, end if end < 1 - _NEAR_END else 1.0) if end > start else (0.0, 1.0)


def _trees(places: Floats, counts: Ints, most_leaves: int) -> Iterator[list[tuple[float, float, int]]]:
    """The leaves of the tree after each cut, as start, end and node, with neighbours that agree merged."""
    from sklearn.tree import DecisionTreeClassifier

    steps = np.zeros((_STEPS, counts.shape[1]), np.int64)
    np.add.at(steps, blocks(places, 0, 1, _STEPS), counts)
    step, node = np.nonzero(steps)
    learner = DecisionTreeClassifier(criterion="entropy", max_leaf_nodes=most_leaves, random_state=0)
    # Labels are given twice over, lest few rows with many nodes be taken for a regression problem.
    tree = learner.fit(np.tile(step, 2)[:, None], np.tile(node, 2), np.tile(steps[step, node], 2)).tree_
    # The tree grows best first, and numbers its nodes as they are made.
    inner = sorted(np.flatnonzero(tree.children_left > 0), key=lambda at: tree.children_left[at])
    cuts = [int(tree.threshold[at]) + 1 for at in inner]
    below = np.vstack([np.zeros_like(steps[:1]), steps.cumsum(axis=0)])
    for count in range(len(cuts) + 1):
        ranges = pairwise([0, *sorted(cuts[:count]), _STEPS])
        merged = (
            (at, list(run)) for at, run in groupby(ranges, lambda ends: (below[ends[1]] - below[ends[0]]).argmax())
        )
        yield [(run[0][0] / _STEPS, run[-1][1] / _STEPS, int(at)) for at, run in merged]


def _period(site: _Site) -> int | None:
    """In bytes: the shortest shift after which the pages of the site's busiest allocation want the same nodes again."""
    order = site.pages["order"].to_numpy()
    own = order == np.bincount(order, site.counts.sum(axis=1)).argmax()
    index = np.round(
        site.pages["byte"].to_numpy()[own] / site.page_size - site.pages["byte"].to_numpy()[own][0] / site.page_size
    )
    length = int(index.max()) + 1
    if not 2 * _LEAST_REPEATS <= length <= 4 * own.sum():
        return None
    wanted, agreement = site.counts[own].argmax(axis=1), np.zeros(length // _LEAST_REPEATS + 1)
    for node in np.unique(wanted):
        wants = np.bincount(index.astype(int), wanted == node, length)
        spectrum = np.fft.rfft(wants - wants.mean(), 2 * length)
        agreement += np.fft.irfft(np.abs(spectrum) ** 2)[: len(agreement)] / (length - np.arange(len(agreement)))
    dip = int(np.argmax(agreement < 0))
    if not dip or agreement[dip:].max() < agreement[0] / 2:
        return None
    lag = dip + int(np.argmax(agreement[dip:] >= 0.95 * agreement[dip:].max()))
    while lag + 1 < len(agreement) and agreement[lag + 1] > agreement[lag]:
        lag += 1
    return lag * site.page_size


def _worth(plan: Sequence[Rule]) -> float:
    ordered = [len(rule.nodes) > 1 and list(rule.nodes) == sorted(set(rule.nodes)) for rule in plan]
    return sum(rule.gain_share * _ORDER_BONUS**bonus - _LEAST_GAIN for rule, bonus in zip(plan, ordered, strict=True))


def _within_budget(offers: Sequence[Sequence[list[Rule]]], most: int) -> list[list[Rule]]:
    """A knapsack: best[k] is the best choice among the sites so far with at most k rules."""
    best: list[tuple[float, list[list[Rule]]]] = [(0.0, [])] * (most + 1)
    for plans in offers:
        by_length = {len(plan): (_worth(plan), plan) for plan in sorted(plans, key=_worth, reverse=True)[::-1]}
        best = [
            max(
                [best[room]]
                + [
                    (best[room - n][0] + worth, [*best[room - n][1], plan])
                    for n, (worth, plan) in by_length.items()
                    if n <= room
                ],
                key=lambda choice: choice[0],
            )
            for room in range(most + 1)
        ]
    return best[most][1]
