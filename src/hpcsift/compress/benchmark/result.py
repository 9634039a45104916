"""What `compress bench` measured."""

from dataclasses import dataclass, field
from pathlib import Path

import polars as pl

from hpcsift.compress.benchmark import metrics
from hpcsift.compress.benchmark.metrics import Case, MeasuredLink, Metrics
from hpcsift.core.result import IN_JSON
from hpcsift.report.shown import ShownResult


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class BenchResult(ShownResult):
    """What the codecs cost on one node. The verdict is `measured`. Saving it also writes `metrics.json`.

    Attributes:
        processor: The one on which the codecs were timed.
        quick: Whether only the smallest size was timed, and stands for all.
        count_bytes_per_s: How fast a message's zeros are counted.
        network: The link's `bit_per_s`, `latency_s` and two `hosts`, or None if it was not timed.
        cases: A row for each `codec`, `type`, size in `bytes` and `redundancy` (the share of zeros), with its `ratio`,
            `encode_bytes_per_s` and `decode_bytes_per_s`.
    """

    format = "hpcsift.compress.bench"

    processor: str
    quick: bool
    count_bytes_per_s: float
    network: MeasuredLink | None
    cases: pl.DataFrame = field(metadata=IN_JSON)

    @property
    def metrics(self) -> Metrics:
        """The content of `metrics.json`."""
        return Metrics(
            processor=self.processor,
            quick=self.quick,
            count_bytes_per_s=self.count_bytes_per_s,
            network=self.network,
            cases=tuple(Case(**row) for row in self.cases.to_dicts()),
        )

    def write(self, folder: Path, figures: str) -> dict[str, bytes]:
        """Write what every result writes, and `metrics.json`. `save` does this all or nothing.

        Args:
            folder: An empty folder.
            figures: The kind of file for the figures: "svg", "png" or "pdf".

        Returns:
            Each figure as SVG, by name.
        """
        metrics.write(folder / metrics.FILE, self.metrics)
        return super().write(folder, figures)
