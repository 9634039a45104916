"""What `numa` found."""

from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from hpcsift.core.result import IN_JSON
from hpcsift.numa.plan import NAME, Plan, Rule
from hpcsift.report.shown import ShownResult


@dataclass(frozen=True)
class Score:
    remote: int
    remote_share: float
    imbalance: float  # the events that the busiest node serves, over the mean
    cycles: float | None = None  # modelled
    speedup: float | None = None  # modelled, over the baseline. For accesses it is as if each of them missed


@dataclass(frozen=True)
class PageClasses:
    exclusive: int  # one node uses the page
    dominated: int  # one has over half of its events
    shared: int


@dataclass(frozen=True)
class Validation:
    trace: str
    events: int
    pages: int
    policies: dict[str, Score]
    independent: bool = True  # false for the trace itself, and for one that has none of the rules' sites


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class NumaResult(ShownResult):
    """The verdict is `place` or `keep`. Where first touch is unknown it is no policy, and the baseline is `host`."""

    format = "hpcsift.numa"

    event_kind: str
    events: int
    pages: int
    page_size_bytes: int
    threads: int
    nodes: int
    baseline: str
    policies: dict[str, Score]
    page_classes: PageClasses
    rules: tuple[Rule, ...]
    validation: tuple[Validation, ...]
    # The sites with the most events.
    sites: pl.DataFrame = field(metadata=IN_JSON)
    # The policies that need no rules at other numbers of nodes, each beside the host node.
    scaling: pl.DataFrame
    # Events from node to node, under the baseline and the rules.
    traffic: pl.DataFrame
    # Of the leading sites: for stretches of pages, each node's events, and where the baseline and the rules put them.
    maps: pl.DataFrame
    # The best node of the data set, of each page or of each address.
    placement: pl.DataFrame = field(default_factory=pl.DataFrame)
    granularity: str = "page"
    sampled: bool = False
    # The number that Linux gives the memory of each node. Rules and frames count the nodes from 0.
    node_ids: tuple[int, ...] = ()
    # How many allocations each ruled site made.
    ruled_allocations: dict[str, int] = field(default_factory=dict)

    def plan(self) -> Plan:
        """What `hpcsift numa run` applies."""
        made = dict(zip(self.sites["site"], self.sites["allocations"], strict=True)) | self.ruled_allocations
        return Plan(
            verdict=self.verdict,
            nodes=self.nodes,
            threads=self.threads,
            binding=self.provenance.options.get("binding", "close"),
            page_size_bytes=self.page_size_bytes,
            rules=self.rules,
            allocations={rule.site: made[rule.site] for rule in self.rules if rule.site in made},
        )

    def write(self, folder: Path, figures: str) -> dict[str, bytes]:
        # One node for everything is numactl's job, and needs no plan.
        if self.granularity != "dataset":
            (folder / NAME).write_text(self.plan().to_json(), encoding="utf-8")
        return super().write(folder, figures)
