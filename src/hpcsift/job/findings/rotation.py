"""Whether the busiest member rotates because the work does, or because the speed of the cores comes and goes."""

import numpy as np
import polars as pl

from hpcsift.core.arrays import Bools
from hpcsift.job.findings.contrast import NO_COUNTERS, instructions_explain
from hpcsift.recording.job.contents import Recording


def cause_among_ranks(recording: Recording) -> str:
    steps = recording.steps
    if steps is None or steps.instructions is None:
        return _cause(None)
    is_counted = ~np.isnan(steps.instructions).any(axis=0)
    if not is_counted.any():
        return _cause(None)
    counted = (steps.compute_s[:, is_counted], steps.instructions[:, is_counted])
    time, instructions = (float(values.max(axis=0).sum() / values.mean(axis=0).sum()) for values in counted)
    return _cause((time, instructions))


def cause_among_threads(recording: Recording, members: Bools) -> str:
    steps = recording.team_steps.filter(pl.col("row").is_in(np.flatnonzero(members).tolist()))
    steps = steps.with_columns(rank=recording.threads["rank"].gather(steps["row"]))
    counted = steps.filter(pl.col("instructions").is_not_nan().all().over("rank", "step"))
    if counted.is_empty():
        return _cause(None)
    by_step = counted.group_by("rank", "step")
    largest = by_step.agg(pl.col("cpu_s", "instructions").max()).select("cpu_s", "instructions").sum()
    mean = by_step.agg(pl.col("cpu_s", "instructions").mean()).select("cpu_s", "instructions").sum()
    time, instructions = (largest / mean).row(0)
    return _cause((time, instructions))


def _cause(ratios: tuple[float, float] | None) -> str:
    """The ratios are of the largest to the mean over the counted steps, in CPU time and in instructions."""
    if ratios is None:
        return f" {NO_COUNTERS}"
    time, instructions = ratios
    if instructions_explain(instructions, time):
        return " That is more work, as the instructions show."
    return " The number of instructions is about the same, so the cores' speed varies."
