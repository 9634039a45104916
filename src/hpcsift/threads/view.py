"""The report of `threads`."""

from hpcsift.core.words import listing, percent, plural, si, significant
from hpcsift.report.model import Cell, Listing, Number, Plot, Report, drawn_by
from hpcsift.threads.result import ThreadsResult

METHOD = (
    "Each counter is seen in three views: the distribution of its samples, the same weighted by value, and its total. "
    "Each thread gets a band for its own noise, wide enough that no pair of threads misses each other by chance in any "
    "view. Threads whose bands miss, after shifts within the tolerance are forgiven, are in different clusters. "
    "Medoids, silhouette and Dunn's index use the exact Kolmogorov-Smirnov distance. After Boixaderas, Detecting "
    "Thread Clusters in High-Performance Computing Applications."
)


def report(result: ThreadsResult) -> Report:
    return Report("Which threads behave alike?", result.summary, result.advice, _table(result), _plots(result), METHOD)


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
    draw = drawn_by("hpcsift.threads.figures", result)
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
    if result.time.elapsed_s is not None:
        shares = result.time.serial_share or 0.0, result.time.imbalance_share or 0.0
        title = f"{percent(shares[0])} of the run is serial, and {percent(shares[1])} is imbalance"
        caption = (
            "Imbalance is the busiest thread's time less the mean, summed over the stretches between synchronisations."
        )
        plots.insert(1, Plot("time", title, caption, draw("time_split"), height=1.5))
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
            draw("distances"),
            height=5.2,
        ),
    ]
