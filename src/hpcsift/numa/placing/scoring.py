"""What each placement leaves remote, how evenly it loads the nodes, and how long it takes."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from hpcsift.core.arrays import Ints
from hpcsift.core.compute.kernel import kernel
from hpcsift.core.compute.seeds import generator
from hpcsift.numa.machine import time_model as timing
from hpcsift.numa.machine.time_model import Costs
from hpcsift.numa.placing import policies
from hpcsift.numa.placing.policies import Demand
from hpcsift.numa.result import Score

Placer = Callable[[Demand], Mapping[str, Ints]]


def baseline(scores: Mapping[str, object]) -> str:
    return "first_touch" if "first_touch" in scores else "host"


def gain(scores: Mapping[str, Score], policy: str = "rules") -> float:
    """The share of all events that the policy makes local, beyond the baseline."""
    return scores[baseline(scores)].remote_share - scores[policy].remote_share


def tried(need: Demand, place: Placer, binding: str, seed: int) -> dict[str, Ints]:
    """For each policy, the events as [node of the page, thread].

    Samples are split at random, and each half is scored where the other would put its pages. A placement that saw its
    own samples would flatter itself: with one sample a page, none would be remote.
    """
    if not need.trace.sampled:
        return {name: served(need, homes) for name, homes in place(need).items()}
    half = generator(seed).binomial(need.trace.counts, 0.5)
    one, other = (
        policies.demand(replace(need.trace, counts=counts), need.machine, binding)
        for counts in (half, need.trace.counts - half)
    )
    by_one, by_other = place(one), place(other)
    return {name: served(other, by_one[name]) + served(one, by_other[name]) for name in by_one}


def served(need: Demand, homes: Ints) -> Ints:
    return _by_home(need.trace.counts, homes, need.nodes)


@kernel
def _by_home(counts: Ints, homes: Ints, nodes: int) -> Ints:
    summed = np.zeros((nodes, counts.shape[1]), np.int64)
    for page in range(len(counts)):
        for thread in range(counts.shape[1]):
            summed[homes[page], thread] += counts[page, thread]
    return summed


def traffic(need: Demand, events: Ints) -> Ints:
    """Events as [node of the thread, node of the page]."""
    between = np.zeros((need.nodes, need.nodes), np.int64)
    np.add.at(between, need.node_of, events.T)
    return between


def scores(need: Demand, outcomes: Mapping[str, Ints], costs: Costs) -> dict[str, Score]:
    base = timing.cycles(need, outcomes[baseline(outcomes)], costs)
    found = {}
    for name, events in outcomes.items():
        total, cycles = int(events.sum()), timing.cycles(need, events, costs)
        remote = total - int(events[need.node_of, np.arange(len(need.node_of))].sum())
        imbalance = float(events.sum(axis=1).max() * len(need.machine.memories) / total)
        found[name] = Score(remote, remote / total, imbalance, cycles, base / cycles)
    return found
