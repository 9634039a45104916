"""The tables of a comparison."""

from collections.abc import Mapping, Sequence

import polars as pl

from hpcsift.power.comparison.measurements import Runs
from hpcsift.power.comparison.signatures import Signature
from hpcsift.power.frames import concatenate


def runs(measured: Runs) -> pl.DataFrame:
    rows = [(run.name, run.origin, run.energy_j, run.time_s) for run in measured.runs]
    return pl.DataFrame(rows, ["name", "run", "energy_j", "time_s"], orient="row")


def histograms(names: Sequence[str], signatures: Mapping[str, Sequence[Signature]]) -> pl.DataFrame:
    """Of the first run of each of these configurations. One that could not be decomposed has no rows."""
    parts = []
    for name in names:
        first_run = signatures[name][0]
        histogram = concatenate([first_run.study.tables])["histogram"]
        parts.append(histogram.with_columns(channel=pl.lit(name)))
    return pl.concat(parts).rename({"channel": "name"})
