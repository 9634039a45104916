"""What a reader is told besides the path."""

from dataclasses import dataclass

from hpcsift.core.errors import check_choice
from hpcsift.core.tables.columns import Hints


@dataclass(frozen=True)
class Request:
    samples: str | None
    hints: Hints
    workers: int | None

    def __post_init__(self) -> None:
        if self.samples is not None:
            check_choice("--samples", self.samples, ("bursts", "readings"))
