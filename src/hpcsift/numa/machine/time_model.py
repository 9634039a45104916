"""How long a placement takes: as long as its slowest thread, or its busiest memory, needs."""

from dataclasses import dataclass

import numpy as np

from hpcsift.core.arrays import Ints
from hpcsift.core.errors import UsageError, check_choice, check_range
from hpcsift.numa.placing.policies import Demand

CONTENTIONS = ("node", "network", "none")
_MOST_CYCLES = 10**9


@dataclass(frozen=True)
class Costs:
    """In cycles. The two latencies are the publication's."""

    local: float = 100
    remote: float = 1000
    hit: float = 1
    # Five threads that do nothing but miss then fill a memory, about as on a socket of today.
    service: float = 20
    contention: str = "node"

    def __post_init__(self) -> None:
        check_choice("--contention", self.contention, CONTENTIONS)
        check_range("--local-cycles", self.local, 1, _MOST_CYCLES)
        for name in ("remote", "hit", "service"):
            check_range(f"--{name}-cycles", getattr(self, name), 0, _MOST_CYCLES)
        if self.remote < self.local:
            raise UsageError(f"--remote-cycles is {self.remote:g}, and cannot be under --local-cycles {self.local:g}.")


def cycles(need: Demand, served: Ints, costs: Costs) -> float:
    """From events as [node of the page, thread]. It is a lower bound, as a real queue also holds some up below it."""
    farness = need.machine.farness[need.node_of].T
    waits = served * (costs.local + farness * (costs.remote - costs.local))
    hits = 0 if need.trace.accesses is None else need.trace.accesses - served.sum(axis=0)
    slowest = (waits.sum(axis=0) + costs.hit * hits).max()
    busiest = {"node": costs.service * served.sum(axis=1).max(), "network": waits[farness > 0].sum(), "none": 0}
    return float(np.maximum(slowest, busiest[costs.contention]))
