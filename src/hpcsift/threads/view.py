"""The report of `threads`."""

from functools import partial

import polars as pl

from hpcsift.core.words import listing, si, significant
from hpcsift.report.model import Cell, Listing, Number, Plot, Report
from hpcsift.threads.findings.naming import Naming
from hpcsift.threads.result import ThreadsResult
from hpcsift.threads.sentences.costs import WORTH_SAYING
from hpcsift.threads.wording import ALL_ALIKE

_DEFAULT_RULE = (
    "Threads are compared in three ways for each counter: by the distribution of their samples, by that distribution "
    "weighted by value, and by their totals. Each thread gets a confidence band from its own noise, wide enough to "
    "allow for the number of comparisons. Two threads go into different clusters if their bands do not overlap, even "
    "after a shift within the tolerance. They are also compared step by step, which finds a change during the run. "
    "Threads with few samples are compared only by their totals."
)
_SOURCE = "After Boixaderas, Detecting Thread Clusters in High-Performance Computing Applications."
_DISTANCES = {"ks": "the exact Kolmogorov-Smirnov distance", "hellinger": "the Hellinger distance on shared bins"}
_THRESHOLD_SOURCES = {"auto": "the default rule", "rerun": "a rerun", "given": "the user"}
_PLACES_IN_GRADIENT = {"highest": 1.0, "upper quartile": 0.75, "median": 0.5, "lower quartile": 0.25, "lowest": 0.0}


def report(result: ThreadsResult) -> Report:
    return Report(
        question=f"Which {result.noun}s behave alike?",
        summary=result.summary,
        advice=result.advice,
        table=_table(result),
        make_plots=partial(_plots, result),
        method=_method(result),
        badge=_badge(result),
        notes=result.notes,
        # A second drawing of these many figures would take as long as the analysis.
        compact=True,
    )


def _badge(result: ThreadsResult) -> str:
    noun = result.noun
    if result.threads.height == 1:
        return "Nothing to compare"
    if result.gradient is not None:
        return f"The {noun}s differ gradually"
    if result.verdict == "inconclusive":
        return "Too noisy to tell" if result.threshold.volatile else "Too little data to tell"
    if result.verdict == "clusters":
        return f"The {noun}s differ"
    if result.verdict == "outliers":
        count = result.threads.height - result.clusters["size"][0]
        return f"One {noun} stands apart" if count == 1 else f"{count:,} {noun}s stand apart"
    if result.clusters["description"][0] != ALL_ALIKE:
        return f"No {noun} clearly stands apart"
    if result.time.elapsed_s is not None and (result.time.imbalance_share or 0.0) >= WORTH_SAYING:
        return f"Similar {noun}s that wait for each other"
    return f"The {noun}s are alike"


def _method(result: ThreadsResult) -> str:
    distance = _DISTANCES[result.distance]
    if result.method == "auto":
        typical = f"A cluster's typical thread is the one nearest to the others, by {distance}."
        return f"{_DEFAULT_RULE} {typical} {_SOURCE}"
    threshold = f"a threshold of {result.threshold.value:.3g} from {_THRESHOLD_SOURCES[result.threshold.source]}"
    return f"The clusters come from the method {result.method}, on {distance}, with {threshold}. {_SOURCE}"


def _table(result: ThreadsResult) -> Listing:
    if result.gradient is not None and result.gradient.counter in result.threads["totals"].struct.fields:
        return _gradient_table(result, result.gradient.counter)
    mean_busy_s = dict(result.threads.select("cluster", "busy_s").group_by("cluster").mean().iter_rows())
    has_times = result.time.elapsed_s is not None
    naming = Naming(result.noun, result.numbering)
    headers = ["cluster", "size", f"{result.noun}s", f"typical {naming.heading}"]
    if has_times:
        headers.append("mean busy time")
    headers.append("what sets it apart")
    rows = []
    for cluster in result.clusters.iter_rows(named=True):
        row: list[Cell] = [
            Number.whole(cluster["id"]),
            Number.whole(cluster["size"]),
            listing(naming.spans(cluster["ranges"]), 3),
            naming.label(cluster["medoid"]),
        ]
        if has_times:
            row.append(Number.of(mean_busy_s[cluster["id"]], lambda seconds: si(seconds, "s")))
        row.append(cluster["description"])
        rows.append(row)
    return Listing("Clusters", headers, rows)


def _gradient_table(result: ThreadsResult, counter: str) -> Listing:
    """The threads at the quartiles, since the clusters of a gradient are arbitrary."""
    ranked = result.threads.select("id", total=pl.col("totals").struct[counter]).sort("total")
    naming = Naming(result.noun, result.numbering)
    rows: list[list[Cell]] = []
    for place, share in _PLACES_IN_GRADIENT.items():
        thread, total = ranked.row(round(share * (ranked.height - 1)))
        ratio = Number.of(total / ranked["total"][0], significant)
        rows.append([place, naming.label(thread), Number.of(total, si), ratio])
    return Listing("The gradient", ["place", naming.heading, counter, "times the lowest"], rows)


def _plots(result: ThreadsResult) -> list[Plot]:
    # This imports matplotlib, which an answer on the terminal does without.
    from hpcsift.threads.showing.plots import plots

    return plots(result)
