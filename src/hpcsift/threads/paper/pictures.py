"""The tables behind the publication's pictures."""

from collections.abc import Mapping
from itertools import islice

import numpy as np
import polars as pl

from hpcsift.core.arrays import Floats, Ints
from hpcsift.threads.distance.pairs import Threads
from hpcsift.threads.frames import MOST_DRAWN_CLUSTERS, MOST_DRAWN_COUNTERS
from hpcsift.threads.measurements import Run

_DISTANCE_STEPS, _QUANTILES = 1000, 99
_MOST_CORRELATED, _MOST_SAMPLES, _LEAST_SAMPLES = 12, 50_000, 3


def spreads(kinds: Mapping[str, Floats]) -> pl.DataFrame:
    """Each kind of distance, sorted and thinned, with the share of the pairs up to it."""
    parts = [pl.DataFrame(schema={"kind": pl.String, "share": pl.Float64, "distance": pl.Float64})]
    for kind, values in kinds.items():
        if len(values):
            shares = np.linspace(0, 1, min(len(values), _DISTANCE_STEPS + 1))
            parts.append(
                pl.DataFrame({"kind": kind, "share": shares, "distance": np.quantile(values, shares, method="nearest")})
            )
    return pl.concat(parts)


def quantiles(threads: Threads, medoids: Ints, furthest: int) -> pl.DataFrame:
    """Of each cluster's medoid. With one cluster, the thread that is furthest from its medoid stands beside it."""
    shown = threads[medoids[:MOST_DRAWN_CLUSTERS] if len(medoids) > 1 else np.array([medoids[0], furthest])]
    shares = np.arange(1, _QUANTILES + 1) / (_QUANTILES + 1)
    return pl.concat(
        pl.DataFrame(
            {"counter": measure.name, "place": place, "thread": threads.run.threads[row], "share": shares}
            | {"value": np.quantile(sample, shares)}
        )
        for at, measure in enumerate(threads.measures[:MOST_DRAWN_COUNTERS])
        for place, (row, sample) in enumerate(zip(shown.rows.tolist(), shown.samples(at), strict=True))
    )


def correlations(run: Run, rng: np.random.Generator) -> pl.DataFrame:
    """Pearson's, over the samples that have both counters. Constant counters are left out."""
    total = int(run.offsets[-1])
    rows = np.sort(rng.integers(total, size=_MOST_SAMPLES)) if total > _MOST_SAMPLES else slice(None)
    sampled = ((name, values[rows]) for name, values in run.counters.items())
    varying = (pair for pair in sampled if np.fmax.reduce(pair[1]) > np.fmin.reduce(pair[1]))
    columns = dict(islice(varying, _MOST_CORRELATED))
    found = []
    for first, a in columns.items():
        for second, b in columns.items():
            both = ~np.isnan(a + b)
            varies = both.sum() >= _LEAST_SAMPLES and np.ptp(a[both]) > 0 and np.ptp(b[both]) > 0
            found.append((first, second, float(np.corrcoef(a[both], b[both])[0, 1]) if varies else None))
    return pl.DataFrame(found, {"first": pl.String, "second": pl.String, "correlation": pl.Float64}, orient="row")
