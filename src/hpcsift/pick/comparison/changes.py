"""The outcome of the check."""

from dataclasses import dataclass

# The exit code of a check that found a regression.
REGRESSION_EXIT_CODE = 3


@dataclass(frozen=True)
class Change:
    """One benchmark, before and after.

    Attributes:
        name: The benchmark's name.
        change: Its new time over its old, less 1. None if it has no new time, or if either is 0.
        low: The lower end of the change's 90% interval.
        high: The upper end.
        verdict: "regression" or "improvement" if the data supports a change beyond the threshold, "no_change" if it
            rules one out, and otherwise "inconclusive".
        status: "compared", "failed" or "missing" in the new runs, or "zero" if a time is too short for the clock.
        old_s: The old time.
        new_s: The new time, if there is one.
        old_samples: The number of old samples, in all runs.
        new_samples: The number of new samples.
        delayed: Whether the new samples hold delays, so that the times are plain means and not trimmed ones.
        basis: Where the allowance for a shift between runs comes from: repeated "runs", a "model" of the samples, the
            scatter of the "suite", or a value that was "assumed" for lack of samples. "interleaved" needs none.
    """

    name: str
    change: float | None
    low: float | None
    high: float | None
    verdict: str
    status: str
    old_s: float
    new_s: float | None
    old_samples: int
    new_samples: int
    delayed: bool = False
    basis: str | None = None


@dataclass(frozen=True)
class Overall:
    """The geometric mean of the changes, with its 90% interval and its own verdict."""

    change: float
    low: float
    high: float
    verdict: str


@dataclass(frozen=True)
class Comparison:
    """The outcome of the check. The changes stand worst first. With no change to average, there is no mean."""

    verdict: str
    threshold: float
    changes: tuple[Change, ...]
    geometric_mean: Overall | None

    @property
    def compared(self) -> list[Change]:
        """Those that have a change."""
        return [change for change in self.changes if change.status == "compared"]

    def with_verdict(self, verdict: str) -> list[Change]:
        return [change for change in self.changes if change.verdict == verdict]
