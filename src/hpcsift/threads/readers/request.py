"""What a reader is told besides the path."""

from dataclasses import dataclass

from hpcsift.core.compute.workers import Workers
from hpcsift.core.errors import check_choice
from hpcsift.core.tables.columns import Hints

# With fewer bursts than this, a trace that has many more readings is better seen through those.
FEW_BURSTS_PER_THREAD = 100
# Three million bursts of seven counters fit, and the whole command stays under 1 GB.
SAMPLE_MEMORY = "330MB"


@dataclass(frozen=True)
class Request:
    samples: str | None
    hints: Hints
    workers: Workers
    sample_memory: float

    def __post_init__(self) -> None:
        if self.samples is not None:
            check_choice("--samples", self.samples, ("bursts", "readings"))
