"""The flow simulator beside SimGrid, and as the cluster grows. Switches have 32 nodes, and flows 0.1 to 1.5 MB."""

import statistics
from functools import partial

import numpy as np

from benchmarks.timing import in_turn, seconds, show
from hpcsift.core.words import si, significant
from tests.rigs import flows

# In a full fat tree an event reaches few flows. Oversubscribed, it changes the rate of every flow through the core.
OVERSUBSCRIPTIONS = (1, 4)
PATTERNS = {"halo": (flows.halo, 30), "random pairs": (flows.random_pairs, 200)}


def simgrid() -> None:
    """Our time includes the routing. SimGrid's leaves out its start and the building of its platform."""
    if not flows.has_simgrid():
        print("Skipped: python3-simgrid is not installed.")
        return
    sent = flows.random_pairs(np.random.default_rng(0), 512, 5000)
    for oversubscription in OVERSUBSCRIPTIONS:
        cluster = flows.gigabit(512, 32, oversubscription)
        difference = np.abs(flows.ours(cluster, sent) / flows.simgrid(cluster, sent)[0] - 1).max()
        ours, theirs = zip(
            *(
                (seconds(partial(flows.ours, cluster, sent)), flows.simgrid(cluster, sent, exact=False)[1])
                for _ in range(3)
            ),
            strict=True,
        )
        work = f"5,000 flows between random pairs of 512 nodes, {oversubscription}:1"
        show(work, statistics.median(ours), "SimGrid", statistics.median(theirs), 4)
        print(
            f"  the ends differ by at most {difference:.0e} (target 1e-09, {'met' if difference <= 1e-9 else 'MISSED'})"
        )


def scaling() -> None:
    for name, (pattern, target) in PATTERNS.items():
        for oversubscription in OVERSUBSCRIPTIONS:
            runs = (
                partial(
                    flows.ours,
                    flows.gigabit(nodes, 32, oversubscription),
                    pattern(np.random.default_rng(0), nodes, 10 * nodes),
                )
                for nodes in (128, 1280)
            )
            small, large = in_turn(*runs, rounds=9)
            verdict = "met" if large / small <= target else "MISSED"
            print(
                f"Ten flows a node, {name}, {oversubscription}:1: 128 nodes {si(small, 's')}, 1,280 nodes "
                f"{si(large, 's')}; {significant(large / small)}x (target at most {target}x, {verdict})"
            )


BENCHMARKS = (simgrid, scaling)
