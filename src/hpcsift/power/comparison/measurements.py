"""The input of the comparison: runs, each as its total power over time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from hpcsift.core.errors import Notice
from hpcsift.power.measurements import Channel

MAX_RUNS = 10_000


@dataclass(frozen=True)
class Run:
    name: str  # of its configuration
    origin: str
    total: Channel  # from 0 to the run's end
    part_energy_j: Mapping[str, float] = field(default_factory=dict)  # by kind of device

    @property
    def energy_j(self) -> float:
        return float(self.total.joules[-1])

    @property
    def time_s(self) -> float:
        return float(self.total.times[-1])


@dataclass(frozen=True)
class Runs:
    """All that is compared.

    Attributes:
        runs: The finished runs, in the order given.
        arguments: The words that name them on a command line.
        notices: The warnings from reading.
        coverages: For each source, the parts of the machine that its total covers.
    """

    runs: Sequence[Run]
    arguments: Sequence[str]
    notices: Sequence[Notice]
    coverages: Sequence[frozenset[str]]

    def by_name(self) -> dict[str, list[Run]]:
        """The repeats of each configuration."""
        repeats: dict[str, list[Run]] = {}
        for run in self.runs:
            repeats.setdefault(run.name, []).append(run)
        return repeats
