"""The tables of a result: those in its JSON, and those from which the figures are drawn."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from itertools import chain, product
from typing import NamedTuple

import numpy as np
import polars as pl

from hpcsift.core.arrays import Floats, Ints
from hpcsift.threads.counters import Measure, Threads
from hpcsift.threads.distance.metric import pair_distances
from hpcsift.threads.distance.validity import members_by_cluster
from hpcsift.threads.findings.explanation import Findings
from hpcsift.threads.findings.timesplit import busy_seconds
from hpcsift.threads.measurements import Run, rows_of
from hpcsift.threads.result import MOST_DRAWN_CLUSTERS

# This many panels fit side by side on the page.
_MOST_DRAWN_COUNTERS = 4
# About this many threads of a cluster are enough to show the range of its ECDFs.
_MOST_DRAWN_THREADS = 100
# A curve of this many points looks smooth in one panel.
_ECDF_POINTS = 240
# Stray values beyond this share at either end would squeeze the rest of the axis.
_TAIL = 0.002
# Sorted distances are kept at every tenth of a percent.
_MOST_DISTANCE_POINTS = 1001
# Medoids are compared at every percentile.
_QUANTILE_SHARES = np.arange(1, 100) / 100
# The labels of a larger matrix of correlations could not be read.
_MOST_CORRELATED_COUNTERS = 12
# This many samples give a correlation to about the two decimals that are shown.
_MOST_CORRELATED_SAMPLES = 50_000
# Any two points lie on a line.
_FEWEST_CORRELATED_SAMPLES = 3

_CLUSTER_COLUMNS: Mapping[str, pl.DataType] = {
    "id": pl.Int64(),
    "size": pl.Int64(),
    "medoid": pl.String(),
    "ranges": pl.List(pl.String),
    "description": pl.String(),
    "differences": pl.List(pl.Struct({"counter": pl.String, "ratio": pl.Float64, "views": pl.List(pl.String)})),
    "cause": pl.String(),
    "coincides_with": pl.String(),
    "sample_ratio": pl.Float64(),
    "longest_share": pl.Float64(),
    "lines": pl.List(pl.Struct({"line": pl.String, "share": pl.Float64})),
}


class _Ecdf(NamedTuple):
    values: Floats  # sorted
    heights: Floats  # before the first value, and after each


def threads(findings: Findings) -> pl.DataFrame:
    run = findings.run
    totals = []
    for counter in run.counters:
        total = pl.Series(counter, findings.totals[counter].by_thread).fill_nan(None)
        if total.is_not_null().any():
            totals.append(_as_integers_if_whole(total))
    unknown = [None] * len(run.threads)
    busy = busy_seconds(run)
    return pl.DataFrame(
        {
            "id": pl.Series(run.threads, dtype=pl.String),
            "cluster": findings.clustering.labels,
            "samples": findings.threads.measures[0].all_counts(run),
            "node": pl.Series(run.nodes or unknown, dtype=pl.String),
            "busy_s": pl.Series(unknown if busy is None else busy, dtype=pl.Float64),
            "totals": pl.DataFrame(totals).to_struct(),
        }
    )


def _as_integers_if_whole(values: pl.Series) -> pl.Series:
    fits = (values % 1 == 0) & (values.abs() < 2**62)
    if fits.all():
        return values.cast(pl.Int64)
    return values


def clusters(findings: Findings, descriptions: list[str]) -> pl.DataFrame:
    rows = []
    for cluster, description in zip(findings.clusters, descriptions, strict=True):
        row: dict[str, object] = {"id": cluster.id, "size": cluster.size, "medoid": cluster.medoid}
        row["ranges"] = cluster.ranges
        row["description"] = description
        row |= asdict(cluster.traits)
        row["cause"] = cluster.traits.cause and cluster.traits.cause.main
        rows.append(row)
    return pl.DataFrame(rows, schema=_CLUSTER_COLUMNS)


def evidence(findings: Findings) -> pl.DataFrame:
    gaps = findings.evidence.gaps
    names = findings.run.threads
    return pl.DataFrame(
        {
            "counter": [gap.band.profile.measure.name for gap in gaps],
            "view": [gap.band.profile.view for gap in gaps],
            "distance": [gap.distance for gap in gaps],
            "threshold": [gap.threshold for gap in gaps],
            "thread_a": [names[gap.upper_thread] for gap in gaps],
            "thread_b": [names[gap.lower_thread] for gap in gaps],
        }
    )


def _drawn_measures(findings: Findings) -> Sequence[Measure]:
    """All measures that were clustered on or, of too many, those that tell threads apart best."""
    measures = findings.threads.measures
    if len(measures) <= _MOST_DRAWN_COUNTERS:
        return measures
    strengths: dict[str, float] = {}
    for gap in findings.evidence.gaps:
        name = gap.band.profile.measure.name
        strengths[name] = max(strengths.get(name, 0.0), gap.strength)
    strongest_first = sorted(measures, key=lambda measure: -strengths[measure.name])
    return strongest_first[:_MOST_DRAWN_COUNTERS]


def ecdfs(findings: Findings) -> pl.DataFrame:
    """For each drawn measure, view and cluster: the median and the range of its threads' ECDFs."""
    drawn_threads = []
    for members in members_by_cluster(findings.clustering.labels)[:MOST_DRAWN_CLUSTERS]:
        stride = 1 + len(members) // _MOST_DRAWN_THREADS
        drawn_threads.append(members[::stride].tolist())
    parts = []
    for measure in _drawn_measures(findings):
        by_cluster = []
        for drawn in drawn_threads:
            by_cluster.append([_ecdfs_of_thread(findings.run, measure, thread) for thread in drawn])
        parts += _ecdf_ranges(measure.name, "samples", by_cluster)
        # Negative values make no weights.
        if np.nanmin(measure.numerator) >= 0:
            parts += _ecdf_ranges(measure.name, "weighted", by_cluster)
    return pl.concat(parts)


