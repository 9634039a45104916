"""The input of the check: each benchmark's times before and after a change."""

from collections.abc import Sequence
from dataclasses import dataclass

from hpcsift.core.arrays import Floats


@dataclass(frozen=True)
class Pair:
    """One benchmark on both sides.

    Attributes:
        name: What it is called.
        old: The seconds that it took before, as an array for each run, in the order of measuring.
        new: The same after the change. It is empty if the benchmark failed or is missing.
        failed: Whether it failed after the change.
        are_means: Whether a lone value is a tool's mean of many timings, and not one timing.
    """

    name: str
    old: Sequence[Floats]
    new: Sequence[Floats]
    failed: bool = False
    are_means: bool = False
