"""How long a placement takes: as long as its slowest thread, or its busiest memory, needs."""

from dataclasses import dataclass

import numpy as np

from hpcsift.core.arrays import Ints
from hpcsift.core.errors import UsageError, check_choice, check_range
from hpcsift.numa.placing.demand import Demand

CONTENTIONS = ("node", "network", "none")
# About a second, which is far above any memory's latency.
_MOST_CYCLES = 10**9


@dataclass(frozen=True)
class Costs:
    """The two latencies are the publication's."""

    local_cycles: float = 100
    remote_cycles: float = 1000
    hit_cycles: float = 1
    # Five threads that do nothing but miss then saturate a memory, about as on a socket of today.
    service_cycles: float = 20
    contention: str = "node"

    def __post_init__(self) -> None:
        check_choice("--contention", self.contention, CONTENTIONS)
        check_range("--local-cycles", self.local_cycles, 1, _MOST_CYCLES)
        check_range("--remote-cycles", self.remote_cycles, 0, _MOST_CYCLES)
        check_range("--hit-cycles", self.hit_cycles, 0, _MOST_CYCLES)
        check_range("--service-cycles", self.service_cycles, 0, _MOST_CYCLES)
        if self.remote_cycles < self.local_cycles:
            raise UsageError(
                f"--remote-cycles is {self.remote_cycles:g}, and cannot be under --local-cycles {self.local_cycles:g}."
            )


def cycles(demand: Demand, served: Ints, costs: Costs) -> float:
    """The time of a run, from its events as [node of the page, thread].

    It is a lower bound, since a real queue delays some events even before it is saturated.
    """
    distances = demand.machine.distances[demand.thread_nodes].T
    latencies = costs.local_cycles + distances * (costs.remote_cycles - costs.local_cycles)
    waits = served * latencies

    thread_times = waits.sum(axis=0)
    if demand.trace.accesses is not None:
        hits = demand.trace.accesses - served.sum(axis=0)
        thread_times = thread_times + costs.hit_cycles * hits

    if costs.contention == "node":
        bottleneck = costs.service_cycles * served.sum(axis=1).max()
    elif costs.contention == "network":
        bottleneck = waits[distances > 0].sum()
    else:
        bottleneck = 0
    return float(np.maximum(thread_times.max(), bottleneck))