def _ecdfs_of_thread(run: Run, measure: Measure, thread: int) -> dict[str, _Ecdf]:
    """One thread's ECDF in each view."""
    rows = rows_of(run.offsets, thread)
    values = measure.values(rows)
    present_count = np.count_nonzero(~np.isnan(values))
    order = np.argsort(values)[:present_count]  # NaN sorts last.
    sorted_values = values[order]
    unweighted = _Ecdf(sorted_values, np.linspace(0, 1, present_count + 1))
    weight_counter = measure.numerator if measure.denominator is None else measure.denominator
    weights = np.abs(weight_counter[rows][order])
    if not weights.any():
        return {"samples": unweighted, "weighted": unweighted}
    heights = np.append(0, np.cumsum(weights)) / weights.sum()
    return {"samples": unweighted, "weighted": _Ecdf(sorted_values, heights)}


def _ecdf_ranges(counter: str, view: str, by_cluster: list[list[dict[str, _Ecdf]]]) -> list[pl.DataFrame]:
    """Each cluster's lowest, median and highest ECDF in one view, on an axis that all clusters share."""
    in_view = []
    for members in by_cluster:
        in_view.append([views[view] for views in members])
    axis = _shared_axis(list(chain.from_iterable(in_view)))
    parts = []
    for cluster, curves in enumerate(in_view):
        heights = [ecdf.heights[np.searchsorted(ecdf.values, axis, side="right")] for ecdf in curves]
        low, median, high = np.quantile(heights, [0, 0.5, 1], axis=0)
        key = {"counter": counter, "view": view, "cluster": cluster}
        parts.append(pl.DataFrame({**key, "value": axis, "low": low, "median": median, "high": high}))
    return parts


def _shared_axis(curves: list[_Ecdf]) -> Floats:
    """Values that span all ECDFs but for their tails. They are spaced logarithmically if all are positive."""
    ends = []
    for ecdf in curves:
        ends.append(ecdf.values[np.searchsorted(ecdf.heights[1:], [_TAIL, 1 - _TAIL])])
    low = np.min(ends)
    high = np.max(ends)
    if low > 0:
        return np.geomspace(low / 1.05, high * 1.05, _ECDF_POINTS)
    margin = 0.02 * (high - low) or 1.0
    return np.linspace(low - margin, high + margin, _ECDF_POINTS)


def spreads(findings: Findings, to_other_program: Floats) -> pl.DataFrame:
    """Each kind of distance, sorted and thinned, with the share of the pairs up to it."""
    kinds = {
        "within": pair_distances(findings.clustering.matrix),
        "between": findings.clustering.between_runs.distances,
        "other": to_other_program,
    }
    parts = [pl.DataFrame(schema={"kind": pl.String, "share": pl.Float64, "distance": pl.Float64})]
    for kind, distances in kinds.items():
        if len(distances):
            shares = np.linspace(0, 1, min(len(distances), _MOST_DISTANCE_POINTS))
            thinned = np.quantile(distances, shares, method="nearest")
            parts.append(pl.DataFrame({"kind": kind, "share": shares, "distance": thinned}))
    return pl.concat(parts)


def quantiles(findings: Findings) -> pl.DataFrame:
    """The quantiles of each cluster's medoid. With one cluster, the thread furthest from its medoid is the second."""
    rows = findings.validity.medoids[:MOST_DRAWN_CLUSTERS]
    if len(rows) == 1:
        compared = findings.clustering.compared
        from_medoid = findings.clustering.matrix[np.searchsorted(compared, rows[0])]
        rows = np.append(rows, compared[from_medoid.argmax()])
    shown = Threads(findings.run, _drawn_measures(findings), rows)
    parts = []
    for measure_index, measure in enumerate(shown.measures):
        samples = shown.samples(measure_index)
        for place, thread in enumerate(shown.names):
            key = {"counter": measure.name, "place": place, "thread": thread}
            values = np.quantile(samples[place], _QUANTILE_SHARES)
            parts.append(pl.DataFrame({**key, "share": _QUANTILE_SHARES, "value": values}))
    return pl.concat(parts)


def correlations(run: Run, rng: np.random.Generator) -> pl.DataFrame:
    """Pearson's correlation of each pair of counters. Constant counters are left out."""
    sample_count = int(run.offsets[-1])
    rows: Ints | slice = slice(None)
    if sample_count > _MOST_CORRELATED_SAMPLES:
        rows = np.sort(rng.integers(sample_count, size=_MOST_CORRELATED_SAMPLES))
    varying = {}
    for name, all_values in run.counters.items():
        values = all_values[rows]
        # Unlike nanmax, fmax gives no warning where all values are NaN.
        if np.fmax.reduce(values) > np.fmin.reduce(values):
            varying[name] = values
        if len(varying) == _MOST_CORRELATED_COUNTERS:
            break
    pairs = []
    for first, second in product(varying, varying):
        pairs.append((first, second, _pearson(varying[first], varying[second])))
    return pl.DataFrame(pairs, {"first": pl.String, "second": pl.String, "correlation": pl.Float64}, orient="row")


def _pearson(first: Floats, second: Floats) -> float | None:
    """Over the samples that have both counters. None where those are too few, or one counter is constant in them."""
    has_both = ~np.isnan(first + second)
    if not has_both.all():
        first = first[has_both]
        second = second[has_both]
    if len(first) < _FEWEST_CORRELATED_SAMPLES or np.ptp(first) == 0 or np.ptp(second) == 0:
        return None
    return float(np.corrcoef(first, second)[0, 1])
