"""The balanced policy: as local as it can be while no node's memory serves much more than its share."""

import numpy as np

from hpcsift.core.arrays import Ints
from hpcsift.core.compute.kernel import kernel

# A node may serve this much more than the mean.
SLACK = 0.05
# Pages are ranked in this many grades, so that sorting a million takes one pass.
_GRADES = 255


def balanced(counts: Ints, memories: Ints) -> Ints:
    """Pages choose in turn, those first that gain most for the load that they bring.

    A page that is heavier than the slack might not fit anywhere at the end, so such pages go before all others.
    """
    totals = counts.sum(axis=1)
    mean = totals.sum() / len(memories)
    grades = (_GRADES - _GRADES * _lead(counts) // np.maximum(totals, 1)).astype(np.uint8)
    order = np.argsort(grades, kind="stable")
    heavy = np.flatnonzero(totals > SLACK * mean)
    order = np.concatenate([heavy[np.argsort(-totals[heavy], kind="stable")], order[totals[order] <= SLACK * mean]])
    return _fill(counts, totals, order, memories, (1 + SLACK) * mean)


@kernel
def _lead(counts: Ints) -> Ints:
    """How many more events each page has from its best node than from its second."""
    leads = np.empty(len(counts), np.int64)
    for page in range(len(counts)):
        best = second = 0
        for count in counts[page]:
            second = max(second, min(best, count))
            best = max(best, count)
        leads[page] = best - second
    return leads


@kernel
def _fill(counts: Ints, totals: Ints, order: Ints, memories: Ints, room: float) -> Ints:
    """Each page takes its best node that has room. On a tie, or with no room anywhere, it takes the emptiest."""
    homes, loads = np.empty(len(counts), np.int64), np.zeros(counts.shape[1], np.int64)
    for page in order:
        home, most = memories[0], -2
        for node in memories:
            local = counts[page, node] if loads[node] + totals[page] <= room else -1
            if local > most or (local == most and loads[node] < loads[home]):
                home, most = node, local
        homes[page] = home
        loads[home] += totals[page]
    return homes
