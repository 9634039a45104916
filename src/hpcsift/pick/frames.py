"""The tables of a result, small enough to draw whatever the input."""

from collections.abc import Sequence
from dataclasses import asdict

import numpy as np
import polars as pl

from hpcsift.pick.judging.contest import Judged

LEADERS = 16
QUANTILES = {"q00_s": 0.0, "q05_s": 0.05, "q25_s": 0.25, "q50_s": 0.5, "q75_s": 0.75, "q95_s": 0.95, "q100_s": 1.0}
_MOST_ROUNDS = 2000
_MOST_RANKS = 2048


def candidates(judged: Sequence[Judged]) -> pl.DataFrame:
    rows = []
    for one in judged:
        for at, (estimate, candidate) in enumerate(zip(one.contest.candidates, one.candidates, strict=True)):
            rounds = candidate.round_times()
            levels = np.quantile(rounds[~np.isnan(rounds)], list(QUANTILES.values()))
            rows.append(
                {"group": one.group.name, "series": one.group.series, "size": one.group.size}
                | asdict(estimate)
                | {"key": candidate.key or candidate.name, "shortlisted": estimate.name in one.contest.shortlist}
                | {f"{method}_s": float(values[at]) for method, values in one.by_method.items()}
                | dict(zip(QUANTILES, levels.tolist(), strict=True))
            )
    return pl.DataFrame(rows, infer_schema_length=None).with_columns(pl.col(pl.Null).cast(pl.Float64))


def rounds(judged: Judged) -> pl.DataFrame:
    """Evenly thinned, so the share of delays is kept, but always with the longest round."""
    parts = []
    clocked = all(candidate.when is not None for candidate in judged.candidates)
    for candidate, split in zip(judged.candidates[:LEADERS], judged.splits, strict=False):
        times = candidate.round_times()
        timed = np.flatnonzero(~np.isnan(times))
        kept = np.union1d(timed[:: len(timed) // _MOST_ROUNDS + 1], [np.nanargmax(times)])
        when = candidate.when[kept] if clocked and candidate.when is not None else np.full(len(kept), np.nan)
        columns = {"round": kept, "sequence": when, "time_s": times[kept], "delayed": split.excess[kept] > 0}
        parts.append(pl.DataFrame({"name": candidate.name, **columns}).fill_nan(None))
    return pl.concat(parts)


def ranks(judged: Judged) -> pl.DataFrame:
    """Each rank's mean. Of very many ranks, neighbours are taken together by their slowest."""
    rows = []
    for candidate in judged.candidates[:LEADERS]:
        names = list(candidate.ranks or map(str, range(len(candidate.times))))
        order = sorted(range(len(names)), key=lambda at: (len(names[at]), names[at]))
        means = np.nanmean(candidate.times, axis=1)[order]
        step = len(names) // _MOST_RANKS + 1
        rows += [(candidate.name, names[order[at]], means[at : at + step].max()) for at in range(0, len(names), step)]
    return pl.DataFrame(rows, {"name": pl.String, "rank": pl.String, "mean_s": pl.Float64}, orient="row")
