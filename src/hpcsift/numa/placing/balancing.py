"""The balanced policy: as local as it can be while no node's memory serves much more than its share."""

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.core.compute.kernel import kernel

# A node may serve this much more than the mean.
SLACK = 0.05
# A regret of 1 spans this many grades. Regrets up to 2 then fit a byte, so that sorting a million takes one pass.
_GRADES = 127
_MOST_REGRET = 2.0
# The prices only steer a greedy pass, so they need not converge.
_PRICE_ROUNDS = 100
# Prices are found on about this many counts, so that their cost does not grow with the pages.
_SAMPLE_CELLS = 2**15


def balanced(counts: Ints, memories: Ints) -> Ints:
    """Crowded nodes get a price, and a page is worth to a node its share of local events less that price.

    Pages then choose in turn, the one with the greatest regret first: that which would lose most by its second choice.
    A page that is heavier than the slack might not fit anywhere at the end, so such pages go before all others.
    """
    if len(memories) < counts.shape[1]:
        counts = np.ascontiguousarray(counts[:, memories])
    totals = counts.sum(axis=1)
    mean_load = totals.sum() / len(memories)
    prices = _prices(_sample(counts))

    is_heavy = totals > SLACK * mean_load
    heavy = np.flatnonzero(is_heavy)
    heaviest_first = heavy[np.argsort(-totals[heavy], kind="stable")]
    by_regret = np.argsort(_regret_grades(counts, totals, prices), kind="stable")
    order = np.concatenate([heaviest_first, by_regret[~is_heavy[by_regret]]])

    capacity = (1 + SLACK) * mean_load
    return memories[_assign(counts, totals, prices, order, capacity)]


def _sample(counts: Ints) -> Ints:
    pages, nodes = counts.shape
    size = _SAMPLE_CELLS // nodes
    if pages <= size:
        return counts
    drawn: Ints = np.random.default_rng(0).integers(pages, size=size)
    return counts[drawn]


def _prices(counts: Ints) -> Floats:
    """Subgradient ascent: each round raises the price of overloaded nodes and lowers the others', in smaller steps."""
    nodes = counts.shape[1]
    totals = counts.sum(axis=1)
    shares = counts / np.maximum(totals, 1)[:, None]
    mean_load = max(1, totals.sum()) / nodes

    prices = np.zeros(nodes)
    for done in range(_PRICE_ROUNDS):
        choices = (shares - prices).argmax(axis=1)
        loads = np.bincount(choices, totals, nodes)
        excess = loads / mean_load - 1 - SLACK
        if done == 0 and excess.max() <= 0:
            break
        step = np.minimum(excess, 1) / (done + 4)
        prices = np.maximum(0, prices + step)
    return prices


@kernel
def _regret_grades(counts: Ints, totals: Ints, prices: Floats) -> Ints:
    """A byte for each page, which is low where the page is worth much more to its best node than to its second."""
    grades = np.empty(len(counts), np.uint8)
    for page in range(len(counts)):
        best = -np.inf
        second = -np.inf
        for node in range(len(prices)):
            worth = counts[page, node] / max(totals[page], 1) - prices[node]
            second = max(second, min(best, worth))
            best = max(best, worth)
        regret = min(best - second, _MOST_REGRET)
        grades[page] = _GRADES * (_MOST_REGRET - regret)
    return grades


@kernel
def _assign(counts: Ints, totals: Ints, prices: Floats, order: Ints, capacity: float) -> Ints:
    """Each page takes its best node that has room. On a tie, or with no room anywhere, it takes the least loaded.

    So a node's load passes the capacity only by a page that fitted nowhere.
    """
    homes = np.empty(len(counts), np.int64)
    loads = np.zeros(len(prices), np.int64)
    for page in order:
        home = 0
        best_worth = -np.inf
        for node in range(len(prices)):
            worth = -np.inf
            if loads[node] + totals[page] <= capacity:
                worth = counts[page, node] - prices[node] * totals[page]
            if worth > best_worth or (worth == best_worth and loads[node] < loads[home]):
                home = node
                best_worth = worth
        homes[page] = home
        loads[home] += totals[page]
    return homes
