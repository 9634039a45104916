"""What `pick mpi` found."""

from dataclasses import dataclass
from typing import ClassVar

import polars as pl

from hpcsift.report.shown import ShownResult


@dataclass(frozen=True)
class CallShare:
    """An MPI call, and the share of the time between MPI_Init and MPI_Finalize that a better setting could shorten."""

    name: str
    share: float


@dataclass(frozen=True)
class Winner:
    """The `option` that won a race, whose `stage` is named as in the trials."""

    stage: str
    option: str


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MpiResult(ShownResult):
    """Which of the MPI library's settings make a program faster. The verdict is "change" or "keep".

    Attributes:
        settings: The environment variables to set, with their values. Empty unless the verdict is "change".
        speedup: The time with the defaults over that with the proposed settings, in the confirming runs. None if the
            search proposed nothing, or the confirmation did not get under way.
        speedup_low: The lower end of its 95% interval.
        speedup_high: The upper end.
        runs: How often the program ran.
        is_complete: Whether all that could matter was raced, and any proposal was confirmed or refuted.
        proposed: The best settings of the search, whether or not they were confirmed.
        winners: The `stage` and the `option` of each race that had a winner.
        library: The program's MPI, with its version.
        transports: What carries its messages.
        mpi_share: The most that faster messages could save, as a share of the run.
        calls: Each MPI call's `name` and `share`, the largest first.
        trials: A frame of every run but the first, which is recorded: run, stage, option, settings, time_s and failure.
    """

    format: ClassVar[str] = "hpcsift.pick.mpi"

    settings: dict[str, str]
    speedup: float | None
    speedup_low: float | None
    speedup_high: float | None
    runs: int
    is_complete: bool
    proposed: dict[str, str]
    winners: tuple[Winner, ...]
    library: str
    transports: tuple[str, ...]
    mpi_share: float
    calls: tuple[CallShare, ...]
    trials: pl.DataFrame
