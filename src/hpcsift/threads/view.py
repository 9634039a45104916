"""The report of `threads`."""

import math
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

import polars as pl

from hpcsift.core.words import listing, percent, plural, sentence, shorten, si, significant
from hpcsift.report.model import Cell, Listing, Number, Plot, Report
from hpcsift.threads.result import ThreadsResult

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_Draw = Callable[["Figure"], None]

_DEFAULT_RULE = (
    "Each counter is seen in three views: the distribution of its samples, the same weighted by value, and its total. "
    "Each thread gets a band for its own noise, wide enough that no pair of threads misses each other by chance in any "
    "view. Threads whose bands miss, after shifts within the tolerance are forgiven, are in different clusters. "
    "Threads are also compared step by step, which finds a change during the run. Of short threads, only totals count."
)
_SOURCE = "After Boixaderas, Detecting Thread Clusters in High-Performance Computing Applications."
_DISTANCES = {"ks": "the exact Kolmogorov-Smirnov distance", "hellinger": "the Hellinger distance on shared bins"}
_THRESHOLD_SOURCES = {"auto": "the default rule", "rerun": "a rerun", "given": "the user"}
_PATTERNS = {
    "alike": "Threads are no further from each other than from themselves in a rerun",
    "shifted": "Threads are further from each other than from themselves in a rerun",
    "tail": "A few threads are further from the others than from themselves in a rerun",
}
_PLACES_IN_GRADIENT = {"highest": 1.0, "upper quartile": 0.75, "median": 0.5, "lower quartile": 0.25, "lowest": 0.0}


def report(result: ThreadsResult) -> Report:
    return Report(
        question=f"Which {result.noun}s behave alike?",
        summary=result.summary,
        advice=result.advice,
        table=_table(result),
        make_plots=partial(_plots, result),
        method=_method(result),
        # A second drawing of these many figures would take as long as the analysis.
        compact=True,
    )


def _method(result: ThreadsResult) -> str:
    distance = _DISTANCES[result.distance]
    if result.method == "auto":
        return f"{_DEFAULT_RULE} Medoids, silhouette and Dunn's index use {distance}. {_SOURCE}"
    threshold = f"a threshold of {result.threshold.value:.3g} from {_THRESHOLD_SOURCES[result.threshold.source]}"
    return f"The clusters are by {result.method} on {distance}, with {threshold}. {_SOURCE}"


def _table(result: ThreadsResult) -> Listing:
    if result.gradient is not None and result.gradient.counter in result.threads["totals"].struct.fields:
        return _gradient_table(result, result.gradient.counter)
    mean_busy_s = dict(result.threads.select("cluster", "busy_s").group_by("cluster").mean().iter_rows())
    has_times = result.time.elapsed_s is not None
    headers = ["cluster", "size", f"{result.noun}s", "medoid"]
    if has_times:
        headers.append("busy")
    headers.append("sets it apart")
    rows = []
    for cluster in result.clusters.iter_rows(named=True):
        row: list[Cell] = [
            Number.whole(cluster["id"]),
            Number.whole(cluster["size"]),
            listing(cluster["ranges"], 3),
            cluster["medoid"],
        ]
        if has_times:
            row.append(Number.of(mean_busy_s[cluster["id"]], lambda seconds: si(seconds, "s")))
        row.append(cluster["description"])
        rows.append(row)
    return Listing("Clusters", headers, rows)


def _gradient_table(result: ThreadsResult, counter: str) -> Listing:
    """The threads at the quartiles, since the clusters of a gradient are arbitrary."""
    ranked = result.threads.select("id", total=pl.col("totals").struct[counter]).sort("total")
    rows: list[list[Cell]] = []
    for place, share in _PLACES_IN_GRADIENT.items():
        thread, total = ranked.row(round(share * (ranked.height - 1)))
        ratio = Number.of(total / ranked["total"][0], significant)
        rows.append([place, thread, Number.of(total, si), ratio])
    return Listing("The gradient", ["place", result.noun, counter, "times the lowest"], rows)


def _plots(result: ThreadsResult) -> list[Plot]:
    # This imports matplotlib, which an answer on the terminal does without.
    from hpcsift.threads import figures

    ecdfs = _ecdfs_plot(result, partial(figures.ecdfs, result=result))
    totals = _totals_plot(result, partial(figures.totals, result=result), len(figures.totalled_counters(result)))
    if result.threads.height == 1:
        return [ecdfs, totals]

    plots = [ecdfs]
    if result.time.elapsed_s is not None:
        plots.append(_time_plot(result, partial(figures.time_split, result=result)))
    if result.clusters.height > 1 or result.threads["node"].n_unique() > 1:
        plots.append(_map_plot(result, partial(figures.placement, result=result)))
    # A gradient shows best in the totals, and short threads are compared by nothing else.
    totals_decide = result.gradient is not None or result.evidence["view"].unique().to_list() == ["total"]
    plots.insert(0 if totals_decide else len(plots), totals)
    plots += [
        _evidence_plot(result, partial(figures.evidence, result=result), figures.MOST_EVIDENCE_ROWS),
        _distances_plot(result, partial(figures.distance_matrix, result=result)),
        _spreads_plot(result, partial(figures.spreads, result=result)),
        _quantiles_plot(result, partial(figures.quantiles, result=result)),
    ]
    correlated_pairs = result.correlations.filter(pl.col("first") < pl.col("second")).drop_nulls()
    if correlated_pairs.height:
        plots.append(_correlations_plot(result, partial(figures.correlations, result=result), correlated_pairs))
    return plots


