"""The tables of a result, small enough to draw whatever the input."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import numpy as np
import polars as pl

from hpcsift.pick.judging.contest import Judged
from hpcsift.pick.quantities import Measure
from hpcsift.pick.result import LEADERS

_QUANTILES = {"q00_s": 0.0, "q05_s": 0.05, "q25_s": 0.25, "q50_s": 0.5, "q75_s": 0.75, "q95_s": 0.95, "q100_s": 1.0}
# More points of one candidate would only cover each other.
_MOST_ROUNDS = 2000
# More columns than a figure has pixels from side to side.
_MOST_RANKS = 2048


def candidates(judged: Sequence[Judged]) -> pl.DataFrame:
    rows = [_candidate_row(group, place) for group in judged for place in range(len(group.candidates))]
    frame = pl.DataFrame(rows, infer_schema_length=None)
    # A column that holds only None has no type of its own.
    return frame.with_columns(pl.col(pl.Null).cast(pl.Float64))


def _candidate_row(judged: Judged, place: int) -> dict[str, Any]:
    candidate = judged.candidates[place]
    row: dict[str, Any] = {"group": judged.group.name, "series": judged.group.series, "size": judged.group.size}
    row.update(asdict(judged.contest.candidates[place]))
    row["key"] = candidate.identity
    row["shortlisted"] = candidate.name in judged.contest.shortlist
    for method, estimates in judged.by_method.items():
        row[f"{method}_s"] = float(estimates[place])
    quantiles = np.quantile(candidate.timed_rounds(), list(_QUANTILES.values()))
    row.update(zip(_QUANTILES, quantiles.tolist(), strict=True))
    return row


def rounds(judged: Judged, measure: Measure) -> pl.DataFrame:
    """The leaders' rounds: evenly thinned, so that the share of delays is kept, but always with the longest."""
    all_have_clock = all(candidate.when is not None for candidate in judged.candidates)
    parts = []
    for candidate, split in zip(judged.candidates[:LEADERS], judged.splits[:LEADERS], strict=True):
        times = candidate.round_times()
        timed = np.flatnonzero(~np.isnan(times))
        step = len(timed) // _MOST_ROUNDS + 1
        kept = np.union1d(timed[::step], [np.nanargmax(times)])
        sequence = np.full(len(kept), np.nan)
        if all_have_clock and candidate.when is not None:
            sequence = candidate.when[kept]
        columns = {
            "name": candidate.name,
            "round": kept,
            "sequence": sequence,
            "time_s": times[kept],
            "delayed": split.excess[kept] > 0,
        }
        if measure.is_rate:
            columns["rate"] = measure.shown(times[kept])
        parts.append(pl.DataFrame(columns).fill_nan(None))
    return pl.concat(parts)


def ranks(judged: Judged) -> pl.DataFrame:
    """The leaders' mean on each rank. Of very many ranks, neighbours are taken together by their slowest."""
    rows = []
    for candidate in judged.candidates[:LEADERS]:
        names = list(candidate.ranks) or [str(rank) for rank in range(len(candidate.times))]
        order = _natural_order(names)
        means = np.nanmean(candidate.times, axis=1)[order]
        step = len(names) // _MOST_RANKS + 1
        for first in range(0, len(names), step):
            slowest_mean = means[first : first + step].max()
            rows.append((candidate.name, names[order[first]], slowest_mean))
    return pl.DataFrame(rows, {"name": pl.String, "rank": pl.String, "mean_s": pl.Float64}, orient="row")


def _natural_order(names: Sequence[str]) -> list[int]:
    """Shorter names first, so that 9 comes before 10."""
    return sorted(range(len(names)), key=lambda index: (len(names[index]), names[index]))
