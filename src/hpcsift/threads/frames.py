"""The tables of a result."""

from dataclasses import asdict

import numpy as np
import polars as pl

from hpcsift.core.arrays import Floats, Ints
from hpcsift.threads.counters import Measure
from hpcsift.threads.findings.timesplit import busy_seconds
from hpcsift.threads.findings.traits import Traits, as_ranges
from hpcsift.threads.measurements import Run
from hpcsift.threads.rule.contrast import Gap

# The pictures of ECDFs show this much.
MOST_DRAWN_COUNTERS = 4
MOST_DRAWN_CLUSTERS = 7
_MOST_DRAWN_THREADS = 100
_ECDF_POINTS = 240
# Stray values beyond this share at either end would squeeze the rest of the axis.
_TAIL = 0.002

_CLUSTERS = {
    "id": pl.Int64,
    "size": pl.Int64,
    "medoid": pl.String,
    "ranges": pl.List(pl.String),
    "description": pl.String,
    "differences": pl.List(pl.Struct({"counter": pl.String, "ratio": pl.Float64, "views": pl.List(pl.String)})),
    "cause": pl.String,
    "coincides_with": pl.String,
    "sample_ratio": pl.Float64,
    "longest_share": pl.Float64,
    "lines": pl.List(pl.Struct({"line": pl.String, "share": pl.Float64})),
}


def thread_frame(run: Run, labels: Ints, lead: Measure, totals: dict[str, tuple[Measure, Floats]]) -> pl.DataFrame:
    sums = [_whole_if_possible(pl.Series(name, totals[name][1]).fill_nan(None)) for name in run.counters]
    busy = busy_seconds(run)
    return pl.DataFrame(
        {
            "id": pl.Series(run.threads, dtype=pl.String),
            "cluster": labels,
            "samples": lead.all_counts(run),
            "node": pl.Series(run.nodes or [None] * len(labels), dtype=pl.String),
            "busy_s": pl.Series([None] * len(labels) if busy is None else busy, dtype=pl.Float64),
            "totals": pl.DataFrame([total for total in sums if total.null_count() < len(total)]).to_struct(),
        }
    )


def _whole_if_possible(values: pl.Series) -> pl.Series:
    return values.cast(pl.Int64) if ((values % 1 == 0) & (values.abs() < 2**62)).all() else values


def cluster_frame(run: Run, labels: Ints, medoids: Ints, traits: list[Traits], descriptions: list[str]) -> pl.DataFrame:
    rows = []
    for cluster, own in enumerate(traits):
        names = [run.threads[thread] for thread in np.flatnonzero(labels == cluster).tolist()]
        head = {"id": cluster, "size": len(names), "medoid": run.threads[medoids[cluster]], "ranges": as_ranges(names)}
        rows.append({**head, "description": descriptions[cluster], **asdict(own)})
    return pl.DataFrame(rows, schema=pl.Schema(_CLUSTERS))  # type: ignore[arg-type]


def evidence_frame(run: Run, gaps: list[Gap]) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "counter": [gap.view.profile.measure.name for gap in gaps],
            "view": [gap.view.profile.view for gap in gaps],
            "distance": [gap.distance for gap in gaps],
            "threshold": [gap.threshold for gap in gaps],
            "thread_a": [run.threads[gap.high] for gap in gaps],
            "thread_b": [run.threads[gap.low] for gap in gaps],
        }
    )


def ecdf_frame(run: Run, measures: list[Measure], labels: Ints) -> pl.DataFrame:
    clusters = [np.flatnonzero(labels == cluster) for cluster in range(min(labels.max() + 1, MOST_DRAWN_CLUSTERS))]
    clusters = [members[:: 1 + len(members) // _MOST_DRAWN_THREADS] for members in clusters]
    parts = []
    for measure in measures[:MOST_DRAWN_COUNTERS]:
        curves = [[_curves(run, measure, thread) for thread in members.tolist()] for members in clusters]
        for view in ("samples", "weighted") if np.nanmin(measure.numerator) >= 0 else ("samples",):
            steps = [[(values, heights[view]) for values, heights in cluster] for cluster in curves]
            axis = _axis([step for cluster in steps for step in cluster])
            for cluster, members in enumerate(steps):
                ecdfs = [heights[np.searchsorted(values, axis, side="right")] for values, heights in members]
                low, median, high = np.quantile(ecdfs, [0, 0.5, 1], axis=0)
                key = {"counter": measure.name, "view": view, "cluster": cluster}
                parts.append(pl.DataFrame({**key, "value": axis, "low": low, "median": median, "high": high}))
    return pl.concat(parts)


def _curves(run: Run, measure: Measure, thread: int) -> tuple[Floats, dict[str, Floats]]:
    """The sorted values, and in each view the ECDF's height before the first of them and after each."""
    rows = slice(run.offsets[thread], run.offsets[thread + 1])
    values = measure.values(rows)
    order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
    weights = np.abs((measure.numerator if measure.denominator is None else measure.denominator)[rows][order])
    plain = np.linspace(0, 1, len(order) + 1)
    weighted = np.append(0, np.cumsum(weights)) / weights.sum() if weights.any() else plain
    return values[order], {"samples": plain, "weighted": weighted}


def _axis(steps: list[tuple[Floats, Floats]]) -> Floats:
    ends = np.array([values[np.searchsorted(heights[1:], [_TAIL, 1 - _TAIL])] for values, heights in steps])
    low, high = ends.min(), ends.max()
    if low > 0:
        return np.geomspace(low / 1.05, high * 1.05, _ECDF_POINTS)
    margin = 0.02 * (high - low) or 1.0
    return np.linspace(low - margin, high + margin, _ECDF_POINTS)