def _clusters_or_bands(result: ThreadsResult) -> str:
    return f"{result.clusters.height} {'bands of the gradient' if result.gradient else 'clusters'}"


def _ecdfs_plot(result: ThreadsResult, draw: _Draw) -> Plot:
    title = f"How far the {result.noun}s' distributions agree"
    if result.clusters.height > 1:
        title = f"The {_clusters_or_bands(result)} have distributions of their own"
    caption = (
        f"A line is a cluster's median {result.noun}, and its shade spans all its {result.noun}s. The left column "
        f"counts {result.sample_kind}; the right weighs them by size, and so shows where the work is."
    )
    return Plot("ecdfs", title, caption, draw, height=0.6 + 1.5 * result.ecdfs["counter"].n_unique())


def _time_plot(result: ThreadsResult, draw: _Draw) -> Plot:
    serial = percent(result.time.serial_share or 0.0)
    imbalance = percent(result.time.imbalance_share or 0.0)
    title = f"{serial} of the run is serial, and {imbalance} is imbalance"
    caption = (
        "Imbalance is the busiest thread's time less the mean, summed over the stretches between synchronisations."
    )
    return Plot("time", title, caption, draw, height=1.9 if result.baseline else 1.5)


def _map_plot(result: ThreadsResult, draw: _Draw) -> Plot:
    title = f"Where each cluster's {result.noun}s are"
    places = result.clusters["coincides_with"][1:].drop_nulls()
    if len(places) and result.gradient is None:
        title = f"A cluster is exactly {places[0]}"
    caption = f"A cell is a {result.noun}, in the colour of its cluster. "
    if result.noun == "rank":
        caption += "A row is a node, if there are several."
    else:
        caption += "A row is a node or, with one node, a rank."
    rows = min(max(result.threads["node"].n_unique(), 2), 16)
    return Plot("map", title, caption, draw, height=1.3 + 0.22 * rows)


def _totals_plot(result: ThreadsResult, draw: _Draw, panels: int) -> Plot:
    title = f"Each {result.noun}'s totals"
    if result.gradient is not None:
        title = f"The totals form a gradient, whose top is {significant(result.gradient.ratio, 2)} times its bottom"
    elif result.clusters.height > 1:
        title = f"Each {result.noun}'s totals, in {result.clusters.height} clusters"
    caption = f"Each point is a {result.noun}, in the order of the input."
    return Plot("totals", title, caption, draw, height=1.0 + 1.4 * panels)


def _evidence_plot(result: ThreadsResult, draw: _Draw, most_rows: int) -> Plot:
    views = result.evidence.height
    differing = (result.evidence["distance"] > result.evidence["threshold"]).sum()
    title = f"{sentence(result.noun)}s differ beyond their noise in {differing or 'none'} of {plural(views, 'view')}"
    caption = f"For each view, the two {result.noun}s that are furthest apart."
    caption += " Past the line at 1, chance does not explain it."
    return Plot("evidence", title, caption, draw, height=1.0 + 0.22 * min(most_rows, views))


def _distances_plot(result: ThreadsResult, draw: _Draw) -> Plot:
    title = f"Distances between {result.noun}s reach {significant(float(result.distances.max()), 2)}"
    caption = f"The exact distance in the counter in which two {result.noun}s differ most, ordered by cluster."
    if result.silhouette is not None:
        caption += f" The silhouette is {significant(result.silhouette, 2)}."
    return Plot("distances", title, caption, draw, height=3.9)


def _spreads_plot(result: ThreadsResult, draw: _Draw) -> Plot:
    threshold = result.threshold
    if threshold.pattern in _PATTERNS:
        title = _PATTERNS[threshold.pattern]
    elif threshold.value is not None:
        title = f"The threshold is {significant(threshold.value, 2)}"
    else:
        title = "The distances of all pairs, sorted"
    caption = (
        "A jump in the sorted distances is a gap between clusters. A box holds half of the pairs; its line spans all."
    )
    return Plot("spreads", title, caption, draw, height=3.0)


def _quantiles_plot(result: ThreadsResult, draw: _Draw) -> Plot:
    title = f"The furthest {result.noun} against the medoid"
    if result.clusters.height > 1:
        title = "The medoids, quantile by quantile"
    rows = math.ceil(result.quantiles["counter"].n_unique() / 2)
    return Plot("quantiles", title, "Equal distributions lie on the diagonal.", draw, height=0.4 + 2.1 * rows)


def _correlations_plot(result: ThreadsResult, draw: _Draw, pairs: pl.DataFrame) -> Plot:
    first, second, correlation = pairs.sort("correlation").row(-1)
    title = f"{shorten(first)} and {shorten(second)} go together most, at {correlation:.2f}"
    caption = "Pearson's correlation over the samples. Of two counters that agree, one is enough to measure."
    counters = result.correlations["first"].n_unique()
    return Plot("correlations", title, caption, draw, height=1.9 + 0.3 * counters)
