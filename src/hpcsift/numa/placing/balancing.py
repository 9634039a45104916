"""The balanced policy: as local as it can be while no node's memory serves much more than its share."""

import numpy as np

from hpcsift.core.arrays import Floats, Ints
from hpcsift.core.compute.kernel import kernel

# A node may serve this much more than the mean.
SLACK = 0.05
# Pages are ranked in this many grades, so that sorting a million takes one pass.
_GRADES = 127
# Prices are found in this many rounds, on about this many counts.
_ROUNDS, _SAMPLE_CELLS = 100, 2**15


def balanced(counts: Ints, memories: Ints) -> Ints:
    """Crowded nodes get a price, and a page is worth to a node its share of local events less that price.

    Pages then choose in turn, those first that would lose most by their second choice. One that is heavier than the
    slack might not fit anywhere at the end, so such pages go before all others.
    """
    own = counts if len(memories) == counts.shape[1] else np.ascontiguousarray(counts[:, memories])
    totals = own.sum(axis=1)
    mean = totals.sum() / len(memories)
    sample = np.random.default_rng(0).integers(len(own), size=_SAMPLE_CELLS // len(memories))
    prices = _prices(own if len(own) <= len(sample) else own[sample])
    order = np.argsort(_grades(own, totals, prices), kind="stable")
    heavy = np.flatnonzero(totals > SLACK * mean)
    order = np.concatenate([heavy[np.argsort(-totals[heavy], kind="stable")], order[totals[order] <= SLACK * mean]])
    return memories[_fill(own, totals, prices, order, (1 + SLACK) * mean)]


def _prices(counts: Ints) -> Floats:
    """Each round raises the price of nodes that too many want, by less and less."""
    totals, prices = counts.sum(axis=1), np.zeros(counts.shape[1])
    shares, mean = counts / np.maximum(totals, 1)[:, None], max(1, totals.sum()) / len(prices)
    for done in range(_ROUNDS):
        excess = np.bincount((shares - prices).argmax(axis=1), totals, len(prices)) / mean - 1 - SLACK
        if not done and excess.max() <= 0:
            break
        prices = np.maximum(0, prices + np.minimum(excess, 1) / (done + 4))
    return prices


@kernel
def _grades(counts: Ints, totals: Ints, prices: Floats) -> Ints:
    """Low where a page is worth much more to its best node than to its second."""
    grades = np.empty(len(counts), np.uint8)
    for page in range(len(counts)):
        best = second = -np.inf
        for node in range(len(prices)):
            worth = counts[page, node] / max(totals[page], 1) - prices[node]
            second = max(second, min(best, worth))
            best = max(best, worth)
        grades[page] = _GRADES * (2 - min(best - second, 2.0))
    return grades


@kernel
def _fill(counts: Ints, totals: Ints, prices: Floats, order: Ints, room: float) -> Ints:
    """Each page takes its best node that has room. On a tie, or with no room anywhere, it takes the emptiest."""
    homes, loads = np.empty(len(counts), np.int64), np.zeros(len(prices), np.int64)
    for page in order:
        home, most = 0, -np.inf
        for node in range(len(prices)):
            fits = loads[node] + totals[page] <= room
            worth = counts[page, node] - prices[node] * totals[page] if fits else -np.inf
            if worth > most or (worth == most and loads[node] < loads[home]):
                home, most = node, worth
        homes[page] = home
        loads[home] += totals[page]
    return homes
