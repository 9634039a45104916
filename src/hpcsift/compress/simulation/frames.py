"""The tables of a simulation's result."""

from collections.abc import Sequence

import polars as pl

from hpcsift.compress.criteria.heuristics import Heuristics
from hpcsift.compress.simulation.result import ENTRY_COLUMNS
from hpcsift.compress.simulation.scenario import Outcome


def runs(outcomes: Sequence[Outcome]) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "ranks": outcome.ranks,
            "load": outcome.load,
            "raw_s": outcome.raw_s,
            "compressed_s": outcome.compressed_s,
            "speedup": outcome.speedup,
            "compressed_share": outcome.compressed_share,
        }
        for outcome in outcomes
    )


def phases(outcomes: Sequence[Outcome]) -> pl.DataFrame:
    rows = []
    for outcome in outcomes:
        for phase in outcome.phases:
            rows.append((outcome.ranks, outcome.load, phase.name, phase.raw_s, phase.compressed_s))
    return pl.DataFrame(rows, ["ranks", "load", "phase", "raw_s", "compressed_s"], orient="row")


def entries(table: Heuristics) -> pl.DataFrame:
    rows = []
    for entry in table.entries:
        row = {column: getattr(entry, column) for column in ENTRY_COLUMNS}
        for codec, seconds in entry.times_s.items():
            row[f"{codec}_s"] = seconds
        rows.append(row)
    return pl.DataFrame(rows)
