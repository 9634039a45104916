"""The report of `threads`."""

from collections.abc import Iterator

import polars as pl

from hpcsift.core.words import listing, percent, plural, shorten, si, significant
from hpcsift.report.model import Cell, Listing, Number, Plot, Report, drawn_by
from hpcsift.threads.result import ThreadsResult

METHOD = (
    "Each counter is seen in three views: the distribution of its samples, the same weighted by value, and its total. "
    "Each thread gets a band for its own noise, wide enough that no pair of threads misses each other by chance in any "
    "view. Threads whose bands miss, after shifts within the tolerance are forgiven, are in different clusters. "
)
_SOURCE = "After Boixaderas, Detecting Thread Clusters in High-Performance Computing Applications."
_DISTANCES = {"ks": "the exact Kolmogorov-Smirnov distance", "hellinger": "the Hellinger distance on shared bins"}
_PATTERNS = {
    "alike": "Threads are no further from each other than from themselves in a rerun",
    "shifted": "Threads are further from each other than from themselves in a rerun",
    "tail": "A few threads are further from the others than from themselves in a rerun",
}


def report(result: ThreadsResult) -> Report:
    return Report(
        "Which threads behave alike?",
        result.summary,
        result.advice,
        _table(result),
        lambda: _plots(result),
        _method(result),
    )


def _method(result: ThreadsResult) -> str:
    distance, limit = _DISTANCES[result.distance], result.threshold
    if result.method == "auto":
        return f"{METHOD}Medoids, silhouette and Dunn's index use {distance}. {_SOURCE}"
    source = {"auto": "the default rule", "rerun": "a rerun", "given": "the user"}[limit.source]
    threshold = f"a threshold of {limit.value:.3g} from {source}"
    return f"The clusters are by {result.method} on {distance}, with {threshold}. {_SOURCE}"


def _table(result: ThreadsResult) -> Listing:
    busy = dict(result.threads.select("cluster", "busy_s").group_by("cluster").mean().iter_rows())
    timed = result.time.elapsed_s is not None
    rows: list[list[Cell]] = [
        [
            Number.whole(cluster["id"]),
            Number.whole(cluster["size"]),
            listing(cluster["ranges"], 3),
            cluster["medoid"],
            *[Number.of(busy[cluster["id"]], lambda seconds: si(seconds, "s"))] * timed,
            cluster["description"],
        ]
        for cluster in result.clusters.iter_rows(named=True)
    ]
    return Listing("Clusters", ["cluster", "size", "threads", "medoid", *["busy"] * timed, "sets it apart"], rows)


def _plots(result: ThreadsResult) -> list[Plot]:
    draw = drawn_by("hpcsift.threads.figures.clusters", result)
    count = result.clusters.height
    found = f"{count} clusters" if count > 1 else "no clusters"
    plots = [
        Plot(
            "ecdfs",
            f"The {count} clusters have distributions of their own"
            if count > 1
            else "How far the threads' distributions agree",
            "A line is a cluster's median thread, and its shade spans all its threads. The upper row counts "
            f"{result.sample_kind}; the lower weighs them by size, and so shows where the work is.",
            draw("ecdfs"),
            height=5.0,
        ),
        Plot(
            "totals",
            f"Totals per thread, in {found}",
            "Each point is a thread, in the order of the input.",
            draw("totals"),
            height=1.0 + 1.4 * min(3, len(set(result.counters) & set(result.threads["totals"].struct.fields)) or 1),
        ),
    ]
    if result.threads.height == 1:
        return plots
    nodes = result.threads["node"].n_unique()
    if count > 1 or nodes > 1:
        place = next((place for place in result.clusters["coincides_with"][1:] if place), None)
        title = f"A cluster is exactly {place}" if place else "Where each cluster's threads are"
        caption = "A cell is a thread, in the colour of its cluster. A row is a node or, with one node, a rank."
        plots.insert(1, Plot("map", title, caption, draw("placement"), height=1.3 + 0.22 * min(16, max(nodes, 2))))
    if result.time.elapsed_s is not None:
        shares = result.time.serial_share or 0.0, result.time.imbalance_share or 0.0
        title = f"{percent(shares[0])} of the run is serial, and {percent(shares[1])} is imbalance"
        caption = (
            "Imbalance is the busiest thread's time less the mean, summed over the stretches between synchronisations."
        )
        plots.insert(1, Plot("time", title, caption, draw("time_split"), height=1.9 if result.baseline else 1.5))
    beyond = (result.evidence["distance"] > result.evidence["threshold"]).sum()
    quality = "" if result.silhouette is None else f" The silhouette is {significant(result.silhouette, 2)}."
    return [
        *plots,
        Plot(
            "evidence",
            f"Threads differ beyond their noise in {beyond or 'none'} of {plural(result.evidence.height, 'view')}",
            "For each view, the two threads that are furthest apart. Past the line at 1, chance does not explain it.",
            draw("evidence"),
            height=1.0 + 0.22 * min(24, result.evidence.height),
        ),
        Plot(
            "distances",
            f"Distances between threads reach {significant(float(result.distances.max()), 2)}",
            f"The exact distance in the counter in which two threads differ most, ordered by cluster.{quality}",
            drawn_by("hpcsift.threads.figures.distances", result)("matrix"),
            height=5.2,
        ),
        *_publication(result),
    ]


def _publication(result: ThreadsResult) -> Iterator[Plot]:
    draw, limit = drawn_by("hpcsift.threads.figures.distances", result), result.threshold
    title = (
        "The distances of all pairs, sorted"
        if limit.value is None
        else f"The threshold is {significant(limit.value, 2)}"
    )
    title = _PATTERNS.get(limit.pattern or "", title)
    caption = (
        "A jump in the sorted distances is a gap between clusters. A box holds half of the pairs; its line spans all."
    )
    yield Plot("spreads", title, caption, draw("spreads"), 3.4)
    title = (
        "The medoids, quantile by quantile" if result.clusters.height > 1 else "The furthest thread against the medoid"
    )
    yield Plot("quantiles", title, "Equal distributions lie on the diagonal.", draw("quantiles"), 3.3)
    pairs = result.correlations.filter(pl.col("first") < pl.col("second")).drop_nulls().sort("correlation")
    if pairs.height:
        first, second, correlation = pairs.row(-1)
        title = f"{shorten(first)} and {shorten(second)} go together most, at {correlation:.2f}"
        caption = "Pearson's correlation over the samples. Of two counters that agree, one is enough to measure."
        yield Plot(
            "correlations", title, caption, draw("correlations"), 1.9 + 0.3 * result.correlations["first"].n_unique()
        )
