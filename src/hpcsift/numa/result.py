"""What `numa` found."""

from dataclasses import dataclass, field

import polars as pl

from hpcsift.core.result import IN_JSON
from hpcsift.report.model import Report
from hpcsift.report.shown import ShownResult


@dataclass(frozen=True)
class Score:
    remote: int
    remote_share: float
    imbalance: float  # the events that the busiest node serves, over the mean


@dataclass(frozen=True)
class PageClasses:
    exclusive: int  # one node uses the page
    dominated: int  # one has over half of its events
    shared: int


@dataclass(frozen=True)
class Rule:
    """From `start` to `end` along a coordinate, a site's pages go in equal blocks to `nodes`."""

    text: str
    site: str
    along: str  # offset (in each allocation), position (through all of the site's) or cycle (in each period)
    start: float
    end: float
    nodes: tuple[int, ...]
    period_bytes: int | None
    pages: int
    gain: int  # events that become local
    gain_share: float
    bindable: bool  # false where the allocations are smaller than a page, so that only the source can follow the rule


@dataclass(frozen=True)
class Validation:
    trace: str
    events: int
    pages: int
    policies: dict[str, Score]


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
    # The remote share of the policies that need no learning, at other numbers of nodes.
    scaling: pl.DataFrame
    # Events from node to node, under the baseline and the rules.
    traffic: pl.DataFrame
    # Of the leading sites: for stretches of pages, each node's events, and where the baseline and the rules put them.
    maps: pl.DataFrame

    def report(self) -> Report:
        from hpcsift.numa.view import report

        return report(self)
