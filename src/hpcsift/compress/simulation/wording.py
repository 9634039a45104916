"""The answer of `compress simulate` in sentences."""

from collections.abc import Iterator
from dataclasses import dataclass

from hpcsift.compress.coding.codecs import RAW
from hpcsift.compress.criteria.thresholds import WORTH_IT
from hpcsift.compress.simulation.result import SimulatedStream
from hpcsift.compress.simulation.workloads.built_in import PROGRAMS
from hpcsift.core.words import listing, percent, shorten, significant


@dataclass(frozen=True)
class Finding:
    """With the largest number of ranks. `speedups` are by load."""

    cluster: str
    workload: str
    ranks: int
    load: float
    speedups: dict[float, float]
    streams: tuple[SimulatedStream, ...]

    @property
    def pays(self) -> bool:
        return self.speedups[self.load] >= WORTH_IT

    @property
    def pays_from(self) -> float | None:
        highest_without = max((load for load, speedup in self.speedups.items() if speedup < WORTH_IT), default=-1)
        return min((load for load in self.speedups if load > highest_without), default=None)


def effect(speedup: float) -> str:
    """What follows "makes the run"."""
    if abs(speedup - 1) < 0.005:
        return "no faster"
    if speedup >= 1.25:
        return f"{significant(speedup, 2)} times as fast"
    return f"{percent(speedup - 1)} faster" if speedup > 1 else f"{percent(1 / speedup - 1)} slower"


def brief(name: str) -> str:
    """A C++ function without its namespaces, which would leave no room for what tells it from others."""
    return shorten(name.rpartition("::")[2], 48)


def under(load: float) -> str:
    return f"at {percent(load)} load" if load else "on an idle network"


def summary(finding: Finding) -> str:
    run = f"the {finding.workload} run" if finding.workload in PROGRAMS else f"the run in {shorten(finding.workload)}"
    where = f"{finding.ranks:,} ranks of {shorten(finding.cluster)}"
    here = f"compression makes {run} {effect(finding.speedups[finding.load])} {under(finding.load)}"
    saturated = f"{effect(finding.speedups[1.0])} {under(1.0)}"
    if finding.pays:
        return f"On {where}, {here}." if finding.load == 1 else f"On {where}, {here}, and {saturated}."
    if finding.pays_from is not None:
        return f"Do not compress below {percent(finding.pays_from)} load: on {where}, {here}. It is {saturated}."
    best = max(finding.speedups, key=finding.speedups.__getitem__)
    if finding.speedups[best] < 1.005:
        return f"Do not compress: on {where}, it makes {run} no faster at any load."
    return f"Do not compress: on {where}, {here}, and at best {effect(finding.speedups[best])}, {under(best)}."


def advice(finding: Finding) -> Iterator[str]:
    chosen: dict[str, list[str]] = {}
    for one in sorted(finding.streams, key=lambda one: -one.bytes):
        if finding.pays and one.codec != RAW:
            chosen.setdefault(one.codec, []).append(brief(one.name))
    for codec, names in list(chosen.items())[:4]:
        yield f"Use `{codec}` for {listing(names, 3)}."
    if finding.workload in PROGRAMS:
        yield "This workload is a model. For your own program, give --workload a folder from `hpcsift compress record`."
    if finding.pays or finding.pays_from is not None:
        yield (
            "In Python, `hpcsift.compress.Comm(comm)` compresses where it pays, and with `heuristics=` follows the "
            "heuristics.json that -o writes. It cannot serve C or Fortran."
        )
