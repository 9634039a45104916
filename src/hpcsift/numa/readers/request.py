"""What the user says about a trace."""

from dataclasses import dataclass, field

from hpcsift.core.errors import check_choice
from hpcsift.core.tables.columns import Hints
from hpcsift.numa.machine.caches import Geometry


@dataclass(frozen=True)
class Request:
    events: str | None = None
    phase: str = "all"
    page_size: int = 4096
    geometry: Geometry = field(default_factory=Geometry)
    hints: Hints = field(default_factory=Hints)

    def __post_init__(self) -> None:
        check_choice("--events", self.events or "misses", ("accesses", "misses"))
        check_choice("--phase", self.phase, ("all", "parallel"))
