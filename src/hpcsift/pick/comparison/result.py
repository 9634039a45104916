"""What `pick compare` found."""

from dataclasses import dataclass, field

import polars as pl

from hpcsift.pick.comparison.changes import Change, Comparison, Overall
from hpcsift.pick.comparison.markdown import comment
from hpcsift.pick.quantities import Measure
from hpcsift.report.shown import ShownResult


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CompareResult(ShownResult):
    """Whether any benchmark got slower.

    Attributes:
        verdict: "regression" if a benchmark or the geometric mean is slower by more than the threshold, or a benchmark
            fails or is missing. Otherwise "improvement", "no_change" or "inconclusive".
        summary: The answer, in a sentence or two.
        advice: What to do next.
        notes: What was left out or compared in another way.
        warnings: Each has a `code` and a `message`.
        provenance: The inputs, options and version that give this result.
        threshold: The share by which a benchmark may get slower.
        changes: Each benchmark's `name`, `change` (new over old, less 1), the `low` and `high` ends of its 90%
            interval, and its `verdict`, the worst first.
        geometric_mean: The `change`, `low`, `high` and `verdict` of all compared benchmarks together.
        added: The benchmarks that only the new runs have.
        failed_before: Those that failed in the old runs, and so have nothing to be compared with.
        old: The files of the old side.
        new: Those of the new side.
        rate_unit: The unit of the rates, if the sides hold rates. The times are then those of one unit of work.
        benchmarks: The changes as a frame, which is also saved as a CSV file.
    """

    format = "hpcsift.pick.compare"

    threshold: float
    changes: tuple[Change, ...]
    geometric_mean: Overall | None
    added: tuple[str, ...]
    failed_before: tuple[str, ...]
    old: tuple[str, ...]
    new: tuple[str, ...]
    rate_unit: str | None = None
    benchmarks: pl.DataFrame = field(default_factory=pl.DataFrame)

    def markdown(self) -> str:
        """The answer and its table as a comment for a pull request."""
        comparison = Comparison(self.verdict, self.threshold, self.changes, self.geometric_mean)
        return comment(comparison, Measure(self.rate_unit), self.added, self.failed_before, self.warnings)
