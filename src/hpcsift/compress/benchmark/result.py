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
    """The verdict is `measured`. Saving it also writes `metrics.json`."""

    format = "hpcsift.compress.bench"

    processor: str
    quick: bool
    count_bytes_per_s: float
    network: MeasuredLink | None
    # The fields of `Case`, for every codec, type, size and redundancy.
    cases: pl.DataFrame = field(metadata=IN_JSON)

    @property
    def metrics(self) -> Metrics:
        return Metrics(
            processor=self.processor,
            quick=self.quick,
            count_bytes_per_s=self.count_bytes_per_s,
            network=self.network,
            cases=tuple(Case(**row) for row in self.cases.to_dicts()),
        )

    def write(self, folder: Path, figures: str) -> dict[str, bytes]:
        metrics.write(folder / metrics.FILE, self.metrics)
        return super().write(folder, figures)
